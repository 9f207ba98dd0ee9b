package realtime_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/openai"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/tools"
)

func TestAQuestionAndTheHistorySurviveANewConnection(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Greeting = "Hello."
		c.asked(calling(clarify("For how many?")), calling(book), rt.Step{Text: booked})
		c.server.Drop()
		c.await(realtime.Reconnected, "")
		c.say("four", 400*ms)
		c.await(realtime.TaskHeard, "")
		c.wantBookings(4)
		c.count(realtime.AssistantStarted, "greeting", 1)
		c.count(realtime.AssistantStarted, "question", 1)
		var replayed string
		for _, item := range c.server.Sessions()[1].Conversation {
			replayed += item.Text + "\n"
		}
		for _, want := range []string{"book\n", "Started as task t1", "For how many?"} {
			if strings.Count(replayed, want) != 1 {
				c.Errorf("%q is not once in:\n%s", want, replayed)
			}
		}
	})
}

func TestAResultIsAnnouncedOnceAcrossANewConnection(t *testing.T) {
	withCall(t, func(c *call) {
		c.bookTakes = time.Second
		c.text.Script = []rt.Step{calling(book), {Text: booked}}
		c.start()
		c.say("book", time.Second)
		c.await(realtime.ToolStarted, "book")
		c.server.Drop()
		time.Sleep(30 * time.Second)
		c.wantBookings(4)
		c.count(realtime.AssistantSaid, "result", 1)
	})
}

// down makes connecting fail for a while, and cuts the open connections.
func (c *call) down(d time.Duration) {
	c.downUntil.Store(new(time.Now().Add(d)))
	c.server.Drop()
}

func TestSpeechAcrossADroppedLinkIsHeardWholeAndOnce(t *testing.T) {
	for name, drop := range map[string]time.Duration{"before it": -200 * ms, "at its start": 10 * ms, "in it": time.Second, "before its words": 2600 * ms} {
		t.Run(name, func(t *testing.T) {
			withCall(t, func(c *call) {
				c.server.Transcribe = func(u rt.Utterance) rt.Transcript {
					return rt.Transcript{Text: (u.End - u.Start).Round(100 * ms).String(), Delay: 400 * ms}
				}
				c.asked(calling(clarify("How long?")), finished)
				time.AfterFunc(time.Second+drop, func() { c.down(time.Second) })
				time.Sleep(time.Second)
				c.caller.Speak(2 * time.Second)
				c.await(realtime.TaskHeard, "")
				if got := c.lastInput().Text; got != "2s" {
					t.Errorf("the subagent got %q", got)
				}
				c.count(realtime.AssistantStarted, "question", 1)
				c.count(realtime.AssistantStarted, "reply", 0)
			})
		})
	}
}

func TestWordsThatWereActedOnAreNotHeardAgain(t *testing.T) {
	withCall(t, func(c *call) {
		c.text.Script = []rt.Step{calling(book), finished}
		c.server.Transcribe = func(rt.Utterance) rt.Transcript { return rt.Transcript{Text: "book", Delay: 5 * time.Second} }
		c.start()
		c.caller.Speak(time.Second)
		c.await(realtime.TaskStarted, "")
		c.server.Drop()
		time.Sleep(30 * time.Second)
		c.count(realtime.TaskStarted, "", 1)
	})
}

// spare gives the agent a fallback model.
func (c *call) spare() *rt.Server {
	spare := &rt.Server{Reply: func(r rt.Request) rt.Reply { return rt.Reply{Text: cmp.Or(r.Say, "The spare here.")} }}
	c.Cleanup(spare.Close)
	c.agent.Fallback = openai.Realtime{URL: rt.URL, APIKey: "key", Dial: spare.Dial}
	return spare
}

func TestTheFallbackTakesOverFromAModelThatIsDown(t *testing.T) {
	for name, fail := range map[string]func(*call){
		"from the start": func(c *call) { c.server.Close(); c.start() },
		"in mid-call":    func(c *call) { c.start(); c.server.Close() },
		"dropping twice": func(c *call) {
			c.start()
			for range 2 {
				c.server.Drop()
				c.await(realtime.Reconnected, "")
			}
		},
		"answering with errors": func(c *call) {
			c.server.Reply = func(rt.Request) rt.Reply { return rt.Reply{Fail: "server_error"} }
			c.start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			withCall(t, func(c *call) {
				spare := c.spare()
				c.who.History = []realtime.Message{{Role: realtime.User, Text: "I am Robin."}}
				fail(c)
				c.caller.Type("hello")
				c.has("the reply", c.await(realtime.AssistantSaid, "").Text, "The spare here.")
				if got := spare.Sessions()[0].Conversation; got[0].Text != "I am Robin." || got[1].Text != "hello" {
					t.Errorf("the fallback was told %+v", got)
				}
			})
		})
	}
}

func TestALongCallIsSummarisedAtAQuietMoment(t *testing.T) {
	withCall(t, func(c *call) {
		c.server.Reply = func(r rt.Request) rt.Reply {
			if strings.Contains(r.Instructions, "Write a summary") {
				return rt.Reply{Text: "They began with " + r.Conversation[0].Text}
			}
			return voice(r)
		}
		c.start()
		for i := range 110 {
			c.caller.Type(fmt.Sprint("turn ", i, "."))
			c.await(realtime.AssistantSaid, "reply")
		}
		c.count(realtime.Reconnected, "summarised", 3)
		c.count(realtime.AssistantSaid, "interrupted", 0)
		c.has("the newest conversation", c.told(), "They began with turn 0.")
		c.has("the newest conversation", c.told(), "turn 99.")
		c.lacks("the newest conversation", c.told(), "turn 50.")
		if turns := c.hangUp().Turns; len(turns) != 220 {
			t.Errorf("the result has %d turns", len(turns))
		}
	})
}

func TestAFullContextIsSummarisedEarly(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.ContextTokens = 3000
		c.start()
		for range 6 {
			c.caller.Type(strings.Repeat("word ", 600))
			c.await(realtime.AssistantSaid, "reply")
		}
		c.count(realtime.Reconnected, "summarised", 1)
	})
}

func TestAChangeInTheVoiceAgentsToolsReachesTheModel(t *testing.T) {
	withCall(t, func(c *call) {
		source := &shelf{}
		c.agent.Sources = []tools.Source{source}
		c.start()
		source.add("latecomer", func(context.Context, struct{}) (string, error) { return "", nil })
		c.say("hello", time.Second)
		c.await(realtime.AssistantSaid, "reply")
		c.await(realtime.Reconnected, "tools")
		c.has("the tools", fmt.Sprintf("%s", c.server.Sessions()[1].Tools), "latecomer")
	})
}

// fragile is a line that can break.
type fragile struct {
	*rt.Caller
}

func (f fragile) Listen(ctx context.Context, to realtime.Input) error {
	return errors.Join(f.Caller.Listen(ctx, to), realtime.ErrLineLost)
}

func TestACallWaitsForALostLineWithItsWorkIntact(t *testing.T) {
	withCall(t, func(c *call) {
		c.line, c.agent.IdleTimeout = fragile{c.caller}, 10*time.Second
		c.asked(calling(clarify("For how many?")), calling(book), rt.Step{Text: booked})
		c.caller.HangUp()
		c.await(realtime.LineChanged, "lost")
		time.Sleep(29 * time.Second)
		c.count(realtime.AssistantStarted, "question", 1)
		c.caller = &rt.Caller{In: phone, Out: phone}
		if err := c.session.ReplaceLine(fragile{c.caller}); err != nil {
			t.Fatal(err)
		}
		c.await(realtime.StateChanged, realtime.StateAsking)
		c.say("four", 400*ms)
		c.await(realtime.TaskEnded, "")
		c.caller.HangUp()
		lost := c.await(realtime.LineChanged, "lost")
		c.within("the wait", c.await(realtime.CallEnded, string(realtime.EndHangUp)).Time-lost.Time, 30*time.Second, 30*time.Second)
		c.wantBookings(4)
		if c.hangUp().Tasks[0].Heard {
			t.Error("a result was heard on no line")
		}
	})
}

func TestTheCallerHearsWhenTheModelIsGone(t *testing.T) {
	for name, when := range map[string]func(*call){
		"from the start": func(c *call) { c.server.Close(); c.start() },
		"in mid-call":    func(c *call) { c.start(); c.server.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			withCall(t, func(c *call) {
				when(c)
				notice := c.await(realtime.AssistantSaid, "notice")
				c.await(realtime.CallEnded, string(realtime.EndFailed))
				c.hangUp()
				heard := c.caller.Heard()
				c.within("the clip", heard[len(heard)-1].End.Sub(heard[0].Start), 2*time.Second, notice.Duration)
				if c.err == nil {
					c.Error("Run returned no error")
				}
			})
		})
	}
}

func TestFailedResponsesAreAudibleAndTheCallGoesOn(t *testing.T) {
	withCall(t, func(c *call) {
		c.server.Reply = func(r rt.Request) rt.Reply {
			if r.Last().Text == "hello" {
				return rt.Reply{Fail: "server_error"}
			}
			return voice(r)
		}
		c.start()
		c.say("hello", time.Second)
		c.await(realtime.AssistantSaid, "notice")
		c.say("hello again", time.Second)
		c.await(realtime.AssistantSaid, "reply")
	})
}
