package simulation

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
)

// verbs are what a line of a scenario can do.
var verbs map[string]func(*world, action)

// cues are what it can wait for. The first seven are the start of a speech.
var cues = []string{
	"greeting", "reply", "question", "result", "holding", "progress", "farewell",
	"question-ending", "asked", "read-back", "paused", "request", "dial", "task", "finished", "write", "leaving", "transfer",
}

func init() {
	next := func(w *world, a action) {
		kind := strings.TrimPrefix(a.verb, "next-")
		w.next[kind] = append(w.next[kind], a.options)
	}
	verbs = map[string]func(*world, action){
		// The caller and the line.
		"say":       (*world).say,
		"type":      func(w *world, a action) { w.typeIn(a.words) },
		"press":     (*world).press,
		"click":     (*world).click,
		"mute":      (*world).mute,
		"marks":     (*world).spoilMarks,
		"lose-line": (*world).loseLine,
		"move-line": func(w *world, _ action) { w.replaceLine() },
		"hang-up":   func(w *world, _ action) { w.hangUp() },

		// The voice model.
		"drop-link": (*world).dropLink,
		"expire":    (*world).expire,
		"refuse":    (*world).refuse,
		"lag":       (*world).lag,
		"unasked":   (*world).unasked,

		// What goes wrong with the next of each.
		"next-response": next, "next-summary": next, "next-dial": next, "next-step": next, "next-tool": next, "next-transfer": next,

		// The application.
		"app-say": func(w *world, a action) {
			if a.options.has("firm") {
				w.firm = append(w.firm, a.words)
			}
			w.ask(a, func() error { return w.session.Say(a.words, a.options.has("firm")) }, nil)
		},
		"app-inject": func(w *world, a action) {
			m := realtime.Message{Role: realtime.Role(a.options.text("role")), Text: a.words}
			w.ask(a, func() error { return w.session.Inject(m, a.options.has("reply")) }, nil)
		},
		"app-interrupt": func(w *world, a action) {
			w.ask(a, w.session.Interrupt, func() { w.silenced = append(w.silenced, w.now()) })
		},
		"app-end": func(w *world, a action) {
			w.ask(a, func() error { return w.session.End(a.words) }, func() { w.ordered = min(w.ordered, w.now()) })
		},
		"app-cancel": func(w *world, _ action) {
			w.ordered = min(w.ordered, w.now())
			w.cancel()
		},
	}
}

func (w *world) perform(a action) {
	w.log("SCRIPT %s %q %s", a.verb, a.words, a.options)
	verbs[a.verb](w, a)
}

// cue sets off the lines that wait for it: of each verb, the one that has waited longest.
func (w *world) cue(name string) {
	var used []string
	w.armed = slices.DeleteFunc(w.armed, func(a action) bool {
		if a.cue != name || slices.Contains(used, a.verb) {
			return false
		}
		used = append(used, a.verb)
		w.after(a.delay, "script", func() { w.perform(a) })
		return true
	})
}

// ask calls a method of the session, which may wait for the call to begin.
func (w *world) ask(a action, method func() error, taken func()) {
	w.helpers.Go(func() {
		if method() != nil {
			return
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.saw(a.verb); taken != nil {
			taken()
		}
	})
}

// observe records an event. Here events only time the script: the rules are judged afterwards.
func (w *world) observe(e realtime.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events = append(w.events, e)
	switch e.Type {
	case realtime.StateChanged:
		w.state = e.Status
	case realtime.AssistantStarted:
		w.cue(e.Name)
	case realtime.AssistantPaused:
		w.cue("paused")
	case realtime.AssistantSaid:
		if e.Name == "question" && e.Status == "" {
			w.cue(map[bool]string{false: "asked", true: "read-back"}[strings.Contains(e.Text, "go ahead")])
		}
	case realtime.TaskStarted:
		w.cue("task")
	case realtime.TaskEnded:
		w.cue("finished")
	case realtime.ToolStarted:
		if e.Name == "end_call" || e.Name == "transfer_call" {
			w.cue("leaving")
		}
	case realtime.AssistantText, realtime.TaskText, realtime.Timed, realtime.TokensUsed:
		return
	}
	if w.verdict.tracing {
		w.log("event %s", strings.Join(strings.Fields(strings.Join([]string{string(e.Type), e.Task, e.ID, e.Name, e.Status, e.Arguments, e.Text}, " ")), " "))
	}
}

func (w *world) call() realtime.Call {
	return realtime.Call{
		ID: "call", Variables: map[string]string{"customer": customer}, Secrets: map[string]string{"token": secret},
		Transfer: w.transfer,
	}
}

func (w *world) transfer(ctx context.Context, number string) error {
	w.mu.Lock()
	w.require(number == deskNumber, 10, "the call was transferred to %q", number)
	w.transfers = append(w.transfers, span{w.now(), never})
	w.cue("transfer")
	w.mu.Unlock()
	o, err := w.await(ctx, "transfer", "transfer", func(o options) time.Duration {
		if o.has("takes-line") {
			w.loseLine(action{options: o})
		}
		return o.duration("rings", 2*sec)
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.transfers[len(w.transfers)-1].to = w.now()
	if o.has("unanswered") {
		return errors.New("nobody answered")
	}
	return err
}
