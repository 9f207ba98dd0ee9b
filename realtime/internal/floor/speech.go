package floor

import (
	"slices"
	"strconv"
	"time"
)

const (
	// stall is how long a speech may go without a sign of life from its model.
	stall = 45 * time.Second
	// longestThought is that limit before the first audio of a reply or a result.
	// A local model may need it, and cues cover the wait.
	longestThought = 90 * time.Second
	// lateness is how long after its length a speech may still be playing.
	lateness = 10 * time.Second
	// maxNotices is how many failures in a row end the call.
	maxNotices = 3
)

type speech struct {
	id      string
	purpose Purpose
	subject string
	firm    bool // the user's speech does not stop it
	unasked bool // and not yet granted, so its calls wait too
	tools   bool
	cause   string // of a reply: the Floor's replyCause

	began   time.Duration
	alive   time.Duration // its last sign of life
	length  time.Duration
	sounded bool
	ended   bool
	failed  bool // its model gave up part of the way
	called  bool
	calls   []string // of a speech that is still unasked

	pausedBy    *utterance
	pausedAt    time.Duration // how much of it had played
	nearlyHeard bool          // by then
}

// thinking reports whether the model has yet to find its first words.
func (s *speech) thinking() bool { return !s.sounded && (s.purpose == Reply || s.purpose == Result) }

// begin asks for a speech and gives it the floor.
func (f *Floor) begin(r Respond) *speech {
	f.issued++
	r.ID = "r" + strconv.Itoa(f.issued)
	f.speech = &speech{id: r.ID, purpose: r.Purpose, subject: r.Subject, firm: r.Firm, began: f.now, alive: f.now}
	f.do(r)
	return f.speech
}

func (f *Floor) play(s *speech) {
	f.speech = s
	if s.sounded { // it has not been playing, so its time starts again
		s.alive = f.now
	}
	f.do(Play{s.id})
}

// live finds a speech that has been neither released nor cancelled.
func (f *Floor) live(id string) *speech {
	for _, s := range []*speech{f.speech, f.held} {
		if s != nil && s.id == id {
			return s
		}
	}
	return nil
}

// cancel ends a speech early. What it was meant to say is the caller's concern.
func (f *Floor) cancel(s *speech) {
	f.vacate(s)
	f.do(Cancel{s.id})
	for _, call := range s.calls {
		f.do(Refuse{call})
	}
}

func (f *Floor) vacate(s *speech) {
	if s == f.held {
		f.held = nil
		return
	}
	f.speech = nil
	if s.sounded || s.purpose.Filler() { // filler that never sounded must not be retried at once
		f.quietSince = f.now
	}
}

// putBack owes again what a speech was to say, when it was cancelled through no
// fault of its own and the user did not choose to cut it off. A question or a
// result needs nothing here: it stays in its queue until it is heard.
func (f *Floor) putBack(s *speech) {
	switch {
	case s.purpose == Reply && !s.called && !s.unasked:
		f.replyOwed = true
	case s.purpose == Announcement:
		f.announcements = slices.Insert(f.announcements, 0, Announce{s.subject, s.firm})
	}
}

// withdraw cancels a speech for want of a model or a line.
func (f *Floor) withdraw(s *speech) {
	f.cancel(s)
	f.putBack(s)
	f.greetingOwed = f.greetingOwed || s.purpose == Greeting && (!s.sounded || s.firm)
}

func (f *Floor) dropHeld() {
	if s := f.held; s != nil {
		f.cancel(s)
		f.putBack(s)
	}
}

func (in Sounded) apply(f *Floor) {
	s := f.live(in.ID)
	if s == nil {
		return
	}
	s.sounded, s.alive = true, f.now
	if s == f.speech && !s.purpose.Filler() {
		f.filler.holding = nil // the model is saying as much
	}
}

func (in Ended) apply(f *Floor) {
	s := f.live(in.ID)
	if s == nil || s.ended {
		return
	}
	s.ended, s.failed, s.length, s.alive = true, in.Failed, in.Length, f.now
	if s.purpose == Reply && !s.unasked && !s.failed {
		f.unheeded = false
	}
	switch u := s.pausedBy; {
	case u != nil: // only now is it known how much was left
		if f.spokenOver(s, u, s.length-s.pausedAt) {
			f.offer(u)
		}
	case s.sounded || len(s.calls) > 0: // what there is will play
	case in.Failed || s.purpose == Question || s.purpose == Result:
		f.cancel(s)
		f.failed(s, true)
	default:
		f.vacate(s)
		f.do(Release{s.id})
		if s.purpose == Farewell {
			f.saidGoodbye(s)
		}
	}
}

func (in Played) apply(f *Floor) {
	s := f.live(in.ID)
	if s == nil {
		return
	}
	f.vacate(s)
	f.do(Release{s.id})
	f.saidGoodbye(s)
	if u := s.pausedBy; u != nil && u.ended { // the end overtook the pause
		f.owe()
	}
	if s.failed {
		f.failed(s, true)
		return
	}
	switch s.purpose {
	case Notice:
		if f.fatal || f.notices >= maxNotices {
			f.hangUp(HangUp{Failed: true})
		}
	case Reply:
		f.notices, f.replyFailed, f.prompted = 0, false, false
	case Result:
		f.notices = 0
		f.heard(f.resultOf(s))
	case Question:
		if q := f.questionOf(s); q != nil {
			f.open(q, in.Clock, true)
			if f.user != nil {
				f.offer(f.user)
			}
		}
	}
}

// failed handles a speech that its model could not give. It is tried once more,
// if retry allows; after that the user is told.
func (f *Floor) failed(s *speech, retry bool) {
	if s.purpose == Farewell {
		f.saidGoodbye(s) // as well as it can be
		return
	}
	if s.purpose.Filler() || s.purpose == Prompt || s.unasked || s.purpose == Reply && s.called {
		return
	}
	f.unheeded = f.unheeded || s.purpose == Reply
	again := func(failedBefore *bool) bool {
		ok := retry && !*failedBefore
		*failedBefore = ok
		return ok
	}
	q, t := f.questionOf(s), f.resultOf(s)
	switch {
	case s.purpose == Notice:
		f.hangUp(HangUp{Failed: true})
		return
	case s.purpose == Reply && again(&f.replyFailed):
		f.replyOwed = true
		return
	case q != nil:
		if again(&q.failed) {
			return
		}
		f.closeQuestion(q, NoAnswer{q.id})
	case t != nil:
		retry = true // it will be read out, which asks less of the model
		if again(&t.failed) {
			return
		}
		f.forget(t)
	}
	f.notices++
	f.noticeOwed = true
}

func (f *Floor) expireSpeech() {
	for _, s := range []*speech{f.speech, f.held} {
		switch {
		case s == nil || s.pausedBy != nil || f.away:
		case !s.ended:
			limit := stall
			if s.thinking() {
				limit = longestThought
			}
			if f.reached(s.alive + limit) {
				f.cancel(s)
				f.failed(s, false)
			}
		case s == f.speech && f.reached(s.alive+s.length+lateness):
			// The line has stopped taking audio, so nobody could hear a notice.
			f.cancel(s)
			f.hangUp(HangUp{Failed: true})
		}
		if f.over {
			return
		}
	}
}
