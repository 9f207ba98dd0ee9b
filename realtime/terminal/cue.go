package terminal

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
)

// cue tells a scripted caller when to take its next turn.
//
// A turn takes a while to reach the session, which stays idle meanwhile. So the
// cue counts the turns that the session has noticed, and after each one trusts
// only a state that was reported later.
type cue struct {
	noticing realtime.EventType // the event that shows a turn to have arrived
	changed  chan struct{}

	mu      sync.Mutex
	noticed int
	since   time.Time // when the floor became the caller's; zero while it is not
}

func newCue(text bool) *cue {
	c := &cue{noticing: realtime.UserStarted, changed: make(chan struct{}, 1)}
	if text {
		c.noticing = realtime.UserSaid
	}
	return c
}

func (c *cue) follow(events iter.Seq[realtime.Event]) {
	for e := range events {
		// A typed 1 or 2 that answers an approval arrives as a key.
		turn := e.Type == c.noticing || e.Type == realtime.Keypad
		if !turn && e.Type != realtime.StateChanged {
			continue
		}
		c.mu.Lock()
		c.since = time.Time{}
		if turn {
			c.noticed++
		} else if e.Status == realtime.StateIdle || e.Status == realtime.StateAsking {
			c.since = time.Now()
		}
		c.mu.Unlock()
		select {
		case c.changed <- struct{}{}:
		default:
		}
	}
}

// look returns how many turns the session has noticed, and whether it has been
// waiting for the caller for at least the given time.
func (c *cue) look(atLeast time.Duration) (noticed int, waiting bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.noticed, !c.since.IsZero() && time.Since(c.since) >= atLeast
}

// await returns true once the session has dealt with that many turns and waits
// for the caller, or false if ctx ends first.
func (c *cue) await(ctx context.Context, turns int) bool {
	for {
		if noticed, waiting := c.look(0); waiting && noticed >= turns {
			return true
		}
		select {
		case <-c.changed:
		case <-ctx.Done():
			return false
		}
	}
}
