package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
)

// account sets what the session says of a call, in its events, beside what the
// world saw. The rules compare the two.
type account struct {
	*world
	speeches  []*speech
	questions []*question
	tasks     []*task
	holds     []span        // when the session knew that the user was speaking
	ended     time.Duration // the earliest that the call can have been ending
}

type speech struct {
	span                       // from its first event to its last
	id, purpose, task, words   string
	stored, interrupted        bool
	granted                    []span
	question                   *question
	rendition                  *rendition
	pieces                     []*piece      // of which something was heard
	heard, heardUntil, claimed time.Duration // how far the line got and when, and how far the session says
}

type question struct {
	span
	id, task, words   string
	approval, keyOnly bool
	status, answer    string
	askings           []*speech
	used              bool // by a tool's run
}

type task struct {
	span
	id, status    string
	heard         time.Duration
	announcements []*speech
}

func (t *task) child() bool { return strings.Contains(t.id, ".") }

func root(task string) string {
	id, _, _ := strings.Cut(task, ".")
	return id
}

func find[T any](list []*T, is func(*T) bool) *T {
	if i := slices.IndexFunc(list, is); i >= 0 {
		return list[i]
	}
	return nil
}

func count[T any](list []T, is func(T) bool) (n int) {
	for _, item := range list {
		if is(item) {
			n++
		}
	}
	return n
}

func (a *account) task(id string) *task {
	return find(a.tasks, func(t *task) bool { return t.id == id })
}

func newAccount(w *world) *account {
	a := &account{world: w, ended: min(w.returned, w.ordered, w.caller.hungUp)}
	for _, e := range w.events {
		a.readSpeech(e)
		a.readWork(e)
	}
	a.ended = min(a.ended, a.limitReached())
	for _, r := range w.runs {
		if r.tool != "look" && r.to == w.returned { // Run waited for it
			a.ended = min(a.ended, r.from)
		}
	}
	for _, p := range w.caller.pieces {
		a.attribute(p)
	}
	a.findHolds()
	return a
}

func (a *account) lastLink() (last *conn) {
	for _, c := range a.voice.conns {
		if !c.summary {
			last = c
		}
	}
	return last
}

// limitReached returns when the call passed one of its agent's limits.
func (a *account) limitReached() time.Duration {
	limits, at := a.agent.Limits, never
	if limits.Duration > 0 {
		at = limits.Duration
	}
	tokens, voiceTokens := 0, 0
	for _, e := range a.events {
		if tokens += e.Usage.Input + e.Usage.Output; e.Name == "voice" {
			voiceTokens += e.Usage.Input + e.Usage.Output
		}
		if limits.Tokens > 0 && tokens >= limits.Tokens || limits.Cost > 0 && float64(voiceTokens)*pricePerToken >= limits.Cost-1e-9 {
			return min(at, e.Time)
		}
	}
	return at
}

func (a *account) readSpeech(e realtime.Event) {
	s := find(a.speeches, func(s *speech) bool { return s.id == e.ID })
	switch e.Type {
	case realtime.AssistantStarted:
		a.require(s == nil, 1, "speech %s began twice", e.ID)
		s = &speech{span: span{e.Time, never}, id: e.ID, purpose: e.Name, task: e.Task, stored: e.Status == realtime.Stored}
		if a.speeches = append(a.speeches, s); e.Name == "question" {
			s.question = find(a.questions, func(q *question) bool { return q.to == never })
			if a.require(s.question != nil, 6, "%s asked a question that was not open", e.ID); s.question != nil {
				s.question.askings = append(s.question.askings, s)
			}
		} else if t := a.task(e.Task); e.Name == "result" {
			t.announcements = append(t.announcements, s)
		}
		if r := find(a.voice.responses, func(r *response) bool { return r.ID == e.ID && !r.conn.summary }); r != nil {
			s.rendition = r.rendition
		}
		fallthrough
	case realtime.AssistantResumed:
		other := find(a.speeches, func(s *speech) bool { return len(s.granted) > 0 && s.granted[len(s.granted)-1].to == never })
		a.require(other == nil, 1, "%s was given the floor at %v, while another speech had it", e.ID, e.Time)
		s.granted = append(s.granted, span{e.Time, never})
	case realtime.AssistantText:
		s.words += e.Text
	case realtime.AssistantSaid:
		s.to, s.interrupted, s.claimed = e.Time, e.Status != "", e.Duration
		fallthrough
	case realtime.AssistantPaused:
		last := &s.granted[len(s.granted)-1]
		last.to = min(last.to, e.Time)
	}
}

func (a *account) readWork(e realtime.Event) {
	switch t := a.task(e.Task); e.Type {
	case realtime.QuestionOpened:
		a.questions = append(a.questions, &question{
			span: span{e.Time, never}, id: e.ID, task: e.Task, words: e.Text, approval: e.Name == "approval", keyOnly: e.Status == realtime.KeyOnly,
		})
	case realtime.QuestionClosed:
		q := find(a.questions, func(q *question) bool { return q.id == e.ID })
		a.require(q.to == never, 6, "question %s was closed twice", e.ID)
		q.to, q.status, q.answer = e.Time, e.Status, e.Text
	case realtime.TaskStarted:
		a.require(t == nil, 2, "task %s began twice", e.Task)
		a.tasks = append(a.tasks, &task{span: span{e.Time, never}, id: e.Task, heard: never})
	case realtime.TaskEnded:
		a.require(t.to == never, 2, "task %s ended twice", e.Task)
		t.to, t.status = e.Time, e.Status
	case realtime.TaskHeard:
		a.require(t.heard == never, 3, "task %s was heard twice", e.Task)
		t.heard = e.Time
	}
}

// attribute finds the speech that had the floor when the line was given a piece.
func (a *account) attribute(p *piece) {
	if p.played == 0 {
		return
	}
	for _, s := range slices.Backward(a.speeches) {
		if !slices.ContainsFunc(s.granted, func(g span) bool { return g.holds(p.given) }) {
			continue
		}
		if s.stored && s.rendition == nil {
			s.rendition = p.of
		}
		if s.rendition == p.of {
			s.pieces = append(s.pieces, p)
			s.heard, s.heardUntil = max(s.heard, p.from+p.played), p.end()
			return
		}
	}
	a.require(false, 1, "at %v the line played %q, which did not have the floor", p.start, p.of.words)
}

// longestUtterance is how long one may hold the floor.
const longestUtterance = 30 * sec

// findHolds notes each utterance from when the session was told of it. It ends early
// with its link or its line, or when the user turns to the keypad.
func (a *account) findHolds() {
	for _, u := range a.caller.spoken {
		for _, h := range u.hearings {
			s := span{h.started, min(h.ended, h.conn.to, h.started+longestUtterance)}
			for _, away := range a.absences() {
				if away.to >= s.from {
					s.to = min(s.to, away.from)
				}
			}
			for _, key := range a.caller.keys {
				if key.from >= s.from {
					s.to = min(s.to, key.from)
				}
			}
			if s.from < s.to {
				a.holds = append(a.holds, s)
			}
		}
	}
}

// absences are the times when the user was not there to be spoken to.
func (a *account) absences() []span { return slices.Concat(a.caller.away, a.transfers) }

func overlaps(list []span, s span) bool {
	return slices.ContainsFunc(list, func(other span) bool { return other.from <= s.to && s.from <= other.to })
}

// slack allows for the instants that keep things apart, and for rounding to samples.
const slack = 2 * ms

// ahead and behind bound the error in the session's idea of what has played at a time. It
// has none while marks come back. Without them it cannot know the line's delay, and
// waits a while before it gives a mark up.
func (a *account) ahead(at time.Duration) time.Duration {
	if at < a.caller.spoilt.from {
		return slack
	}
	return a.caller.delay + slack
}

func (a *account) behind(at time.Duration) time.Duration {
	if at < a.caller.spoilt.from {
		return slack
	}
	return 2200 * ms
}

// unheard returns how much of a speech the line never played.
func (a *account) unheard(s *speech) time.Duration {
	switch {
	case a.caller.format.IsZero() && !s.interrupted:
		return 0
	case a.caller.format.IsZero() || s.rendition == nil:
		return never
	}
	return s.rendition.length() - s.heard
}

// whole reports whether a speech was all there, and was heard but for its last moments.
func (a *account) whole(s *speech, but time.Duration) bool {
	broken := !s.stored && s.rendition.of.spoilt()
	return !broken && a.unheard(s) <= but+a.ahead(s.to)
}

// finished returns when the user heard the last of a speech.
func (a *account) finished(s *speech) time.Duration {
	if a.caller.format.IsZero() {
		return s.to
	}
	return max(s.from, s.heardUntil)
}
