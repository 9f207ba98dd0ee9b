package floor

import (
	"slices"
	"time"
)

// task is work that runs, or whose result is owed. Its result passes through
// three states: done, submitted to the model, and heard, when it is forgotten.
type task struct {
	id         string
	background bool
	done       bool
	since      time.Duration // when it was done
	talked     time.Duration // how much the user had talked by then
	asks       int           // how often its last question was asked

	submitted   bool
	interrupted bool
	failed      bool
}

func (in HandedOff) apply(f *Floor) {
	f.tasks = append(f.tasks, &task{id: in.Task, background: in.Background})
	if in.Background {
		// With no holding phrase, the model has to say that it has begun.
		f.followUpOwed = f.followUpOwed || f.openCalls[in.Call] && f.filler.holding != nil
		delete(f.openCalls, in.Call)
		return
	}
	delete(f.openCalls, in.Call)
	f.filler.cues = 0
	// Accepting the call left a plain holding phrase, unless the model spoke too.
	if h := f.filler.holding; h != nil && h.subject == "" {
		grace := handoffGrace
		if in.Stored {
			grace = storedGrace
		}
		f.hold(grace, in.Task, "")
	}
}

func (in Finished) apply(f *Floor) {
	t := f.task(in.Task)
	if t == nil || t.done {
		return
	}
	t.done, t.since, t.talked = true, f.now, f.talked()
	for _, q := range slices.Clone(f.questions) {
		if q.task == t.id {
			f.closeQuestion(q, NoAnswer{q.id})
		}
	}
}

func (f *Floor) task(id string) *task {
	for _, t := range f.tasks {
		if t.id == id {
			return t
		}
	}
	return nil
}

// working reports whether a task or a tool is running.
func (f *Floor) working() bool {
	return len(f.openCalls) > 0 || slices.ContainsFunc(f.tasks, func(t *task) bool { return !t.done })
}

// awaited reports whether the user is waiting for any of those.
func (f *Floor) awaited() bool {
	return len(f.openCalls) > 0 || slices.ContainsFunc(f.tasks, func(t *task) bool { return !t.done && !t.background })
}

// owedResult returns the task that has waited longest to be announced.
func (f *Floor) owedResult() (oldest *task) {
	for _, t := range f.tasks {
		if t.done && (oldest == nil || t.since < oldest.since) {
			oldest = t
		}
	}
	return oldest
}

func (f *Floor) resultOf(s *speech) *task {
	if s.purpose != Result {
		return nil
	}
	return f.task(s.subject)
}

// announce submits a result only now: in the conversation any earlier, an
// ordinary reply would tell it, and the announcement would tell it again.
func (f *Floor) announce(t *task) *speech {
	f.dropHeld()
	r := Respond{Purpose: Result, Subject: t.id}
	switch {
	case !t.submitted:
		t.submitted = true
		f.do(Submit{t.id})
	case t.failed:
		r.Occasion = Verbatim
	default:
		r.Occasion = Again
	}
	return f.begin(r)
}

func (f *Floor) heard(t *task) {
	f.forget(t)
	f.do(Heard{t.id})
}

// interrupted leaves a result to be tried once more, and then to history.
func (f *Floor) interrupted(t *task) {
	if t.interrupted {
		f.forget(t)
	}
	t.interrupted = true
}

func (f *Floor) forget(t *task) {
	f.tasks = slices.DeleteFunc(f.tasks, func(other *task) bool { return other == t })
}
