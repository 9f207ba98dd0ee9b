package realtime_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

func TestAResultIsSpokenOnceWhenTheModelGetsInFirst(t *testing.T) {
	withCall(t, func(c *call) {
		c.text.Script = []rt.Step{{Text: booked, Delay: 4 * time.Second}}
		c.start()
		c.say("book", time.Second)
		c.await(realtime.AssistantSaid, "holding")
		c.server.Preempt(rt.Reply{Text: "Let me think about that.", Pitch: 300})
		c.await(realtime.TaskHeard, "")
		time.Sleep(20 * time.Second)
		if c.server.Sessions()[0].Collisions != 1 {
			c.Error("the server did not reject the announcement")
		}
		if heard := c.caller.Heard(); len(heard) != 2 || heard[1].Pitch != 880 {
			c.Errorf("%d sounds were heard, want the holding phrase and the result", len(heard))
		}
		c.count(realtime.CallEnded, "", 0)
	})
}

func TestAResultWaitsForTheUserAndThenComesAtOnce(t *testing.T) {
	withCall(t, func(c *call) {
		c.text.Script = []rt.Step{{Text: booked, Delay: 4 * time.Second}}
		c.start()
		c.say("book", time.Second)
		c.await(realtime.TaskStarted, "")
		time.Sleep(3200 * ms)
		from := time.Now()
		c.say("by the way, it is for a birthday", 3*time.Second)
		c.count(realtime.TaskEnded, "", 1)
		for _, sound := range c.caller.Heard() {
			if sound.End.After(from) {
				c.Error("the assistant spoke over the user")
			}
		}
		freed := c.await(realtime.AssistantSaid, "reply").Time
		c.within("the wait for the result", c.await(realtime.AssistantStarted, "result").Time-freed, 0, 500*ms)
		for _, item := range c.server.Sessions()[0].Conversation {
			if strings.Contains(item.Text, booked) && item.At.Sub(c.began) < freed {
				c.Error("the result entered the conversation before its announcement was granted")
			}
		}
	})
}

func TestQuickWorkGetsNoHoldingPhrase(t *testing.T) {
	withCall(t, func(c *call) {
		c.text.Script = []rt.Step{{Text: booked, Delay: 100 * ms}}
		c.start()
		c.server.Script(rt.Transcript{Text: "book"})
		c.caller.Speak(time.Second)
		time.Sleep(30 * time.Second)
		if heard := c.caller.Heard(); len(heard) != 1 || heard[0].Pitch != 880 {
			c.Errorf("%d sounds were heard, want only the result", len(heard))
		}
	})
}

func TestAStalledTaskIsCoveredByCuesAndFailsAloudOnce(t *testing.T) {
	withCall(t, func(c *call) {
		c.booking.Timeout, c.agent.IdleTimeout = 30*time.Second, 3*time.Second
		c.text.Script = []rt.Step{{Stall: true}}
		c.start()
		c.say("book", time.Second)
		last, most := time.Now(), 2*time.Second
		c.await(realtime.TaskEnded, string(subagent.TimedOut))
		c.await(realtime.CallEnded, "idle")
		for _, sound := range c.caller.Heard() {
			c.within("a silence", sound.Start.Sub(last), 0, most)
			last, most = sound.End, 10*time.Second
		}
		c.count(realtime.AssistantSaid, "progress", 3)
		c.count(realtime.AssistantSaid, "result", 1)
		responses := c.server.Sessions()[0].Responses
		if told := responses[len(responses)-1].Instructions; strings.Contains(told, "Be warm.") {
			c.Errorf("a failure is announced as a success: %q", told)
		}
	})
}

func TestEachToolFailureHasOneOutputAndTheNextTurnWorks(t *testing.T) {
	withCall(t, func(c *call) {
		slow := tools.New("slow", "Hangs.", func(ctx context.Context, _ struct{}) (string, error) { <-ctx.Done(); return "", ctx.Err() })
		slow.Timeout = time.Second
		broken := []tools.Tool{slow, tools.New("crash", "Panics.", func(context.Context, struct{}) (string, error) { panic("boom") })}
		broken[0].Effect, broken[1].Effect = tools.Read, tools.Read
		calls := []tools.Call{{Name: "slow"}, {Name: "crash"}, {Name: "missing"}}
		c.agent.Tools, c.booking.Tools = broken, broken
		c.text.Script = []rt.Step{calling(calls...), {Text: "Nothing worked."}}
		c.server.Reply = func(r rt.Request) rt.Reply {
			if len(r.Conversation) == 1 {
				return rt.Reply{Calls: append(calls, tools.Call{Name: handoff.Name, Arguments: `{"tas`})}
			}
			return voice(r)
		}
		c.start()
		c.say("try everything", time.Second)
		c.await(realtime.StateChanged, realtime.StateIdle)
		c.await(realtime.StateChanged, realtime.StateIdle)
		outputs := 0
		for _, item := range c.server.Sessions()[0].Conversation {
			if item.Role == "tool" {
				outputs++
			}
		}
		if outputs != 4 {
			c.Errorf("%d outputs for 4 calls", outputs)
		}
		c.say("book", time.Second)
		c.await(realtime.TaskHeard, "")
		c.count(realtime.ToolEnded, "", 8)
		c.count(realtime.ToolEnded, string(tools.Success), 1) // the second handoff
	})
}

func TestTasksRunSideBySideWhileTheTalkGoesOn(t *testing.T) {
	withCall(t, func(c *call) {
		c.text.Script = []rt.Step{{Text: "first", Delay: 20 * time.Second}, {Text: "second", Delay: 8 * time.Second}}
		c.start()
		for _, words := range []string{"book one", "book another", "nice day"} {
			c.say(words, time.Second)
			c.await(realtime.AssistantSaid, "")
		}
		c.count(realtime.AssistantSaid, "reply", 1)
		c.count(realtime.TaskEnded, "", 0)
		if a, b := c.await(realtime.TaskHeard, ""), c.await(realtime.TaskHeard, ""); a.Task != "t2" || b.Task != "t1" {
			c.Errorf("heard %s, then %s", a.Task, b.Task)
		}
	})
}

func TestARepeatedHandoffBooksAgainOnlyOnAFreshYes(t *testing.T) {
	for answer, want := range map[string][]int{"Yes, please.": {4, 4}, "No.": {4}, "okay, no, hold on": {4}} {
		withCall(t, func(c *call) {
			c.text.Reply = func(r llm.Request) rt.Step {
				if len(r.Messages) == 1 {
					return calling(book)
				}
				return rt.Step{Text: "Done."}
			}
			c.start()
			c.say("book", time.Second)
			c.await(realtime.ToolEnded, "book")
			c.say("book it, I said", time.Second)
			if q := c.await(realtime.QuestionOpened, "approval"); !strings.Contains(q.Text, "party size 4") {
				c.Errorf("asked %q", q.Text)
			}
			c.await(realtime.StateChanged, realtime.StateAsking)
			c.wantBookings(4)
			c.say(answer, time.Second)
			c.await(realtime.StateChanged, realtime.StateIdle)
			c.wantBookings(want...)
		})
	}
}

func TestAWriteWaitsForTheUserAndForTheJournal(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Journal = func(context.Context, tools.Call) error { return errors.New("the disk is full") }
		c.text.Script = []rt.Step{calling(book), {Text: "Could not."}}
		c.start()
		c.say("book", time.Second)
		c.await(realtime.AssistantSaid, "holding")
		c.say("and one more thing", 5*time.Second)
		stopped := c.await(realtime.UserStopped, "")
		if ended := c.await(realtime.ToolEnded, "book"); ended.Time < stopped.Time || ended.Status == string(tools.Success) {
			c.Errorf("the user stopped at %v, and the write ended %+v", stopped.Time, ended)
		}
		c.wantBookings()
	})
}

func TestAWriteOutlivesTheHangUpAndIsInTheOutcome(t *testing.T) {
	withCall(t, func(c *call) {
		c.bookTakes = 10 * time.Second
		c.text.Script = []rt.Step{calling(book)}
		c.start()
		c.say("book", time.Second)
		c.await(realtime.ToolStarted, "book")
		time.Sleep(time.Second)
		result := c.hangUp()
		c.wantBookings(4)
		if task := result.Tasks[0]; result.Reason != realtime.EndHangUp || task.Heard || !strings.Contains(task.Text, booked) {
			c.Errorf("result %+v", result)
		}
		c.await(realtime.TaskEnded, "")
		c.await(realtime.CallEnded, "")
	})
}

func TestACallHasABoundedNumberOfTasks(t *testing.T) {
	withCall(t, func(c *call) {
		c.text.Reply = func(llm.Request) rt.Step { return rt.Step{Stall: true} }
		c.start()
		for range 9 {
			c.say("book", time.Second)
			c.await(realtime.ToolEnded, "")
		}
		c.count(realtime.TaskStarted, "", 8)
		c.count(realtime.ToolEnded, string(tools.Failure), 1)
	})
}
