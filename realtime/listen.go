package realtime

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime/internal/floor"
)

// maxTyped bounds one typed turn, in bytes.
const maxTyped = 16 << 10

// ReplaceLine moves a running call to another line with the same formats. Speech
// goes on from what had been heard, and the old line is no longer used.
func (s *Session) ReplaceLine(line Line) error {
	if in, out := line.Formats(); in != s.in || out != s.out {
		return fmt.Errorf("the new line has formats %v and %v, but the call has %v and %v", in, out, s.in, s.out)
	}
	moved := make(chan struct{})
	s.post(func() {
		if s.result.Reason == "" {
			s.unlisten()
			s.player.Move(line)
			s.listen(line)
			close(moved)
		}
	})
	select {
	case <-moved:
		return nil
	case <-s.done:
		return errors.New("the call has ended")
	}
}

func (s *Session) listen(line Line) {
	ctx, cancel := context.WithCancel(s.ctx)
	s.unlisten = cancel
	to := Input{
		Audio: s.hear,
		Text:  func(text string) { s.post(func() { s.typed(text) }) },
		Digit: s.keyed,
		Answer: func(question string, yes bool) {
			s.post(func() { s.tell(floor.Pressed{Question: question, Yes: yes}) })
		},
		Played: s.player.Marked,
	}
	s.spawn("the line", func() error { return line.Listen(ctx, to) }, func(err error) {
		switch {
		case ctx.Err() != nil:
		case err != nil:
			s.lineFailed(err)
		default:
			s.end(EndHangUp, nil)
		}
	})
}

func (s *Session) lineFailed(err error) {
	if err != nil {
		s.end(EndFailed, fmt.Errorf("line: %w", err))
	}
}

// hear is the path of the caller's audio. It runs on the line's goroutine.
func (s *Session) hear(f audio.Frame) {
	at := s.lineClock()
	s.clock.Add(int64(f.Duration()))
	l := s.hearing.Load()
	if l == nil {
		return
	}
	if err := l.hear(f, at); err != nil && s.hearing.CompareAndSwap(l, nil) {
		s.post(func() { s.lost(l, err) })
	}
}

// lineClock returns how much audio the line has recorded.
func (s *Session) lineClock() time.Duration { return time.Duration(s.clock.Load()) }

func (s *Session) userStarted(id string, clock time.Duration) floor.UserStarted {
	played, left := s.player.Progress()
	return floor.UserStarted{ID: id, Clock: clock, Played: played, Left: left}
}

func (s *Session) keyed(key string) {
	if len(key) == 1 && strings.ContainsAny(key, "0123456789*#ABCD") {
		s.events.emit(Event{Type: Keypad, Text: key})
		s.post(func() { s.consentKey(key) })
	}
}

// consentKey reports whether key was a yes or a no, and an approval waits for one.
func (s *Session) consentKey(key string) bool {
	if key != "1" && key != "2" || !s.floor.Approving() {
		return false
	}
	s.tell(floor.Pressed{Yes: key == "1"})
	return true
}

func (s *Session) typed(text string) {
	text = strings.TrimSpace(text)
	if text == "" || s.result.Reason != "" {
		return
	}
	if len(text) > maxTyped {
		s.problem(fmt.Errorf("a typed turn of %d bytes was refused: the limit is %d", len(text), maxTyped))
		return
	}
	if s.consentKey(text) {
		s.events.emit(Event{Type: Keypad, Text: text})
		return
	}
	id := s.nextID("u")
	s.quietSince = time.Now()
	s.events.emit(Event{Type: UserSaid, ID: id, Name: Typed, Text: text})
	s.record(Message{Role: User, Text: text})
	s.tell(floor.Typed{UserStarted: s.userStarted(id, s.lineClock()), Text: text})
}

// utterance handles what a model reports of the user's speech.
func (s *Session) utterance(l *link, sig Signal) {
	id, known := l.utterances[sig.ID]
	switch {
	case sig.Kind == UtteranceStarted:
		id = s.nextID("u")
		l.utterances[sig.ID] = id
		s.events.emit(Event{Type: UserStarted, ID: id})
		s.tell(s.userStarted(id, l.onLine(sig.At)))
	case !known:
	case sig.Kind == UtteranceEnded:
		quiet := max(0, s.lineClock()-l.onLine(sig.At))
		s.quietSince = time.Now().Add(-quiet)
		s.utterances[id] = s.history.add(&entry{Message: Message{Role: User}, filled: make(chan struct{})})
		s.events.emit(Event{Type: UserStopped, ID: id})
		s.tell(floor.UserEnded{ID: id, Quiet: quiet})
	default:
		delete(l.utterances, sig.ID)
		text := strings.TrimSpace(sig.Text)
		s.fillUtterance(id, text)
		if text != "" {
			s.events.emit(Event{Type: UserSaid, ID: id, Text: text})
		}
		if sig.Err != nil {
			s.problem(fmt.Errorf("transcribe: %w", sig.Err))
		}
		s.tell(floor.Transcribed{ID: id, Text: text, Lost: sig.Kind == UtteranceLost})
	}
}

func (s *Session) fillUtterance(id, text string) {
	if e := s.utterances[id]; e != nil {
		delete(s.utterances, id)
		s.history.fill(e, text)
	}
}

// awaitQuiet holds a write back while the user is speaking: they may be taking it back.
func (s *Session) awaitQuiet(ctx context.Context) error {
	quiet := make(chan struct{})
	s.post(func() { s.quiet = append(s.quiet, quiet) })
	select {
	case <-quiet:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
