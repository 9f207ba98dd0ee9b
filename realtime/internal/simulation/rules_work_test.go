package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
)

func (a *account) toolCallsEndOnce() {
	open := map[string]time.Duration{}
	for _, e := range a.events {
		id := e.Task + " " + e.ID
		began, running := open[id]
		switch e.Type {
		case realtime.ToolStarted:
			a.require(!running, 2, "call %s began twice", id)
			open[id] = e.Time
		case realtime.ToolEnded:
			a.require(running && slices.Contains([]string{"success", "failure", "cancelled", "unknown"}, e.Status), 2, "call %s ended twice, or as %q", id, e.Status)
			a.require(e.Name != "Booker" || e.Time == began, 2, "handoff %s was not answered at once", id)
			delete(open, id)
		}
	}
	a.require(len(open) == 0, 2, "calls never ended: %v", open)
	for _, t := range a.tasks {
		a.require(t.to != never, 2, "task %s never ended", t.id)
	}
	for _, c := range a.voice.calls {
		a.require(c.answered != never || c.sent > a.rested || c.in.conn.to < a.rested, 2, "the voice model had no answer to %s", c.Name)
	}
}

func isResult(m item, t *task) bool { return strings.HasPrefix(m.Label, "result of task "+t.id+",") }

// requests returns the responses that were asked to announce a task's result.
func (a *account) requests(t *task) (list []*response) {
	for _, r := range a.voice.responses {
		if strings.Contains(r.Instructions, "ask "+t.id+",") || strings.Contains(r.Instructions, "ask "+t.id+" ") {
			list = append(list, r)
		}
	}
	return list
}

// submitted returns when a voice model first had a task's result.
func (a *account) submitted(t *task) time.Duration {
	for _, c := range a.voice.conns {
		if i := slices.IndexFunc(c.items, func(m item) bool { return isResult(m, t) }); i >= 0 {
			return c.items[i].at
		}
	}
	return never
}

func (a *account) resultsEnterWhenAnnounced() {
	for _, t := range a.tasks {
		for _, c := range a.voice.conns {
			a.require(count(c.items, func(m item) bool { return isResult(m, t) }) <= 1, 2, "link %d was told the result of %s twice", c.number, t.id)
		}
		if at, requests := a.submitted(t), a.requests(t); at < a.ended {
			a.require(len(requests) > 0 && requests[0].requested == at, 2, "the result of %s entered the conversation at %v, before its announcement", t.id, at)
		}
	}
}

func (a *account) onlyTheUserCancels() {
	cause := a.ended
	for _, c := range a.voice.calls {
		if c.Name == "cancel_task" {
			cause = min(cause, c.sent)
		}
	}
	for _, u := range slices.Concat(a.caller.spoken, a.caller.typed) {
		if u.words == "never mind" {
			cause = min(cause, u.from)
		}
	}
	for _, t := range a.tasks {
		a.require(t.status != "cancelled" || t.child() || t.to >= cause, 3, "task %s was cancelled at %v, and nobody had asked for that", t.id, t.to)
	}
}

// tail is how much of a speech may go unplayed while it counts as heard.
const tail = sec

func (a *account) resultsAreOwedUntilHeard() {
	var outcome []string
	for _, t := range a.tasks {
		if t.child() {
			continue
		}
		outcome = append(outcome, fmt.Sprint(t.id, t.status, t.heard != never))
		told := slices.IndexFunc(t.announcements, func(s *speech) bool { return !s.interrupted && a.whole(s, 0) })
		a.require(told < 0 || told == len(t.announcements)-1, 3, "the result of %s was announced again, after it had been heard", t.id)
		if t.heard != never {
			a.require(slices.ContainsFunc(t.announcements, func(s *speech) bool { return s.to == t.heard && a.whole(s, tail) }), 3, "the result of %s counts as heard, and was not", t.id)
		} else if a.rested != never {
			a.require(a.givenUp(t), 3, "the result of %s was given up, unheard", t.id)
		}
	}
	var reported []string
	for _, t := range a.result.Tasks {
		reported = append(reported, fmt.Sprint(t.ID, string(t.Status), t.Heard))
	}
	a.require(slices.Equal(reported, outcome), 3, "the outcome has the tasks %v, and the call had %v", reported, outcome)
}

// givenUp reports whether a result has had all its tries: two that were cut off, or two that failed.
func (a *account) givenUp(t *task) bool {
	cut := count(t.announcements, func(s *speech) bool { return s.interrupted || s.to < a.finished(s)+slack })
	for _, r := range a.requests(t) {
		if r.spoilt() {
			return slices.ContainsFunc(a.voice.responses, func(again *response) bool { return again.requested > r.requested && again.spoilt() }) || cut >= 2
		}
		if r.cancelled != never && slices.Contains(a.silenced, r.cancelled) {
			cut++
		}
	}
	return cut >= 2
}

// consentTo finds the yes, not yet used, that was given to exactly this run.
func (a *account) consentTo(r *toolRun, since time.Duration) *question {
	return find(a.questions, func(q *question) bool {
		yes := q.answer == roundaboutYes || q.answer != "" && strings.Trim(strings.ReplaceAll(q.answer, "yes", ""), " ") == ""
		return yes && q.approval && !q.used && q.task == r.task && q.from >= since && q.to <= r.from &&
			strings.Contains(q.words, fmt.Sprintf("%s: n %d.", r.tool, r.n)) && (r.tool != "wire" || a.keyed(q))
	})
}

// repeats returns the last write that r may repeat.
func (a *account) repeats(r *toolRun) (last *toolRun) {
	for _, e := range a.runs[:slices.Index(a.runs, r)] {
		unheard := e.task != r.task && e.task != "" && a.task(root(e.task)).heard > r.from
		if e.tool == r.tool && r.tool != "look" && (e.n == r.n || e.unknown < r.from || unheard) {
			last = e
		}
	}
	return last
}

func (a *account) repeatsNeedAFreshYes() {
	for _, r := range a.runs {
		if e := a.repeats(r); e != nil {
			a.saw("write repeated with a yes")
			a.require(a.consentTo(r, e.from) != nil, 4, "%v repeats %v without a fresh yes", r, e)
		}
	}
}

// talking reports whether the user was in the middle of an utterance that a model which
// is not slow would have reported, even if there was no link to report it.
func (a *account) talking(at time.Duration) bool {
	return slices.ContainsFunc(a.caller.spoken, func(u *utterance) bool {
		keyed := slices.ContainsFunc(a.caller.keys, func(k *utterance) bool { return u.holds(k.from) })
		return u.from+200*ms < at && at < min(u.to, u.from+longestUtterance) && !keyed && a.voice.lagUntil == 0 && !overlaps(a.absences(), u.span)
	}) || overlaps(a.holds, span{at + slack, at - slack})
}

func (a *account) writesWaitAndThenFinish() {
	for _, r := range a.runs {
		if r.tool == "look" {
			continue
		}
		a.require(!a.talking(r.from), 4, "%v began while the user spoke", r)
		a.require(!r.stopped || r.to-r.from >= toolTimeout, 4, "%v was stopped after it had begun", r)
		a.require(r.from <= a.ordered && !slices.ContainsFunc(a.events, func(e realtime.Event) bool {
			return e.Name == "cancel_task" && e.Time < r.from && strings.HasPrefix(e.Text, "Task "+root(r.task)+" has been told")
		}), 4, "%v began after it had been cancelled", r)
	}
}

func (a *account) approvalsBindTheirArguments() {
	for _, r := range a.runs {
		if r.tool != "pay" && r.tool != "wire" {
			continue
		}
		q := a.consentTo(r, 0)
		if a.require(q != nil, 10, "%v had no yes of its own", r); q != nil {
			q.used = true
			a.saw("approved " + r.tool)
		}
	}
}
