package realtime

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rtvoice/rtvoice/tools"
)

// longestHold is how long a write waits for the model to act on the user's words.
// After that it waits only for a pause in them, or a television could hold it for ever.
const longestHold = 45 * time.Second

// heldWrite is a write that waits for the user.
type heldWrite struct {
	since time.Time
	own   bool // the voice model's, and no task's
	start chan error
}

var (
	errOvertaken = errors.New("the user spoke before it began. Call it again if it is still wanted")
	errUnheeded  = errors.New("the user said something that could not be acted on, and may have taken it back. Ask them")
)

// awaitQuiet holds a write back while the user is speaking, and until the model has
// acted on what they said: they may be taking it back.
func (s *Session) awaitQuiet(ctx context.Context) error {
	w := heldWrite{time.Now(), tools.ScopeOf(ctx).Task == "", make(chan error, 1)}
	s.post(func() { s.writes = append(s.writes, w) })
	select {
	case err := <-w.start:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Session) releaseWrites() {
	if s.result.Reason != "" || s.floor.UserSpeaking() {
		return
	}
	s.writes = slices.DeleteFunc(s.writes, func(w heldWrite) bool {
		switch {
		case s.floor.Deciding() && time.Since(w.since) < longestHold:
			return false
		case s.floor.Unheeded():
			w.start <- errUnheeded
		default:
			w.start <- nil
		}
		return true
	})
}

// refuseOwnWrites gives up those that the voice model asked for before the words
// to which it must now reply. It has no way to cancel them.
func (s *Session) refuseOwnWrites() {
	s.writes = slices.DeleteFunc(s.writes, func(w heldWrite) bool {
		if w.own {
			w.start <- errOvertaken
		}
		return w.own
	})
}
