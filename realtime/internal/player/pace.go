package player

import (
	"time"

	"github.com/rtvoice/rtvoice/audio"
)

// write is one step of feeding the line. It is chosen under the lock, and made
// outside it. With no line there is nothing to write.
type write struct {
	line          Line
	moves         int
	flush         bool
	before, after uint64 // marks around the audio
	audio         audio.Frame
	finished      string
}

// next returns what to write now or, failing that, when to look again.
func (p *Player) next(now time.Time) (w write, due time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.flush {
		p.flush = false
		return write{line: p.line, moves: p.moves, flush: true}, now
	}
	t := p.current
	if t == nil {
		return w, due
	}
	due = p.clock.expire(now)
	unsent := len(t.data) - t.sent
	switch queued := p.clock.queued(now); {
	case unsent > 0 && queued <= lead-chunk:
		n := min(unsent, p.format.Bytes(chunk))
		w = write{line: p.line, moves: p.moves, audio: audio.Frame{Format: p.format, Data: t.data[t.sent : t.sent+n]}}
		t.sent += n
		w.before, w.after = p.clock.send(now, p.format.Duration(t.sent))
	case unsent > 0:
		// Wake when half of the lead has played, and not for every chunk.
		if refill := now.Add(queued - lead/2); due.IsZero() || refill.Before(due) {
			due = refill
		}
	case !t.ended:
	case p.clock.unmarked():
		w = write{line: p.line, moves: p.moves, after: p.clock.mark(now)}
	case p.clock.settled():
		p.current, w.finished = nil, t.id
	}
	return w, due
}

func (w write) apply() error {
	if w.flush {
		return w.line.Flush()
	}
	if w.before != 0 {
		if err := w.line.Mark(w.before); err != nil {
			return err
		}
	}
	if len(w.audio.Data) > 0 {
		if err := w.line.Play(w.audio); err != nil {
			return err
		}
	}
	if w.after != 0 {
		return w.line.Mark(w.after)
	}
	return nil
}
