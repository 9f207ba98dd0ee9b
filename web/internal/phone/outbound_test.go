package phone_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rtvoice/rtvoice/internal/phonetest"
	"github.com/rtvoice/rtvoice/realtime"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/web/internal/host"
)

const customer = "+15550142"

func (r *rig) dial(pass host.Pass) (string, error) {
	return r.routes.Dial(r.Context(), customer, phonetest.To, pass)
}

func (r *rig) wantRefusal(err error, code string) {
	r.Helper()
	if refusal, ok := errors.AsType[*host.Refusal](err); !ok || refusal.Code != code {
		r.Errorf("got %v, want %s", err, code)
	}
}

func TestAPlacedCallHasWhatTheCarrierNeverSaw(t *testing.T) {
	onEach(t, func(r *rig) {
		var scope atomic.Pointer[tools.Scope]
		r.agent.Instructions, r.ceiling = "[{{name}}] [{{caller}}] [{{called}}] [{{direction}}]", tools.Internal
		r.agent.Tools = []tools.Tool{tools.New("look", "Look.", func(ctx context.Context, _ struct{}) (string, error) {
			scope.Store(new(tools.ScopeOf(ctx)))
			return "", nil
		})}
		r.voice.Reply = func(q rt.Request) rt.Reply {
			if q.Last().Text == "hello" {
				return rt.Reply{Calls: []tools.Call{{Name: "look"}}}
			}
			return handingOff(q)
		}
		r.voice.Script(rt.Transcript{Text: "hello"})
		r.Parties = map[string]phonetest.Party{customer: {Rings: 10 * time.Second}}
		r.serve()
		id, err := r.dial(host.Pass{
			Variables: map[string]string{"name": "private name"}, Secrets: map[string]string{"key": "private key"},
			History: []realtime.Message{{Role: realtime.User, Text: "private turn"}}, Ceiling: tools.Restricted,
		})
		r.must(err)
		_, err = r.host.Session(id)
		if r.wantRefusal(err, "not_connected"); len(r.voice.Sessions()) > 0 {
			r.Error("a model is connected while it rings")
		}
		c := r.api.Calls()[0]
		say(r.stream(c, 1), 4*time.Second)
		r.must(c.HangUp())

		want := "[private name] [" + customer + "] [" + phonetest.To + "] [outbound]"
		if got := r.voice.Sessions()[0].Instructions; !strings.HasPrefix(got, want) || !strings.Contains(r.told(), "private turn") {
			r.Errorf("the model has %.100q and\n%s", got, r.told())
		}
		if s := scope.Load(); s == nil || s.Secrets["key"] != "private key" || s.UserCeiling != tools.Internal {
			r.Errorf("the tool's scope is %+v", s)
		}
		if seen := fmt.Sprint(r.api.Requests(), c.Hooks(), c.Answers()); strings.Contains(seen, "private") || len(r.api.Requests()) != 1 {
			r.Errorf("the carrier saw %s", seen)
		}
		r.wantPlaces(0)
		r.wantLog(`msg="call ended" call=` + id)
	})
}

func TestAPlacedCallGivesItsPlaceBackWhenNobodyAnswers(t *testing.T) {
	for why, c := range map[string]struct {
		phonetest.Party
		after time.Duration
	}{
		"busy":      {phonetest.Party{Rings: time.Second, Status: "busy"}, time.Second},
		"no-answer": {phonetest.Party{Rings: time.Hour}, 30 * time.Second},
		"timeout":   {phonetest.Party{Rings: time.Hour, Unreported: true}, 2 * time.Minute},
	} {
		onEach(t, func(r *rig) {
			told := make(chan string, 2)
			r.onEvent = func(id string, e realtime.Event) { told <- fmt.Sprint(id, " ", e.Type, " ", e.Status, " ", e.Name) }
			r.maxCalls, r.Parties = 1, map[string]phonetest.Party{customer: c.Party}
			r.serve()
			began := time.Now()
			id, err := r.dial(host.Pass{})
			r.must(err)
			_, err = r.dial(host.Pass{})
			r.wantRefusal(err, "full")
			r.must(r.host.Shutdown(r.Context()))
			if got := <-told; time.Since(began) != c.after || got != id+" call_ended unanswered "+why || len(r.api.Requests()) != 1 {
				r.Errorf("%s: drained after %v and %d requests, with %q", why, time.Since(began), len(r.api.Requests()), got)
			}
			r.wantMetric(`calls_total{reason="unanswered",transport="` + r.Name + `"} 1`)
		})
	}
}

func TestARefusedCallIsExplainedWithoutTheKeys(t *testing.T) {
	onEach(t, func(r *rig) {
		r.serve()
		id, err := r.routes.Dial(r.Context(), customer, "+15550666", host.Pass{})
		r.wantRefusal(err, "carrier_refused")
		r.wantPlaces(0)
		shown := fmt.Sprint(err, r.logged())
		basic := base64.StdEncoding.EncodeToString([]byte(phonetest.TwilioAccountSID + ":" + phonetest.TwilioAuthToken))
		for _, key := range []string{phonetest.TwilioAuthToken, phonetest.TelnyxAPIKey, basic} {
			if strings.Contains(shown, key) {
				r.Errorf("a key is in %s", shown)
			}
		}
		code := map[string]string{phonetest.Twilio: "21210", phonetest.Telnyx: "10015"}[r.Name]
		if id != "" || !strings.Contains(shown, "status 400 and its error "+code) {
			r.Errorf("got %q, %v", id, err)
		}
	})
}

func TestARequestWithAnUnknownOutcomeIsNotRepeatedAndItsCallIsHeld(t *testing.T) {
	for name, fail := range map[string]http.HandlerFunc{
		"503":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"dropped": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"silent":  func(_ http.ResponseWriter, q *http.Request) { <-q.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(r *rig) {
				r.rest = http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
					r.api.ServeHTTP(httptest.NewRecorder(), q)
					fail(w, q)
				})
				r.serve()
				id, err := r.dial(host.Pass{})
				r.wantRefusal(err, "outcome_unknown")
				r.stream(r.api.Calls()[0], 1)
				synctest.Wait()
				if _, err := r.host.Session(id); err != nil || len(r.api.Requests()) != 1 {
					r.Errorf("%d requests, and %v", len(r.api.Requests()), err)
				}
			})
		})
	}
}

func TestARedirectFromTheCarrierIsNotFollowed(t *testing.T) {
	onEach(t, func(r *rig) {
		var requests atomic.Int32
		r.rest = http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
			requests.Add(1)
			http.Redirect(w, q, "/again", http.StatusTemporaryRedirect)
		})
		r.serve()
		_, err := r.dial(host.Pass{})
		if r.wantRefusal(err, "carrier_refused"); requests.Load() != 1 {
			r.Errorf("%d requests", requests.Load())
		}
	})
}

func TestAPlacedCallCanBeTransferred(t *testing.T) {
	onEach(t, func(r *rig) {
		r.withDesk(phonetest.Party{Status: "busy"})
		r.serve()
		_, err := r.dial(host.Pass{})
		r.must(err)
		c := r.api.Calls()[0]
		r.askFor(c, 1, "desk")
		back := r.stream(c, 2)
		r.await("a reply", func() bool { return len(back.Caller.Heard()) > 0 })
	})
}
