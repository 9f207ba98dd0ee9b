package floor

import "time"

// closingWait is how long a call that must end waits for a speech to finish, or
// for a model to say goodbye with.
const closingWait = 8 * time.Second

// departure is the assistant's wish to end the call, or to hand it on.
type departure struct {
	final bool // nothing that the user does can stop it
	since time.Duration
	reply *speech // in which the model asked for it, and may have said goodbye
	said  bool
}

func (in Leaving) apply(f *Floor) {
	delete(f.openCalls, in.Call)
	if f.leaving == nil || !f.leaving.final {
		f.leaving, f.filler.holding = &departure{since: f.now, reply: f.speech}, nil
	}
}

func (in Closing) apply(f *Floor) {
	if f.closing() {
		return
	}
	f.leaving = &departure{final: true, since: f.now, said: in.Silent}
	f.dropHeld()
	if s := f.speech; s != nil && s.purpose != Notice && (in.Silent || !s.sounded && s.purpose != Announcement || s.pausedBy != nil || f.away) {
		f.cancel(s)
	} else if s != nil {
		s.firm = true
	}
}

func (f *Floor) closing() bool { return f.leaving != nil && f.leaving.final }

// saidGoodbye notes the end of a speech, if it was the one to leave with.
func (f *Floor) saidGoodbye(s *speech) {
	if d := f.leaving; d != nil && (s == d.reply || s.purpose == Farewell && s.firm == d.final) {
		d.said = true
	}
}

// grantClosing stands in for every other grant once the call must end.
func (f *Floor) grantClosing() {
	d, s := f.leaving, f.speech
	switch {
	case s != nil && (s.purpose == Notice || s.purpose == Farewell && s.firm):
	case s != nil:
		if f.reached(d.since + closingWait) {
			f.cancel(s)
		}
	case d.said || f.away || !f.online && f.reached(d.since+closingWait):
		f.hangUp(HangUp{})
	case f.online && len(f.announcements) > 0 && f.now < d.since+closingWait:
		f.announcements[0].Firm = true
		f.grantAnnouncement()
	case f.online:
		f.begin(Respond{Purpose: Farewell, Firm: true})
	}
}

func (f *Floor) grantDeparture() {
	if !f.leaving.said {
		f.begin(Respond{Purpose: Farewell})
		return
	}
	f.leaving, f.away = nil, true
	f.do(Depart{})
}

// apply keeps for the user's return all that they would miss. A question is asked
// afresh then, and that asking is not held against them.
func (Away) apply(f *Floor) {
	if f.away {
		return
	}
	f.away = true
	f.userStopped()
	f.dropHeld()
	switch s := f.speech; {
	case s == nil:
	case s.pausedBy != nil:
		f.bargeIn()
	case !s.sounded || s.purpose.Filler() || s.purpose == Question || s.purpose == Notice || f.closing():
		f.withdraw(s)
	default:
		f.do(Pause{s.id})
	}
	if f.listening() {
		q := f.questions[0]
		q.asks = max(0, q.asks-1)
		f.askAgain(q)
	}
}

func (Back) apply(f *Floor) {
	if !f.away {
		return
	}
	f.away, f.quietSince = false, f.now
	if f.speech != nil {
		f.play(f.speech)
	}
}

// expireIdle prompts a silent user halfway through the idle timeout, and hangs up at its end.
func (f *Floor) expireIdle() {
	if f.state != Idle || f.idleTimeout == 0 || !f.reached(f.stateSince+f.idleTimeout/2) {
		return
	}
	if f.prompted {
		f.hangUp(HangUp{})
		return
	}
	f.prompted = true
	f.begin(Respond{Purpose: Prompt})
}
