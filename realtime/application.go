package realtime

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/rtvoice/rtvoice/realtime/internal/floor"
)

// maxAnnouncements bounds those that wait to be said.
const maxAnnouncements = 16

// ErrBacklog is returned by [Session.Say] while too much is waiting to be said.
var ErrBacklog = fmt.Errorf("%d things are waiting to be said already", maxAnnouncements)

// ErrEnded is returned for something asked of a call that has ended, or is ending.
var ErrEnded = errors.New("the call has ended")

// steer is do, for what a call that is ending no longer takes.
func (s *Session) steer(f func() error) error {
	return s.do(func() error {
		if s.parting.final {
			return ErrEnded
		}
		return f()
	})
}

// do has the owner run f, and waits for that. Before Run it waits for Run.
func (s *Session) do(f func() error) error {
	result := make(chan error, 1)
	s.post(func() {
		err := ErrEnded
		defer func() { result <- err }()
		if s.result.Reason == "" {
			err = f()
		}
	})
	select {
	case err := <-result:
		return err
	case <-s.done:
	}
	select {
	case err := <-result:
		return err
	default:
		return ErrEnded
	}
}

// Say has the assistant say text, word for word, when the floor is next free.
// Uninterruptible words wait for no pause in the user's speech, and stop for none.
// Like the other methods that act on a running call, it is safe for concurrent
// use, and returns once the session has taken the request.
func (s *Session) Say(text string, uninterruptible bool) error {
	if err := checkSpoken(text); err != nil {
		return err
	}
	return s.steer(func() error {
		if len(s.announcements) >= maxAnnouncements {
			return ErrBacklog
		}
		id := s.nextID("a")
		s.announcements[id] = script{text: text}
		s.tell(floor.Announce{ID: id, Firm: uninterruptible})
		return nil
	})
}

func checkSpoken(text string) error {
	if strings.TrimSpace(text) == "" || len(text) > maxQuestion {
		return fmt.Errorf("what is said must be 1 to %d bytes long", maxQuestion)
	}
	return nil
}

// Inject adds a message to the conversation, and with reply has the model respond
// to it. It never answers a task's question, and is never consent.
func (s *Session) Inject(m Message, reply bool) error {
	m, err := m.checked()
	if err != nil {
		return err
	}
	return s.steer(func() error {
		s.record(m)
		if reply {
			s.tell(floor.Prod{})
		}
		return nil
	})
}

// checked returns an application's message with its default label.
func (m Message) checked() (Message, error) {
	switch {
	case m.Role != User && m.Role != Assistant && m.Role != Data:
		return m, fmt.Errorf("a message has the role %.20q: use user, assistant or data", m.Role)
	case strings.TrimSpace(m.Text) == "" || len(m.Label)+len(m.Text) > maxTyped:
		return m, fmt.Errorf("a message must be 1 to %d bytes long", maxTyped)
	case m.Role == Data:
		m.Label = cmp.Or(strings.Join(strings.Fields(m.Label), " "), "from the application")
	}
	return m, nil
}

// Interrupt stops what the assistant is saying. Tasks go on, and a question or a
// result that was cut off comes back.
func (s *Session) Interrupt() error {
	return s.steer(func() error { s.tell(floor.Silence{}); return nil })
}

// End stops the tasks and ends the call: at once or, with a farewell, when that has
// been said. The farewell waits up to 8 seconds for other speech, and cannot be interrupted.
func (s *Session) End(farewell string) error {
	if err := checkSpoken(farewell); err != nil && farewell != "" {
		return err
	}
	return s.steer(func() error { s.close(EndApplication, script{text: farewell}); return nil })
}
