package realtime

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// post has the owner run f. The inbox is read until every child has ended.
func (s *Session) post(f func()) {
	select {
	case s.inbox <- f:
	case <-s.done:
	}
}

// after has the owner run f in a while, unless the call has ended or the owner has called stop.
func (s *Session) after(d time.Duration, f func()) (stop func()) {
	var t *time.Timer
	t = time.AfterFunc(d, func() {
		s.post(func() {
			if s.timers[t] && s.result.Reason == "" {
				delete(s.timers, t)
				f()
			}
		})
	})
	s.timers[t] = true
	return func() { t.Stop(); delete(s.timers, t) }
}

// spawn runs a child that shutDown will join. A panic in it, most likely from a
// line or an adapter, becomes its error. then runs on the owner.
func (s *Session) spawn(what string, run func() error, then func(error)) {
	s.children.Go(func() {
		err := s.guard(what, run)
		s.post(func() { then(err) })
	})
}

// guard turns a panic into an error, and into an event with its stack.
func (s *Session) guard(what string, run func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = errors.New(s.hide(fmt.Sprintf("%s panicked: %v", what, p)))
			s.events.emit(Event{Type: Problem, Name: "panic", Text: err.Error(), Data: asJSON(string(debug.Stack()))})
		}
	}()
	return run()
}
