package floor

import "time"

const (
	// maxFollowUps bounds a voice model that answers each tool result with another call.
	maxFollowUps = 5
	// unaskedLife is how long speech that nobody asked for waits for the floor.
	unaskedLife = 10 * time.Second
)

// owe notes that the user has said something which wants a reply.
func (f *Floor) owe() {
	f.replyOwed, f.replyCause, f.followUps = true, "", 0
	if !f.closing() {
		f.leaving = nil
	}
}

// ignoreNoise takes back a reply that only a noise had called for. The reply was
// asked for without waiting for the transcript, as nearly every one should be.
func (f *Floor) ignoreNoise() {
	f.replyOwed, f.replyCause = false, ""
	for _, s := range []*speech{f.speech, f.held} {
		if s != nil && s.purpose == Reply && !s.unasked && s.cause != "" && !s.sounded && !s.called {
			f.cancel(s)
		}
	}
	f.greetingOwed = f.greetingOwed || f.greetingLost
}

func (f *Floor) reply() {
	r := Respond{Purpose: Reply}
	if f.offTopic {
		r.Occasion = OffTopic
	}
	if !f.replyOwed {
		if f.followUps++; f.followUps >= maxFollowUps {
			r.Occasion = NoTools
		}
	}
	if f.followUpOwed {
		f.replyCause = ""
	}
	f.replied()
	s := f.begin(r)
	s.tools, s.cause = r.Occasion != NoTools, f.replyCause
}

func (f *Floor) replied() { f.replyOwed, f.followUpOwed, f.offTopic = false, false, false }

func (in Unasked) apply(f *Floor) {
	if s := f.speech; s != nil && s.purpose == Reply && !s.sounded && !s.called && f.held == nil {
		f.cancel(s) // the model is already giving the reply that we asked for
	}
	// A model gives one response at a time, so one that we still wait for could
	// be stuck behind this one.
	blocking := f.speech != nil && !f.speech.sounded && !f.speech.purpose.Filler()
	if blocking || f.held != nil || f.listening() || !f.online || f.away || f.closing() {
		f.do(Cancel(in))
		return
	}
	f.held = &speech{id: in.ID, purpose: Reply, unasked: true, tools: true, began: f.now, alive: f.now}
}

func (f *Floor) grantHeld() {
	s := f.held
	if s.unasked && f.now-s.began > unaskedLife {
		f.dropHeld()
		return
	}
	f.held = nil
	f.play(s)
	if s.unasked {
		s.unasked = false
		f.replied()
		for _, call := range s.calls {
			f.accept(s, call)
		}
		s.calls = nil
	}
}

func (in Called) apply(f *Floor) {
	switch s := f.live(in.Speech); {
	case s == nil || !s.tools:
		f.do(Refuse{in.Call})
	case s.unasked:
		s.calls = append(s.calls, in.Call)
	default:
		s.alive = f.now
		f.accept(s, in.Call)
	}
}

func (f *Floor) accept(s *speech, call string) {
	s.called, f.unheeded = true, false
	f.notices, f.replyFailed, f.prompted = 0, false, false
	f.openCalls[call] = true
	if !s.sounded && f.filler.holding == nil {
		f.hold(toolGrace, "", "")
	}
	f.do(Accept{call})
}

func (in Settled) apply(f *Floor) { delete(f.openCalls, in.Call) }

func (in Returned) apply(f *Floor) {
	if f.openCalls[in.Call] {
		delete(f.openCalls, in.Call)
		f.followUpOwed = true
	}
}
