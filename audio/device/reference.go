//go:build device && cgo

package device

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/rtvoice/rtvoice/audio"
)

// referenceSize covers a microphone's longest backlog, and the past that is looked at from there.
const referenceSize = int64(maxBacklog/time.Second+4) * echoRate

// reference is the recent past of what a speaker has played, at echoRate.
// A position counts samples, silence included.
type reference struct {
	mu        sync.Mutex
	converter *audio.Converter
	ring      [referenceSize]int16
	end       int64
}

func (r *reference) play(f audio.Frame) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f, _ = r.converter.Convert(f) // an open device has a format that converts
	for data := f.Data; len(data) > 0; data = data[2:] {
		r.ring[r.end%referenceSize] = int16(binary.LittleEndian.Uint16(data))
		r.end++
	}
}

func (r *reference) rewind(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end = max(0, r.end-int64(echoFormat.Bytes(d)/2))
}

func (r *reference) now() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.end
}

// read fills dst with what comes just before a position, and with silence where that is not known.
func (r *reference) read(dst []int16, before int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	oldest := max(0, r.end-referenceSize)
	for i := range dst {
		dst[i] = 0
		if at := before - int64(len(dst)-i); at >= oldest && at < r.end {
			dst[i] = r.ring[at%referenceSize]
		}
	}
}
