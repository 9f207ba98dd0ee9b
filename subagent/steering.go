package subagent

import (
	"context"
	"sync"
)

// maxCorrections bounds those of one task, each of which buys it another iteration.
const maxCorrections = 20

// Steering brings corrections to one running task. The zero value is ready to
// use, and is safe for concurrent use.
type Steering struct {
	mu      sync.Mutex
	pending []string
	count   int
	abandon context.CancelFunc // the step in progress
	closed  bool
}

// Correct has the task read text before its next step. A reply that is being
// written, an open question, children and calls that have not started are
// given up; a write that has started runs on. It reports false if the task has
// ended, or has been corrected 20 times.
func (s *Steering) Correct(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.count == maxCorrections {
		return false
	}
	s.pending = append(s.pending, text)
	s.count++
	if s.abandon != nil {
		s.abandon()
	}
	return true
}

// begin starts a step, which the next correction will abandon, and returns those so far.
func (s *Steering) begin(abandon context.CancelFunc) (corrections []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	corrections, s.pending, s.abandon = s.pending, nil, abandon
	return corrections
}

// unread reports whether a correction waits. If none does and closing is set,
// none will be taken from now on.
func (s *Steering) unread(closing bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = s.closed || closing && len(s.pending) == 0
	return len(s.pending) > 0
}

func (s *Steering) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}
