package simulation

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
)

// line plays what it is given at its real pace, and records what was heard.
type line struct {
	w         *world
	inbox     chan func(realtime.Input) // run by Listen
	end       chan error
	listening bool
	gone      time.Duration // when it was lost, replaced or hung up
	ends      time.Duration // when its queue will have played
	marks     []uint64      // that have yet to come back
}

// piece is one frame that a line was given.
type piece struct {
	of           *rendition
	from         time.Duration // in the rendition
	sent, played time.Duration // its length, and as much of it as was heard
	given, start time.Duration // on the call's clock
}

func (p *piece) end() time.Duration { return p.start + p.played }

func (w *world) newLine() *line {
	return &line{w: w, inbox: make(chan func(realtime.Input), 64), end: make(chan error, 1), gone: never}
}

func (l *line) up() bool { return l.listening && l.gone == never }

func (l *line) Formats() (in, out audio.Format) { return l.w.caller.format, l.w.caller.format }

func (l *line) Listen(ctx context.Context, to realtime.Input) error {
	l.w.mu.Lock()
	l.listening, l.w.caller.recorded = true, l.w.now()
	l.w.mu.Unlock()
	for {
		select {
		case f := <-l.inbox:
			f(to)
		case err := <-l.end:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

func (l *line) report(f func(realtime.Input)) {
	if l.up() {
		select {
		case l.inbox <- f:
		default:
			l.w.require(false, 9, "the session has stopped reading its line")
		}
	}
}

func (l *line) Play(f audio.Frame) error {
	w, c := l.w, &l.w.caller
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.now()
	w.require(w.returned == never, 9, "the line was used after Run had returned")
	w.require(l == c.line || now <= l.gone, 7, "a line that had been replaced was given audio at %v", now)
	w.require(f.Format == c.format, 8, "a line that plays %v was given %v", c.format, f.Format)
	if c.broken {
		w.saw("line failed")
		l.silence()
		return errors.New("the line is broken")
	}
	var last *piece
	if len(c.pieces) > 0 {
		last = c.pieces[len(c.pieces)-1]
	}
	r, at := w.identify(f.Data, last)
	if w.require(r != nil, 8, "at %v the line was given samples that no model had made", now); r == nil || l.gone != never {
		return nil
	}
	p := &piece{of: r, from: c.format.Duration(at), sent: f.Duration(), played: f.Duration(), given: now, start: max(l.ends, now+c.delay)}
	c.pieces, l.ends = append(c.pieces, p), p.end()
	w.require(l.ends-now <= c.delay+1200*ms, 5, "at %v the line held %v of audio", now, l.ends-now)
	if at+len(f.Data) == len(r.want) && r.of != nil && r.of.asks() {
		w.after(max(0, l.ends-now-500*ms), "line", func() { w.cue("question-ending") })
	}
	return nil
}

func (l *line) Mark(id uint64) error {
	w, c := l.w, &l.w.caller
	w.mu.Lock()
	defer w.mu.Unlock()
	wait := max(l.ends-w.now(), c.delay)
	if w.now() < c.spoilt.to {
		if c.markDelay == never {
			w.saw("mark lost")
			return nil
		}
		w.saw("mark late")
		wait += c.markDelay
	}
	l.marks = append(l.marks, id)
	w.after(wait, "line", func() {
		if i := slices.Index(l.marks, id); i >= 0 {
			l.marks = slices.Delete(l.marks, i, i+1)
			w.record()
			l.report(func(to realtime.Input) { to.Played(id) })
		}
	})
	return nil
}

func (l *line) Flush() error {
	w := l.w
	w.mu.Lock()
	defer w.mu.Unlock()
	if l == w.caller.line {
		l.silence()
	}
	if marks := l.marks; len(marks) > 0 && w.script.options.has("flush-returns-marks") {
		w.saw("mark returned by a flush")
		w.after(w.caller.delay, "line", func() {
			for _, id := range marks {
				l.report(func(to realtime.Input) { to.Played(id) })
			}
		})
	}
	l.marks = nil
	return nil
}

// silence takes back from the record what had yet to play.
func (l *line) silence() {
	now := l.w.now()
	for _, p := range slices.Backward(l.w.caller.pieces) {
		if p.start+p.sent+2*sec < now {
			break
		}
		p.played = max(0, min(p.played, now-p.start))
	}
	l.ends = 0
}

// cut ends the line. Listen returns err.
func (l *line) cut(err error) {
	if l.gone == never {
		l.gone = l.w.now()
		l.silence()
		l.end <- err
	}
}
