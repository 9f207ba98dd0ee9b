package phone_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/internal/phonetest"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

// onEachEnding runs a test both where the document hangs up by itself, and where it asks what comes next.
func onEachEnding(t *testing.T, test func(*rig)) {
	for name, fallback := range map[string]string{"plain": "", "with a fallback": backup} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(r *rig) {
				r.fallback = fallback
				r.voice.Reply = func(q rt.Request) rt.Reply {
					if q.Say == "" && q.Last().Text == "bye" {
						return rt.Reply{Text: "Farewell, then.", Pitch: 600, Audio: 4 * time.Second, Calls: []tools.Call{{Name: "end_call"}}}
					}
					return handingOff(q)
				}
				test(r)
			})
		})
	}
}

func TestTheCarrierDisconnectsOnceTheWholeGoodbyeHasPlayed(t *testing.T) {
	const markDelay = 400 * ms
	onEachEnding(t, func(r *rig) {
		r.MarkDelay = markDelay
		r.voice.Script(rt.Transcript{Text: "bye"})
		r.serve()
		c := r.incoming()
		s := r.stream(c, 1)
		s.Caller.Speak(500 * ms)
		r.must(c.Wait())
		heard := s.Caller.Heard()
		if len(heard) != 1 || (heard[0].Duration()-4*time.Second).Abs() > 20*ms {
			r.Fatalf("heard %v, not the whole goodbye", pitches(s))
		}
		if after := time.Since(heard[0].End); after < markDelay || after > time.Second {
			r.Errorf("disconnected %v after the goodbye, whose last mark took %v", after, markDelay)
		}
		r.must(s.Wait())
		r.wantDialled(c)
		r.wantPlaces(0)
		r.wantLog("reason=ended")
	})
}

func TestWordsOverTheGoodbyeKeepTheLineOpenThoughClearReturnsItsMarks(t *testing.T) {
	onEachEnding(t, func(r *rig) {
		r.voice.Script(rt.Transcript{Text: "bye"}, rt.Transcript{Text: "wait, one more thing"})
		r.serve()
		c := r.incoming()
		s := r.stream(c, 1)
		s.Caller.Speak(500 * ms)
		r.await("the goodbye", func() bool { return len(s.Caller.Heard()) > 0 })
		time.Sleep(3400 * ms) // its last mark is with the carrier
		say(s, 20*time.Second)
		if hasEnded(c) || len(s.Caller.Flushes()) == 0 || !slices.Equal(pitches(s), []int{600, 1100}) {
			r.Errorf("ended %v, with %d clears, having played %v", hasEnded(c), len(s.Caller.Flushes()), pitches(s))
		}
	})
}

func TestAWriteInFlightKeepsNoSilentLineOpen(t *testing.T) {
	for _, fails := range []bool{false, true} {
		onEachEnding(t, func(r *rig) {
			finish := make(chan struct{})
			r.agent.SubAgents[0].Tools[0] = tools.New("book", "Book.", func(context.Context, struct{}) (string, error) { <-finish; return "Booked.", nil })
			r.agent.SubAgents[0].Tools[0].Timeout = time.Hour
			r.voice.Script(rt.Transcript{Text: "book"})
			r.text.Script = []rt.Step{calling("book", "{}")}
			r.serve()
			c := r.incoming()
			s := r.stream(c, 1)
			say(s, 4*time.Second)
			session, err := r.host.Session(r.host.Live()[0].ID)
			if r.must(err); fails {
				r.voice.Close()
			} else {
				r.must(session.End("That is all."))
			}
			r.must(c.Wait())
			if heard := s.Caller.Heard(); time.Since(heard[len(heard)-1].End) > time.Second {
				r.Errorf("the line was silent for %v", time.Since(heard[len(heard)-1].End))
			}
			if forwarded := len(c.Dialled()) > 0; forwarded != (fails && r.fallback != "") {
				r.Errorf("dialled %v", c.Dialled())
			}
			r.wantPlaces(1)
			close(finish)
			r.wantPlaces(0)
		})
	}
}

func TestKeysReachTheModelAndAnswerAQuestion(t *testing.T) {
	onEach(t, func(r *rig) {
		press := func(s *phonetest.Stream, keys string) {
			for _, key := range keys {
				s.Press(string(key))
				time.Sleep(300 * ms)
			}
			time.Sleep(5 * time.Second)
		}
		r.voice.Reply = handingOff
		r.voice.Script(rt.Transcript{Text: "book"})
		r.text.Script = []rt.Step{calling(llm.ClarifyTool, `{"question":"For how many?"}`), {Text: "Done."}}
		r.serve()
		s := r.call()
		press(s, "4172#")
		if !strings.Contains(r.told(), "user: 4172") || !slices.Equal(pitches(s), []int{1100}) {
			r.Errorf("heard %v after\n%s", pitches(s), r.told())
		}
		say(s, 5*time.Second)
		press(s, "12")
		requests := r.text.Requests()
		if answer := requests[len(requests)-1].Messages; len(requests) != 2 || !strings.Contains(answer[len(answer)-1].Text, "12") {
			r.Errorf("the subagent was answered %+v", answer)
		}
	})
}
