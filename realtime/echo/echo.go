// Package echo keeps an assistant from hearing itself on a line that sends its
// playback back, such as a speakerphone with no echo canceller.
//
// It is a gate, not a canceller: it silences the input while playback accounts for
// all of it, and otherwise passes it untouched, echo included.
package echo

import (
	"context"
	"sync"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
)

// Guard returns line with silence in place of input that is only its own playback
// coming back, up to 1.7 seconds after it was due to play. Frames keep their size
// and are not delayed. The guard learns the echo's delay and level as the call goes,
// so each line needs its own. A line that lacks audio either way is returned as it is.
func Guard(line realtime.Line) realtime.Line {
	in, out := line.Formats()
	if in.Rate <= 0 || out.Rate <= 0 {
		return line
	}
	return &guard{
		Line: line, began: time.Now(),
		playback: playback{meter: newMeter(out), next: never},
		input:    newMeter(in), path: newPath(), gate: newGate(),
		silence: audio.Silence(in, slotLength).Data,
	}
}

// Input may come this many slots early or late, and still count as unbroken.
const early, late = 1, 3

// guard leaves marks alone: lines lose them, and the echo itself shows when
// playback began.
type guard struct {
	realtime.Line
	began   time.Time
	silence []byte

	mu       sync.Mutex
	playback playback
	path     path

	// These belong to the goroutine that delivers audio.
	input  meter
	cursor int // the slot that the input is filling
	gate   gate
	gated  []byte
}

func (g *guard) now() int { return int(time.Since(g.began) / slotLength) }

func (g *guard) Play(f audio.Frame) error {
	g.mu.Lock()
	if g.playback.add(f, g.now()) {
		g.path.restart()
	}
	g.mu.Unlock()
	return g.Line.Play(f)
}

func (g *guard) Flush() error {
	g.mu.Lock()
	g.playback.flush(g.now())
	g.mu.Unlock()
	return g.Line.Flush()
}

func (g *guard) Listen(ctx context.Context, to realtime.Input) error {
	hear := to.Audio
	to.Audio = func(f audio.Frame) { hear(g.filter(f)) }
	return g.Line.Listen(ctx, to)
}

// filter returns f, or a copy with its echo silenced that is valid until the next call.
// The part of a slot that ends a frame goes the way of the slot before.
func (g *guard) filter(f audio.Frame) audio.Frame {
	if f.Format != g.input.format {
		return f
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.align(f.Duration())
	out, copied := f, false
	for at := 0; at < len(f.Data); {
		n, heard, whole := g.input.read(f.Data[at:])
		if whole {
			g.gate.judge(heard, g.path.expect(&g.playback, g.cursor, heard, g.gate.noise))
			g.cursor++
		}
		if g.gate.shut {
			if !copied {
				g.gated = append(g.gated[:0], f.Data...)
				out.Data, copied = g.gated, true
			}
			copy(out.Data[at:at+n], g.silence)
		}
		at += n
	}
	return out
}

// align keeps the input's clock near playback's, which is the time. They part when
// input is lost, or stalls and comes in a burst.
func (g *guard) align(arrived time.Duration) {
	want := g.now() - int(arrived/slotLength)
	if behind := want - g.cursor; behind < -early || behind > late {
		g.cursor = want
		g.path.forgetDelay()
	}
}
