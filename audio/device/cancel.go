//go:build device && cgo

package device

import (
	"encoding/binary"

	"github.com/rtvoice/rtvoice/audio"
)

const (
	// lead is where in the filter the direct sound is kept, in samples.
	lead = blockSize
	// matchEvery counts the blocks between looks at the delay.
	matchEvery = 4
	// sureMatch is a score that unrelated sounds do not reach twice at one delay.
	sureMatch = 8
	// slack is how far the echo may move, in samples, and count as in its place.
	slack = 2
)

// echoCanceller lines the reference up with the microphone, and cancels one in the other.
//
// Both are counted in samples, so they stay in step whenever their buffers come.
// What devices report of their latency is too rough to go by, and a busy machine
// makes them skip, so the offset between the two is measured from the sound itself.
type echoCanceller struct {
	reference
	*speex
	matcher  *matcher
	recorded *audio.Converter
	gate     gate

	pending, out []byte
	heard        [matchSize]int16            // ends at position
	past         [matchSize + maxDelay]int16 // of the reference
	position     int64                       // of the microphone

	// An offset, added to a position of the microphone, gives one of the reference.
	found     bool
	offset    int64 // of the direct sound
	candidate int64 // from the last look
}

func newCanceller() (canceller, error) {
	c := &echoCanceller{speex: newSpeex(), matcher: newMatcher(), gate: gate{leak: firstLeak}, recorded: audio.NewConverter(echoFormat)}
	c.converter = audio.NewConverter(echoFormat)
	return c, nil
}

func (c *echoCanceller) clean(f audio.Frame) audio.Frame {
	now := c.now()
	f, _ = c.recorded.Convert(f) // an open device has a format that converts
	c.pending, c.out = append(c.pending, f.Data...), c.out[:0]
	// latest is the offset of an echo with no delay at all.
	latest := now - c.position - int64(len(c.pending)/2)

	data := c.pending
	for ; len(data) >= 2*blockSize; data = data[2*blockSize:] {
		heard := (*block)(c.heard[copy(c.heard[:], c.heard[blockSize:]):])
		for i := range heard {
			heard[i] = int16(binary.LittleEndian.Uint16(data[2*i:]))
		}
		c.position += blockSize
		for _, s := range c.cancel(heard, latest) {
			c.out = binary.LittleEndian.AppendUint16(c.out, uint16(s))
		}
	}
	c.pending = append(c.pending[:0], data...)
	return audio.Frame{Format: echoFormat, Data: c.out}
}

func (c *echoCanceller) cancel(heard *block, latest int64) (out block) {
	c.read(c.past[:], c.position+latest)
	peak := loudest(c.past[matchSize:])
	if peak > audible && c.position/blockSize%matchEvery == 0 {
		c.align(latest)
	}
	var played block
	p := powers{played: peak, heard: loudest(heard[:])} // an echo that has not been found may be of any of it
	if c.found {
		c.read(played[:], c.position+c.offset+lead)
		p.played = loudest(played[:])
	}
	c.subtract(&out, heard, &played)
	p.subtracted = loudest(out[:])
	c.suppress(&out)
	p.suppressed = loudest(out[:])
	if c.gate.shut(p, peak) {
		return block{}
	}
	return out
}

// align moves the reference to where two looks in a row have found the echo. The
// direct sound keeps its place in the filter, so what that has learnt still holds.
func (c *echoCanceller) align(latest int64) {
	// While no echo is due, all that could match is a person's voice, by chance.
	var due [matchSize / 2]int16
	c.read(due[:], c.position+c.offset)
	if d := latest - c.offset; c.found && d >= 0 && d < maxDelay && loudest(due[:]) <= audible {
		return
	}
	delay, scores := c.matcher.match(&c.heard, &c.past)
	if scores[delay] < sureMatch {
		return
	}
	offset, previous := latest-int64(delay), c.candidate
	if c.candidate = offset; max(offset-previous, previous-offset) > 1 {
		return
	}
	// A strong reflection is no reason to move, and the filter follows a slow drift by itself.
	for d := latest - c.offset - slack; c.found && d <= latest-c.offset+slack; d++ {
		if d >= 0 && d < maxDelay && scores[d] > scores[delay]/2 {
			return
		}
	}
	c.found, c.offset = true, offset
	c.gate.moved()
}

// loudest returns the greatest power of any block of sound.
func loudest(sound []int16) (power float64) {
	for ; len(sound) >= blockSize; sound = sound[blockSize:] {
		var sum int64
		for _, s := range sound[:blockSize] {
			sum += int64(s) * int64(s)
		}
		power = max(power, float64(sum)/blockSize)
	}
	return power
}
