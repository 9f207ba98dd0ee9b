package realtime_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/tools"
)

// asked starts a call and returns when a task's first question has been heard.
func (c *call) asked(script ...rt.Step) {
	c.text.Script = script
	c.start()
	c.say("book", time.Second)
	c.await(realtime.StateChanged, realtime.StateAsking)
}

func TestANumberDictatedInPiecesArrivesWhole(t *testing.T) {
	for _, pause := range []time.Duration{700 * ms, 980 * ms} {
		withCall(t, func(c *call) {
			c.asked(calling(clarify("Which number?")), rt.Step{Text: "Noted."})
			c.server.Script(rt.Transcript{Text: "four one", Delay: 4 * time.Second}) // it comes last
			c.caller.Speak(800 * ms)
			time.Sleep(800*ms + pause)
			c.say("seven two", 800*ms)
			c.await(realtime.TaskHeard, "")
			if got := c.lastInput().Text; got != "four one seven two" {
				c.Errorf("the subagent got %q", got)
			}
			c.count(realtime.AssistantStarted, "reply", 0)
		})
	}
}

func TestAQuestionWithoutAnAnswerIsAskedTwiceAndBooksNothing(t *testing.T) {
	for name, respond := range map[string]func(*call){
		"silence": func(*call) {},
		"failed transcription": func(c *call) {
			c.server.Script(rt.Transcript{Fail: true})
			c.caller.Speak(time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withCall(t, func(c *call) {
				c.asked(calling(clarify("For how many?")), calling(book)) // this model would guess
				respond(c)
				c.await(realtime.StateChanged, realtime.StateAsking)
				respond(c)
				c.await(realtime.TaskEnded, string(subagent.Unanswered))
				c.await(realtime.TaskHeard, "")
				c.count(realtime.AssistantSaid, "question", 2)
				c.wantBookings()
			})
		})
	}
}

func TestAnInterruptedQuestionLeavesEveryCallPaired(t *testing.T) {
	withCall(t, func(c *call) {
		lookup := c.bookTool()
		lookup.Name, lookup.Effect = "lookup", tools.Read
		c.booking.Tools = []tools.Tool{lookup}
		c.text.Script = []rt.Step{
			calling(clarify("How many people will be dining with you that evening?"), tools.Call{Name: "lookup", Arguments: book.Arguments}),
			{Text: "Noted."},
		}
		c.start()
		c.say("book", time.Second)
		c.await(realtime.AssistantStarted, "question")
		time.Sleep(300 * ms)
		c.say("hang on, the door", 2*time.Second)
		c.await(realtime.AssistantSaid, "interrupted")
		c.await(realtime.AssistantSaid, "reply")
		c.await(realtime.StateChanged, realtime.StateAsking)
		c.say("four", 400*ms)
		c.await(realtime.TaskEnded, string(subagent.Done)) // the text model refuses an unpaired call
		if messages := c.text.Requests()[1].Messages; len(messages) != 4 {
			c.Errorf("the second request has %+v", messages)
		}
	})
}

func TestWordsThatAreNoAnswerGetAReplyAndTheQuestionReturns(t *testing.T) {
	withCall(t, func(c *call) {
		question := rt.Step{Calls: []tools.Call{clarify("For how many?")}, Delay: 300 * ms}
		c.asked(question, question, calling(book), rt.Step{Text: booked})
		c.say("what time do they close", time.Second)
		c.await(realtime.AssistantSaid, "reply")
		c.await(realtime.StateChanged, realtime.StateAsking)
		c.say("four", 400*ms)
		c.await(realtime.TaskHeard, "")
		c.wantBookings(4)
	})
}

func TestAReadBackIsRepeatedOnceAndSilenceEndsTheTask(t *testing.T) {
	withCall(t, func(c *call) {
		c.booking.Tools[0].Confirm = true
		c.agent.TextModel = &rt.TextModel{Script: []rt.Step{{Text: `{"verdict":"other"}`}}}
		c.asked(calling(book), calling(book)) // this model would keep trying
		c.say("sorry, what was that", time.Second)
		c.await(realtime.AssistantSaid, "reply")
		c.await(realtime.TaskEnded, string(subagent.Unanswered))
		c.count(realtime.AssistantSaid, "question", 2)
		c.wantBookings()
	})
}

func TestConsentMustFollowTheReadBack(t *testing.T) {
	withCall(t, func(c *call) {
		c.booking.Tools[0].Confirm = true
		c.text.Script = []rt.Step{calling(tools.Call{Name: "book", Arguments: `{"party_size":40}`}), {Text: "Done."}}
		c.start()
		c.say("book", time.Second)
		c.await(realtime.AssistantStarted, "question")
		time.Sleep(500 * ms)
		c.say("yes", 400*ms)
		c.await(realtime.StateChanged, realtime.StateAsking)
		c.wantBookings()
		if said := c.all(realtime.AssistantSaid, "question"); !strings.Contains(said[1].Text, "party size 40") {
			c.Errorf("read back %q", said[1].Text)
		}
		c.say("yes", 400*ms)
		c.await(realtime.TaskHeard, "")
		c.wantBookings(40)
	})
}
