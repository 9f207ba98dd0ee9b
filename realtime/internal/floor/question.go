package floor

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

const (
	// A question is heard at most maxAsks times, and cut off at most maxCuts.
	maxAsks = 2
	maxCuts = 3
	// answerWait is the silence after which a question is unanswered, and
	// noiseWait the least of it that is left after a cough.
	answerWait = 8 * time.Second
	noiseWait  = 3 * time.Second
	// answerGap joins utterances under a second apart. The rest allows for the
	// time that a detector takes to notice the next one.
	answerGap = 1300 * time.Millisecond
	// transcriptWait is how long the words of an answer may take to arrive.
	transcriptWait = 15 * time.Second
	// longestAnswer closes an answer that never pauses.
	longestAnswer = time.Minute
)

type question struct {
	id, task   string
	approval   bool
	talked     time.Duration // how much the user had talked when its turn came
	asks, cuts int
	failed     bool

	// A question is open from when it has been heard until it is answered or
	// goes back to be asked again.
	open     bool
	openedAt time.Duration
	endClock time.Duration
	silentAt time.Duration // when silence becomes no answer
	wholeAt  time.Duration // when no further part can follow
	parts    []*utterance
}

func (in Asked) apply(f *Floor) {
	q := &question{id: in.ID, task: in.Task, approval: in.Approval, talked: f.talked()}
	t := f.task(in.Task)
	if in.Task != "" && (t == nil || t.done) {
		f.do(NoAnswer{q.id})
		return
	}
	if asks := *f.lastAsks(q); in.Again && asks > 0 {
		f.owe()
		f.offTopic = true
		q.asks = asks
	}
	if q.asks >= maxAsks {
		f.do(NoAnswer{q.id})
		return
	}
	f.questions = append(f.questions, q)
}

// lastAsks returns the count for the last answered question from q's asker.
func (f *Floor) lastAsks(q *question) *int {
	if t := f.task(q.task); t != nil {
		return &t.asks
	}
	return &f.toolAsks
}

func (in Withdrawn) apply(f *Floor) {
	if i := slices.IndexFunc(f.questions, func(q *question) bool { return q.id == in.ID }); i >= 0 {
		f.closeQuestion(f.questions[i], NoAnswer{in.ID})
	}
}

// Approving reports whether an approval is being asked, or has been.
func (f *Floor) Approving() bool {
	if len(f.questions) == 0 {
		return false
	}
	q := f.questions[0]
	return q.approval && (q.asks > 0 || f.questionOf(f.speech) == q)
}

// apply takes a no at any time, and a yes once the question has been heard out.
func (in Pressed) apply(f *Floor) {
	if !f.Approving() || f.away {
		return
	}
	if q := f.questions[0]; cmp.Or(in.Question, q.id) == q.id && (q.asks > 0 || !in.Yes) {
		f.closeQuestion(q, Consent{q.id, in.Yes})
		f.hold(answerGrace, "", Answered)
	}
}

// listening reports whether a question is open. Nothing is said meanwhile.
func (f *Floor) listening() bool { return len(f.questions) > 0 && f.questions[0].open }

func (f *Floor) answering(u *utterance) bool {
	return f.listening() && slices.Contains(f.questions[0].parts, u)
}

func (f *Floor) questionOf(s *speech) *question {
	if s == nil || s.purpose != Question || len(f.questions) == 0 || f.questions[0].id != s.subject {
		return nil
	}
	return f.questions[0]
}

func (f *Floor) ask(q *question) *speech {
	f.dropHeld()
	return f.begin(Respond{Purpose: Question, Subject: q.id})
}

func (f *Floor) open(q *question, endClock time.Duration, asked bool) {
	f.dropHeld()
	if asked {
		q.asks++
	}
	q.open, q.openedAt, q.endClock = true, f.now, endClock
	q.silentAt, q.wholeAt = f.now+answerWait, f.now
}

// offer makes an utterance part of the open question's answer, if it began late
// enough to be one. Otherwise it gets an ordinary reply, and the question returns.
func (f *Floor) offer(u *utterance) {
	if !f.listening() {
		return
	}
	q := f.questions[0]
	earliest := q.endClock
	if !q.approval {
		earliest -= tail
	}
	if u.clock < earliest {
		f.offTopic = true
		f.askAgain(q)
		return
	}
	q.parts = append(q.parts, u)
}

// collectAnswer closes the open question when its answer is whole, or is not coming.
func (f *Floor) collectAnswer() {
	if !f.listening() {
		return
	}
	q := f.questions[0]
	if !f.online && !slices.ContainsFunc(q.parts, func(u *utterance) bool { return u.typed }) {
		return // the answer, or the rest of it, may be waiting for the next model
	}
	keying := f.user != nil && f.user.keyed // which the session bounds
	tooLong := !keying && f.reached(q.openedAt+longestAnswer)
	if len(q.parts) > 0 {
		if !tooLong && !f.answerWhole(q) {
			return
		}
		text, lost := join(q.parts)
		switch {
		case lost: // the rest of a number is worse than none of it
			f.askAgain(q)
			return
		case text != "":
			f.answer(q, text)
			return
		}
		q.parts, q.silentAt = nil, max(q.silentAt, f.now+noiseWait)
	}
	if tooLong || f.reached(q.silentAt) {
		f.askAgain(q)
	}
}

func (f *Floor) answerWhole(q *question) bool {
	whole := f.reached(q.wholeAt)
	for _, u := range q.parts {
		if u.ended && !u.transcribed && f.reached(u.since+transcriptWait) {
			u.lose()
		}
		whole = whole && u.ended && u.transcribed
	}
	return whole
}

// join puts an answer's parts in the order in which they were spoken.
func join(parts []*utterance) (text string, lost bool) {
	slices.SortStableFunc(parts, func(a, b *utterance) int { return cmp.Compare(a.clock, b.clock) })
	var words []string
	for _, u := range parts {
		lost = lost || u.lost || !u.transcribed
		if u.text != "" {
			words = append(words, u.text)
		}
	}
	return strings.Join(words, " "), lost
}

func (f *Floor) answer(q *question, text string) {
	*f.lastAsks(q) = q.asks
	q.parts = nil
	f.closeQuestion(q, Answer{q.id, text})
	f.hold(answerGrace, "", Answered)
}

// cutOff handles an asking that the user did not hear out.
func (f *Floor) cutOff(q *question) {
	q.cuts++
	f.offTopic = true
	f.askAgain(q)
}

func (f *Floor) askAgain(q *question) {
	q.open, q.parts, q.talked = false, nil, f.talked()
	if q.asks >= maxAsks || q.cuts >= maxCuts {
		f.closeQuestion(q, NoAnswer{q.id})
	}
}

func (f *Floor) closeQuestion(q *question, how Command) {
	if s := f.speech; f.questionOf(s) == q {
		f.cancel(s)
		if s.pausedBy != nil {
			f.owe()
		}
	}
	if len(q.parts) > 0 { // words that nobody will take as an answer
		f.owe()
	}
	f.quietSince = f.now // the wait so far was for the user, and needs no cue
	wasFirst := f.questions[0] == q
	f.questions = slices.DeleteFunc(f.questions, func(other *question) bool { return other == q })
	if wasFirst && len(f.questions) > 0 {
		f.questions[0].talked = f.talked()
	}
	f.do(how)
}
