package realtime_test

import (
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
)

// wantToldOnce checks the conversation on the newest connection.
func (c *call) wantToldOnce(parts ...string) {
	c.Helper()
	for _, part := range parts {
		if told := c.told(); strings.Count(told, part) != 1 {
			c.Errorf("%q is not once in:\n%s", part, told)
		}
	}
}

func (c *call) sleepUntil(at time.Duration) { time.Sleep(time.Until(c.began.Add(at))) }

func TestALinkIsRenewedAtAQuietMomentAheadOfItsExpiry(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Greeting, c.server.Lifetime = "Hello.", 40*time.Second // the warning comes halfway
		c.start()
		c.sleepUntil(5 * time.Second)
		c.say("I am Robin", time.Second)
		c.sleepUntil(18 * time.Second)
		c.say("a long story", 4*time.Second)
		reply := c.await(realtime.AssistantSaid, "reply")
		for reply.Time < 20*time.Second {
			reply = c.await(realtime.AssistantSaid, "reply")
		}
		c.within("the wait after the reply", c.await(realtime.Reconnected, "expiring").Time-reply.Time, 0, time.Second)
		c.wantToldOnce("Hello.", "I am Robin", "a long story")

		c.sleepUntil(50 * time.Second)
		c.say("still there?", time.Second)
		c.await(realtime.AssistantSaid, "reply")
		c.count(realtime.AssistantStarted, "greeting", 1)
		c.count(realtime.AssistantSaid, "interrupted", 0)
		c.count(realtime.Reconnected, "lost", 0)
		c.count(realtime.Problem, "", 0)
	})
}

func TestALinkThatExpiresDuringAQuestionLosesNothing(t *testing.T) {
	for name, answerAt := range map[string]time.Duration{"before the answer": 14500 * ms, "in the answer": 13 * time.Second} {
		t.Run(name, func(t *testing.T) {
			withCall(t, func(c *call) {
				c.agent.Greeting, c.server.Lifetime = "Hello.", 14*time.Second
				c.text.Script = []rt.Step{calling(clarify("For how many?")), calling(book), {Text: booked}}
				c.server.Transcribe = func(u rt.Utterance) rt.Transcript {
					return rt.Transcript{Text: "four, in " + (u.End - u.Start).Round(100*ms).String()}
				}
				c.start()
				c.sleepUntil(2500 * ms) // so that the warning finds the question begun, and no quiet moment
				c.say("book", time.Second)
				c.sleepUntil(answerAt)
				c.caller.Speak(2 * time.Second)

				c.await(realtime.Reconnected, "lost")
				c.has("the problem", c.all(realtime.Problem, "")[0].Text, "time limit")
				c.has("the answer", c.await(realtime.QuestionClosed, "answered").Text, "four, in 2s")
				c.wantToldOnce("Hello.", "book\n", "Started as task t1", "For how many?")
				c.await(realtime.TaskHeard, "")
				c.wantBookings(4)
				c.count(realtime.AssistantStarted, "question", 1)
				c.count(realtime.AssistantStarted, "greeting", 1)
				c.count(realtime.CallEnded, "", 0)
			})
		})
	}
}
