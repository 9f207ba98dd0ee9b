package realtime_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

var (
	cancelIt = tools.Call{Name: "cancel_task"}
	makeIt6  = tools.Call{Name: "correct_task", Arguments: `{"correction":"make it six"}`}
	book6    = tools.Call{Name: "book", Arguments: `{"party_size":6}`}
)

// slowly has the voice model take its time over every response.
func (c *call) slowly(d time.Duration) {
	reply := c.server.Reply
	c.server.Reply = func(r rt.Request) rt.Reply {
		out := reply(r)
		out.Delay = d
		return out
	}
}

func TestACancellationThatBeginsBeforeAWriteStopsIt(t *testing.T) {
	// The subagent asks for the write 2.5 s after the handoff: during the words, or
	// while the voice model is still thinking about them.
	for _, after := range []time.Duration{0, 500 * ms, 2300 * ms} {
		withCall(t, func(c *call) {
			c.onWords("cancel", cancelIt)
			c.slowly(1500 * ms)
			c.text.Script = []rt.Step{calling(book), finished}
			c.start()
			c.say("book", time.Second)
			c.await(realtime.TaskStarted, "")
			time.Sleep(after)
			c.say("cancel that", time.Second)
			c.await(realtime.TaskHeard, "")
			c.wantBookings()
			c.has("the speech", c.said(), "The task was cancelled. No action was completed.")
			c.count(realtime.AssistantStarted, "reply", 0)
		})
	}
}

func TestACancellationSaysWhatHadAlreadyBeenDone(t *testing.T) {
	for name, want := range map[string]struct {
		takes time.Duration
		next  rt.Step
		said  string
	}{
		"after the write":  {0, rt.Step{Stall: true}, "Already done: book (Booked Luigi's.)"},
		"during the write": {5 * time.Second, rt.Step{Stall: true}, "Already done: book (Booked Luigi's.)"},
		"after the task":   {0, rt.Step{Text: booked, Delay: time.Second}, "The result: " + booked},
	} {
		t.Run(name, func(t *testing.T) {
			withCall(t, func(c *call) {
				c.onWords("cancel", cancelIt)
				c.bookTakes, c.text.Script = want.takes, []rt.Step{calling(book), want.next}
				c.start()
				c.say("book", time.Second)
				c.await(realtime.ToolStarted, "book")
				c.say("cancel that", time.Second)
				c.await(realtime.TaskHeard, "")
				c.wantBookings(4)
				c.has("the speech", c.said(), want.said)
				c.say("cancel it, I said", time.Second)
				c.has("the refusal", c.await(realtime.ToolEnded, string(tools.Failure)).Text, "nothing has been undone")
			})
		})
	}
}

func TestACorrectionLandsBeforeTheNextStep(t *testing.T) {
	withCall(t, func(c *call) {
		c.onWords("actually", makeIt6)
		c.text.Reply = func(r llm.Request) rt.Step {
			switch last := r.Messages[len(r.Messages)-1]; {
			case strings.Contains(last.Text, "make it six"):
				return calling(book6)
			case last.Role == llm.User:
				return calling(book)
			}
			return finished
		}
		c.start()
		c.say("book", time.Second)
		c.await(realtime.TaskStarted, "")
		time.Sleep(2 * time.Second)
		c.say("actually, six", time.Second)
		c.await(realtime.TaskHeard, "")
		c.wantBookings(6)
		c.count(realtime.TaskStarted, "", 1)
	})
}

func TestALateCorrectionBecomesAFollowUp(t *testing.T) {
	withCall(t, func(c *call) {
		c.onWords("actually", makeIt6)
		c.text.Script = []rt.Step{calling(book), finished, finished}
		c.start()
		for _, words := range []string{"book", "actually, six"} {
			c.say(words, time.Second)
			c.await(realtime.TaskHeard, "")
		}
		c.has("the history", fmt.Sprint(c.text.Requests()[2].Messages), booked)
		c.has("the task", c.lastInput().Text, "Task: make it six")
	})
}

func TestStatusNamesEachTaskAndACancellationMustSayWhich(t *testing.T) {
	withCall(t, func(c *call) {
		c.booking.ReportProgress = true
		c.onWords("how", tools.Call{Name: "task_status"})
		c.onWords("stop", cancelIt)
		c.onWords("the second", tools.Call{Name: "cancel_task", Arguments: `{"task_id":"t2"}`})
		c.text.Script = []rt.Step{{Calls: []tools.Call{{Name: "report_progress", Arguments: `{"text":"On hold."}`}}}, {Stall: true}, {Stall: true}}
		c.start()
		for range 2 {
			c.say("book", time.Second)
			c.await(realtime.AssistantSaid, "holding")
		}
		c.say("how is it going", time.Second)
		status := c.await(realtime.ToolEnded, "task_status").Text
		c.has("the status", status, `Task t1 (Booking Assistant: Book Luigi's) is running. It last reported "On hold."`+".\nTask t2")
		c.await(realtime.AssistantSaid, "reply")
		c.say("stop it", time.Second)
		c.has("the refusal", c.await(realtime.ToolEnded, "cancel_task").Text, "[t1, t2]")
		c.await(realtime.AssistantSaid, "reply")
		c.say("the second", time.Second)
		if e := c.await(realtime.TaskEnded, string(subagent.Cancelled)); e.Task != "t2" {
			t.Errorf("cancelled %s", e.Task)
		}
	})
}

func TestNeverMindClosesAQuestionAndItsTask(t *testing.T) {
	for _, asks := range []tools.Call{clarify("For how many?"), book} {
		withCall(t, func(c *call) {
			c.booking.Tools[0].Confirm = true
			c.asked(calling(asks))
			c.say("Oh, never mind.", time.Second)
			c.await(realtime.QuestionClosed, "withdrawn")
			c.await(realtime.TaskEnded, string(subagent.Cancelled))
			c.await(realtime.StateChanged, realtime.StateIdle)
			c.count(realtime.AssistantStarted, "question", 1)
			c.wantBookings()
		})
	}
}

func TestKeysAreATurnOrAnAnswer(t *testing.T) {
	withCall(t, func(c *call) {
		c.asked(calling(clarify("Your number?")), finished)
		for _, key := range "41270" { // slower, in all, than the wait for an answer
			c.caller.Press(string(key))
			time.Sleep(2500 * ms)
		}
		c.await(realtime.TaskHeard, "")
		if got := c.lastInput().Text; got != "41270" {
			t.Errorf("the subagent got %q", got)
		}
		c.caller.Press("9#")
		pressed := c.await(realtime.Keypad, "")
		c.within("the wait after #", c.await(realtime.AssistantStarted, "reply").Time-pressed.Time, 0, 100*ms)
		c.has("the conversation", c.told(), "9 (on the keypad)")
	})
}

func TestALongNumberMayBeKeyedSlowly(t *testing.T) {
	withCall(t, func(c *call) {
		c.asked(calling(clarify("Your number?")), finished)
		for _, key := range "4111222233334444" {
			c.caller.Press(string(key))
			time.Sleep(2200 * ms)
		}
		time.Sleep(40 * time.Second)
		if got := c.lastInput().Text; got != "4111222233334444" {
			c.Errorf("the subagent got %.80q", got)
		}
	})
}
