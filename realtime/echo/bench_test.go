package echo

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
)

// BenchmarkFrame times 20 ms each way while the assistant speaks, which is the most
// that the guard does, beside decoding 20 ms of G.711.
func BenchmarkFrame(b *testing.B) {
	phone := audio.Format{Encoding: audio.MuLaw, Rate: 8000}
	noise := func(f audio.Format) audio.Frame {
		frame := audio.Silence(f, slotLength)
		_, _ = rand.NewChaCha8([32]byte{}).Read(frame.Data)
		return frame
	}
	b.Run("decode", func(b *testing.B) {
		frame, converter := noise(phone), audio.NewConverter(audio.Format{Encoding: audio.PCM16, Rate: 8000})
		for b.Loop() {
			if _, err := converter.Convert(frame); err != nil {
				b.Fatal(err)
			}
		}
	})
	for _, f := range []audio.Format{phone, {Encoding: audio.PCM16, Rate: 24000}} {
		b.Run(f.String(), func(b *testing.B) {
			g, frame := Guard(&realtimetest.Caller{In: f, Out: f}).(*guard), noise(f)
			b.ReportAllocs()
			for now := 0; b.Loop(); now++ {
				g.began = time.Now().Add(-time.Duration(now) * slotLength)
				if g.playback.add(frame, now) {
					g.path.restart()
				}
				g.filter(frame)
			}
		})
	}
}
