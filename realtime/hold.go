package realtime

import (
	"context"
	"slices"
	"time"
)

// longestHold is how long a write waits for the model to act on the user's words.
// After that it waits only for a pause in them, or a television could hold it for ever.
const longestHold = 45 * time.Second

// heldWrite is a write that waits for the user.
type heldWrite struct {
	since time.Time
	start chan struct{}
}

// awaitQuiet holds a write back while the user is speaking, and until the model has
// acted on what they said: they may be taking it back.
func (s *Session) awaitQuiet(ctx context.Context) error {
	w := heldWrite{time.Now(), make(chan struct{})}
	s.post(func() { s.writes = append(s.writes, w) })
	select {
	case <-w.start:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Session) releaseWrites() {
	if s.result.Reason != "" || s.floor.UserSpeaking() {
		return
	}
	s.writes = slices.DeleteFunc(s.writes, func(w heldWrite) bool {
		due := !s.floor.Deciding() || time.Since(w.since) >= longestHold
		if due {
			close(w.start)
		}
		return due
	})
}
