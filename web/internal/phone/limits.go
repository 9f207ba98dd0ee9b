package phone

import (
	"container/list"
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/rtvoice/rtvoice/web/internal/host"
)

const (
	// maxAnswers leaves room for a carrier that lost our answer and asks again.
	maxAnswers = 3
	// remembered is how many webhooks are known, at least. At most it is twice that.
	remembered = 50_000

	maxWaiting = 512
	startWait  = 5 * time.Second
)

// answers counts how often each webhook has been answered. Twilio signs no time,
// so a copy of its webhook stays valid for ever.
type answers struct {
	mu           sync.Mutex
	recent, past map[[16]byte]uint8
}

// give calls answer unless the webhook has had its share. A refusal does not
// count, and spend, for when a stream has come, uses up the rest.
func (a *answers) give(webhook string, answer func(spend func()) error) error {
	digest := sha256.Sum256([]byte(webhook))
	key := [16]byte(digest[:16])
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.recent == nil || len(a.recent) >= remembered {
		a.past, a.recent = a.recent, map[[16]byte]uint8{}
	}
	given := max(a.recent[key], a.past[key])
	if given >= maxAnswers {
		a.recent[key] = given // one that keeps coming is never forgotten
		return errReplayed
	}
	err := answer(func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.recent[key] = maxAnswers
	})
	if err == nil {
		a.recent[key] = given + 1
	}
	return err
}

// lobby holds the sockets that have yet to show a token. When it is full the
// oldest gives way: a carrier shows its token at once, so idle sockets cannot
// keep it out.
type lobby struct {
	mu      sync.Mutex
	waiting list.List // of context.CancelFunc
	closed  bool
	inside  sync.WaitGroup
}

// enter returns a context that ends when the socket has waited long enough.
func (l *lobby) enter() (ctx context.Context, leave func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, nil, host.ErrDraining
	}
	if l.waiting.Len() >= maxWaiting {
		l.evict()
	}
	ctx, cancel := context.WithTimeout(context.Background(), startWait)
	place := l.waiting.PushBack(cancel)
	l.inside.Add(1)
	return ctx, func() {
		defer l.inside.Done()
		cancel()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waiting.Remove(place)
	}, nil
}

func (l *lobby) evict() { l.waiting.Remove(l.waiting.Front()).(context.CancelFunc)() }

func (l *lobby) close() error {
	l.mu.Lock()
	for l.closed = true; l.waiting.Len() > 0; {
		l.evict()
	}
	l.mu.Unlock()
	l.inside.Wait()
	return nil
}
