package phonetest

import (
	"context"
	"net"
	"net/http"
	"sync"
	"testing"
)

// Serve serves h in memory until the test ends, so that it can run under
// testing/synctest. Connections have no buffer: a write waits for its reader.
func Serve(t testing.TB, h http.Handler) Dialer {
	l := &listener{conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: h}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(l) })
	t.Cleanup(func() {
		_ = server.Close()
		serving.Wait()
	})
	return func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		select {
		case l.conns <- far:
			return near, nil
		case <-l.closed:
			return nil, net.ErrClosed
		}
	}
}

// At returns a dialer that reaches one TCP address, whatever it is asked for.
func At(address string) Dialer {
	return func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
}

// Transport returns one that makes each request on a new connection from dial.
func Transport(dial Dialer) *http.Transport {
	return &http.Transport{DialContext: dial, DialTLSContext: dial, DisableKeepAlives: true}
}

type listener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Close is called once, by the HTTP server.
func (l *listener) Close() error {
	close(l.closed)
	return nil
}

func (*listener) Addr() net.Addr { return &net.UnixAddr{Name: "memory", Net: "memory"} }
