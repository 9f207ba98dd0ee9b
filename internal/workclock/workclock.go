// Package workclock times work, leaving out the waits for the user.
package workclock

import (
	"sync"
	"time"
)

// Clock is a timer that can stand still. It is safe for concurrent use.
type Clock struct {
	mu      sync.Mutex
	timer   *time.Timer
	left    time.Duration // as of since
	since   time.Time
	pauses  int
	stopped bool
}

// Start returns a clock that calls expire once it has run for limit.
func Start(limit time.Duration, expire func()) *Clock {
	return &Clock{timer: time.AfterFunc(limit, expire), left: limit, since: time.Now()}
}

// Pause holds the clock until the function that it returns is called. Pauses may overlap.
func (c *Clock) Pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses++; c.pauses == 1 {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
	return c.resume
}

func (c *Clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses--; c.pauses == 0 && !c.stopped {
		c.since = time.Now()
		c.timer.Reset(c.left)
	}
}

// Deadline returns when the clock will expire if it is paused no more.
func (c *Clock) Deadline() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses > 0 {
		return time.Now().Add(c.left)
	}
	return c.since.Add(c.left)
}

// Stop ends the clock for good.
func (c *Clock) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	c.timer.Stop()
}
