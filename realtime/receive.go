package realtime

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rtvoice/rtvoice/realtime/internal/floor"
)

// signOfLife is how often the floor hears that a speech's audio is still coming.
const signOfLife = 5 * time.Second

// receive reads a link until it fails. Audio goes straight to the player, which
// plays it only with the floor's leave; all else goes to the owner.
func (s *Session) receive(l *link) error {
	sounded := map[string]time.Time{}
	for {
		sig, err := l.conn.Receive()
		if err != nil {
			return err
		}
		switch sig.Kind {
		case ResponseUnasked:
			s.player.Open(sig.ID)
		case ResponseEnded:
			delete(sounded, sig.ID)
		case ResponseAudio:
			if len(sig.Audio.Data) == 0 {
				continue
			}
			if err := s.player.Append(sig.ID, sig.Audio); err != nil {
				return fmt.Errorf("play the voice model's audio: %w", err)
			}
			if time.Since(sounded[sig.ID]) < signOfLife {
				continue
			}
			sounded[sig.ID] = time.Now()
		}
		s.postSignal(l, sig)
	}
}

// postSignal is apart from receive so that only signals which are posted go on the heap.
func (s *Session) postSignal(l *link, sig Signal) {
	s.post(func() { s.signal(l, sig) })
}

func (s *Session) signal(l *link, sig Signal) {
	s.usedVoice(sig)
	if l != s.link {
		if sig.Kind == ResponseUnasked {
			s.player.Close(sig.ID)
		}
		return
	}
	switch sig.Kind {
	case UtteranceStarted, UtteranceEnded, UtteranceText, UtteranceLost:
		s.utterance(l, sig)
	case ResponseUnasked:
		s.speeches[sig.ID] = &speech{id: sig.ID, link: l, purpose: floor.Reply, heard: s.heardUntil}
		s.tell(floor.Unasked{ID: sig.ID})
	case ResponseAudio:
		s.sounded(sig.ID)
	case ResponseText:
		s.spoke(sig.ID, sig.Text)
	case ResponseCall:
		s.called(l, sig.ID, sig.Call)
	case ResponseEnded:
		if sp := s.speeches[sig.ID]; sp != nil && sp.script == (script{}) {
			s.summarise(sig.Usage.Input)
		}
		s.generated(sig.ID, sig.Err)
	case Expiring:
		l.stale = cmp.Or(l.stale, whyExpiring)
	case StageTimed:
		s.events.emit(Event{Type: Timed, Name: sig.Text, Duration: sig.Took})
	case ModelWarning:
		s.problem(fmt.Errorf("voice model: %w", sig.Err))
	}
}
