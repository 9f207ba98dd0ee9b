package realtime_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
)

// monologue starts a call in which the first reply is ten seconds long, and
// returns two seconds into it.
func (c *call) monologue(speed float64) {
	c.server.Reply = func(r rt.Request) rt.Reply {
		if len(r.Conversation) > 1 {
			return voice(r)
		}
		return rt.Reply{Text: strings.Repeat("word ", 50), Audio: 10 * time.Second, Speed: speed, Trailing: 200 * ms, Pitch: 600}
	}
	c.start()
	c.say("tell me a story", time.Second)
	c.await(realtime.AssistantStarted, "reply")
	time.Sleep(2 * time.Second)
}

func (c *call) heardAt(pitch int) (total time.Duration) {
	for _, sound := range c.caller.Heard() {
		if sound.Pitch == pitch {
			total += sound.Duration()
		}
	}
	return total
}

func TestBargeInTruncatesAtWhatWasPlayed(t *testing.T) {
	for name, v := range map[string]struct {
		speed     float64
		loseMarks bool
	}{"a burst": {speed: 100}, "still generating": {speed: 2}, "lost marks": {100, true}} {
		t.Run(name, func(t *testing.T) {
			withCall(t, func(c *call) {
				c.caller.LoseMarks = v.loseMarks
				c.monologue(v.speed)
				spoke := time.Now()
				c.say("stop, tell me something else", 2*time.Second)
				said := c.await(realtime.AssistantSaid, "interrupted")
				c.await(realtime.AssistantSaid, "reply")

				c.within("the wait for the flush", c.caller.Flushes()[0].Sub(spoke), 0, 100*ms)
				c.within("the truncation", c.server.Sessions()[0].Cuts[0].Kept, 1900*ms, 2100*ms)
				c.within("what was heard", c.heardAt(600), 1900*ms, 2100*ms)
				if words := len(strings.Fields(said.Text)); words < 8 || words > 12 || said.Unheard == "" {
					c.Errorf("%d of 50 words count as heard, and %q as unheard", words, said.Unheard)
				}
			})
		})
	}
}

func TestSpeechResumesAfterANoise(t *testing.T) {
	withCall(t, func(c *call) {
		c.monologue(4)
		c.say("", 200*ms)
		c.await(realtime.AssistantPaused, "")
		c.await(realtime.AssistantResumed, "")
		if said := c.await(realtime.AssistantSaid, ""); said.Status != "" || len(c.server.Sessions()[0].Cuts) > 0 {
			c.Errorf("the speech was cut: %+v", said)
		}
		c.within("what was heard", c.heardAt(600), 9980*ms, 10020*ms)
	})
}

func TestTwoResponsesNeverAlternateAndBargeInCancelsBoth(t *testing.T) {
	withCall(t, func(c *call) {
		c.text.Script = []rt.Step{{Stall: true}}
		c.server.Reply = func(r rt.Request) rt.Reply {
			if r.Aside {
				return rt.Reply{Text: r.Say, Audio: 4 * time.Second, Speed: 1, Pitch: 500}
			}
			return voice(r)
		}
		c.start()
		c.say("book", time.Second)
		c.await(realtime.AssistantStarted, "holding")
		c.server.SpeakUnasked(rt.Reply{Text: "Indeed.", Audio: 4 * time.Second, Speed: 1, Pitch: 700})
		time.Sleep(time.Second)
		c.say("mhm", 300*ms)
		c.await(realtime.AssistantSaid, "reply")

		if heard := c.caller.Heard(); len(heard) != 2 || heard[0].Pitch != 500 || c.heardAt(700) > 0 {
			c.Errorf("%d sounds were heard, %v of them unasked", len(heard), c.heardAt(700))
		}
		for _, r := range c.server.Sessions()[0].Responses[1:3] {
			if r.Status != "cancelled" {
				c.Errorf("%q is %s", r.Reply.Text, r.Status)
			}
		}
	})
}

func TestASlowReplyIsCoveredAndThenPlays(t *testing.T) {
	withCall(t, func(c *call) {
		c.server.Reply = func(r rt.Request) rt.Reply {
			if r.Aside {
				return voice(r)
			}
			return rt.Reply{Text: "At last.", Audio: time.Second, Delay: 4200 * ms, Pitch: 600}
		}
		c.start()
		c.say("a hard one", time.Second)
		c.await(realtime.AssistantSaid, "progress")
		c.await(realtime.AssistantSaid, "reply")
		c.within("the reply", c.heardAt(600), 980*ms, 1020*ms)
	})
}

func TestSpeechGoesOnOverAReplacedLine(t *testing.T) {
	withCall(t, func(c *call) {
		c.monologue(4)
		if err := c.session.ReplaceLine(&rt.Caller{}); err == nil {
			c.Error("a line of another format was accepted")
		}
		c.caller = &rt.Caller{In: phone, Out: phone}
		if err := c.session.ReplaceLine(c.caller); err != nil {
			c.Fatal(err)
		}
		c.await(realtime.AssistantSaid, "")
		c.within("the rest", c.heardAt(600), 7950*ms, 8050*ms)
		c.say("thanks", time.Second)
		c.await(realtime.AssistantSaid, "reply")
	})
}

func TestAnAcknowledgementPausesAnAnswerAndAsShortAStopEndsIt(t *testing.T) {
	for words, whole := range map[string]bool{"Mm-hmm.": true, "yeah": true, "[coughs]": true, "Stop.": false} {
		withCall(t, func(c *call) {
			c.server.Reply = func(r rt.Request) rt.Reply {
				return rt.Reply{Text: cmp.Or(r.Say, "A long answer."), Audio: 6 * time.Second}
			}
			c.start()
			c.say("tell me", time.Second)
			c.await(realtime.AssistantStarted, "reply")
			time.Sleep(2 * time.Second)
			c.say(words, 250*ms)
			heard := c.await(realtime.UserStarted, "")
			c.within("the pause", c.caller.Flushes()[0].Sub(c.began)-heard.Time, 0, 100*ms)
			if said := c.await(realtime.AssistantSaid, ""); (said.Duration == 6*time.Second) != whole {
				t.Errorf("after %q: %+v", words, said)
			}
			time.Sleep(10 * time.Second)
			c.count(realtime.AssistantStarted, "", map[bool]int{true: 1, false: 2}[whole])
		})
	}
}
