package device

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rtvoice/rtvoice/audio"
)

const cardLatency = 80 * time.Millisecond

// card is a sound card that has one rate, and runs on the clock.
type card struct {
	hz   int
	stop func()

	mu    sync.Mutex
	level byte   // what each recorded byte is
	heard []byte // what was played, from the time that the card was opened
}

func (c *card) list() ([]Info, error) {
	return []Info{{Name: "card", Rate: c.hz, Microphone: true, Speaker: true, DefaultMicrophone: true, DefaultSpeaker: true}}, nil
}

func (c *card) open(_ Info, _ role, rates []int, exchange func([]byte)) (stream, error) {
	if !slices.Contains(rates, c.hz) {
		return nil, errors.New("invalid sample rate")
	}
	format := audio.Format{Encoding: audio.PCM16, Rate: c.hz}
	c.heard = audio.Silence(format, cardLatency).Data
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	c.stop = func() { cancel(); wg.Wait() }
	wg.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(period) {
			c.mu.Lock()
			buf := bytes.Repeat([]byte{c.level}, format.Bytes(period))
			exchange(buf)
			c.heard = append(c.heard, buf...)
			c.mu.Unlock()
		}
	})
	return c, nil
}

func (c *card) rate() int               { return c.hz }
func (c *card) latency() time.Duration  { return cardLatency + period }
func (c *card) discard(func(int)) error { return nil }
func (c *card) close() error            { c.stop(); return nil }

// played returns what had left the card between two times.
func (c *card) played(from, to time.Duration) audio.Frame {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := audio.Format{Encoding: audio.PCM16, Rate: c.hz}
	return audio.Frame{Format: f, Data: bytes.Clone(c.heard[f.Bytes(from):f.Bytes(to)])}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func withSpeaker(t *testing.T, rate int, test func(*testing.T, *card, *Speaker)) {
	synctest.Test(t, func(t *testing.T) {
		c := &card{hz: rate, level: 0x55} // a buffer to be filled may hold anything
		s, err := openSpeaker(c, "")
		must(t, err)
		defer s.Close()
		test(t, c, s)
	})
}

func TestDeviceWithOneRatePlaysTheRightPitchAndLength(t *testing.T) {
	for _, rate := range []int{48000, 44100, 22050, 192000} {
		withSpeaker(t, rate, func(t *testing.T, c *card, s *Speaker) {
			must(t, s.Play(Tone(24000, 1000, time.Second)))
			time.Sleep(2 * time.Second)
			hz, length := Measure(c.played(0, 2*time.Second))
			if math.Abs(hz-1000) > 5 || (length-time.Second).Abs() > 5*time.Millisecond {
				t.Errorf("at %d Hz, a second of 1000 Hz played as %v of %.1f Hz", rate, length, hz)
			}
		})
	}
}

func TestFlushSilencesTheSpeakerWithin150ms(t *testing.T) {
	withSpeaker(t, 48000, func(t *testing.T, c *card, s *Speaker) {
		must(t, s.Play(Tone(24000, 1000, 10*time.Second)))
		s.Mark(1)
		time.Sleep(2 * time.Second)
		must(t, s.Flush())
		time.Sleep(10 * time.Second)

		if _, length := Measure(c.played(time.Second, 2*time.Second)); length < 990*time.Millisecond {
			t.Errorf("only %v sounded in the second before the flush", length)
		}
		if after := c.played(2150*time.Millisecond, 12*time.Second); slices.Max(after.Data) != 0 {
			t.Error("there was sound later than 150 ms after the flush")
		}
		if ids := s.Played(); ids != nil {
			t.Errorf("marks %v survived the flush", ids)
		}
	})
}

func TestMarkReturnsOnceItsAudioHasLeftTheSpeaker(t *testing.T) {
	withSpeaker(t, 48000, func(t *testing.T, c *card, s *Speaker) {
		start := time.Now()
		time.Sleep(1005 * time.Millisecond) // silence must not count towards a mark
		for id := range uint64(2) {
			must(t, s.Play(Tone(48000, 1000, time.Second/2)))
			s.Mark(id)
		}
		for id := range uint64(2) {
			ids := s.Played()
			for ; len(ids) == 0; ids = s.Played() {
				time.Sleep(time.Millisecond)
			}
			now, want := time.Since(start), time.Duration(id+1)*time.Second/2
			_, sounded := Measure(c.played(0, now))
			_, earlier := Measure(c.played(0, now-2*period))
			if !slices.Equal(ids, []uint64{id}) || sounded < want-time.Millisecond || earlier >= want-time.Millisecond {
				t.Errorf("marks %v returned with %v played, want %d at %v", ids, sounded, id, want)
			}
		}
	})
}

func TestSpeakerThatStopsIsReported(t *testing.T) {
	withSpeaker(t, 48000, func(t *testing.T, c *card, s *Speaker) {
		if err := s.Play(audio.Silence(s.Format(), maxQueue+time.Second)); err == nil {
			t.Error("the queue has no limit")
		}
		c.stop()
		var err error
		for i := 0; i < 8 && err == nil; i++ {
			err = s.Play(audio.Silence(s.Format(), time.Second))
			time.Sleep(time.Second)
		}
		if err == nil || !strings.Contains(err.Error(), "still connected") {
			t.Errorf("got %v", err)
		}
	})
}

func TestMicrophoneGivesNothingFromBeforeListen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &card{hz: 44100, level: 1}
		m, err := openMicrophone(c, "")
		must(t, err)
		defer m.Close()
		time.Sleep(3*time.Second + period/2)
		c.mu.Lock()
		c.level = 2
		c.mu.Unlock()

		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		var got []byte
		must(t, m.Listen(ctx, func(f audio.Frame) {
			if got == nil {
				time.Sleep(time.Second) // a listener that stalls loses nothing
			}
			if got = append(got, f.Data...); f.Duration() != period {
				t.Errorf("a frame of %v", f.Duration())
			}
		}))
		if d := m.Format().Duration(len(got)); d != 10*time.Second || slices.Contains(got, 1) {
			t.Errorf("heard %v; from before Listen: %t", d, slices.Contains(got, 1))
		}
	})
}

func TestMicrophoneThatStopsIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, err := openMicrophone(&card{hz: 48000}, "")
		must(t, err)
		must(t, m.Close())
		if err := m.Listen(t.Context(), func(audio.Frame) {}); err == nil || !strings.Contains(err.Error(), "still connected") {
			t.Errorf("got %v", err)
		}
	})
}

func TestDeviceIsChosenByIndexNameOrPart(t *testing.T) {
	devices := []Info{
		{Index: 0, Name: "HDMI", Speaker: true},
		{Index: 1, Name: "USB Headset", Microphone: true, Speaker: true},
		{Index: 2, Name: "USB Headset Pro", Microphone: true},
		{Index: 3, Name: "Built-in", Microphone: true, DefaultMicrophone: true},
	}
	for name, want := range map[string]int{"": 3, "2": 2, "usb headset": 1, "PRO": 2} {
		if d, err := choose(devices, microphone, name); err != nil || d.Index != want {
			t.Errorf("%q chose %d, want %d: %v", name, d.Index, want, err)
		}
	}
	for _, c := range []struct {
		devices    []Info
		role       role
		name, want string
	}{
		{devices, microphone, "usb", `by number from 1 "USB Headset", 2 "USB Headset Pro"`},
		{devices, microphone, "HDMI", `no microphone matches "HDMI": choose one of 1`},
		{devices, microphone, "0", "no microphone matches"},
		{devices, speaker, "", `no default speaker: choose one of 0 "HDMI"`},
		{devices[:1], microphone, "", "no microphone was found"},
	} {
		if _, err := choose(c.devices, c.role, c.name); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.name, err, c.want)
		}
	}
}
