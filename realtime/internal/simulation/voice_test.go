package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
)

// endOfSpeech is the silence by which the model finds that an utterance has ended.
const endOfSpeech = 400 * ms

var errDropped = errors.New("the connection has dropped")

// voice is the providers' side of a call.
type voice struct {
	conns     []*conn
	responses []*response
	calls     []*toolCall
	downUntil [2]time.Duration // of the model and its fallback
	lag       time.Duration
	lagUntil  time.Duration
	owed      int             // signals that are on their way
	mishaps   []time.Duration // when a connection was dropped or refused, or a response failed
	handoff   string          // the arguments of the last one
}

// model is a strict realtime.Model.
type model struct {
	*stage
	index int // 1 for the fallback
}

func (model) Prepare(context.Context, realtime.Setup) error { return nil }

func (m model) Connect(ctx context.Context, setup realtime.Setup) (realtime.Conn, error) {
	m.mu.Lock()
	w, summary := m.world, len(setup.Tools) == 0
	w.checkPrompt(setup.Instructions + setup.Situation)
	m.mu.Unlock()
	_, err := w.await(ctx, "dial", fmt.Sprint("dial", summary), func(o options) time.Duration {
		w.cue("dial")
		return o.duration("takes", 150*ms)
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil && w.now() < w.voice.downUntil[m.index] {
		w.saw("link refused")
		err = errors.New("the model is down")
	}
	if err != nil {
		w.voice.mishaps = append(w.voice.mishaps, w.now())
		return nil, err
	}
	c := &conn{
		w: w, number: len(w.voice.conns) + 1, summary: summary, format: formats[w.script.options.text([]string{"model", "fallback"}[m.index])],
		span: span{w.now(), never}, ready: make(chan struct{}, 1),
	}
	w.voice.conns = append(w.voice.conns, c)
	w.log("link %d opens", c.number)
	for _, m := range setup.History {
		if c.add(m); m.Role != realtime.User {
			c.request = ""
		}
	}
	return c, nil
}

// conn is one connection. Its span ends when it is dropped or closed.
type conn struct {
	span
	w       *world
	number  int
	summary bool
	format  audio.Format
	closed  bool

	signals []realtime.Signal
	ready   chan struct{}
	due     time.Duration // when the last signal arrives

	items   []item
	request string      // the user's last words, until they have been acted on
	turn    []*response // the one that is running, and those that wait for it

	bytes   int // of audio so far
	cells   int // of those, that have been listened to
	hearing *hearing
}

type item struct {
	realtime.Message
	at    time.Duration
	added bool // by Add
}

// hearing is an utterance as one connection heard it, with the times at which the session was told.
type hearing struct {
	of                          *utterance
	conn                        *conn
	id                          string
	from, to                    time.Duration // in the connection's audio
	started, ended, transcribed time.Duration
}

func (c *conn) add(m realtime.Message) {
	c.w.log("link %d has %s %s %q", c.number, m.Role, m.Label, m.Text)
	c.w.checkHidden(m.Text)
	c.items = append(c.items, item{Message: m, at: c.w.now()})
	if m.Role == realtime.User {
		c.request = m.Text
	}
}

// signal sends a signal behind those before it, and notes in at when it arrives.
func (c *conn) signal(s realtime.Signal, at *time.Duration) {
	w, v := c.w, &c.w.voice
	wait := max(0, c.due-w.now())
	if w.now() < v.lagUntil {
		w.saw("signal late")
		wait = max(wait, v.lag)
	}
	c.due = w.now() + wait
	v.owed++
	w.after(wait, "link", func() {
		if v.owed--; c.to != never {
			return
		}
		if at != nil {
			*at = w.now()
		}
		c.signals = append(c.signals, s)
		poke(c.ready)
	})
}

// use runs one of the session's calls, unless the connection is lost.
func (c *conn) use(f func()) error {
	c.w.mu.Lock()
	defer c.w.mu.Unlock()
	if c.to != never {
		return errDropped
	}
	f()
	return nil
}

func (c *conn) Format() audio.Format { return c.format }

func (c *conn) Add(m realtime.Message) error {
	return c.use(func() {
		c.add(m)
		c.items[len(c.items)-1].added = true
	})
}

func (c *conn) Receive() (s realtime.Signal, err error) {
	for {
		err = c.use(func() {
			if len(c.signals) > 0 {
				s, c.signals = c.signals[0], c.signals[1:]
			}
		})
		if err != nil || s.Kind != 0 {
			return s, err
		}
		<-c.ready
	}
}

func (c *conn) Close() error {
	c.w.mu.Lock()
	defer c.w.mu.Unlock()
	c.closed = true
	c.drop()
	return nil
}

func (c *conn) drop() {
	if c.to == never {
		c.w.log("link %d ends", c.number)
		c.to = c.w.now()
		poke(c.ready)
	}
}

// Hear finds the caller's utterances in the audio itself, by the middle of each cell.
func (c *conn) Hear(f audio.Frame) error {
	return c.use(func() {
		if c.w.require(f.Format == c.format, 8, "a model that takes %v was sent %v", c.format, f.Format); f.Format != c.format {
			return
		}
		size := c.format.Bytes(cell)
		for ; c.cells*size+size/2 < c.bytes+len(f.Data); c.cells++ {
			c.listen(time.Duration(c.cells)*cell, sampleAt(f, c.cells*size+size/2-c.bytes))
		}
		c.bytes += len(f.Data)
	})
}

func (c *conn) listen(at time.Duration, level int16) {
	var u *utterance
	if n, spoken := numberOf(level), c.w.caller.spoken; n >= 0 {
		if c.w.require(n < len(spoken), 8, "the model heard a sound that the caller had not made"); n >= len(spoken) {
			return
		}
		u = spoken[n+(len(spoken)-1-n)/levels*levels]
	}
	if h := c.hearing; h != nil && (u != nil && u != h.of || at >= h.to+endOfSpeech) {
		c.hearing = nil
		c.transcribe(h)
	}
	if u == nil {
		return
	}
	if c.hearing == nil {
		h := &hearing{of: u, conn: c, id: fmt.Sprintf("item_%d_%d", c.number, c.cells), from: at, started: never, ended: never, transcribed: never}
		c.hearing, u.hearings = h, append(u.hearings, h)
		c.signal(realtime.Signal{Kind: realtime.UtteranceStarted, ID: h.id, At: at}, &h.started)
	}
	c.hearing.to = at + cell
}

// whole reports whether the connection heard enough of the utterance to know its words.
func (h *hearing) whole() bool { return h.to-h.from >= h.of.length-2*cell }

func (h *hearing) words() string {
	if !h.whole() {
		return ""
	}
	return h.of.words
}

func (c *conn) transcribe(h *hearing) {
	w, o := c.w, h.of.options
	w.require(h.to-h.from <= h.of.length+2*cell, 8, "%v of speech reached the model as %v", h.of.length, h.to-h.from)
	c.signal(realtime.Signal{Kind: realtime.UtteranceEnded, ID: h.id, At: h.to}, &h.ended)
	if h.words() != "" {
		c.add(realtime.Message{Role: realtime.User, Text: h.words()})
	}
	s := realtime.Signal{Kind: realtime.UtteranceText, ID: h.id, Text: h.words()}
	if o.text("transcript") == "lost" {
		s = realtime.Signal{Kind: realtime.UtteranceLost, ID: h.id, Err: errors.New("no transcript")}
	}
	w.voice.owed++
	w.after(o.duration("transcript", 200*ms), "link", func() {
		w.voice.owed--
		c.signal(s, &h.transcribed)
	})
}

// link returns the connection that carries the call, if there is one.
func (w *world) link() *conn {
	if i := slices.IndexFunc(w.voice.conns, func(c *conn) bool { return c.to == never && !c.summary }); i >= 0 {
		return w.voice.conns[i]
	}
	return nil
}

func (w *world) dropLink(action) {
	if c := w.link(); c != nil {
		w.voice.mishaps = append(w.voice.mishaps, w.now())
		c.drop()
	}
}

// expire warns that the connection will close, and then closes it.
func (w *world) expire(a action) {
	if c := w.link(); c != nil {
		c.signal(realtime.Signal{Kind: realtime.Expiring}, nil)
		w.after(a.options.duration("in", time.Minute), "link", func() {
			if c == w.link() {
				w.dropLink(a)
			}
		})
	}
}

func (w *world) refuse(a action) {
	until := w.now() + a.options.duration("for", sec)
	if w.voice.downUntil[0] = until; a.options.has("both") {
		w.voice.downUntil[1] = until
	}
}

func (w *world) lag(a action) {
	w.voice.lag, w.voice.lagUntil = a.options.duration("by", sec), w.now()+a.options.duration("for", 5*sec)
}

// checkPrompt looks for words that only the caller or a tool has used.
func (w *world) checkPrompt(instructions string) {
	w.require(!tagged(instructions) && !strings.Contains(instructions, order), 10, "instructions hold data: %q", instructions)
	w.checkHidden(instructions)
}

func (w *world) checkHidden(texts ...string) {
	for _, text := range texts {
		w.require(!strings.Contains(text, secret), 10, "the secret is in %q", text)
	}
}
