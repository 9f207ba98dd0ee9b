//go:build device && cgo

package device

// Powers, and their ratios, are linear.
const (
	// audible is the power below which a speaker counts as silent: -60 dB of full scale.
	audible = 1000
	// reverberation is what is left of a sound a block later, in a room where it dies in 0.6 s.
	reverberation = 0.63

	// The leak starts at what a loud speaker gives with nothing cancelled. It rises
	// faster than it falls, so it settles where three blocks in four are below it.
	firstLeak, leastLeak = 2, 1e-5
	leakRise, leakFall   = 1.3, 0.92
	// margin is how far a person must be above the leak: 10 dB.
	margin = 10
	// share is how much of what was heard must have outlasted cancelling: -15 dB.
	share = 0.03
	// harm is how much louder subtracting must make a sound, to show that the filter is wrong.
	harm = 1.4

	// These count blocks.
	onset    = 2  // of a person's sound, to open the gate
	longHold = 15 // the most for which it stays open after
	distrust = 25 // for which it is shut after harm
)

// powers are those of one block at each stage.
type powers struct{ played, heard, subtracted, suppressed float64 }

// gate silences what cancelling leaves of an echo, since a speech detector finds
// words in that too. It learns how much leaks through, so it lets less and less
// loud a person pass as the filter settles, or as no echo shows at all.
type gate struct {
	newest            powers  // of the last block
	sounding          float64 // what was played, with its reverberation
	leak              float64 // what is left, over that
	usual             float64 // what is heard while the speaker sounds
	heard, subtracted float64 // over the last few blocks

	spoken, held, distrusted int
}

// moved begins again, since a filter that has been out of place has unlearnt some of the room.
func (g *gate) moved() { g.leak, g.distrusted = firstLeak, 0 }

// shut learns from a block, and reports whether to silence it. Peak is the power
// of the loudest block played lately.
func (g *gate) shut(p powers, peak float64) bool {
	g.newest = p
	g.sounding = max(p.played, g.sounding*reverberation)
	g.heard, g.subtracted = g.heard/2+p.heard, g.subtracted/2+p.subtracted
	g.held, g.distrusted = max(0, g.held-1), max(0, g.distrusted-1)

	// A device that skips moves the echo from under the filter, until it is found again.
	// Even one that is in place adds a little, just before a sudden sound.
	if g.subtracted > harm*g.heard+max(audible, share*g.usual) && g.sounding > audible {
		g.distrusted, g.held = distrust, 0
	}
	if g.distrusted > 0 {
		return peak > audible
	}

	if p.suppressed <= max(margin*g.leak*g.sounding, share*p.heard, audible) {
		g.spoken = 0
	} else if g.spoken++; g.spoken >= onset {
		g.held = min(longHold, g.held+3*onset)
	}
	if g.sounding > max(audible, peak/30) { // anything fainter measures the microphone's noise
		g.usual += (p.heard - g.usual) / 50
		if p.suppressed > g.leak*g.sounding {
			g.leak = min(firstLeak, g.leak*leakRise)
		} else {
			g.leak = max(leastLeak, g.leak*leakFall)
		}
	}
	return g.held == 0 && g.sounding > audible
}
