package realtimetest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
)

const (
	frameLength = 20 * time.Millisecond
	callerPitch = 300
)

// Caller is a [realtime.Line] with a scripted person on it. It sends a frame
// every 20 ms, of silence when it has nothing to say, and plays what it is sent
// at its real pace. No method but Listen waits: a test sleeps between actions.
// The zero value carries only text.
type Caller struct {
	// In is the format that the caller speaks in, and Out the one it hears.
	In, Out audio.Format
	// MarkDelay is how long after it has played a mark comes back.
	MarkDelay time.Duration
	// LoseMarks returns no mark at all.
	LoseMarks bool
	// FlushReturnsMarks returns pending marks on a flush, as Twilio does, instead
	// of dropping them.
	FlushReturnsMarks bool
	// DiscardAudio keeps only the times of what is played, for long or many calls.
	DiscardAudio bool

	mu      sync.Mutex
	changed chan struct{} // made by Listen
	speech  []byte
	actions []func(realtime.Input) // typing, keys and clicks, in order
	muted   bool
	hungUp  bool
	runs    []run
	marks   []mark
	flushes []time.Time
}

// Formats implements [realtime.Line].
func (c *Caller) Formats() (in, out audio.Format) { return c.In, c.Out }

func (c *Caller) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	nudge(c.changed)
}

// Speak queues a tone of length d behind whatever the caller is still saying.
// It panics if the caller has no In format.
func (c *Caller) Speak(d time.Duration) {
	if c.In.IsZero() {
		panic("realtimetest: a Caller with no In format cannot speak: set In, or use Type")
	}
	c.update(func() { c.speech = newTone(c.In, callerPitch).append(c.speech, c.In.Bytes(d)) })
}

// SpeakClip queues a recording, in any format, as Speak does a tone.
func (c *Caller) SpeakClip(clip audio.Frame) error {
	clip, err := audio.Convert(clip, c.In)
	if err == nil {
		c.update(func() { c.speech = append(c.speech, clip.Data...) })
	}
	return err
}

// Type sends a typed turn.
func (c *Caller) Type(text string) { c.act(func(to realtime.Input) { to.Text(text) }) }

// Press presses each of keys, such as "1" or "42#", on a telephone's keypad.
func (c *Caller) Press(keys string) {
	c.act(func(to realtime.Input) {
		for _, key := range keys {
			to.Digit(string(key))
		}
	})
}

// Click clicks yes or no for the approval with that id.
func (c *Caller) Click(question string, yes bool) {
	c.act(func(to realtime.Input) { to.Answer(question, yes) })
}

func (c *Caller) act(action func(realtime.Input)) {
	c.update(func() { c.actions = append(c.actions, action) })
}

// Mute stops or restarts the frames. A muted caller sends not even silence, and
// what it says meanwhile is lost.
func (c *Caller) Mute(muted bool) { c.update(func() { c.muted = muted }) }

// HangUp ends Listen, and with it playback.
func (c *Caller) HangUp() { c.update(func() { c.hungUp = true }) }

// Listen implements [realtime.Line]. It may be called once.
func (c *Caller) Listen(ctx context.Context, to realtime.Input) error {
	changed, again := make(chan struct{}, 1), false
	c.update(func() {
		if again = c.changed != nil; !again {
			c.changed = changed
		}
	})
	if again {
		return errors.New("realtimetest: a Caller makes one call: use a new one")
	}
	defer c.update(func() { c.hungUp = true; c.silence(time.Now()) })

	mic := microphone{began: time.Now()}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		next, open := c.deliver(to, &mic)
		if timer.Stop(); !open {
			return nil
		}
		if !next.IsZero() {
			timer.Reset(time.Until(next))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-timer.C:
		}
	}
}

// microphone counts the frames sent. Each is due when its last sample has been spoken.
type microphone struct {
	began  time.Time
	sent   time.Duration
	buffer []byte
}

func (m *microphone) due() time.Time { return m.began.Add(m.sent + frameLength) }

// deliver passes on what is due, and returns when more will be, if ever.
func (c *Caller) deliver(to realtime.Input, mic *microphone) (next time.Time, open bool) {
	now := time.Now()
	c.mu.Lock()
	actions := c.actions
	c.actions, open = nil, !c.hungUp
	played, next := c.dueMarks(now)
	var frame []byte
	if !c.In.IsZero() {
		if !now.Before(mic.due()) {
			frame = c.record(mic)
		}
		if next.IsZero() || mic.due().Before(next) {
			next = mic.due()
		}
	}
	c.mu.Unlock()

	for _, id := range played {
		to.Played(id)
	}
	if frame != nil {
		to.Audio(audio.Frame{Format: c.In, Data: frame})
	}
	for _, action := range actions {
		action(to)
	}
	return next, open
}

// record returns the next frame, or nil if the caller is muted.
func (c *Caller) record(mic *microphone) []byte {
	size := c.In.Bytes(mic.sent+frameLength) - c.In.Bytes(mic.sent)
	mic.sent += frameLength
	spoken := min(size, len(c.speech))
	mic.buffer = newTone(c.In, 0).append(append(mic.buffer[:0], c.speech[:spoken]...), size-spoken)
	c.speech = c.speech[spoken:]
	if c.muted {
		return nil
	}
	return mic.buffer
}
