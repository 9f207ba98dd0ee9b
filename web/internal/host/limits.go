package host

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
)

// MaxMessage bounds, in bytes, each request body and each message from a client.
const MaxMessage = 64 << 10

const (
	// Audio may come at audioSpeed times its real pace, after a burst. The burst
	// is what a socket holds while the model connects, or the network stalls.
	audioSpeed = 2
	audioBurst = 20 * time.Second
	// minFrame is what the smallest frame counts as, so that a flood of them is refused too.
	minFrame = 2 * time.Millisecond

	typedRate  = 2 // turns a second
	typedBurst = 10
	keyRate    = 10
	keyBurst   = 50
)

var (
	errAudioRate = &Refusal{http.StatusTooManyRequests, "audio_rate", "Audio came at over twice its real pace. Send it as it is recorded."}
	errTypedRate = &Refusal{http.StatusTooManyRequests, "text_rate", "Typed turns and answers came at over two a second, or keys at over ten."}
)

// limited ends a call whose caller sends faster than a person could, before that
// reaches a model, which bills for it.
type limited struct{ realtime.Line }

func (l limited) Listen(ctx context.Context, to realtime.Input) error {
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	sound := rate.NewLimiter(rate.Limit(audioSpeed*time.Second.Microseconds()), int(audioBurst.Microseconds()))
	turns, keys := rate.NewLimiter(typedRate, typedBurst), rate.NewLimiter(keyRate, keyBurst)
	paced := func(limiter *rate.Limiter, take func()) {
		if limiter.Allow() {
			take()
		} else {
			refuse(errTypedRate)
		}
	}
	checked := to
	checked.Audio = func(f audio.Frame) {
		if sound.AllowN(time.Now(), int(max(f.Duration(), minFrame).Microseconds())) {
			to.Audio(f)
		} else {
			refuse(errAudioRate)
		}
	}
	checked.Text = func(text string) { paced(turns, func() { to.Text(text) }) }
	checked.Answer = func(question string, yes bool) { paced(turns, func() { to.Answer(question, yes) }) }
	checked.Digit = func(key string) { paced(keys, func() { to.Digit(key) }) }
	err := l.Line.Listen(ctx, checked)
	if refusal, ok := errors.AsType[*Refusal](context.Cause(ctx)); ok {
		return refusal
	}
	return err
}
