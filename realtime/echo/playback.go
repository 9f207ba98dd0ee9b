package echo

import "github.com/rtvoice/rtvoice/audio"

// These count slots.
const (
	kept     = 256 // the longest delay, and twice what a session queues
	farthest = 125 // ahead of now; what is queued beyond is not guarded against
	spread   = 2   // how far the delay may wander either way, unnoticed
	runGap   = 10  // after a longer silence, the line may start with another delay
	never    = -1 << 20
)

const (
	// Playback tests the path when it is audible, and near its recent peak.
	audible   = 1e-6 // -60 dB
	nearPeak  = 0.05
	peakDecay = 0.995
)

// playback is what the line was told to play, at the times when it would play on a
// line with no delay. A run is a stretch of it without a flush or a long gap.
type playback struct {
	meter        meter
	slots        [kept]played
	next         int // the slot after the last one queued
	last         int // the last slot that has sound
	smooth, peak levels
}

type played struct {
	at int // which slot this holds now
	// most is the highest level within spread.
	most levels
	// probe is one over the running level, or zero if this slot tests nothing.
	probe levels
}

// slot returns nil where nothing was played.
func (p *playback) slot(at int) *played {
	if s := &p.slots[uint(at)%kept]; s.at == at {
		return s
	}
	return nil
}

func (p *playback) claim(at int) *played {
	s := &p.slots[uint(at)%kept]
	if s.at != at {
		*s = played{at: at}
	}
	return s
}

// add queues f, and reports whether it begins a run.
func (p *playback) add(f audio.Frame, now int) (began bool) {
	if f.Format != p.meter.format {
		return false
	}
	if began = now-p.next > runGap; began {
		p.endRun()
	}
	if p.next < now-1 { // a part of a slot may still be in the meter
		p.next = now
	}
	for data := f.Data; len(data) > 0; {
		n, l, whole := p.meter.read(data)
		if data = data[n:]; !whole {
			break
		}
		if p.next-now < farthest {
			p.record(l)
		}
		p.next++
	}
	return began
}

func (p *playback) record(l levels) {
	p.last = p.next + spread
	for at := p.next - spread; at <= p.last; at++ {
		s := p.claim(at)
		for b := range l {
			s.most[b] = max(s.most[b], l[b])
		}
	}
	p.smooth.follow(l)
	s := p.claim(p.next)
	for b, level := range p.smooth {
		p.peak[b] = max(level, p.peak[b]*peakDecay)
		if min(level, l[b]) > max(audible, nearPeak*p.peak[b]) {
			s.probe[b] = 1 / level
		}
	}
}

// flush drops what has not played. What has played may still come back.
func (p *playback) flush(now int) {
	for ; p.last > now+spread; p.last-- {
		if s := p.slot(p.last); s != nil {
			s.most = levels{}
		}
	}
	p.next = never
	p.endRun()
}

// endRun stops older playback from testing the path. A line that was behind may never
// have played its end, and the next run may have another delay.
func (p *playback) endRun() {
	for i := range p.slots {
		p.slots[i].probe = levels{}
	}
	p.smooth, p.meter.slot = levels{}, p.meter.slot[:0]
}
