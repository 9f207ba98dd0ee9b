package host

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
)

// room is a caller whose microphone hears their speaker, 15 dB down and a little late.
type room struct {
	rt.Caller
	last time.Time
}

func (r *room) Play(f audio.Frame) error {
	if time.Since(r.last) > time.Second { // speech begins
		_ = r.SpeakClip(audio.Silence(phone, 120*time.Millisecond))
	}
	r.last = time.Now()
	_ = r.SpeakClip(quieter(f))
	return r.Caller.Play(f)
}

// quieter lowers the exponent of each μ-law sample, which is stored inverted.
func quieter(f audio.Frame) audio.Frame {
	f.Data = slices.Clone(f.Data)
	for i, b := range f.Data {
		f.Data[i] = b&0x80 | min(b&0x7f+40, 0x7f)
	}
	return f
}

func TestTheEchoGuardIsOnEachLineOfACall(t *testing.T) {
	for _, guarded := range []bool{false, true} {
		var heard atomic.Int32
		count := func(_ string, e realtime.Event) {
			if e.Type == realtime.UserStarted && e.Name != realtime.Typed {
				heard.Add(1)
			}
		}
		withHost(t, Config{MaxCalls: 9, CallRate: 9, EchoGuard: guarded, OnEvent: count}, func(f *fixture) {
			f.voice.Reply = func(rt.Request) rt.Reply { return rt.Reply{Text: "Well.", Audio: 2 * time.Second} }
			c, first, second := f.admit(serverToken, nil), &room{Caller: rt.Caller{In: phone, Out: phone}}, &room{Caller: rt.Caller{In: phone, Out: phone}}
			ended := make(chan error)
			go func() { ended <- c.Run(first, nil) }()
			for i, room := range []*room{first, second} {
				if room == second && c.ReplaceLine(second) != nil {
					f.Error("the line was not replaced")
				}
				time.Sleep(time.Second)
				room.Type("go on")
				time.Sleep(4 * time.Second)
				if n := heard.Swap(0); guarded != (n == 0) {
					f.Errorf("guarded %v: line %d's echo was heard %d times", guarded, i+1, n)
				}
			}
			second.HangUp()
			if err := <-ended; err != nil {
				f.Error(err)
			}
		})
	}
}
