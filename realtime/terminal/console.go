package terminal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
)

// maxWaiting is how many frames may wait while a model connects: 40 s.
const maxWaiting = 2000

// devices are a microphone and a speaker.
type devices interface {
	realtime.Line
	io.Closer
}

// console is the devices and the keyboard, for one call or for many in turn.
//
// The devices run from first use until close, so what is known of the room's echo
// lasts from call to call. All that happens goes into one queue, in order, which is
// read by sleep between calls and by Listen during them. Listen alone passes audio on.
//
// The terminal stays in the mode that it was found in, so no exit has to restore it.
type console struct {
	devices
	o    Options
	keys bool // a person types at Stdin

	queue   chan happening
	stop    func() // nil until it has started
	sources sync.WaitGroup

	session  *realtime.Session
	speaking atomic.Bool // the user, as far as the session knows
	cuttable atomic.Bool // the assistant is saying something that the key should stop

	// The rest belongs to whoever reads the queue.
	first   []happening   // for the next call, ahead of the queue
	open    bool          // the microphone
	padding time.Duration // silence that may yet be sent
	deaf    bool          // nothing is left that could wake it
	err     error         // why the typing or the wake command ended
}

// happening is one of these things.
type happening struct {
	audio  audio.Frame
	mark   *uint64
	text   string // typed
	enter  bool   // a blank line
	signal bool   // a line from another program
	ended  source
	err    error // why it ended
}

type source int

const (
	theDevices source = iota + 1
	theInput
	theWakeCommand
)

func newConsole(d devices, o Options, keys bool) *console {
	return &console{devices: d, o: o, keys: keys, open: !o.PushToTalk, queue: make(chan happening, maxWaiting)}
}

// start is put off until the models have loaded, since nothing before then is part of a call.
func (c *console) start() {
	if c.stop != nil {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	post := func(h happening) bool { return send(ctx, c.queue, h) }
	offer := func(h happening) { // a device is never kept waiting
		select {
		case c.queue <- h:
		default:
		}
	}
	c.sources.Go(func() {
		post(happening{ended: theDevices, err: c.devices.Listen(ctx, realtime.Input{
			Audio:  func(f audio.Frame) { offer(happening{audio: audio.Frame{Format: f.Format, Data: bytes.Clone(f.Data)}}) },
			Played: func(id uint64) { offer(happening{mark: &id}) },
		})})
	})
	if c.o.WakeCommand != "" {
		c.sources.Go(func() {
			err := watch(ctx, c.o.WakeCommand, func() bool { return post(happening{signal: true}) })
			post(happening{ended: theWakeCommand, err: err})
		})
	}
	if c.keys || c.o.PushToTalk || c.o.Standby {
		go func() { post(happening{ended: theInput, err: c.read(post)}) }()
	}
}

// read takes words only from a person. A program's may be anything, such as a 1
// that would approve a write.
func (c *console) read(post func(happening) bool) error {
	var pressed time.Time
	return readLines(c.o.Stdin, func(line typedLine) bool {
		switch {
		case line.text == "":
			held := c.keys && time.Since(pressed) < keyRepeat
			pressed = time.Now()
			return held || post(happening{enter: true})
		case c.keys:
			return post(happening{text: line.text})
		}
		return post(happening{signal: true})
	})
}

// sourceEnded returns an error if nothing can go on.
func (c *console) sourceEnded(h happening) error {
	if h.ended == theDevices {
		return cmp.Or(h.err, errors.New("the microphone has stopped"))
	}
	c.err = cmp.Or(c.err, h.err)
	c.deaf = c.deaf || h.ended == theWakeCommand || c.o.WakeCommand == ""
	return nil
}

func (c *console) Listen(ctx context.Context, to realtime.Input) error {
	c.start()
	first := c.first
	c.first = nil
	for _, h := range first {
		c.pass(h, to)
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case h := <-c.queue:
			if h.ended == 0 {
				c.pass(h, to)
			} else if err := c.sourceEnded(h); err != nil {
				return err
			} else if c.o.PushToTalk {
				return nil // with no key, the microphone could be neither opened nor shut
			}
		}
	}
}

func (c *console) pass(h happening, to realtime.Input) {
	switch {
	case h.mark != nil:
		to.Played(*h.mark)
	case h.text != "":
		to.Text(h.text)
	case h.enter && c.o.PushToTalk:
		c.toggle(to)
	case h.audio.Data == nil:
	case c.open:
		to.Audio(h.audio)
	case c.padding > 0:
		if c.padding -= h.audio.Duration(); c.speaking.Load() {
			to.Audio(audio.Silence(h.audio.Format, h.audio.Duration()))
		}
	}
}

func (c *console) advice() string {
	switch {
	case c.o.PushToTalk && !c.o.Standby:
		return "Press Enter to speak, and again when you have finished. Ctrl-C hangs up."
	case c.o.PushToTalk:
		return ""
	case c.o.Headphones:
		return "Listening, with no echo cancelling. Ctrl-C hangs up."
	}
	return "Listening. Ctrl-C hangs up."
}

func (c *console) close(realtime.EndReason) error {
	if c.stop != nil {
		c.stop()
		c.sources.Wait()
	}
	return errors.Join(c.Close(), c.err)
}
