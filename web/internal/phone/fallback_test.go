package phone_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rtvoice/rtvoice/internal/phonetest"
	"github.com/rtvoice/rtvoice/realtime"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/tools"
)

const backup = "+15550177"

// loading is a model that is never ready.
type loading struct{ realtime.Model }

func (loading) Prepare(ctx context.Context, _ realtime.Setup) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestAnOverloadedServerDialsTheFallbackNumber(t *testing.T) {
	for cause, overload := range map[string]func(*rig){
		"full":         func(r *rig) { r.maxCalls = 1; r.serve(); r.ring() },
		"rate_limited": func(r *rig) { r.callRate = 0.1; r.serve(); r.ring() },
		"draining":     func(r *rig) { r.serve(); r.must(r.host.Shutdown(r.Context())) },
		"preparing":    func(r *rig) { r.agent.Model = loading{}; r.mount() },
	} {
		t.Run(cause, func(t *testing.T) {
			onEach(t, func(r *rig) {
				r.fallback = backup
				overload(r)
				c := r.incoming()
				r.must(c.Wait())
				r.wantDialled(c, backup)
				r.wantMetric(`fallbacks_total{cause="overload"} 1`)
				r.wantMetric(`refusals_total{code="` + cause + `"} 1`)

				unsigned := r.Webhook(r.NewCall(), "")
				unsigned.Header = http.Header{}
				_, err := r.Send(unsigned)
				r.wantStatus(http.StatusForbidden, err)
			})
		})
	}
}

func TestTheFallbackNumberIsNeverSentToItself(t *testing.T) {
	onEach(t, func(r *rig) {
		r.fallback, r.maxCalls = phonetest.To, 0
		r.serve()
		r.wantStatus(http.StatusServiceUnavailable, r.incoming().Wait())
	})
}

func TestAFailedCallHearsTheNoticeAndThenTheFallbackNumber(t *testing.T) {
	for _, midCall := range []bool{false, true} {
		onEach(t, func(r *rig) {
			r.fallback = backup
			if r.serve(); !midCall {
				r.voice.Close()
			}
			c := r.incoming()
			s := r.stream(c, 1)
			time.Sleep(time.Second)
			r.voice.Close()
			r.must(c.Wait())
			var heard time.Duration
			for _, sound := range s.Caller.Heard() {
				heard += sound.Duration()
			}
			if heard < 2*time.Second {
				r.Errorf("%v of the notice played", heard)
			}
			r.wantDialled(c, backup)
			r.wantMetric(`fallbacks_total{cause="outage"} 1`)
			r.wantPlaces(0)
			r.wantLog("reason=failed")
		})
	}
}

func TestACallThatGetsOverAFailureIsNotSentToTheFallbackNumber(t *testing.T) {
	onEach(t, func(r *rig) {
		r.fallback = backup
		r.voice.Reply = func(q rt.Request) rt.Reply {
			if q.Say == "" && q.Last().Text == "hello" {
				return rt.Reply{Fail: "server_error"}
			}
			return rt.Reply{Text: "Goodbye.", Calls: []tools.Call{{Name: "end_call"}}}
		}
		r.serve()
		c := r.incoming()
		caller := r.stream(c, 1).Caller
		for _, words := range []string{"hello", "bye"} {
			r.voice.Script(rt.Transcript{Text: words})
			caller.Speak(500 * ms)
			time.Sleep(10 * time.Second)
		}
		r.must(c.Wait())
		r.wantDialled(c)
		r.wantLog("reason=ended")
	})
}

func TestACallerWhoseStreamFailsGoesToTheFallbackNumber(t *testing.T) {
	for name, breaks := range map[string]func(*rig, *phonetest.Call){
		"never opens": nil,
		"breaks":      func(r *rig, c *phonetest.Call) { r.stream(c, 1).Drop() },
		"outlasts the drain": func(r *rig, c *phonetest.Call) {
			r.stream(c, 1)
			ctx, cancel := context.WithTimeout(r.Context(), time.Second)
			defer cancel()
			if r.host.Shutdown(ctx) == nil || !strings.Contains(r.logged(), "cause=outage") {
				r.Error("the server stopped before it had told the carrier")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(r *rig) {
				r.fallback = backup
				r.wrap = func(h http.Handler) http.Handler {
					return http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
						if breaks == nil {
							q.Header.Del("Upgrade") // as a proxy might
						}
						h.ServeHTTP(w, q)
					})
				}
				r.serve()
				c := r.incoming()
				if synctest.Wait(); breaks != nil {
					breaks(r, c)
				}
				r.must(c.Wait())
				r.wantDialled(c, backup)
				r.wantPlaces(0)
			})
		})
	}
}
