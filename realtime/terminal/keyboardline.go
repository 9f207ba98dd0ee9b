package terminal

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/rtvoice/rtvoice/realtime"
)

// keyboardLine adds typed turns to a spoken line, so that an approval can be keyed.
// The end of the typing does not end the call.
type keyboardLine struct {
	line
	stdin io.Reader
	err   error // why the typing ended early; for Listen and then close
}

func (l *keyboardLine) Listen(ctx context.Context, to realtime.Input) error {
	var typing sync.WaitGroup
	defer typing.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	turns, ended := make(chan string), make(chan error, 1)
	go func() { ended <- readTurns(ctx, l.stdin, turns) }()
	typing.Go(func() {
		for {
			select {
			case text := <-turns:
				to.Text(text)
			case l.err = <-ended:
				return
			case <-ctx.Done():
				return
			}
		}
	})
	return l.line.Listen(ctx, to)
}

func (l *keyboardLine) close(reason realtime.EndReason) error {
	return errors.Join(l.line.close(reason), l.err)
}
