package realtime_test

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/openai"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent/llm"
)

// rendered counts the requests, on every connection, to say text.
func (c *call) rendered(text string) (n int) {
	for _, s := range c.server.Sessions() {
		for _, r := range s.Responses {
			if r.Say == text {
				n++
			}
		}
	}
	return n
}

func TestPhrasesAreRenderedOnceAndThenBeginAtOnce(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Greeting = "Hello, how can I help?"
		c.agent.Model = openai.Realtime{URL: rt.URL, APIKey: "key", Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			time.Sleep(800 * ms)
			return c.dial(ctx, network, address)
		}}
		c.slowly(400 * ms)
		c.text.Script = []rt.Step{calling(book), finished, calling(book), finished}
		c.start()
		for second := range 2 {
			greeting := c.await(realtime.AssistantStarted, "greeting")
			c.await(realtime.AssistantSaid, "greeting")
			c.say("book", time.Second)
			handedOff, holds := c.await(realtime.TaskStarted, ""), c.await(realtime.AssistantStarted, "holding")
			c.await(realtime.TaskHeard, "")
			if second == 0 {
				c.again()
				continue
			}
			c.within("the greeting's start", c.caller.Heard()[0].Start.Sub(c.began)+greeting.Time, 0, 100*ms)
			c.within("the holding phrase's start", holds.Time-handedOff.Time, 0, 100*ms)
		}
		for _, phrase := range []string{c.agent.Greeting, holding} {
			if c.rendered(phrase) != 1 || strings.Count(c.told(), phrase) != 1 {
				t.Errorf("%q was rendered %d times, and the model knows:\n%s", phrase, c.rendered(phrase), c.told())
			}
		}
	})
}

func TestTheModelIsToldOnlyWhatWasHeardOfAStoredGreeting(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Greeting = "one two three four five six seven eight nine ten eleven twelve"
		c.start()
		c.await(realtime.AssistantSaid, "greeting")
		c.again()
		time.Sleep(1410 * ms)
		c.say("hello", 300*ms)
		c.await(realtime.AssistantSaid, "reply")
		if got := c.told(); !strings.HasPrefix(got, "one two three four five\nhello\n") {
			t.Errorf("the model knows:\n%s", got)
		}
	})
}

func TestARenderingThatSaysSomethingElseIsNotKept(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Greeting = "Hello!"
		c.server.Reply = func(r rt.Request) rt.Reply {
			return rt.Reply{Text: []string{"Sure! Hello!", "hello", "never asked for"}[r.Session-1]}
		}
		c.start()
		for _, want := range []string{"Sure! Hello!", "hello", "Hello!"} {
			if got := c.await(realtime.AssistantSaid, "greeting").Text; got != want {
				t.Errorf("heard %q, want %q", got, want)
			}
			if want != "Hello!" {
				c.again()
			}
		}
	})
}

func TestAFailureIsToldInTheAssistantsOwnVoiceAndWords(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Phrases.Failure = "Do ring back."
		c.start()
		c.say("hello", time.Second)
		time.Sleep(5 * time.Second)
		c.count(realtime.AssistantStarted, "", 1) // the rendering is heard by nobody
		c.lacks("the conversation", c.told(), "ring back")
		c.server.Close()
		c.has("the notice", c.await(realtime.AssistantSaid, "notice").Text, "Do ring back.")
		if heard := c.caller.Heard(); heard[len(heard)-1].Pitch != heard[0].Pitch {
			t.Errorf("the caller heard %+v", heard)
		}
	})
}

func TestPhrasesTakeTurns(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Greeting, c.agent.Phrases.Greetings = "Hello.", []string{"Hi, {{customer}}."}
		c.booking.HoldingPhrases = []string{"Bear with me."}
		c.text.Reply = func(llm.Request) rt.Step { return rt.Step{Text: "Done.", Delay: 3 * time.Second} }
		c.start()
		said := []string{c.await(realtime.AssistantSaid, "greeting").Text}
		for range 3 {
			c.say("book", time.Second)
			said = append(said, c.await(realtime.AssistantSaid, "holding").Text)
			c.await(realtime.TaskHeard, "")
		}
		c.again()
		said = append(said, c.await(realtime.AssistantSaid, "greeting").Text)
		if !slices.Equal(said, []string{"Hello.", holding, "Bear with me.", holding, "Hi, c-42."}) {
			t.Errorf("heard %q", said)
		}
	})
}

func TestAFirmGreetingIsHeardOutAndThenAnswered(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Greeting, c.agent.FirmGreeting = "This call is recorded, for reasons that we will now go into.", true
		c.caller.Speak(2 * time.Second)
		c.server.Script(rt.Transcript{Text: "hello"})
		c.start()
		if e := c.await(realtime.AssistantSaid, ""); e.Text != c.agent.Greeting || len(c.caller.Flushes()) > 0 {
			t.Errorf("heard %+v", e)
		}
		c.await(realtime.AssistantSaid, "reply")
	})
}
