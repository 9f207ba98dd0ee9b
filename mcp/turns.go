package mcp

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

var errBusy = errors.New("the server is busy with another call")

// party is who a tool call is for.
type party struct {
	conversation *conversation
	task         string
}

// conversation is told from another by its address, and so is not of size zero.
type conversation struct{ _ byte }

func (*conversation) Close() error { return nil }

// turns knows the tool calls on one connection. Where a question of the server's
// would not say which call it belongs to, it lets in one party at a time.
type turns struct {
	blind       bool         // no question on this connection can name its call
	asksBlindly *atomic.Bool // the server has sent one that did not

	mu      sync.Mutex
	active  []*call
	waiting []*call
	// strays are parties that left a call unanswered, about which the server may yet ask.
	strays []party
	idle   chan struct{} // closed when active empties, if drain waits
}

// enter waits for the call's turn. Whatever it returns, leave follows.
func (t *turns) enter(ctx, conn context.Context, c *call) error {
	t.mu.Lock()
	t.waiting = append(t.waiting, c)
	t.admit()
	t.mu.Unlock()
	select {
	case <-c.admitted:
		return nil
	case <-conn.Done():
		return errUnsent
	case <-ctx.Done():
		return errBusy
	}
}

// leave ends the call's turn or wait. unanswered says that the server may still be at work on it.
func (t *turns) leave(c *call, unanswered bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	same := func(other *call) bool { return other == c }
	t.active, t.waiting = slices.DeleteFunc(t.active, same), slices.DeleteFunc(t.waiting, same)
	if unanswered && len(t.strays) < 2 && !slices.Contains(t.strays, c.party) { // of two, one is a stranger to anyone
		t.strays = append(t.strays, c.party)
	}
	if len(t.active) == 0 && t.idle != nil {
		close(t.idle)
		t.idle = nil
	}
	t.admit()
}

// admit lets calls in, in their order of arrival. With a server that is known to ask, even
// one party's calls take turns, since only the call that asks has its clock stopped.
func (t *turns) admit() {
	for len(t.waiting) > 0 {
		next := t.waiting[0]
		if len(t.active) > 0 && (t.asksBlindly.Load() || t.blind && t.active[0].party != next.party) {
			return
		}
		t.active, t.waiting = append(t.active, next), slices.Delete(t.waiting, 0, 1)
		close(next.admitted)
	}
}

// haunted reports whether p might be asked about a call that another party left.
func (t *turns) haunted(p party) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.asksBlindly.Load() && t.strayBesides(p)
}

func (t *turns) strayBesides(p party) bool {
	return slices.ContainsFunc(t.strays, func(stray party) bool { return stray != p })
}

// asker returns the call for a question that names none, or nil if it could be for another party.
func (t *turns) asker() *call {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.active) == 0 {
		return nil
	}
	t.asksBlindly.Store(true)
	newest := t.active[len(t.active)-1]
	if t.strayBesides(newest.party) || slices.ContainsFunc(t.active, func(c *call) bool { return c.party != newest.party }) {
		return nil
	}
	return newest
}

// report hands progress to its call, or drops it if that is behind.
func (t *turns) report(p progress) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.active {
		if c.token == p.Token {
			select {
			case c.progress <- p:
			default:
			}
		}
	}
}

// drain waits until no call is in flight.
func (t *turns) drain(ctx context.Context) {
	idle := make(chan struct{})
	t.mu.Lock()
	busy := len(t.active) > 0
	t.idle = idle
	t.mu.Unlock()
	if busy {
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
}
