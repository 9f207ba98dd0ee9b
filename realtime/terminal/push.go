package terminal

import (
	"fmt"
	"iter"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
)

const (
	// keyRepeat is the gap below which Enter is being held down, not pressed again.
	keyRepeat = 150 * time.Millisecond

	// When the microphone is shut, a detector is given pause at once, so that the
	// turn ends with no wait. One that judges by meaning may want more, and gets
	// silence at its real pace for as long as it thinks that the user speaks.
	pause        = time.Second
	longestPause = 10 * time.Second
)

// toggle is a press of the push-to-talk key.
func (c *console) toggle(to realtime.Input) {
	if c.open = !c.open; c.open {
		if c.cuttable.Load() {
			_ = c.session.Interrupt() // it fails only when the call is ending
		}
		fmt.Fprintln(c.o.Stderr, "Microphone on. Press Enter when you have finished.")
		return
	}
	in, _ := c.Formats()
	to.Audio(audio.Silence(in, pause))
	c.padding = longestPause
	fmt.Fprintln(c.o.Stderr, "Microphone off.")
}

// follow keeps up with who speaks in a call.
func (c *console) follow(events iter.Seq[realtime.Event], firmGreeting bool) {
	defer c.speaking.Store(false)
	for e := range events {
		switch e.Type {
		case realtime.UserStarted, realtime.UserStopped:
			c.speaking.Store(e.Type == realtime.UserStarted)
		case realtime.AssistantStarted, realtime.AssistantSaid:
			// A question or a result that was cut off would begin again at once, and use
			// up its second try, so it is left to the user's voice to stop those.
			spared := e.Name == "question" || e.Name == "result" || e.Name == "greeting" && firmGreeting
			c.cuttable.Store(e.Type == realtime.AssistantStarted && !spared)
		}
	}
}
