package realtime

import (
	"cmp"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime/internal/floor"
)

func (s *Session) key(l script) phraseKey { return phraseKey{l, s.out, s.onFallback} }

// stored returns a script's audio, if it can be said without the model.
func (s *Session) stored(l script) (audio.Frame, bool) {
	if !l.fixed {
		return audio.Frame{}, false
	}
	return s.plan.store.find(s.key(l))
}

// playStored puts audio that needs no model on the path that all speech takes.
func (s *Session) playStored(sp *speech, text string, sound audio.Frame, err error) {
	if err == nil {
		err = s.player.Append(sp.id, sound)
	}
	s.spoke(sp.id, text)
	s.sounded(sp.id)
	s.generated(sp.id, err)
	// A task's holding phrase has its place after the call that started it. Any other
	// filler could come between a call and its result, and stays out.
	if sp.purpose == floor.Holding && sp.task != nil && len(s.calls) == 0 || sp.purpose == floor.Notice {
		s.tellModel(sp, text)
	}
}

func (s *Session) failure() script {
	return script{text: cmp.Or(s.plan.Phrases.Failure, s.plan.phrases.Trouble), fixed: true}
}

func (s *Session) playNotice(sp *speech) {
	l := s.failure()
	for _, fallback := range []bool{s.onFallback, !s.onFallback} {
		if sound, ok := s.plan.store.find(phraseKey{l, s.out, fallback}); ok || s.out.IsZero() {
			s.playStored(sp, l.text, sound, nil)
			return
		}
	}
	clip, err := s.plan.phrases.Clip()
	s.playStored(sp, s.plan.phrases.Trouble, clip, err)
}

// tellModel adds to the model's conversation what the user has heard of a speech
// that it did not make, beyond what it has been told already.
func (s *Session) tellModel(sp *speech, heard string) {
	if len(heard) <= sp.told {
		return
	}
	if text := strings.TrimSpace(heard[sp.told:]); text != "" {
		s.inform(Message{Role: Assistant, Text: text})
	}
	sp.told = len(heard)
}

// catchUp tells the model of stored speech before the user's words, which would
// otherwise come ahead of it.
func (s *Session) catchUp() {
	for _, sp := range s.speeches {
		if sp.link == nil && sp.entry != nil && sp.granted && !sp.entry.aside {
			heard := strings.TrimSpace(sp.text.String())
			if played, left := s.player.Progress(); !sp.firm {
				heard, _ = splitHeard(heard, played, played+left)
			}
			s.tellModel(sp, heard)
		}
	}
}

// renderAfter is how long a call has been idle when the failure notice is rendered.
const renderAfter = 2 * time.Second

// renderNotice has the model say the failure notice to nobody, while it still
// can. It waits until the call has shown that the model works, and is quiet.
func (s *Session) renderNotice() {
	if s.rendered || s.link == nil || !s.link.worked || s.out.IsZero() || !s.floor.Quiet() {
		return
	}
	s.rendered = true
	l := s.failure()
	if !s.plan.store.wanted(s.key(l)) {
		return
	}
	sp := &speech{id: s.nextID("p"), link: s.link, script: l, offstage: true}
	s.speeches[sp.id] = sp
	s.player.Open(sp.id)
	s.send(sp.link, func(c Conn) error { return c.Respond(Request{ID: sp.id, Say: l.text, Aside: true}) })
}
