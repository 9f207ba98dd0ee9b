package player

import "time"

const (
	// markEvery bounds how far the position can drift between two marks.
	markEvery = 500 * time.Millisecond
	// markGrace is how late a mark may be before it counts as lost.
	markGrace = 1500 * time.Millisecond
)

// clock estimates the position of playback in one speech. A returned mark fixes
// it, and elapsed time moves it on, but never past a mark that is still out.
type clock struct {
	start  time.Duration // where this run of playback began
	sent   time.Duration
	marked time.Duration
	ends   time.Time // when all that was sent will have played, on a line with no delay

	heard   time.Duration
	heardAt time.Time
	pending []mark

	last     uint64 // the last mark issued
	void     uint64 // marks up to this one are from before a flush
	markless bool   // the last mark was lost, so the next is not waited for
}

type mark struct {
	id       uint64
	position time.Duration
	due      time.Time
}

// restart begins a run of playback on an empty line.
func (c *clock) restart(at time.Duration) {
	*c = clock{
		start: at, sent: at, marked: at, heard: at,
		pending: c.pending[:0], last: c.last, void: c.last, markless: c.markless,
	}
}

func (c *clock) used() bool     { return c.sent > c.start }
func (c *clock) unmarked() bool { return c.sent > c.marked }
func (c *clock) settled() bool  { return len(c.pending) == 0 }

func (c *clock) queued(now time.Time) time.Duration { return max(0, c.ends.Sub(now)) }

// send notes that audio up to a position is about to be written, and returns the
// marks, if any, to put around it. One on an empty line shows when sound starts.
func (c *clock) send(now time.Time, upTo time.Duration) (before, after uint64) {
	if !c.ends.After(now) {
		c.ends = now
		before = c.mark(now)
	}
	c.ends, c.sent = c.ends.Add(upTo-c.sent), upTo
	if c.sent-c.marked >= markEvery {
		after = c.mark(now)
	}
	return before, after
}

// mark issues one behind all that was sent. On a line that has run dry it is due now.
func (c *clock) mark(now time.Time) uint64 {
	c.last++
	c.marked = c.sent
	c.pending = append(c.pending, mark{c.last, c.sent, now.Add(c.queued(now))})
	return c.last
}

func (c *clock) returned(id uint64, now time.Time) {
	if id <= c.void || id > c.last {
		return
	}
	c.markless = false
	for len(c.pending) > 0 && c.pending[0].id <= id {
		c.pass(now)
	}
}

// expire passes the marks that are lost, and returns when the next one would be.
func (c *clock) expire(now time.Time) time.Time {
	for len(c.pending) > 0 {
		due := c.pending[0].due
		lost := due
		if !c.markless {
			lost = due.Add(markGrace)
		}
		if now.Before(lost) {
			return lost
		}
		c.markless = true
		c.pass(due)
	}
	return time.Time{}
}

func (c *clock) pass(at time.Time) {
	c.heard, c.heardAt = c.pending[0].position, at
	c.pending = c.pending[:copy(c.pending, c.pending[1:])]
}

func (c *clock) position(now time.Time) time.Duration {
	c.expire(now)
	limit := c.sent
	if len(c.pending) > 0 {
		limit = c.pending[0].position
	}
	if c.heardAt.IsZero() {
		return c.heard
	}
	return min(limit, c.heard+now.Sub(c.heardAt))
}
