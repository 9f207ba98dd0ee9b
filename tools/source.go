package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
)

// Source has tools that are known only at run time, and may change, as an MCP
// server's do. It is safe for concurrent use.
type Source interface {
	// Tools returns the tools as they are now, each with its Source set. It is
	// called before every model request, so it is cheap when nothing has changed.
	// ctx carries the [Scope] of a call, except while an agent is being prepared:
	// then [Keep] reports false, and a source that needs a call returns nothing.
	Tools(ctx context.Context) ([]Tool, error)
}

// Tools asks a source for its tools on behalf of this conversation.
func (g *Gate) Tools(ctx context.Context, s Source) (list []Tool, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a source of tools panicked: %v", p)
		}
	}()
	return s.Tools(g.Context(ctx))
}

type gateKey struct{}

// Context returns ctx as this gate's handlers get it: fit for [Keep], and with
// the variables that tools have set added to its scope.
func (g *Gate) Context(ctx context.Context) context.Context {
	if s, ok := g.learned.addTo(ScopeOf(ctx)); ok {
		ctx = WithScope(ctx, s)
	}
	return context.WithValue(ctx, gateKey{}, g)
}

// Keep returns what the conversation holds under key, calling create, which must
// not wait, the first time. [Gate.Close] closes it. Keep reports false if ctx is
// not of a conversation, or if that has ended.
func Keep[T io.Closer](ctx context.Context, key any, create func() T) (kept T, ok bool) {
	g, _ := ctx.Value(gateKey{}).(*Gate)
	if g == nil {
		return kept, false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return kept, false
	}
	if g.kept == nil {
		g.kept = map[any]io.Closer{}
	}
	if g.kept[key] == nil {
		g.kept[key] = create()
	}
	kept, ok = g.kept[key].(T)
	return kept, ok
}

// Close ends the conversation. It waits as [Gate.Wait] does, and then closes
// all that was kept for the conversation, such as its own MCP connections.
func (g *Gate) Close() error {
	g.Wait()
	g.mu.Lock()
	kept := g.kept
	g.kept, g.closed = nil, true
	g.mu.Unlock()

	var all sync.WaitGroup
	errs, i := make([]error, len(kept)), 0
	for _, c := range kept {
		err := &errs[i]
		all.Go(func() { *err = c.Close() })
		i++
	}
	all.Wait()
	return errors.Join(errs...)
}

// Validate reports what is wrong with any of the sources that has a Validate method.
func Validate(sources []Source) error {
	var errs []error
	for _, s := range sources {
		if v, ok := s.(interface{ Validate() error }); ok {
			errs = append(errs, v.Validate())
		} else if s == nil {
			errs = append(errs, errors.New("a source of tools is nil"))
		}
	}
	return errors.Join(errs...)
}
