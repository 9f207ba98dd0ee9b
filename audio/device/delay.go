//go:build device && cgo

package device

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/dsp/fourier"
)

// These count samples. Their sum is a power of two, for the transform.
const (
	// matchSize is how much of the microphone is looked for in the reference: 384 ms.
	matchSize = 6144
	// maxDelay is how far back it is looked for: 640 ms.
	maxDelay = 10240
)

// matcher finds the delay of an echo, by cross-correlation in which every
// frequency counts alike (GCC-PHAT). That gives one sharp peak for the direct
// sound, however the voice and the speaker colour it.
type matcher struct {
	fft           *fourier.FFT
	signal        [matchSize + maxDelay]float64
	heard, played []complex128
}

func newMatcher() *matcher {
	const size = matchSize + maxDelay
	return &matcher{fft: fourier.NewFFT(size), heard: make([]complex128, size/2+1), played: make([]complex128, size/2+1)}
}

// match scores each delay below maxDelay, in standard deviations, and returns the
// best. Both sounds end at the same moment. The scores are valid until the next call.
func (m *matcher) match(heard *[matchSize]int16, played *[matchSize + maxDelay]int16) (best int, scores []float64) {
	m.transform(m.heard, heard[:])
	m.transform(m.played, played[:])
	for i, h := range m.heard {
		cross := h * cmplx.Conj(m.played[i])
		scale := 1 / math.Sqrt(real(cross)*real(cross)+imag(cross)*imag(cross)+1)
		m.heard[i] = complex(real(cross)*scale, imag(cross)*scale)
	}
	scores = m.fft.Sequence(m.signal[:], m.heard)[:maxDelay]

	total := math.SmallestNonzeroFloat32
	for _, s := range scores {
		total += s * s
	}
	deviation := math.Sqrt(total / maxDelay)
	for i, s := range scores {
		if scores[i] = math.Abs(s) / deviation; scores[i] > scores[best] {
			best = i
		}
	}
	return best, scores
}

// transform fades both ends of the sound, since two cut edges would match each other.
func (m *matcher) transform(spectrum []complex128, sound []int16) {
	const fade = 256.0
	start := len(m.signal) - len(sound)
	clear(m.signal[:start])
	for i, s := range sound {
		x := min(1, float64(min(i, len(sound)-1-i))/fade)
		m.signal[start+i] = float64(s) * x * x * (3 - 2*x)
	}
	m.fft.Coefficients(spectrum, m.signal[:])
}
