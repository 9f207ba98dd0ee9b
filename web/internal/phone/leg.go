package phone

import (
	"context"
	"sync/atomic"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/web/internal/socket"
)

// leg is one of a call's streams: a line that can be taken from its session.
type leg struct {
	line
	socket *socket.Conn
	// quiet is closed when Listen has returned, and left is set if that was the carrier's doing.
	quiet chan struct{}
	left  atomic.Bool

	life    context.Context
	stop    context.CancelFunc
	reading chan struct{} // held by whoever reads the socket
}

func newLeg(conn *socket.Conn, s stream) *leg {
	l := &leg{line: line{conn: conn, stream: s}, socket: conn, quiet: make(chan struct{}), reading: make(chan struct{}, 1)}
	l.life, l.stop = context.WithCancel(context.Background())
	return l
}

func (l *leg) Listen(ctx context.Context, to realtime.Input) error {
	defer close(l.quiet)
	l.reading <- struct{}{}
	defer func() { <-l.reading }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()
	err := l.line.Listen(ctx, to)
	l.left.Store(err == nil && ctx.Err() == nil && l.life.Err() == nil)
	return err
}

// end closes the stream, once stop has been called.
func (l *leg) end(why error) {
	l.reading <- struct{}{}
	defer func() { <-l.reading }()
	l.socket.Close(why)
}
