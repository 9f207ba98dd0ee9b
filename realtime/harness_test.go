package realtime_test

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/openai"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

const (
	ms      = time.Millisecond
	persona = "You are a friendly assistant."
	holding = "I'm checking availability."
	booked  = "Booked Luigi's."
)

var (
	phone   = audio.Format{Encoding: audio.MuLaw, Rate: 8000}
	handoff = tools.Call{Name: "Booking_Assistant", Arguments: `{"task":"Book Luigi's"}`}
	book    = tools.Call{Name: "book", Arguments: `{"party_size":4}`}
)

func clarify(question string) tools.Call {
	return tools.Call{Name: llm.ClarifyTool, Arguments: `{"question":"` + question + `"}`}
}

func calling(calls ...tools.Call) rt.Step { return rt.Step{Calls: calls, Delay: 2500 * ms} }

// call is a whole call on a virtual clock: the real session and OpenAI adapter
// between a strict server, a scripted text model and a caller.
type call struct {
	*testing.T
	agent     *realtime.Agent
	booking   *subagent.Agent
	server    *rt.Server
	text      *rt.TextModel
	caller    *rt.Caller
	line      realtime.Line // if it is not the caller
	downUntil atomic.Pointer[time.Time]
	session   *realtime.Session
	who       realtime.Call
	// bookTakes is how long the book tool runs.
	bookTakes time.Duration

	began  time.Time
	done   chan struct{}
	result *realtime.Result
	err    error

	mu       sync.Mutex
	events   []realtime.Event
	next     int // the first event that await has not passed
	bookings []int
}

func withCall(t *testing.T, test func(c *call)) {
	synctest.Test(t, func(t *testing.T) {
		c := &call{
			T: t, server: &rt.Server{Reply: voice}, text: &rt.TextModel{},
			who:    realtime.Call{Variables: map[string]string{"customer": "c-42"}, Secrets: map[string]string{"session": secret}},
			caller: &rt.Caller{In: phone, Out: phone, FlushReturnsMarks: true}, done: make(chan struct{}),
		}
		defer c.server.Close()
		c.booking = &subagent.Agent{
			Name: "Booking Assistant", Description: "Books tables.", HoldingInstruction: holding,
			ResultInstructions: "Be warm.", Model: c.text, Tools: []tools.Tool{c.bookTool()},
		}
		c.agent = &realtime.Agent{
			Instructions: persona, SubAgents: []*subagent.Agent{c.booking},
			Model: openai.Realtime{URL: rt.URL, APIKey: "key", Dial: c.dial},
		}
		defer func() {
			if c.session == nil {
				return
			}
			c.hangUp()
			if t.Failed() {
				for _, e := range c.events {
					t.Logf("%8v %s %s %s %s %s %q", e.Time, e.Type, e.Task, e.ID, e.Name, e.Status, e.Text)
				}
			}
		}()
		test(c)
		if refused := c.server.Refusals(); len(refused) > 0 {
			t.Errorf("the voice server refused %+v", refused)
		}
		if refused := c.text.Refusals(); len(refused) > 0 {
			t.Errorf("the text model refused %v", refused)
		}
	})
}

func (c *call) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if until := c.downUntil.Load(); until != nil && time.Now().Before(*until) {
		return nil, errors.New("the network is down")
	}
	return c.server.Dial(ctx, network, address)
}

// again hangs up, and begins another call to the same agent.
func (c *call) again() {
	c.hangUp()
	c.caller, c.done, c.events, c.next = &rt.Caller{In: phone, Out: phone}, make(chan struct{}), nil, 0
	c.start()
}

// voice is the scripted voice model: it hands off a request to book, and reads out data.
func voice(r rt.Request) rt.Reply {
	switch last := r.Last(); {
	case r.Say != "":
		return rt.Reply{Text: r.Say}
	case r.ToolChoice == "none":
		for _, item := range slices.Backward(r.Conversation) {
			if strings.Contains(item.Text, "result of task") {
				return rt.Reply{Text: "The result: " + item.Text[strings.LastIndex(item.Text, "\n")+1:], Pitch: 880}
			}
		}
	case last.Role == "user" && strings.HasPrefix(last.Text, "book"):
		return rt.Reply{Calls: []tools.Call{handoff}}
	}
	return rt.Reply{Text: "I see."}
}

func (c *call) bookTool() tools.Tool {
	type booking struct {
		PartySize int `json:"party_size"`
	}
	return tools.New("book", "Book a table.", func(ctx context.Context, b booking) (string, error) {
		select {
		case <-time.After(c.bookTakes):
		case <-ctx.Done():
			return "", ctx.Err()
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.bookings = append(c.bookings, b.PartySize)
		return booked, nil
	})
}

func (c *call) start() {
	c.Helper()
	s, err := c.agent.NewSession(cmp.Or(c.line, realtime.Line(c.caller)), c.who)
	if err != nil {
		c.Fatal(err)
	}
	c.session, c.began = s, time.Now()
	events := s.Events()
	var both sync.WaitGroup
	both.Go(func() { c.result, c.err = s.Run(c.Context()) })
	both.Go(func() {
		for e := range events {
			c.mu.Lock()
			c.events = append(c.events, e)
			c.mu.Unlock()
		}
	})
	go func() { both.Wait(); close(c.done) }()
	time.Sleep(100 * ms)
}

func (c *call) hangUp() *realtime.Result {
	c.caller.HangUp()
	<-c.done
	return c.result
}

// say speaks for d, and returns when the caller stops.
func (c *call) say(text string, d time.Duration) {
	c.server.Script(rt.Transcript{Text: text, Delay: 200 * ms})
	c.caller.Speak(d)
	time.Sleep(d)
}

// onWords has the voice model answer words that begin so, once, with calls.
func (c *call) onWords(words string, calls ...tools.Call) {
	otherwise := c.server.Reply
	c.server.Reply = func(r rt.Request) rt.Reply {
		if last := r.Last(); r.ToolChoice != "none" && last.Role == "user" && strings.HasPrefix(last.Text, words) {
			return rt.Reply{Calls: calls}
		}
		return otherwise(r)
	}
}

// said returns all that the caller has heard.
func (c *call) said() string {
	var lines []string
	for _, e := range c.all(realtime.AssistantSaid, "") {
		lines = append(lines, e.Text)
	}
	return strings.Join(lines, "\n")
}

// told returns the text of the voice model's newest conversation.
func (c *call) told() string {
	var lines []string
	sessions := c.server.Sessions()
	for _, item := range sessions[len(sessions)-1].Conversation {
		lines = append(lines, item.Text)
	}
	return strings.Join(lines, "\n")
}

func (c *call) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *call) has(what, text, part string) {
	c.Helper()
	if !strings.Contains(text, part) {
		c.Errorf("%s lacks %q:\n%s", what, part, text)
	}
}

func (c *call) lacks(what, text, part string) {
	c.Helper()
	if strings.Contains(text, part) {
		c.Errorf("%s has %q:\n%s", what, part, text)
	}
}

// is reports whether e has a type and, if one is given, a name or status.
func is(e realtime.Event, t realtime.EventType, name string) bool {
	return e.Type == t && (name == "" || e.Name == name || e.Status == name)
}

// await returns the next such event, after those that it has returned before.
func (c *call) await(t realtime.EventType, name string) realtime.Event {
	c.Helper()
	for range 12000 {
		synctest.Wait()
		c.mu.Lock()
		events := c.events
		c.mu.Unlock()
		for ; c.next < len(events); c.next++ {
			if e := events[c.next]; is(e, t, name) {
				c.next++
				return e
			}
		}
		time.Sleep(10 * ms)
	}
	c.Fatalf("no %s %s in two minutes", t, name)
	return realtime.Event{}
}

func (c *call) all(t realtime.EventType, name string) (found []realtime.Event) {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.events {
		if is(e, t, name) {
			found = append(found, e)
		}
	}
	return found
}

func (c *call) count(t realtime.EventType, name string, want int) {
	c.Helper()
	if got := len(c.all(t, name)); got != want {
		c.Errorf("%d events %s %s, want %d", got, t, name, want)
	}
}

func (c *call) wantBookings(want ...int) {
	c.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(c.bookings, want) {
		c.Errorf("bookings for %v, want %v", c.bookings, want)
	}
}

func (c *call) within(what string, got, least, most time.Duration) {
	c.Helper()
	if got < least || got > most {
		c.Errorf("%s is %v, want %v to %v", what, got, least, most)
	}
}

// lastInput returns the newest message that the text model has been sent.
func (c *call) lastInput() llm.Message {
	requests := c.text.Requests()
	messages := requests[len(requests)-1].Messages
	return messages[len(messages)-1]
}
