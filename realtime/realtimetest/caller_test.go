package realtimetest_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
)

var (
	pcm   = audio.Format{Encoding: audio.PCM16, Rate: 24000}
	muLaw = audio.Format{Encoding: audio.MuLaw, Rate: 8000}
)

func sine(t *testing.T, f audio.Format, pitch float64, d time.Duration) audio.Frame {
	t.Helper()
	clip := audio.Frame{Format: audio.Format{Encoding: audio.PCM16, Rate: f.Rate}}
	for i := range clip.Format.Bytes(d) / 2 {
		clip.Data = binary.LittleEndian.AppendUint16(clip.Data, uint16(int16(9000*math.Sin(2*math.Pi*pitch*float64(i)/float64(f.Rate)))))
	}
	clip, err := audio.Convert(clip, f)
	if err != nil {
		t.Fatal(err)
	}
	return clip
}

// listen runs script during a call, and returns what the caller sent and when.
func listen(t *testing.T, c *realtimetest.Caller, script func()) (frames, others string) {
	began := time.Now()
	var log []string
	var listening sync.WaitGroup
	listening.Go(func() {
		err := c.Listen(t.Context(), realtime.Input{
			Audio: func(f audio.Frame) {
				equal(t, "frame length", f.Duration(), 20*ms)
				equal(t, "time within a frame", time.Since(began)%(20*ms), 0)
				if len(slices.Compact(slices.Clone(f.Data))) > 1 {
					frames += "#"
				} else {
					frames += "."
				}
			},
			Text:   func(text string) { log = append(log, fmt.Sprint(text, "@", time.Since(began))) },
			Played: func(id uint64) { log = append(log, fmt.Sprint(id, "@", time.Since(began))) },
		})
		equal(t, "Listen", err, nil)
	})
	script()
	c.HangUp()
	listening.Wait()
	return frames, fmt.Sprint(log)
}

func TestCallerSpeaksAtItsRealPace(t *testing.T) {
	for _, format := range []audio.Format{pcm, muLaw, {Encoding: audio.ALaw, Rate: 8000}, {Encoding: audio.PCM16, Rate: 44100}} {
		synctest.Test(t, func(t *testing.T) {
			c := &realtimetest.Caller{In: format, Out: format}
			frames, _ := listen(t, c, func() {
				time.Sleep(41 * ms)
				c.Speak(40 * ms)
				equal(t, "SpeakClip", c.SpeakClip(sine(t, pcm, 500, 20*ms)), nil)
				time.Sleep(100 * ms)
				c.Mute(true)
				c.Speak(60 * ms)
				time.Sleep(100 * ms)
				c.Mute(false)
				time.Sleep(20 * ms)
			})
			equal(t, format.String(), frames, "..###...")
		})
	}
}

func TestTextCallerOnlyTypes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &realtimetest.Caller{}
		c.Type("early")
		frames, typed := listen(t, c, func() {
			time.Sleep(time.Second)
			c.Type("last")
		})
		equal(t, "frames", frames, "")
		equal(t, "typed", typed, "[early@0s last@1s]")
		if c.Play(sine(t, pcm, 500, 20*ms)) == nil || c.Listen(t.Context(), realtime.Input{}) == nil {
			t.Error("the caller took audio, or a second call")
		}
	})
}

func TestMarksComeBackWhenPlayed(t *testing.T) {
	for want, c := range map[string]*realtimetest.Caller{
		"[1@105ms 3@600ms]":         {Out: pcm},
		"[1@505ms 3@1s]":            {Out: pcm, MarkDelay: 400 * ms},
		"[1@105ms 2@500ms 3@600ms]": {Out: pcm, FlushReturnsMarks: true},
		"[]":                        {Out: pcm, LoseMarks: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			play := func(d time.Duration, mark uint64) {
				equal(t, "Play", c.Play(sine(t, pcm, 500, d)), nil)
				equal(t, "Mark", c.Mark(mark), nil)
			}
			_, marks := listen(t, c, func() {
				play(105*ms, 1)
				play(time.Second, 2)
				time.Sleep(500 * ms)
				equal(t, "Flush", c.Flush(), nil)
				play(100*ms, 3)
				time.Sleep(2 * time.Second)
			})
			equal(t, "marks", marks, want)
		})
	}
}

func TestCallerRecordsOnlyWhatPlayed(t *testing.T) {
	const tones = "[440:0s-500ms 1000:500ms-800ms 0:800ms-900ms 440:2s-2.25s 660:3s-3.1s]"
	for c, want := range map[*realtimetest.Caller]string{
		{Out: pcm}:                     tones,
		{Out: muLaw}:                   tones,
		{Out: pcm, DiscardAudio: true}: "[0:0s-900ms 0:2s-2.25s 0:3s-3.1s]",
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			play := func(pitch float64, d time.Duration) {
				for data := range slices.Chunk(sine(t, c.Out, pitch, d).Data, 46) {
					equal(t, "Play", c.Play(audio.Frame{Format: c.Out, Data: data}), nil)
				}
			}
			listen(t, c, func() {
				play(440, 500*ms)
				play(1000, 300*ms)
				play(0, 100*ms)
				time.Sleep(100 * ms)
				equal(t, "heard so far", c.Heard()[0].Duration(), 100*ms)
				time.Sleep(1900 * ms)
				play(440, time.Second)
				time.Sleep(250 * ms)
				equal(t, "Flush", c.Flush(), nil)
				time.Sleep(750 * ms)
				play(660, time.Second)
				time.Sleep(100 * ms)
			})
			time.Sleep(time.Minute)
			var heard []string
			for _, s := range c.Heard() {
				heard = append(heard, fmt.Sprintf("%d:%v-%v", s.Pitch, s.Start.Sub(began), s.End.Sub(began)))
				equal(t, "audio kept", s.Audio.Duration() == s.Duration(), !c.DiscardAudio)
			}
			equal(t, "heard", fmt.Sprint(heard), want)
			equal(t, "flush", c.Flushes()[0].Sub(began), 2250*ms)
		})
	}
}

func TestCallerTypesPressesAndClicksInOrder(t *testing.T) {
	var c realtimetest.Caller
	var got []string
	note := func(text string) { got = append(got, text) }
	c.Press("1#")
	c.Click("q1", true)
	c.Type("hi")
	c.HangUp()
	err := c.Listen(t.Context(), realtime.Input{Text: note, Digit: note, Answer: func(id string, yes bool) { note(fmt.Sprint(id, "=", yes)) }})
	equal(t, "error", err, nil)
	equal(t, "input", fmt.Sprint(got), "[1 # q1=true hi]")
}
