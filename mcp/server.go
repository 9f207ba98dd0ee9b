// Package mcp offers the tools of a Model Context Protocol server, over stdio
// or streamable HTTP, as a [tools.Source].
package mcp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/rtvoice/rtvoice/tools"
)

// Server is one MCP server. Set Name, and Command or URL. It connects on first
// use, and is restarted when it dies. It is safe for concurrent use, and must
// not be changed or copied once used.
//
// All calls share one connection, unless a value of Env or Headers holds
// {{name}}, which stands for one of a call's variables or secrets.
type Server struct {
	// Name becomes the Source of each tool.
	Name string

	// Command is a program that speaks MCP on its standard input and output. It is
	// run with Args, in Dir. Of our environment it gets only PATH, HOME and the like.
	Command string
	Args    []string
	Env     map[string]string
	Dir     string

	// URL is a streamable HTTP endpoint, and Headers go with each request to it.
	URL     string
	Headers map[string]string

	// Allow keeps only the tools that fit a pattern, as in [tools.Tool.Matches]. Empty keeps all.
	Allow []string
	// TrustAnnotations makes a read of each tool that the server marks with
	// readOnlyHint. Otherwise every tool is a write.
	TrustAnnotations bool
	// Configure, if set, has the last word on each allowed tool, whenever the list
	// changes. With a connection for each call, it may run concurrently.
	Configure func(*tools.Tool)
	// Log is told of skipped tools and lost connections. The default is [slog.Default].
	Log *slog.Logger

	once    sync.Once
	invalid error
	needs   []string // the variables in Env and Headers

	mu     sync.Mutex
	shared *link
	links  map[*link]struct{} // all that are open, the calls' own too
	closed bool
}

var errClosed = errors.New("it has been closed")

// PerCall reports whether each call gets a connection of its own, because Env or Headers use its variables.
func (s *Server) PerCall() bool { return len(s.variables()) > 0 }

// Tools implements [tools.Source]. The first use connects, and waits for that.
// Later ones cost no I/O until the list changes, and give the last known tools
// while the server is down.
//
// A [Server.PerCall] server has no tools outside a call, or for a call that
// does not yet have its variables.
func (s *Server) Tools(ctx context.Context) ([]tools.Tool, error) {
	s.once.Do(func() { s.invalid, s.needs = s.Validate(), s.variables() })
	if s.invalid != nil {
		return nil, s.invalid
	}
	l, err := s.linkFor(ctx)
	var list []tools.Tool
	if l != nil {
		list, err = l.tools(ctx)
	}
	if err != nil {
		return nil, s.named(err)
	}
	return list, nil
}

// linkFor returns nil and no error where there is nothing to connect for.
func (s *Server) linkFor(ctx context.Context) (*link, error) {
	if len(s.needs) == 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.shared == nil {
			s.shared = s.open(s.bind(nil, nil))
		}
		return s.shared, nil
	}
	scope := tools.ScopeOf(ctx)
	values, err := s.valuesIn(scope)
	if values == nil {
		return nil, err
	}
	type key struct {
		server *Server
		values string // so that no scope can reach a connection opened for other values
	}
	l, _ := tools.Keep(ctx, key{s, fmt.Sprintf("%q", values)}, func() *link {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.open(s.bind(values, scope.Secrets))
	})
	return l, nil
}

// open does no I/O. s.mu is held.
func (s *Server) open(b binding) *link {
	l := newLink(s, b)
	if s.closed {
		l.cancel()
		return l
	}
	if s.links == nil {
		s.links = map[*link]struct{}{}
	}
	s.links[l] = struct{}{}
	return l
}

func (s *Server) forget(l *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.links, l)
}

// Close ends every connection for good, and returns once the server's processes are gone.
func (s *Server) Close() error {
	s.mu.Lock()
	s.closed = true
	links := slices.Collect(maps.Keys(s.links))
	s.mu.Unlock()

	var all sync.WaitGroup
	for _, l := range links {
		all.Go(func() { l.Close() })
	}
	all.Wait()
	return nil
}

func (s *Server) named(err error) error { return fmt.Errorf("MCP server %q: %w", s.Name, err) }

func (s *Server) warn(message string, args ...any) {
	log := s.Log
	if log == nil {
		log = slog.Default()
	}
	log.Warn(message, append([]any{"server", s.Name}, args...)...)
}
