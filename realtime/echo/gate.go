package echo

const (
	// A band is the caller's when it is this far above its expected echo: 6 dB, or
	// 3 dB once they are speaking.
	firstMargin, laterMargin = 4, 2
	// share is how much of the input must be the caller's.
	share = 0.2
	// quietest is the level below which a sound is neither speech nor troubling echo.
	quietest = 3e-6 // -55 dB

	// These count slots.
	onset = 2  // of the caller's sound, to open the gate
	hold  = 12 // for which it stays open after, for the soft parts of a word

	// The line's noise is its lowest recent level. It rises by 15 dB a second.
	noiseRise             = 1.07
	leastNoise, mostNoise = 1e-8, 1e-4
	noiseMargin           = 8
)

// gate decides which slots are only echo.
type gate struct {
	shut          bool
	noise, smooth levels
	spoken, held  int
}

func newGate() gate {
	var g gate
	for b := range bands {
		g.noise[b], g.smooth[b] = mostNoise, mostNoise
	}
	return g
}

func (g *gate) judge(heard, echo levels) {
	g.smooth.follow(heard)
	margin := float32(firstMargin)
	if g.held > 0 {
		margin = laterMargin
	}
	var all, callers, expected, noise float32
	for b, level := range heard {
		if level > margin*echo[b] { // so that steady echo is not taken for noise
			g.noise[b] *= noiseRise
		}
		g.noise[b] = max(leastNoise, min(g.noise[b], g.smooth[b], mostNoise))
		callers += max(0, level-margin*echo[b]-noiseMargin*g.noise[b])
		all, expected, noise = all+level, expected+echo[b], noise+g.noise[b]
	}
	if g.spoken++; callers < max(quietest, share*all) {
		g.spoken = 0
	}
	if g.held = max(0, g.held-1); g.spoken >= onset {
		g.held = hold
	}
	g.shut = g.held == 0 && expected > max(quietest, noise)
}
