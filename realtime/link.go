package realtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime/internal/floor"
)

const (
	connectTimeout = 15 * time.Second
	// A call fails when it needs more than maxRedials new connections in redialWindow.
	maxRedials   = 3
	redialWindow = time.Minute
	redialPause  = 500 * time.Millisecond // more for each recent one
)

// link is one connection to the voice model. Every id that the provider chose
// dies with it.
type link struct {
	conn   Conn
	outbox chan func(Conn) error // closed by the owner when it is done with the link

	earMu  sync.Mutex // two lines overlap while one replaces the other
	ear    *audio.Converter
	origin atomic.Int64 // the line's clock at the first audio sent, or -1

	utterances map[string]string // the owner's ids, by the provider's
}

func newLink(conn Conn) *link {
	l := &link{
		conn: conn, outbox: make(chan func(Conn) error, 128),
		ear: audio.NewConverter(conn.Format()), utterances: map[string]string{},
	}
	l.origin.Store(-1)
	return l
}

func (l *link) hear(f audio.Frame, at time.Duration) error {
	l.earMu.Lock()
	defer l.earMu.Unlock()
	l.origin.CompareAndSwap(-1, int64(at))
	f, err := l.ear.Convert(f)
	if err != nil || len(f.Data) == 0 {
		return err
	}
	return l.conn.Hear(f)
}

// onLine turns a position in this link's audio into one on the line's clock.
func (l *link) onLine(at time.Duration) time.Duration {
	return max(0, time.Duration(l.origin.Load())) + at
}

// dial connects with the conversation so far. It may run on any goroutine.
func (s *Session) dial(ctx context.Context, history ...Message) (Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	setup := s.setup()
	setup.History = history
	return s.plan.Model.Connect(ctx, setup)
}

func (s *Session) attach(l *link) {
	s.link = l
	if !s.in.IsZero() {
		s.hearing.Store(l)
	}
	lost := func(err error) { s.lost(l, err) }
	s.spawn("the voice model", func() error { return s.receive(l) }, lost)
	s.spawn("the voice model", func() error {
		for op := range l.outbox {
			if err := op(l.conn); err != nil {
				return err
			}
		}
		return nil
	}, lost)
	s.tell(floor.Connected{})
}

// send queues an operation for the model, if l is still the way to it.
func (s *Session) send(l *link, op func(Conn) error) {
	if l == nil || l != s.link {
		return
	}
	select {
	case l.outbox <- op:
	default:
		s.lost(l, errors.New("the voice model has stopped taking messages"))
	}
}

// record adds to the conversation something that the model does not know yet.
func (s *Session) record(m Message) {
	s.history.add(&entry{Message: m})
	s.inform(m)
}

// inform tells the model of a message that is in the history already.
func (s *Session) inform(m Message) {
	if s.link == nil {
		s.missed = append(s.missed[max(0, len(s.missed)-maxReplay):], m)
	}
	s.send(s.link, func(c Conn) error { return c.Add(m) })
}

func (s *Session) disconnect() {
	l := s.link
	if l == nil {
		return
	}
	s.link = nil
	s.hearing.Store(nil)
	close(l.outbox)
	for id := range s.utterances {
		s.fillUtterance(id, "")
	}
	s.spawn("the voice model", l.conn.Close, func(error) {})
}

func (s *Session) lost(l *link, err error) {
	if l != s.link {
		return
	}
	wordsLost := len(l.utterances) > 0
	s.disconnect()
	if wordsLost {
		s.record(Message{Role: Data, Label: "connection", Text: "The user's last words were lost. They need to say them again."})
	}
	s.problem(fmt.Errorf("the connection to the voice model was lost: %w", err))
	s.tell(floor.Disconnected{})
	s.redial(err)
}

// redial replaces the connection from our own history.
func (s *Session) redial(cause error) {
	s.redials = slices.DeleteFunc(s.redials, func(t time.Time) bool { return time.Since(t) > redialWindow })
	if len(s.redials) >= maxRedials {
		s.fail(cause)
		return
	}
	pause := time.Duration(len(s.redials)) * redialPause
	s.redials = append(s.redials, time.Now())
	history := s.history.replay()
	s.missed = nil
	var conn Conn
	s.spawn("the voice model", func() (err error) {
		select {
		case <-time.After(pause):
			conn, err = s.dial(s.ctx, history...)
			return err
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}, func(err error) { s.redialled(conn, err) })
}

func (s *Session) redialled(conn Conn, err error) {
	switch ended := s.result.Reason != ""; {
	case ended && err == nil:
		_ = conn.Close() // the call is over, so the owner may wait
	case ended:
	case err != nil:
		s.redial(err)
	default:
		s.attach(newLink(conn))
		for _, m := range s.missed {
			s.inform(m)
		}
		s.events.emit(Event{Type: Reconnected})
	}
}
