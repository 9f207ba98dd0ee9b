package realtime

import (
	"context"
	"errors"

	"github.com/rtvoice/rtvoice/audio"
)

// ErrLineLost is what Listen returns when the way to the caller has broken, and they
// may come back. The call then waits 30 seconds for [Session.ReplaceLine], with its
// tasks running and its speech held. Until then the line takes, and drops, what it is sent.
var ErrLineLost = errors.New("the line was lost")

// Line is the way to a person: a microphone and speaker, a browser, a phone.
// Whoever opened a line closes it, after the session has ended.
//
// Play, Mark and Flush are called from one goroutine, while Listen runs on
// another, and perhaps just before it starts. They queue their work and return
// without waiting for playback. An error from any of them ends the call.
type Line interface {
	// Formats returns what the line records and what it plays. Both are zero
	// for a line that carries only text.
	Formats() (in, out audio.Format)
	// Listen reports what the caller does until they hang up or ctx ends, and
	// then returns nil. It calls nothing in to after it has returned.
	Listen(ctx context.Context, to Input) error
	// Play queues audio behind what is queued already. The session never queues
	// much more than a second.
	Play(f audio.Frame) error
	// Mark asks for Input.Played(id) once all that is queued now has played. If
	// marks do not come back, the session goes by elapsed time.
	Mark(id uint64) error
	// Flush silences the line and drops its queue. Pending marks may be dropped
	// or returned: the session ignores them.
	Flush() error
}

// Input takes what a line receives.
type Input struct {
	// Audio takes the caller's sound, silence included, at its real pace and from
	// one goroutine at a time.
	Audio func(audio.Frame)
	// Text takes a typed turn.
	Text func(string)
	// Digit takes a key of a telephone's keypad: 0 to 9, *, # or A to D.
	Digit func(key string)
	// Answer takes a click on yes or no for the approval with that id. As with the
	// keys 1 and 2, a yes counts only once the question has been heard.
	Answer func(question string, yes bool)
	// Played returns a mark. It never blocks, and may be called from within Mark.
	Played func(id uint64)
}
