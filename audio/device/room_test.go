//go:build device && cgo

package device

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/audio"
)

// acoustics is the way from a speaker to a microphone.
type acoustics struct {
	gain  float64       // of the echo, in dB
	delay time.Duration // from when the device takes a sound
	drift float64       // how much faster the speaker's clock runs
}

// held is the part of the delay that a flush can take back, as with oto.
const held = 60 * time.Millisecond

// room is a 48 kHz speaker and a 44.1 kHz microphone that run as fast as they can.
// The speaker compresses its peaks, the room reverberates for 300 ms at 10 dB
// below the direct sound, and the microphone has noise at -66 dB of full scale.
type room struct {
	acoustics
	speaker    *Speaker
	microphone *Microphone
	exchange   map[role]func([]byte)
	random     *rand.Rand
	taps       map[int]float64
	down, up   *audio.Converter

	buffer []byte    // taken from the speaker, and not yet sounding
	air    []float64 // what will reach the microphone, from the start
	sent   int       // samples that have left the speaker
	voice  []float64 // what a person has yet to say

	// raw is what the microphone picked up, and clean what it gave. Both are in echoFormat.
	raw, clean []byte
	blocks     []powers
}

func newRoom(t testing.TB, a acoustics) *room {
	r := &room{
		acoustics: a, exchange: map[role]func([]byte){}, random: rand.New(rand.NewPCG(1, 2)), taps: map[int]float64{0: 1},
		down: audio.NewConverter(echoFormat), up: audio.NewConverter(audio.Format{Encoding: audio.PCM16, Rate: 44100}),
	}
	const reflections, reverberation = 200, echoRate * 3 / 10
	for range reflections {
		at := 16 + r.random.IntN(reverberation)
		r.taps[at] += r.random.NormFloat64() * math.Sqrt(0.1*13.8/reflections) * math.Pow(1000, -float64(at)/reverberation)
	}
	var err error
	if r.speaker, err = openSpeaker(r, ""); err == nil {
		r.microphone, err = openMicrophone(r, "")
	}
	if err == nil {
		err = r.microphone.CancelEcho(r.speaker)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.microphone.Close() })
	r.microphone.setRoom(1 << 20)
	r.buffer = audio.Silence(r.speaker.Format(), held).Data
	return r
}

func (r *room) list() ([]Info, error) { return (&card{}).list() }

func (r *room) open(_ Info, as role, _ []int, exchange func([]byte)) (stream, error) {
	r.exchange[as] = exchange
	return roomStream{r, map[role]int{speaker: 48000, microphone: 44100}[as]}, nil
}

type roomStream struct {
	*room
	hz int
}

func (s roomStream) rate() int              { return s.hz }
func (s roomStream) latency() time.Duration { return s.delay }
func (s roomStream) close() error           { return nil }

func (s roomStream) discard(dropped func(int)) error {
	dropped(len(s.buffer))
	s.exchange[speaker](s.buffer)
	return nil
}

// now is how long the room has run.
func (r *room) now() time.Duration { return echoFormat.Duration(len(r.raw)) }

// say has a person say a clip, which is in echoFormat, at a gain in dB.
func (r *room) say(clip audio.Frame, gain float64) {
	for _, s := range floats(clip.Data) {
		r.voice = append(r.voice, s*math.Pow(10, gain/20))
	}
}

func (r *room) run(d time.Duration) {
	for ; d > 0; d -= period {
		r.sound()
		r.record()
		r.microphone.deliver(func(f audio.Frame) { r.clean = append(r.clean, f.Data...) })
		r.blocks = append(r.blocks, r.microphone.echo.(*echoCanceller).gate.newest)
	}
}

func (r *room) sound() {
	format := r.speaker.Format()
	next := make([]byte, format.Bytes(period))
	r.exchange[speaker](next)
	r.buffer = append(r.buffer, next...)
	f, _ := r.down.Convert(audio.Frame{Format: format, Data: r.buffer[:len(next)]})
	r.buffer = r.buffer[len(next):]

	sound, gain := floats(f.Data), math.Pow(10, r.gain/20)
	for i, s := range sound {
		sound[i] = gain * 32768 * math.Tanh(s/32768)
	}
	start := r.sent + echoFormat.Bytes(r.delay-held)/2
	r.sent += len(sound)
	r.air = append(r.air, make([]float64, max(0, r.sent+2*echoRate-len(r.air)))...)
	for at, weight := range r.taps {
		air := r.air[start+at:]
		for i, s := range sound {
			air[i] += weight * s
		}
	}
}

func (r *room) record() {
	from := len(r.raw)
	for range blockSize {
		s := r.airAt(float64(len(r.raw)/2)*(1+r.drift)) + 16*r.random.NormFloat64()
		if len(r.voice) > 0 {
			s, r.voice = s+r.voice[0], r.voice[1:]
		}
		r.raw = binary.LittleEndian.AppendUint16(r.raw, uint16(int16(max(-32768, min(32767, s)))))
	}
	f, _ := r.up.Convert(audio.Frame{Format: echoFormat, Data: r.raw[from:]})
	r.exchange[microphone](f.Data)
}

// airAt interpolates with a windowed sinc.
func (r *room) airAt(at float64) (s float64) {
	if at == math.Floor(at) {
		return r.air[int(at)]
	}
	for i := max(0, int(at)-7); i <= int(at)+8; i++ {
		x := math.Pi * (at - float64(i))
		s += r.air[i] * math.Sin(x) / x * (1 + math.Cos(x/8)) / 2
	}
	return s
}

// removed returns by how many dB the filter and the suppressor lowered the
// microphone's sound between two times. The gate, which silences it, is left out.
func (r *room) removed(from, to time.Duration) float64 {
	var before, after float64
	for _, p := range r.blocks[from/period : to/period] {
		before, after = before+p.heard, after+p.suppressed
	}
	return 10 * math.Log10(before/after)
}

// Level returns the power of PCM16 audio, in dB of full scale.
func Level(data []byte) float64 {
	sum := 1.0
	for _, s := range floats(data) {
		sum += s * s
	}
	return 10 * math.Log10(sum/float64(len(data)/2)/(1<<30))
}

func floats(data []byte) []float64 {
	samples := make([]float64, len(data)/2)
	for i := range samples {
		samples[i] = float64(int16(binary.LittleEndian.Uint16(data[2*i:])))
	}
	return samples
}
