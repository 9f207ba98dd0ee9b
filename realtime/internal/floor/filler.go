package floor

import "time"

const (
	// A holding phrase waits a moment, in case the work is quick enough to need none.
	handoffGrace = 300 * time.Millisecond
	storedGrace  = 50 * time.Millisecond
	answerGrace  = 700 * time.Millisecond
	toolGrace    = 1500 * time.Millisecond
	// fillerLife is how long filler may wait for the floor, and then for its audio.
	fillerLife = 5 * time.Second

	// Cues during long work come after cueGap of silence, and after the first
	// few only after longCueGap.
	cueGap     = 7 * time.Second
	earlyCues  = 4
	longCueGap = 20 * time.Second
	// slowReply is the silence in which a slow voice model gets a first cue.
	slowReply = 4 * time.Second
)

type filler struct {
	holding *holding
	cues    int // since the last handoff
}

type holding struct {
	due      time.Duration
	subject  string
	occasion Occasion
}

func (f *Floor) hold(grace time.Duration, subject string, o Occasion) {
	f.filler.holding = &holding{due: f.now + grace, subject: subject, occasion: o}
}

// reviewFiller drops filler that has lost its point, and makes room for a cue
// while a slow model has the floor and says nothing.
func (f *Floor) reviewFiller() {
	substance := len(f.questions) > 0 || f.owedResult() != nil || f.replyOwed
	if h := f.filler.holding; h != nil && (substance || !f.awaited() || f.now > h.due+fillerLife) {
		f.filler.holding = nil
	}
	s := f.speech
	if s == nil || s.sounded || s.ended {
		return
	}
	switch {
	case s.purpose.Filler():
		stale := substance || !f.awaited()
		if f.held != nil && !f.held.unasked { // it covers for this one
			stale = f.held.sounded
		}
		if stale || f.reached(s.began+fillerLife) {
			f.cancel(s)
		}
	case f.held == nil && !s.firm && !s.called && s.thinking() && !f.closing():
		gap, occasion := cueGap, Occasion("")
		if s.purpose == Reply && f.quietSince <= s.began {
			gap, occasion = slowReply, Thinking
		}
		if f.reached(max(f.quietSince+gap, s.began+slowReply/2)) {
			f.do(Pause{s.id})
			f.held = s
			f.begin(Respond{Purpose: Progress, Occasion: occasion})
		}
	}
}

func (f *Floor) grantFiller() {
	if h := f.filler.holding; h != nil {
		if f.reached(h.due) {
			f.filler.holding = nil
			f.begin(Respond{Purpose: Holding, Subject: h.subject, Occasion: h.occasion})
		}
		return
	}
	gap := cueGap
	if f.filler.cues >= earlyCues {
		gap = longCueGap
	}
	if f.awaited() && f.reached(f.quietSince+gap) {
		f.filler.cues++
		f.begin(Respond{Purpose: Progress})
	}
}
