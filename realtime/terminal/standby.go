package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
)

// preRoll is how much from before its signal a call gets, since a program
// recognises a wake word only some way into the words after it.
const preRoll = 500 * time.Millisecond

// standBy holds a call each time that c is woken.
func standBy(ctx context.Context, agent *realtime.Agent, c *console, o Options) (*realtime.Result, error) {
	if err := warm(ctx, agent, c); err != nil {
		return notBegun(ctx, err)
	}
	var last *realtime.Result
	var failure error
	for {
		switch woken, err := c.sleep(ctx); {
		case woken:
		case last != nil:
			return last, cmp.Or(err, failure)
		case ctx.Err() != nil, err != nil:
			return notBegun(ctx, err)
		default:
			err, c.err = c.err, nil
			return nil, cmp.Or(err, errors.New("standard input ended, so nothing can end the standby: use a terminal, a pipe from a wake-word program, or --wake-command"))
		}
		result, err := call(ctx, agent, c, nil, o)
		last, failure = result, cmp.Or(err, failure)
		if result == nil || result.Reason == realtime.EndFailed || result.Reason == realtime.EndCancelled {
			return last, failure
		}
		if err := c.Flush(); err != nil { // its marks are not the next call's
			return last, err
		}
	}
}

// sleep waits to be woken, and leaves in c.first what the call begins with.
func (c *console) sleep(ctx context.Context) (woken bool, err error) {
	c.start()
	if c.deaf {
		return false, nil
	}
	fmt.Fprintln(c.o.Stderr, c.standbyAdvice())
	c.open, c.padding = !c.o.PushToTalk, 0
	var recent []happening
	var length time.Duration
	for !c.deaf {
		select {
		case <-ctx.Done():
			return false, nil
		case h := <-c.queue:
			switch {
			case h.ended != 0:
				if err := c.sourceEnded(h); err != nil {
					return false, err
				}
			case h.audio.Data != nil:
				recent, length = append(recent, h), length+h.audio.Duration()
				for ; length > preRoll; recent = recent[1:] {
					length -= recent[0].audio.Duration()
				}
			case h.mark != nil:
			case c.keys && !h.signal: // a person speaks after the key
				c.first = []happening{h}
				return true, nil
			default:
				c.first = slices.Concat(recent, []happening{h})
				return true, nil
			}
		}
	}
	return false, nil
}

func (c *console) standbyAdvice() string {
	switch {
	case c.keys && c.o.WakeCommand != "":
		return "Standby: nothing is sent until the wake command or Enter starts a call. Ctrl-C quits."
	case c.keys:
		return "Standby: nothing is sent until Enter starts a call. Ctrl-C quits."
	case c.o.WakeCommand != "":
		return "Standby: nothing is sent until the wake command starts a call. Ctrl-C quits."
	}
	return "Standby: nothing is sent until a line of input starts a call. Ctrl-C quits."
}

// warm downloads and loads all that a call will need, and connects to nothing.
func warm(ctx context.Context, agent *realtime.Agent, l realtime.Line) error {
	offline := *agent
	if agent.Model != nil {
		offline.Model = unconnected{agent.Model}
	}
	if agent.Fallback != nil {
		offline.Fallback = unconnected{agent.Fallback}
	}
	session, err := offline.NewSession(l, realtime.Call{})
	if err != nil {
		return err
	}
	defer session.Close()
	if err := session.Prepare(ctx); !errors.Is(err, errUnconnected) {
		return err
	}
	return nil
}

var errUnconnected = errors.New("a standby makes no connection")

// unconnected is a model that can be prepared, and no more.
type unconnected struct{ realtime.Model }

func (unconnected) Connect(context.Context, realtime.Setup) (realtime.Conn, error) {
	return nil, errUnconnected
}
