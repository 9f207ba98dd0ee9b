package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rtvoice/rtvoice/tools"
)

const (
	// connectTimeout bounds starting a server and listing its tools.
	connectTimeout = 30 * time.Second
	// patience is how long model requests wait for any attempt but the first.
	patience = 2 * time.Second

	firstPause = 500 * time.Millisecond
	maxPause   = 30 * time.Second
	// A connection that has lasted for steady clears the count of failures.
	steady = time.Minute
)

// link keeps a connection to a server, replacing each one that ends, and the
// tools that it last listed. It owns every goroutine of those connections.
type link struct {
	server *Server
	binding
	ctx    context.Context // ends with the link
	cancel context.CancelFunc
	owned  sync.WaitGroup

	// asksBlindly is set once the server has sent a question that names no call.
	asksBlindly atomic.Bool
	// legacyOnly and catalog belong to the attempt in progress.
	legacyOnly bool
	catalog    catalog

	mu       sync.Mutex
	conn     *conn
	list     []tools.Tool // nil until the server has answered
	attempt  *attempt
	failures int // in a row
	retryAt  time.Time
	lastErr  error
}

// attempt is one try at connecting, if need be, and listing. All who need it share it.
type attempt struct {
	began time.Time
	done  chan struct{}
	err   error // set before done closes
}

func newLink(s *Server, b binding) *link {
	l := &link{server: s, binding: b}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

// Close returns once the link's connections and processes are gone.
func (l *link) Close() error {
	l.mu.Lock()
	l.cancel() // under the lock, so that no attempt starts after it
	l.mu.Unlock()
	l.owned.Wait()
	l.server.forget(l)
	return nil
}

func (l *link) tools(ctx context.Context) ([]tools.Tool, error) {
	l.mu.Lock()
	known, alive, first := l.list != nil, l.conn.alive(), l.list == nil && l.lastErr == nil
	if alive && known && l.attempt == nil && !l.conn.stale.Load() {
		defer l.mu.Unlock()
		return slices.Clone(l.list), nil
	}
	a, err := l.try()
	l.mu.Unlock()

	switch {
	case errors.Is(err, errClosed):
		return nil, err
	case err != nil, known && !alive: // a restart holds up no model request
	case first:
		err = a.wait(ctx)
	default:
		brief, cancel := context.WithDeadline(ctx, a.began.Add(patience))
		defer cancel()
		if err = a.wait(brief); err == nil {
			err = l.catchUp(brief)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.list == nil {
		return nil, err
	}
	return slices.Clone(l.list), nil
}

// catchUp lists once more if the tools changed while they were being listed.
func (l *link) catchUp(ctx context.Context) error {
	l.mu.Lock()
	if !l.conn.stale.Load() && l.attempt == nil {
		l.mu.Unlock()
		return nil
	}
	a, err := l.try()
	l.mu.Unlock()
	if err != nil {
		return err
	}
	return a.wait(ctx)
}

// connection returns the live connection, or else a new one.
func (l *link) connection(ctx context.Context) (*conn, error) {
	l.mu.Lock()
	if l.conn.alive() {
		defer l.mu.Unlock()
		return l.conn, nil
	}
	a, err := l.try()
	l.mu.Unlock()
	if err == nil {
		err = a.wait(ctx)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conn, err
}

// try returns the attempt in progress, or starts one unless it is too soon. l.mu is held.
func (l *link) try() (*attempt, error) {
	switch {
	case l.ctx.Err() != nil:
		return nil, errClosed
	case l.attempt != nil:
		return l.attempt, nil
	case time.Now().Before(l.retryAt):
		return nil, l.lastErr
	}
	a, current := &attempt{began: time.Now(), done: make(chan struct{})}, l.conn
	l.attempt = a
	l.owned.Go(func() {
		defer close(a.done)
		c, list, err := l.refresh(current)
		if err != nil {
			a.err = errors.New(l.explain(err))
			l.failed(a.err, false)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.attempt = nil; err == nil {
			l.conn, l.list = c, list
		}
	})
	return a, nil
}

func (a *attempt) wait(ctx context.Context) error {
	select {
	case <-a.done:
		return a.err
	case <-ctx.Done():
		return fmt.Errorf("it has not answered yet: %w", ctx.Err())
	}
}

// refresh lists the tools on c or, if that has ended, on a new connection.
func (l *link) refresh(c *conn) (*conn, []tools.Tool, error) {
	ctx, cancel := context.WithTimeout(l.ctx, connectTimeout)
	defer cancel()
	if c.alive() {
		list, err := l.catalog.read(ctx, c)
		if err == nil || c.alive() {
			return c, list, err
		}
	}
	c, err := l.dial(ctx)
	if err != nil {
		return nil, nil, err
	}
	list, err := l.catalog.read(ctx, c)
	if err != nil {
		return nil, nil, c.abort(err)
	}
	c.established.Store(true)
	return c, list, nil
}

// failed counts a failure, and puts off the next attempt. One alone does not.
func (l *link) failed(err error, afresh bool) {
	l.mu.Lock()
	if afresh {
		l.failures = 0
	}
	l.retryAt, l.lastErr = time.Now().Add(pause(l.failures)), err
	l.failures++
	known := l.list != nil
	l.mu.Unlock()
	if known && l.ctx.Err() == nil { // otherwise Tools returns it
		l.server.warn("an MCP server failed", "error", err)
	}
}

// worked records that the server has answered a tool call.
func (l *link) worked() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failures = 0
}

func pause(failures int) time.Duration {
	if failures == 0 {
		return 0
	}
	return min(firstPause<<min(failures-1, 8), maxPause)
}
