package echo

const (
	// delays is how many are considered, a slot apart. The first few are negative,
	// since the input's clock may be behind.
	delays = late + 90
	// usualDelays are those of a line that starts playing on time.
	usualDelays = late + 35
)

// Gains are ratios of power.
const (
	firstGain = 0.25 // assumed until the line has shown its own
	mostGain  = 2
	untested  = 1e9
	// relax lets a bound rise by 4 dB a second, as the path changes.
	relax = 1.02
)

// path is what is known of the way from playback back to the input.
//
// A caller only ever adds sound. So for each delay, the echo's gain is at most the
// lowest ratio seen of the input to what played that long before. The bounds of wrong
// delays soon fall, on a line with no echo they all do, and no speech can raise them
// quickly. Nothing has to decide which delay is the true one.
type path struct {
	bounds [delays]levels // in this run
	smooth levels         // the input
	// gain stands in for a bound that is higher. It is the median of what the last
	// three runs showed, so that one with a muted or talking caller misleads nothing.
	gain  levels
	shown [2]levels
	runs  int
}

func newPath() path {
	var p path
	for b := range bands {
		// With these beside it, the first run's gain is the median.
		p.gain[b], p.shown[0][b] = firstGain, mostGain
	}
	return p
}

// expect learns from the input of a slot, and returns the most echo that it may hold.
func (p *path) expect(from *playback, at int, heard, noise levels) (echo levels) {
	p.smooth.follow(heard)
	newest := at + late
	if newest-delays >= from.last {
		return echo
	}
	var above levels
	for b := range above {
		above[b] = max(faint, p.smooth[b]-noise[b])
	}
	for delay := range p.bounds {
		s := from.slot(newest - delay)
		if s == nil {
			continue
		}
		bounds := &p.bounds[delay]
		for b := range bounds {
			if s.probe[b] > 0 {
				bounds[b] = lower(bounds[b]*relax, above[b]*s.probe[b])
			}
			if level := lower(bounds[b], p.gain[b]) * s.most[b]; level > echo[b] {
				echo[b] = level
			}
		}
	}
	return echo
}

// lower is min without its care for NaN, which would double the cost of expect.
func lower(a, b float32) float32 {
	if a < b {
		return a
	}
	return b
}

// restart keeps the gain that the last run showed, and opens every delay again.
func (p *path) restart() {
	if p.runs++; p.runs > 1 {
		var shown levels
		for b := range shown {
			shown[b] = p.highest(b)
			x, y := p.shown[0][b], p.shown[1][b]
			p.gain[b] = max(min(x, y), min(max(x, y), shown[b]))
		}
		p.shown = [2]levels{p.shown[1], shown}
	}
	for delay := range p.bounds {
		for b := range bands {
			p.bounds[delay][b] = untested
		}
	}
}

// highest returns the gain that this run has not ruled out. A long delay cannot raise
// it, for it is tested late, and often only against the caller's answer.
func (p *path) highest(band int) (gain float32) {
	for delay := range p.bounds {
		bound := p.bounds[delay][band]
		if bound == untested || delay >= usualDelays {
			bound = min(bound, p.gain[band])
		}
		gain = max(gain, bound)
	}
	return min(gain, mostGain)
}

// forgetDelay keeps what is known of the gain, when the input's clock has jumped.
func (p *path) forgetDelay() {
	for b := range bands {
		gain := p.highest(b)
		for delay := range p.bounds {
			p.bounds[delay][b] = gain
		}
	}
}
