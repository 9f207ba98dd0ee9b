package echo_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/internal/speech/pcm"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/echo"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
)

// wire is a line that a test works by hand. Its Listen returns at once.
type wire struct {
	format audio.Format
	to     realtime.Input
	err    error
}

func (w *wire) Formats() (in, out audio.Format) { return w.format, w.format }
func (w *wire) Play(audio.Frame) error          { return w.err }
func (w *wire) Mark(uint64) error               { return w.err }
func (w *wire) Flush() error                    { return w.err }

func (w *wire) Listen(_ context.Context, to realtime.Input) error {
	w.to = to
	return w.err
}

func guarded(f audio.Format, hear func(audio.Frame)) (*wire, realtime.Line) {
	w := &wire{format: f}
	line := echo.Guard(w)
	_ = line.Listen(context.Background(), realtime.Input{Audio: hear})
	return w, line
}

// babble returns syllables of noise with pauses between, whose peaks have that level.
func babble(t testing.TB, f audio.Format, seed uint64, d time.Duration, decibels float64) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	var samples []float32
	for len(samples) < pcm.Heard.Bytes(d)/2 {
		for i, n := 0, 2000+random.IntN(3000); i < n; i++ {
			samples = append(samples, float32(random.NormFloat64()*math.Sin(math.Pi*float64(i)/float64(n))*math.Pow(10, decibels/20)))
		}
		samples = append(samples, make([]float32, random.IntN(1500))...)
	}
	clip, err := audio.Convert(audio.Frame{Format: pcm.Heard, Data: pcm.Bytes(samples)[:pcm.Heard.Bytes(d)]}, f)
	if err != nil {
		t.Fatal(err)
	}
	return clip.Data
}

func quiet(f audio.Format, d time.Duration) []byte { return audio.Silence(f, d).Data }

// through plays a clip in chunks, a second ahead, while input comes in frames of
// that size, and returns what the guard lets by. meddle may hold a frame back, or drop it.
func through(t *testing.T, f audio.Format, played, input []byte, size int, meddle func(realtime.Line, time.Duration) (drop bool)) (out []byte) {
	synctest.Test(t, func(t *testing.T) {
		w, line := guarded(f, func(f audio.Frame) { out = append(out, f.Data...) })
		began, sent, at := time.Now(), 0, 0
		for frame := range slices.Chunk(input, size) {
			for sent < len(played) && f.Duration(sent) < time.Since(began)+900*ms {
				chunk := played[sent:min(len(played), sent+f.Bytes(170*ms))]
				_ = line.Play(audio.Frame{Format: f, Data: chunk})
				sent += len(chunk)
			}
			at += len(frame)
			time.Sleep(f.Duration(at) - time.Since(began))
			if meddle != nil && meddle(line, f.Duration(at)) {
				continue
			}
			before := slices.Clone(frame)
			if w.to.Audio(audio.Frame{Format: f, Data: frame}); !bytes.Equal(frame, before) {
				t.Fatal("the line's buffer was changed")
			}
		}
	})
	return out
}

func wantSilent(t *testing.T, what any, f audio.Format, data []byte) {
	t.Helper()
	linear, err := audio.Convert(audio.Frame{Format: f, Data: data}, pcm.Heard)
	if err != nil {
		t.Fatal(err)
	}
	if i := slices.IndexFunc(pcm.Floats(linear.Data), func(s float32) bool { return s > 0.015 }); i >= 0 {
		t.Errorf("%v: echo got through at %v", what, pcm.Heard.Duration(2*i))
	}
}

func TestEchoIsSilencedWhateverItsDelayLevelAndFraming(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for seed := range uint64(12) {
		f := []audio.Format{phone, european, wideband}[seed%3]
		delay, gain := time.Duration(random.IntN(1700))*ms, -3-20*random.Float64()
		size := f.Bytes(time.Duration(2500+random.IntN(100_000)) * time.Microsecond)
		input := slices.Concat(quiet(f, delay), babble(t, f, seed, 3*time.Second, gain-15), quiet(f, 200*ms))
		out := through(t, f, babble(t, f, seed, 3*time.Second, -15), input, size, nil)
		if len(out) != len(input) {
			t.Errorf("%d bytes became %d", len(input), len(out))
		}
		wantSilent(t, fmt.Sprintf("%v, %v late, %.0f dB, frames of %d", f, delay, gain, size), f, out)
	}
}

func TestALineWithNoEchoIsLeftAlone(t *testing.T) {
	whisper := babble(t, phone, 2, time.Second, -45)
	input := slices.Concat(quiet(phone, 2500*ms), whisper)
	if out := through(t, phone, babble(t, phone, 1, 4*time.Second, -15), input, 160, nil); !bytes.Equal(out, input) {
		t.Error("speech 30 dB below the playback was changed")
	}
}

func TestTheTailAfterAFlushIsSilencedAndNoMore(t *testing.T) {
	// The flush comes before the guard can have ruled out that the rest would be heard.
	const cut, delay = 400 * ms, 500 * ms
	answer := babble(t, phone, 2, 500*ms, -45)
	input := slices.Concat(quiet(phone, delay), babble(t, phone, 1, cut, -25), quiet(phone, 1400*ms), answer)
	out := through(t, phone, babble(t, phone, 1, 850*ms, -15), input, 160, func(line realtime.Line, at time.Duration) bool {
		if at == cut {
			_ = line.Flush()
		}
		return false
	})
	wantSilent(t, "the tail", phone, out[:len(out)-len(answer)])
	if !bytes.HasSuffix(out, answer) {
		t.Error("audio that never played silenced the caller")
	}
}

func TestInputThatStallsOrIsLostLetsNoEchoThrough(t *testing.T) {
	played := babble(t, phone, 1, 5*time.Second, -15)
	input := slices.Concat(quiet(phone, 120*ms), babble(t, phone, 1, 5*time.Second, -25))
	for name, meddle := range map[string]func(realtime.Line, time.Duration) bool{
		"a stall": func(_ realtime.Line, at time.Duration) bool {
			if at == 2500*ms {
				time.Sleep(400 * ms)
			}
			return false
		},
		"a gap":  func(_ realtime.Line, at time.Duration) bool { return at > 2500*ms && at < 3200*ms },
		"losses": func(_ realtime.Line, at time.Duration) bool { return at%(500*ms) == 0 },
	} {
		wantSilent(t, name, phone, through(t, phone, played, input, 160, meddle))
	}
}

func TestAllElsePassesThrough(t *testing.T) {
	w := &wire{format: phone, err: realtime.ErrLineLost}
	line := echo.Guard(w)
	var to realtime.Input
	fields, calls := reflect.ValueOf(&to).Elem(), 0
	for _, field := range fields.Fields() {
		field.Set(reflect.MakeFunc(field.Type(), func([]reflect.Value) []reflect.Value { calls++; return nil }))
	}
	for _, err := range []error{line.Listen(t.Context(), to), line.Play(audio.Frame{}), line.Mark(1), line.Flush()} {
		if !errors.Is(err, realtime.ErrLineLost) {
			t.Errorf("the line's error became %v", err)
		}
	}
	for _, field := range reflect.ValueOf(w.to).Fields() {
		var arguments []reflect.Value
		for in := range field.Type().Ins() {
			arguments = append(arguments, reflect.Zero(in))
		}
		field.Call(arguments)
	}
	if calls != fields.NumField() {
		t.Errorf("%d of %d kinds of input arrived", calls, fields.NumField())
	}
	if typed := new(rt.Caller); echo.Guard(typed) != realtime.Line(typed) {
		t.Error("a line with no audio was wrapped")
	}
}

func TestAFrameAllocatesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, line := guarded(phone, func(audio.Frame) {})
		played, heard := babble(t, phone, 1, 20*ms, -15), babble(t, phone, 1, 20*ms, -30)
		if n := testing.AllocsPerRun(300, func() {
			_ = line.Play(audio.Frame{Format: phone, Data: played})
			time.Sleep(20 * ms)
			w.to.Audio(audio.Frame{Format: phone, Data: heard})
		}); n != 0 {
			t.Errorf("%v allocations a frame", n)
		}
	})
}
