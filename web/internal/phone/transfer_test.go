package phone_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/internal/phonetest"
	"github.com/rtvoice/rtvoice/realtime"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/web"
)

const (
	desk = "+15550123"
	pbx  = `sip:desk@pbx.test?a=<Hangup/>&b="1"`
)

// withDesk gives the agent destinations, and a voice model that transfers to any that the user names.
func (r *rig) withDesk(p phonetest.Party) {
	r.agent.Transfers = []realtime.Destination{{Name: "desk", Number: desk}, {Name: "pbx", Number: pbx}}
	r.Parties = map[string]phonetest.Party{desk: p, pbx: p}
	r.voice.Reply = func(q rt.Request) rt.Reply {
		if to, ok := strings.CutPrefix(q.Last().Text, "get me "); ok && q.Say == "" {
			return rt.Reply{
				Text: "Putting you through.", Pitch: 600, Audio: time.Second,
				Calls: []tools.Call{{Name: "transfer_call", Arguments: fmt.Sprintf(`{"destination":%q}`, to)}},
			}
		}
		return handingOff(q)
	}
}

// askFor has the caller ask for a destination on their nth stream, and waits until it rings.
func (r *rig) askFor(c *phonetest.Call, n int, destination string) {
	r.Helper()
	r.voice.Script(rt.Transcript{Text: "get me " + destination})
	r.stream(c, n).Caller.Speak(500 * ms)
	r.await("the ringing", func() bool { return len(c.Dialled()) == n })
}

func TestAnAnsweredTransferFreesItsPlaceWhileTheTalkGoesOn(t *testing.T) {
	onEach(t, func(r *rig) {
		r.withDesk(phonetest.Party{Rings: 8 * time.Second, Talks: 10 * time.Minute})
		r.fallback = backup
		r.serve()
		c := r.incoming()
		r.askFor(c, 1, "pbx")
		if heard := r.stream(c, 1).Caller.Heard(); len(heard) != 1 || heard[0].Duration() < 990*ms {
			r.Errorf("the announcement was cut: %v", pitches(r.stream(c, 1)))
		}
		r.wantPlaces(1)
		if took := r.awaitLog("reason=transferred"); (took - 8*time.Second).Abs() > 100*ms {
			r.Errorf("the session ended %v into the ringing", took)
		}
		if r.wantPlaces(0); hasEnded(c) || r.voice.Sessions()[0].Open {
			r.Error("the call ended, or the model is still connected")
		}
		r.must(c.Wait())
		r.wantDialled(c, pbx)
		r.wantMetric(`transfers_total{status="answered"} 1`)
		r.wantMetric(`calls_total{reason="transferred",transport="` + r.Name + `"} 1`)
	})
}

func TestAnUnansweredTransferBringsTheCallerBack(t *testing.T) {
	for status, party := range map[string]phonetest.Party{
		"busy": {Status: "busy"}, "failed": {Status: "failed", Unreported: true}, "no-answer": {Rings: time.Hour},
	} {
		t.Run(status, func(t *testing.T) {
			onEach(t, func(r *rig) {
				r.withDesk(party)
				r.maxCalls, r.agent.Greeting, r.agent.IdleTimeout = 1, "Hello.", 20*time.Second
				r.serve()
				c := r.incoming()
				time.Sleep(2 * time.Second)
				r.askFor(c, 1, "desk")
				back := r.stream(c, 2)
				time.Sleep(2 * time.Second)
				if got := pitches(back); !slices.Equal(got, []int{1100}) {
					r.Errorf("heard %v on coming back, want one reply", got)
				}
				for _, want := range []string{"get me desk", "Putting you through.", "Nobody answered"} {
					if !strings.Contains(r.told(), want) {
						r.Errorf("the model lacks %q in\n%s", want, r.told())
					}
				}
				for _, spent := range c.Answers() {
					r.wantClosed(r.start(spent), "unauthorized")
				}

				r.askFor(c, 2, "pbx") // so they are heard, and it can happen again
				r.stream(c, 3)
				r.must(c.HangUp())
				r.wantPlaces(0)
				r.wantDialled(c, desk, pbx)
				r.wantLog(status)
				r.wantMetric(`transfers_total{status="unanswered"} 2`)
				r.wantMetric(`errors_total{kind="model"} 0`)
				r.wantMetric(`calls_total{reason="hang_up",transport="` + r.Name + `"} 1`)
			})
		})
	}
}

func TestOnlyAConfiguredDestinationIsDialled(t *testing.T) {
	onEach(t, func(r *rig) {
		r.withDesk(phonetest.Party{})
		r.voice.Script(rt.Transcript{Text: "get me +15550666"}, rt.Transcript{Text: "get me " + desk})
		r.serve()
		c := r.incoming()
		say(r.stream(c, 1), 5*time.Second)
		say(r.stream(c, 1), 5*time.Second)
		if r.wantDialled(c); hasEnded(c) || strings.Count(r.logged(), "tool=transfer_call") != 2 {
			r.Error("the call ended, or the model never tried")
		}
	})
}

func TestACallerWhoHangsUpWhileItRingsEndsTheSession(t *testing.T) {
	onEach(t, func(r *rig) {
		r.withDesk(phonetest.Party{Rings: time.Hour})
		r.fallback = backup
		r.serve()
		c := r.incoming()
		r.askFor(c, 1, "desk")
		time.Sleep(3 * time.Second)
		r.must(c.HangUp())
		// The simulated Telnyx reports only that the ringing has stopped.
		limit := map[string]time.Duration{phonetest.Twilio: 100 * ms, phonetest.Telnyx: 5100 * ms}[r.Name]
		if took := r.awaitLog("reason=hang_up"); took > limit {
			r.Errorf("the session went on for %v", took)
		}
		r.wantPlaces(0)
		r.wantMetric(`transfers_total{status="unanswered"} 1`)
	})
}

func TestATransferWhoseAnswerIsNotReportedStillEnds(t *testing.T) {
	for talks, reason := range map[time.Duration]string{10 * time.Second: "transferred", time.Hour: "hang_up"} {
		onEach(t, func(r *rig) {
			r.withDesk(phonetest.Party{Talks: talks, Unreported: true})
			r.serve()
			c := r.incoming()
			r.askFor(c, 1, "desk")
			r.awaitLog("reason=" + reason)
			r.wantPlaces(0)
			r.must(c.Wait())
		})
	}
}

func TestADrainWaitsForACallInTransfer(t *testing.T) {
	onEach(t, func(r *rig) {
		r.withDesk(phonetest.Party{Rings: time.Hour})
		r.serve()
		c := r.incoming()
		r.askFor(c, 1, "desk")
		drained := make(chan error, 1)
		go func() { drained <- r.host.Shutdown(context.Background()) }()
		back := r.stream(c, 2)
		if time.Sleep(5 * time.Second); len(drained) > 0 || len(back.Caller.Heard()) == 0 {
			r.Error("the drain did not let the caller come back")
		}
		r.must(c.HangUp())
		r.must(<-drained)
	})
}

func TestTheApplicationCanEndACallInTransfer(t *testing.T) {
	onEach(t, func(r *rig) {
		r.withDesk(phonetest.Party{Rings: time.Hour})
		r.serve()
		c := r.incoming()
		r.askFor(c, 1, "desk")
		session, err := r.host.Session(r.host.Live()[0].ID)
		r.must(err)
		r.must(session.End(""))
		r.wantPlaces(0)
		if r.must(c.Wait()); len(c.Streams()) != 1 {
			r.Error("the caller came back to no session")
		}
	})
}

func TestATransferHeedsOnlyItsOwnSignedWebhooks(t *testing.T) {
	onEach(t, func(r *rig) {
		r.withDesk(phonetest.Party{Rings: time.Hour})
		var dial string // the document of the latest Dial
		r.wrap = func(h http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
				if strings.HasSuffix(q.URL.Path, "/next") {
					w = copying{w, r, &dial}
				}
				h.ServeHTTP(w, q)
			})
		}
		r.serve()
		c := r.incoming()
		r.askFor(c, 1, "desk")
		r.askFor(c, 2, "desk")
		earlier := c.Hooks()
		r.mu.Lock()
		_, step, _ := strings.Cut(dial, "/dialed")
		r.mu.Unlock()
		step, _, _ = strings.Cut(step, `"`)

		base, sid := r.PublicURL+"/phone/"+r.Name+"/", earlier[0].Form["CallSid"]
		answered := url.Values{"CallSid": sid, "CallStatus": {"in-progress"}, "DialCallStatus": {"completed"}}
		for _, route := range []string{"next", "dialed", "status", "connect"} {
			unsigned := r.Signed(base+route+step, answered)
			unsigned.Header = http.Header{}
			_, err := r.Send(unsigned)
			r.wantStatus(http.StatusForbidden, err)
			earlier = append(earlier, phonetest.Hook{URL: base + route + "?step=guess", Form: answered},
				phonetest.Hook{URL: base + route + step, Form: url.Values{"CallSid": {"another"}, "CallStatus": {"in-progress"}}})
		}
		for _, hook := range earlier[1:] {
			if body, err := r.Send(r.Signed(hook.URL, hook.Form)); err != nil || strings.Contains(string(body), "token") || strings.Contains(string(body), "Dial") {
				r.Errorf("%s got %s, %v", hook.URL, body, err)
			}
		}
		r.wantPlaces(1)
		_, err := r.Send(r.Signed(base+"status"+step, answered))
		r.must(err)
		r.wantPlaces(0)
	})
}

// copying keeps the last thing written.
type copying struct {
	http.ResponseWriter
	rig *rig
	to  *string
}

func (c copying) Write(data []byte) (int, error) {
	c.rig.mu.Lock()
	*c.to = string(data)
	c.rig.mu.Unlock()
	return c.ResponseWriter.Write(data)
}

func TestNumbersAreCheckedAtStart(t *testing.T) {
	for number, good := range map[string]bool{
		desk: true, pbx: true, "sip:[::1]:5060;transport=tls": true,
		"555 0100": false, "+0123": false, "+1234567890123456": false, desk + "\n": false, "sip:": false, "sip:a:hunter2@b c": false, "tel:" + desk: false,
	} {
		o, agent := options(nil), newRig(t, phonetest.Twilio).agent
		o.FallbackNumber, agent.Transfers = number, []realtime.Destination{{Name: "desk", Number: number}}
		server, err := web.NewServer(agent, o)
		if err == nil {
			_ = server.Shutdown(t.Context())
		}
		text := fmt.Sprint(err)
		if named := strings.Contains(text, "the fallback number") && strings.Contains(text, `destination "desk"`); good != (err == nil) || good == named || strings.Contains(text, "hunter2") {
			t.Errorf("%q: %v", number, err)
		}
	}
}
