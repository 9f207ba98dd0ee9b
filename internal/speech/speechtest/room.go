package speechtest

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/internal/speech/pcm"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
)

// Acoustics describe a room. The zero value has no echo and no noise.
type Acoustics struct {
	// Echo is the level at which playback comes back, in decibels, and Delay how
	// much later. With no Delay there is no echo.
	Echo  float64
	Delay time.Duration
	// Speakerphone takes the bass from the echo, distorts its peaks, and adds
	// reflections, as loud together as the direct sound, that die away in 0.4 s.
	Speakerphone bool
	// Noise is the level of white noise, in decibels of full scale. Zero is none.
	Noise float64
}

// Room is a caller whose microphone hears their speaker. It needs no speech model.
type Room struct {
	*realtimetest.Caller

	mu          sync.Mutex
	acoustics   Acoustics
	reflections []reflection
	random      *rand.Rand
	began       time.Time
	stall       time.Duration
	speaker     []float32 // by the sample, from began, and into the future
	bass        float32
	heard       int
}

type reflection struct {
	after int
	gain  float32
}

// NewRoom returns a line that records and plays f.
func NewRoom(f audio.Format, a Acoustics) *Room {
	r := &Room{Caller: &realtimetest.Caller{In: f, Out: f, DiscardAudio: true}, began: time.Now()}
	r.Change(a)
	return r
}

// Change takes effect at once.
func (r *Room) Change(a Acoustics) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.acoustics, r.reflections, r.random = a, nil, rand.New(rand.NewPCG(1, uint64(a.Delay)))
	if a.Delay == 0 {
		return
	}
	r.reflections = []reflection{{r.samples(a.Delay), 1}}
	if a.Speakerphone {
		for range 48 {
			share := r.random.Float64()
			after := a.Delay + time.Duration(share*float64(400*time.Millisecond))
			r.reflections = append(r.reflections, reflection{r.samples(after), float32(r.random.NormFloat64()) * amplitude(-60*share)})
		}
		scaleTo(r.reflections[1:], 1)
	}
	scaleTo(r.reflections, amplitude(a.Echo))
}

func scaleTo(reflections []reflection, gain float32) {
	var power float32
	for _, r := range reflections {
		power += r.gain * r.gain
	}
	for i := range reflections {
		reflections[i].gain *= gain / float32(math.Sqrt(float64(power)))
	}
}

func amplitude(decibels float64) float32 { return float32(math.Pow(10, decibels/20)) }

func (r *Room) samples(d time.Duration) int { return r.linear().Bytes(d) / 2 }

func (r *Room) linear() audio.Format { return audio.Format{Encoding: audio.PCM16, Rate: r.In.Rate} }

// Stall makes the next playback start d late, with the marks that follow it.
func (r *Room) Stall(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stall = d
}

// Play implements [realtime.Line].
func (r *Room) Play(f audio.Frame) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	f.Data, r.stall = append(audio.Silence(f.Format, r.stall).Data, f.Data...), 0
	linear, err := audio.Convert(f, r.linear())
	if err != nil {
		return err
	}
	idle := max(0, r.samples(time.Since(r.began))-len(r.speaker))
	r.speaker = append(r.speaker, make([]float32, idle)...)
	for _, s := range pcm.Floats(linear.Data) {
		if r.acoustics.Speakerphone {
			r.bass += (s - r.bass) * 2 * math.Pi * 300 / float32(r.In.Rate)
			s = float32(math.Tanh(float64(s-r.bass)*4)) / 3
		}
		r.speaker = append(r.speaker, s)
	}
	return r.Caller.Play(f)
}

// Flush implements [realtime.Line].
func (r *Room) Flush() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.speaker = r.speaker[:min(len(r.speaker), r.samples(time.Since(r.began)))]
	return r.Caller.Flush()
}

// Listen implements [realtime.Line].
func (r *Room) Listen(ctx context.Context, to realtime.Input) error {
	r.mu.Lock()
	r.heard = r.samples(time.Since(r.began))
	r.mu.Unlock()
	hear := to.Audio
	to.Audio = func(f audio.Frame) { hear(r.mix(f)) }
	return r.Caller.Listen(ctx, to)
}

// mix drops the errors of conversion, which only a bad format gives: Play reports that.
func (r *Room) mix(voice audio.Frame) audio.Frame {
	r.mu.Lock()
	defer r.mu.Unlock()
	voice, _ = audio.Convert(voice, r.linear())
	samples := pcm.Floats(voice.Data)
	for _, reflected := range r.reflections {
		from := r.heard - reflected.after
		for i := max(0, -from); i < min(len(samples), len(r.speaker)-from); i++ {
			samples[i] += reflected.gain * r.speaker[from+i]
		}
	}
	if r.acoustics.Noise != 0 {
		level := amplitude(r.acoustics.Noise)
		for i := range samples {
			samples[i] += level * float32(r.random.NormFloat64())
		}
	}
	r.heard += len(samples)
	mixed, _ := audio.Convert(audio.Frame{Format: r.linear(), Data: pcm.Bytes(samples)}, r.In)
	return mixed
}
