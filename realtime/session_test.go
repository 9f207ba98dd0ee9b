package realtime_test

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/openai"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/tools"
)

func TestABookingFromGreetingToConfirmation(t *testing.T) {
	for _, format := range []audio.Format{phone, {Encoding: audio.PCM16, Rate: 44100}} {
		t.Run(format.String(), func(t *testing.T) { withCall(t, func(c *call) { bookingCall(c, format) }) })
	}
}

func bookingCall(c *call, format audio.Format) {
	c.caller.In, c.caller.Out = format, format
	c.agent.Greeting, c.agent.IdleTimeout = "Hello.", 5*time.Second
	c.text.Script = []rt.Step{calling(clarify("For how many?")), calling(book), {Text: booked}}
	c.start()
	c.await(realtime.StateChanged, realtime.StateIdle)
	c.say("book Luigi's", 2*time.Second)
	started := c.await(realtime.TaskStarted, "")
	c.within("the wait for the holding phrase", c.await(realtime.AssistantStarted, "holding").Time-started.Time, 0, time.Second)
	c.await(realtime.StateChanged, realtime.StateAsking)
	c.say("four", 400*ms)
	heard := c.await(realtime.TaskHeard, "")
	prompt := c.await(realtime.AssistantSaid, "idle_prompt")
	c.within("the idle wait", c.await(realtime.CallEnded, "idle").Time-heard.Time-prompt.Duration, 5*time.Second, 5*time.Second)

	result := c.hangUp()
	c.wantBookings(4)
	var turns []string
	for _, m := range result.Turns {
		turns = append(turns, string(m.Role)+": "+m.Text)
	}
	want := []string{
		"assistant: Hello.", "user: book Luigi's", "assistant: " + holding, "assistant: For how many?",
		"user: four", "assistant: Thanks, one moment.", "assistant: The result: " + booked, "assistant: Are you still there?",
	}
	if !slices.Equal(turns, want) {
		c.Errorf("turns %q, want %q", turns, want)
	}
	if task := result.Tasks[0]; c.err != nil || !task.Heard || task.Status != subagent.Done || result.VoiceUsage.Output == 0 {
		c.Errorf("result %+v, error %v", result, c.err)
	}
	if heard.Task != "t1" || heard.Parent != "c1" {
		c.Errorf("task %q has parent %q", heard.Task, heard.Parent)
	}
	for i, e := range c.events {
		if e.Seq != uint64(i+1) || i > 0 && e.Time < c.events[i-1].Time {
			c.Errorf("event %d is out of order: %+v", i, e)
		}
		if e.Arguments != "" && e.Audience != realtime.Operator {
			c.Errorf("the caller may see %+v", e)
		}
	}
	responses := c.server.Sessions()[0].Responses
	for _, r := range responses {
		if !strings.Contains(r.Instructions, persona) {
			c.Errorf("a response lacks the persona: %q", r.Instructions)
		}
		for _, data := range []string{"Luigi", "how many", "c-42"} {
			if strings.Contains(r.Instructions, data) {
				c.Errorf("%q entered instructions: %q", data, r.Instructions)
			}
		}
	}
	if !slices.ContainsFunc(responses, func(r rt.Response) bool { return strings.Contains(r.Instructions, "Be warm.") }) {
		c.Error("no announcement has the result instructions")
	}
}

func TestATextLineHoldsTheSameCall(t *testing.T) {
	withCall(t, func(c *call) {
		c.caller = &rt.Caller{}
		c.text.Script = []rt.Step{calling(clarify("For how many?")), calling(book), {Text: booked}}
		c.start()
		c.caller.Type("book Luigi's")
		c.await(realtime.StateChanged, realtime.StateAsking)
		c.caller.Type(strings.Repeat("four ", 4000))
		c.await(realtime.Problem, "")
		c.caller.Type("four")
		c.await(realtime.TaskHeard, "")
		c.wantBookings(4)
	})
}

func TestBothModelsKnowTheTimeAndTheTaskKnowsTheWordsThatCausedIt(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Timezone = time.FixedZone("HST", -10*3600) // the virtual clock starts at midnight, 1 January 2000
		c.text.Script = []rt.Step{{Text: booked}}
		c.start()
		c.server.Script(rt.Transcript{Text: "book it by the window", Delay: 800 * ms})
		c.caller.Speak(time.Second)
		c.await(realtime.TaskEnded, "")
		request := c.text.Requests()[0]
		for _, prompt := range []string{c.server.Sessions()[0].Instructions, request.Situation} {
			if !strings.Contains(prompt, "Friday") || !strings.Contains(prompt, "1999") || !strings.Contains(prompt, "14:00") {
				c.Errorf("no local date and time in %q", prompt)
			}
		}
		if !strings.Contains(request.Messages[0].Text, "by the window") {
			c.Errorf("the task lacks the user's words: %q", request.Messages[0].Text)
		}
	})
}

func TestStockPhrasesFollowTheLanguage(t *testing.T) {
	for tag, want := range map[string]string{"de-AT": "Einen Moment, bitte.", "ja": "in Japanese: One moment"} {
		withCall(t, func(c *call) {
			c.agent.Languages, c.booking.HoldingInstruction = []string{tag}, ""
			c.text.Script = []rt.Step{{Stall: true}}
			c.start()
			c.say("book", time.Second)
			c.await(realtime.AssistantStarted, "holding")
			if r := c.server.Sessions()[0].Responses[1]; !strings.Contains(r.Say+r.Instructions, want) {
				c.Errorf("%s: asked to say %q with instructions %q", tag, r.Say, r.Instructions)
			}
		})
	}
}

func TestTheVoiceAgentUsesItsOwnTools(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Tools = []tools.Tool{tools.New("who.am.i", "Name the caller.", func(ctx context.Context, _ struct{}) (string, error) {
			return tools.ScopeOf(ctx).Variables["customer"], nil
		})}
		c.server.Reply = func(r rt.Request) rt.Reply {
			if last := r.Last(); last.Role == "tool" {
				return rt.Reply{Text: "You are " + last.Text}
			}
			return rt.Reply{Calls: []tools.Call{{Name: "who_am_i"}}}
		}
		c.start()
		c.say("who am I", time.Second)
		if said := c.await(realtime.AssistantSaid, ""); said.Text != "You are c-42" {
			c.Errorf("said %q", said.Text)
		}
	})
}

func TestAnAgentIsCheckedBeforeAnyCall(t *testing.T) {
	sub := func(name string) *subagent.Agent {
		return &subagent.Agent{Name: name, Description: "Helps.", Model: &rt.TextModel{}}
	}
	agent := realtime.Agent{
		Languages: []string{"english language"},
		SubAgents: []*subagent.Agent{sub("Café Helper"), sub("Cafe Helper")},
		Tools:     []tools.Tool{{Name: "Cafe.Helper"}},
	}
	err := agent.Validate()
	for _, want := range []string{"no voice model", "not a language tag", "both be the tool Cafe_Helper", `tool "Cafe.Helper"`} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not in %v", want, err)
		}
	}
	agent = realtime.Agent{SubAgents: agent.SubAgents[:1], Model: openai.Realtime{URL: rt.URL, APIKey: "key", Transcription: openai.Off}}
	if err := agent.Prepare(t.Context()); err == nil || !strings.Contains(err.Error(), "transcription") {
		t.Errorf("subagents without transcription gave %v", err)
	}
}

func TestPrepareConnectsAndCloseReleases(t *testing.T) {
	withCall(t, func(c *call) {
		s, _ := c.agent.NewSession(c.caller, realtime.Call{})
		events := s.Events()
		if err := s.Prepare(c.Context()); err != nil || !c.server.Sessions()[0].Open {
			c.Fatalf("not connected: %v", err)
		}
		s.Close()
		time.Sleep(time.Second)
		if _, err := s.Run(c.Context()); err == nil || c.server.Sessions()[0].Open || len(slices.Collect(events)) > 0 {
			c.Errorf("the session is still usable: %v", err)
		}
	})
}

func TestAReaderThatFallsBehindIsToldAndHoldsNothingUp(t *testing.T) {
	withCall(t, func(c *call) {
		c.caller = &rt.Caller{}
		c.start()
		asleep := c.session.Events()
		for range 300 {
			c.caller.Type("hello")
			c.await(realtime.AssistantSaid, "")
		}
		c.hangUp()
		got := slices.Collect(asleep)
		dropped, last := got[len(got)-2], got[len(got)-1]
		if dropped.Type != realtime.EventsDropped || last.Type != realtime.CallEnded ||
			uint64(len(got)-1+dropped.Count) != last.Seq-got[0].Seq+1 {
			c.Errorf("%d events from %d end with %+v and %+v", len(got), got[0].Seq, dropped, last)
		}
		c.count(realtime.EventsDropped, "", 0)
	})
}

func TestCancellingTheContextIsAnOrderlyEnd(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Greeting = strings.Repeat("Hello there. ", 10)
		ctx, cancel := context.WithTimeout(c.Context(), 2*time.Second)
		defer cancel()
		result, err := c.agent.Run(ctx, c.caller)
		if err != nil || result.Reason != realtime.EndCancelled || result.Duration != 2*time.Second || len(c.caller.Flushes()) != 1 {
			c.Errorf("result %+v, error %v, flushes %v", result, err, c.caller.Flushes())
		}
	})
}

type panickingLine struct{ realtime.Line }

func (panickingLine) Play(audio.Frame) error { panic(errors.New("bad driver")) }

func TestAPanicInALineEndsOnlyItsCall(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Greeting = "Hello."
		result, err := c.agent.Run(c.Context(), panickingLine{c.caller})
		if err == nil || !strings.Contains(err.Error(), "bad driver") || result.Reason != realtime.EndFailed {
			c.Errorf("result %+v, error %v", result, err)
		}
	})
}

type panickingModel struct{ realtime.Model }

func (panickingModel) Connect(context.Context, realtime.Setup) (realtime.Conn, error) {
	return panickingConn{}, nil
}

// panickingConn panics in every method, the first of them on the session's own goroutine.
type panickingConn struct{ realtime.Conn }

func TestAPanicInAModelEndsOnlyItsCall(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Model = panickingModel{c.agent.Model}
		c.start()
		if e := c.await(realtime.Problem, "panic"); !strings.Contains(string(e.Data), "panickingConn") {
			c.Errorf("no stack in %+v", e)
		}
		c.await(realtime.AssistantSaid, "notice")
		c.await(realtime.CallEnded, string(realtime.EndFailed))
	})
}

func TestAnEventSurvivesJSON(t *testing.T) {
	e := realtime.Event{Seq: 3, Time: 1500 * ms, Type: realtime.Timed, Audience: realtime.Operator, Name: "stage", Duration: 20 * ms}
	data, _ := json.Marshal(e)
	if want := `{"seq":3,"type":"timing","audience":"operator","name":"stage","time_ms":1500,"duration_ms":20}`; string(data) != want {
		t.Errorf("got  %s\nwant %s", data, want)
	}
	var back realtime.Event
	if err := json.Unmarshal(data, &back); err != nil || !reflect.DeepEqual(back, e) {
		t.Errorf("got %+v, %v", back, err)
	}
}
