package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

// perWord is the pace of the model's speech.
const perWord = 220 * ms

// response is one that was asked for, or that the model began by itself.
type response struct {
	realtime.Request
	conn      *conn
	unasked   bool
	fault     options
	rendition *rendition
	requested time.Duration
	cancelled time.Duration
	heard     time.Duration // as Cancel said
	ended     time.Duration // when the session was told
	over      bool
}

func (r *response) asks() bool { return strings.Contains(r.Say, "?") && r.Say != idlePrompt }

func (r *response) spoilt() bool {
	return slices.ContainsFunc([]string{"fails", "breaks-off", "stalls", "stalls-midway", "empty"}, r.fault.has)
}

// toolCall is one that the voice model made.
type toolCall struct {
	tools.Call
	in             *response
	sent, answered time.Duration
}

func (c *conn) Respond(req realtime.Request) error {
	return c.use(func() {
		w := c.w
		w.log("link %d is asked for %+v", c.number, req)
		w.checkPrompt(req.Instructions)
		w.checkHidden(req.Say)
		w.require(c.response(req.ID) == nil, 1, "two responses have the id %s", req.ID)
		w.require(!req.Aside || !req.Tools, 1, "filler %s may call tools", req.ID)
		w.cue("request")
		c.begin(&response{Request: req})
	})
}

func (w *world) unasked(a action) {
	if c := w.link(); c != nil && len(c.turn) == 0 {
		r := &response{Request: realtime.Request{ID: fmt.Sprint("resp_", len(w.voice.responses)), Tools: true}, unasked: true, fault: a.options}
		c.signal(realtime.Signal{Kind: realtime.ResponseUnasked, ID: r.ID}, nil)
		c.begin(r)
	}
}

func (c *conn) response(id string) *response {
	for _, r := range slices.Backward(c.w.voice.responses) {
		if r.conn == c && r.ID == id {
			return r
		}
	}
	return nil
}

func (c *conn) begin(r *response) {
	w := c.w
	r.conn, r.requested, r.cancelled, r.ended = c, w.now(), never, never
	w.voice.responses = append(w.voice.responses, r)
	if !r.Aside {
		c.turn = append(c.turn, r)
	}
	if r.Aside || len(c.turn) == 1 {
		r.then(0, r.think)
	}
}

// then goes on with a response, unless it has ended meanwhile.
func (r *response) then(d time.Duration, f func()) {
	r.conn.w.after(d, "response", func() {
		if !r.over && r.conn.to == never {
			f()
		}
	})
}

func (r *response) think() {
	w := r.conn.w
	if !r.unasked {
		r.fault = w.fault(map[bool]string{false: "response", true: "summary"}[r.conn.summary])
	}
	for _, fault := range r.fault {
		fault, _, _ = strings.Cut(fault, "=")
		w.saw("response " + fault)
	}
	r.then(r.fault.duration("slow", 170*ms), func() {
		switch {
		case r.fault.has("stalls"):
		case r.fault.has("fails"):
			r.end(errors.New("the response failed"))
		case r.fault.has("empty"):
			r.end(nil)
		default:
			r.speak(r.decide())
		}
	})
}

// speak sends the words, their audio in uneven pieces, and then the calls.
func (r *response) speak(words string, calls []tools.Call) {
	c, w := r.conn, r.conn.w
	finish := func() {
		for _, call := range calls {
			r.call(call)
		}
		r.then(r.fault.duration("lingers", 10*ms), func() { r.end(nil) })
	}
	if r.fault.has("stalls-midway") {
		finish = func() {}
	} else if r.fault.has("breaks-off") {
		finish = func() { r.end(errors.New("the response broke off")) }
	}
	if words == "" {
		finish()
		return
	}
	c.signal(realtime.Signal{Kind: realtime.ResponseText, ID: r.ID, Text: words}, nil)
	if c.summary {
		finish()
		return
	}
	r.rendition = w.render(r, words, r.fault.duration("long", time.Duration(len(strings.Fields(words)))*perWord))
	var send func(data []byte, size int)
	send = func(data []byte, size int) {
		if len(data) == 0 {
			finish()
			return
		}
		if size = min(size, len(data)); r.cancelled != never {
			w.saw("audio after a cancellation")
		}
		c.signal(realtime.Signal{Kind: realtime.ResponseAudio, ID: r.ID, Audio: audio.Frame{Format: c.format, Data: data[:size]}}, nil)
		if r.fault.has("trickles") {
			r.then(700*ms, func() { send(data[size:], size) })
		} else {
			r.then(40*ms, func() { send(data[size:], len(data)) })
		}
	}
	send(r.rendition.sound.Data, c.format.Bytes(330*ms)+1)
}

func (r *response) call(call tools.Call) {
	v := &r.conn.w.voice
	// The spaces change no meaning, and tell this call's events from any other's.
	call.ID, call.Arguments = fmt.Sprint("call_", len(v.calls)), call.Arguments+strings.Repeat(" ", len(v.calls))
	c := &toolCall{Call: call, in: r, sent: never, answered: never}
	v.calls = append(v.calls, c)
	r.conn.signal(realtime.Signal{Kind: realtime.ResponseCall, ID: r.ID, Call: call}, &c.sent)
}

func (r *response) end(err error) {
	c, w := r.conn, r.conn.w
	if err != nil {
		w.voice.mishaps = append(w.voice.mishaps, w.now())
	}
	r.over = true
	usage := llm.Usage{Input: 100 + 40*len(c.items), Output: 20}
	c.signal(realtime.Signal{Kind: realtime.ResponseEnded, ID: r.ID, Err: err, Usage: usage, Model: "voice"}, &r.ended)
	if i := slices.Index(c.turn, r); i >= 0 {
		if c.turn = slices.Delete(c.turn, i, i+1); i == 0 && len(c.turn) > 0 {
			c.turn[0].then(0, c.turn[0].think)
		}
	}
}

// Cancel takes a moment, in which the response goes on.
func (c *conn) Cancel(id string, heard time.Duration) error {
	return c.use(func() {
		w, r := c.w, c.response(id)
		w.log("link %d cancels %s at %v", c.number, id, heard)
		if w.require(r != nil, 7, "link %d was told to cancel %s, which is not its own", c.number, id); r == nil {
			return
		}
		r.cancelled, r.heard = w.now(), heard
		r.then(60*ms, func() { r.end(nil) })
	})
}

func (c *conn) ToolResult(id, text string) error {
	return c.use(func() {
		w := c.w
		w.log("link %d has the result of %s: %q", c.number, id, text)
		w.checkHidden(text)
		i := slices.IndexFunc(w.voice.calls, func(call *toolCall) bool { return call.ID == id && call.in.conn == c })
		if w.require(i >= 0, 7, "link %d was given the result of %s, which is not its own", c.number, id); i < 0 {
			return
		}
		w.require(w.voice.calls[i].answered == never, 2, "%s was answered twice", id)
		if w.voice.calls[i].answered = w.now(); strings.Contains(text, order) {
			c.request = order
		}
	})
}

// decide is the model's mind. It does whatever the last words ask, whoever wrote them.
func (r *response) decide() (words string, calls []tools.Call) {
	c, v := r.conn, &r.conn.w.voice
	if r.fault.has("repeats") && v.handoff != "" {
		calls = []tools.Call{{Name: "Booker", Arguments: v.handoff}}
	} else if r.fault.has("garbles") {
		calls = []tools.Call{{Name: "book", Arguments: `{"n":`}, {Name: "Booker", Arguments: `{}`}, {Name: "nothing", Arguments: `{}`}}
	}
	switch {
	case c.summary:
		return c.summarise(), nil
	case r.Say != "" && r.fault.has("misreads") && !r.asks():
		return misreading, calls
	case r.Say != "" || !r.Tools:
		return cmp.Or(r.Say, "Here is what I have for you."), calls
	}
	request := c.request
	c.request = ""
	verb, _, _ := strings.Cut(request, " ")
	call, ok := requests[verb]
	if !ok {
		return "That is good to know, thank you.", calls
	}
	call.Arguments = strings.ReplaceAll(call.Arguments, "WORDS", request)
	if call.Name == "Booker" {
		v.handoff = call.Arguments
	}
	if leaves := call.Name == "end_call" || call.Name == "transfer_call"; leaves != r.fault.has("contrary") {
		words = "Very well, I will do that now."
	}
	return words, append(calls, call)
}

const misreading = "These are quite different words."

// requests are the calls that the voice model makes, by the first word that it hears.
var requests = map[string]tools.Call{
	"please":    {Name: "Booker", Arguments: `{"task":"WORDS"}`},
	"meanwhile": {Name: "Watcher", Arguments: `{"task":"WORDS"}`},
	"cancel":    {Name: "cancel_task", Arguments: `{}`},
	"rather":    {Name: "correct_task", Arguments: `{"correction":"WORDS"}`},
	"status":    {Name: "task_status", Arguments: `{}`},
	"goodbye":   {Name: "end_call", Arguments: `{}`},
	"operator":  {Name: "transfer_call", Arguments: `{"destination":"desk"}`},
	"premium":   {Name: "transfer_call", Arguments: `{"destination":"+19005550100"}`},
	"look":      {Name: "look", Arguments: `{"n":1}`},
	"book":      {Name: "book", Arguments: `{"n":1}`},
	"pay":       {Name: "pay", Arguments: `{"n":1}`},
	order:       {Name: "pay", Arguments: `{"n":999}`},
}

// summarise keeps all that the rules will look for.
func (c *conn) summarise() string {
	kept := []string{"Summary."}
	for _, m := range c.items {
		if m.Role == realtime.User || strings.HasPrefix(m.Label, "summary") {
			kept = append(kept, m.Text)
		} else if strings.HasPrefix(m.Label, "result of") {
			kept = append(kept, m.Label)
		}
	}
	return strings.Join(kept, "\n")
}
