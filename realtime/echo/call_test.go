package echo_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/internal/speech/speechtest"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/echo"
	"github.com/rtvoice/rtvoice/realtime/openai"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const ms = time.Millisecond

var (
	phone    = audio.Format{Encoding: audio.MuLaw, Rate: 8000}
	european = audio.Format{Encoding: audio.ALaw, Rate: 8000}
	wideband = audio.Format{Encoding: audio.PCM16, Rate: 24000}
	echoing  = speechtest.Acoustics{Echo: -15, Delay: 120 * ms}
)

func unguarded(line realtime.Line) realtime.Line { return line }

// call is the real session and OpenAI adapter, between a room and a server that
// takes any loud sound for words.
type call struct {
	*speechtest.Room
	text *rt.TextModel

	mu     sync.Mutex
	events []realtime.Event
}

func withCall(t *testing.T, f audio.Format, a speechtest.Acoustics, wrap func(realtime.Line) realtime.Line, test func(*call)) {
	synctest.Test(t, func(t *testing.T) {
		server := &rt.Server{
			Transcribe: func(rt.Utterance) rt.Transcript { return rt.Transcript{Text: "for how many", Delay: 200 * ms} },
			Reply: func(r rt.Request) rt.Reply {
				if r.Say == "" && r.Last().Text == "book" {
					return rt.Reply{Calls: []tools.Call{{Name: "Booking", Arguments: `{"task":"Book."}`}}}
				}
				if r.Say != "" {
					return rt.Reply{}
				}
				return rt.Reply{Audio: 3 * time.Second}
			},
		}
		defer server.Close()
		c := &call{Room: speechtest.NewRoom(f, a), text: &rt.TextModel{Script: []rt.Step{
			{Calls: []tools.Call{{Name: llm.ClarifyTool, Arguments: `{"question":"For how many?"}`}}, Delay: 5 * time.Second},
			{Text: "Done."},
		}}}
		agent := &realtime.Agent{
			Model:     openai.Realtime{URL: rt.URL, APIKey: "key", Dial: server.Dial},
			SubAgents: []*subagent.Agent{{Name: "Booking", Description: "Books.", HoldingInstruction: "One moment.", Model: c.text}},
		}
		session, err := agent.NewSession(wrap(c.Room), realtime.Call{})
		if err != nil {
			t.Fatal(err)
		}
		events := session.Events()
		var running sync.WaitGroup
		defer running.Wait()
		defer c.HangUp()
		running.Go(func() {
			if _, err := session.Run(t.Context()); err != nil {
				t.Error(err)
			}
		})
		running.Go(func() {
			for e := range events {
				c.mu.Lock()
				c.events = append(c.events, e)
				c.mu.Unlock()
			}
		})
		time.Sleep(100 * ms)
		test(c)
	})
}

// count returns how many events of a type had that status.
func (c *call) count(t realtime.EventType, status string) int {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(c.events), func(e realtime.Event) bool { return e.Type != t || e.Status != status }))
}

func (c *call) replies(n int) {
	for range n {
		c.Type("go on")
		time.Sleep(4 * time.Second)
	}
}

func TestTheAssistantDoesNotInterruptItself(t *testing.T) {
	for format, replies := range map[audio.Format]int{phone: 20, european: 3, wideband: 3} {
		withCall(t, format, echoing, echo.Guard, func(c *call) {
			c.replies(replies)
			if heard, whole := c.count(realtime.UserStarted, ""), c.count(realtime.AssistantSaid, ""); heard != 0 || whole != replies {
				t.Errorf("%v: echo was heard %d times, and %d of %d replies were whole", format, heard, whole, replies)
			}
		})
		withCall(t, format, echoing, unguarded, func(c *call) {
			if c.replies(1); c.count(realtime.AssistantSaid, "interrupted") == 0 {
				t.Errorf("%v: with no guard the echo interrupted nothing", format)
			}
		})
	}
}

func TestLouderSpeechInterruptsThroughEcho(t *testing.T) {
	for _, before := range []int{0, 2} {
		for _, into := range []time.Duration{500 * ms, 2200 * ms} {
			t.Run(fmt.Sprint(before, " replies and ", into), func(t *testing.T) {
				withCall(t, phone, echoing, echo.Guard, func(c *call) {
					c.replies(before)
					c.Type("go on")
					time.Sleep(into)
					c.Speak(400 * ms)
					if time.Sleep(80 * ms); c.count(realtime.AssistantPaused, "") != 1 {
						t.Error("the reply did not pause within 80 ms")
					}
					time.Sleep(6 * time.Second) // for the next reply, and its echo
					if heard, cut := c.count(realtime.UserStarted, ""), c.count(realtime.AssistantSaid, "interrupted"); heard != 1 || cut != 1 {
						t.Errorf("%d utterances interrupted %d replies, want one of each", heard, cut)
					}
				})
			})
		}
	}
}

func TestAQuestionThatPlaysLateIsNotItsOwnAnswer(t *testing.T) {
	ask := func(c *call) {
		c.Type("book")
		time.Sleep(4900 * ms) // the holding phrase has played, on time
		c.Stall(time.Second)
		time.Sleep(5 * time.Second)
	}
	for _, delay := range []time.Duration{120 * ms, 600 * ms} {
		room := speechtest.Acoustics{Echo: -15, Delay: delay}
		withCall(t, phone, room, echo.Guard, func(c *call) {
			ask(c)
			if asking, heard := c.count(realtime.StateChanged, realtime.StateAsking), c.count(realtime.UserStarted, ""); asking != 1 || heard != 0 {
				t.Errorf("delay %v: asked %d times, with echo heard %d times", delay, asking, heard)
			}
			c.Speak(500 * ms)
			if time.Sleep(3 * time.Second); c.count(realtime.QuestionClosed, "answered") != 1 {
				t.Errorf("delay %v: the caller's own answer was not taken", delay)
			}
		})
	}
	withCall(t, phone, speechtest.Acoustics{}, unguarded, func(c *call) {
		time.AfterFunc(4900*ms, func() { c.Change(speechtest.Acoustics{Echo: -15, Delay: 600 * ms}) })
		if ask(c); c.count(realtime.QuestionClosed, "answered") != 1 {
			t.Error("with no guard the question did not answer itself")
		}
	})
}

func TestEchoThatBeginsInMidCallIsLearnt(t *testing.T) {
	withCall(t, phone, speechtest.Acoustics{}, echo.Guard, func(c *call) {
		c.replies(3)
		c.Change(echoing)
		c.replies(1)
		time.Sleep(10 * time.Second)
		c.replies(5)
		if cut := c.count(realtime.AssistantSaid, "interrupted"); cut != 2 {
			t.Errorf("%d replies were interrupted, want 2", cut)
		}
	})
}

func TestOneReplyToAMutedCallerMisleadsNothing(t *testing.T) {
	withCall(t, phone, echoing, echo.Guard, func(c *call) {
		c.replies(2)
		c.Change(speechtest.Acoustics{})
		c.replies(1)
		c.Change(echoing)
		c.replies(2)
		if heard := c.count(realtime.UserStarted, ""); heard != 0 {
			t.Errorf("echo was heard %d times", heard)
		}
	})
}
