package echo

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/zaf/g711"

	"github.com/rtvoice/rtvoice/audio"
)

// slotLength is the grain of all that the guard measures and decides.
const slotLength = 20 * time.Millisecond

// The bands lie within a telephone's. A small speaker favours some by far, so each
// has its own gain.
var centres = [...]float64{300, 650, 1400, 3000}

const (
	bands     = len(centres)
	sharpness = 1.5 // each filter's Q
	// smoothing is the newest slot's share in a running level. It evens out a lost
	// packet, and a room's reflections, which cancel each other for moments.
	smoothing = 0.25
)

// levels are the mean power in each band, where full scale is 1.
type levels [bands]float32

func (l *levels) follow(next levels) {
	for b := range l {
		l[b] += smoothing * (next[b] + faint - l[b])
	}
}

// faint is far below hearing, and keeps decaying values from becoming denormal, which is slow.
const faint = 1e-12

// A meter measures a stream slot by slot, however it is cut into frames.
type meter struct {
	format  audio.Format
	size    int // of a slot, in bytes
	slot    []byte
	samples []float32
	filters [bands]bandpass
	x1, x2  float32
}

type bandpass struct{ gain, a1, a2, y1, y2 float32 }

func newMeter(f audio.Format) meter {
	m := meter{format: f, size: max(2, f.Bytes(slotLength))}
	m.slot, m.samples = make([]byte, 0, m.size), make([]float32, 0, m.size)
	for b, centre := range centres {
		sin, cos := math.Sincos(2 * math.Pi * centre / float64(f.Rate))
		alpha := sin / (2 * sharpness)
		m.filters[b] = bandpass{
			gain: float32(alpha / (1 + alpha)),
			a1:   float32(-2 * cos / (1 + alpha)), a2: float32((1 - alpha) / (1 + alpha)),
		}
	}
	return m
}

// read takes n bytes from data, up to the end of a slot, which it then measures.
func (m *meter) read(data []byte) (n int, l levels, whole bool) {
	n = min(len(data), m.size-len(m.slot))
	if m.slot = append(m.slot, data[:n]...); len(m.slot) < m.size {
		return n, l, false
	}
	m.decode()
	m.slot = m.slot[:0]
	filters, x1, x2 := m.filters, m.x1, m.x2
	for _, x := range m.samples {
		change := x - x2 + faint
		x1, x2 = x, x1
		for b := range filters {
			f := &filters[b]
			y := f.gain*change - f.a2*f.y2 - f.a1*f.y1
			f.y1, f.y2 = y, f.y1
			l[b] += y * y
		}
	}
	m.filters, m.x1, m.x2 = filters, x1, x2
	for b := range l {
		l[b] /= float32(len(m.samples)) * (1 << 30)
	}
	return n, l, true
}

func (m *meter) decode() {
	samples := m.samples[:0]
	switch m.format.Encoding {
	case audio.MuLaw:
		for _, b := range m.slot {
			samples = append(samples, float32(g711.DecodeUlawFrame(b)))
		}
	case audio.ALaw:
		for _, b := range m.slot {
			samples = append(samples, float32(g711.DecodeAlawFrame(b)))
		}
	default:
		for data := m.slot; len(data) >= 2; data = data[2:] {
			samples = append(samples, float32(int16(binary.LittleEndian.Uint16(data))))
		}
	}
	m.samples = samples
}
