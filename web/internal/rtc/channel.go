package rtc

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/pion/webrtc/v4"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/web/internal/host"
)

const (
	channelLabel = "events"
	turnQueue    = 16
	// messageRate is how many messages of any type may come in a second.
	messageRate  = 50
	messageBurst = 200
	// maxEvent bounds a message to a peer that would take more. It is Chromium's limit.
	maxEvent = 256 << 10
	// maxBacklog is how much may be unacknowledged before the next event waits.
	maxBacklog = 256 << 10
	// playout is allowed for the last audio to pass through a browser's buffers.
	playout = 250 * time.Millisecond
	// partWait bounds the wait for the last audio, and that for the last events.
	partWait = 2 * time.Second
)

var (
	errChannels = host.BadRequest(`Open one data channel, labelled "events".`)
	errMessage  = host.BadRequest(`A message must be JSON, like {"type":"text","text":"Hello"}.`)
	errUnread   = errors.New("the peer does not read its events")
	errFlood    = &host.Refusal{Status: http.StatusTooManyRequests, Code: "rate_limited", Message: "Messages came at over fifty a second. Send fewer."}
)

func (p *peer) onChannel(c *webrtc.DataChannel) {
	if c.Label() != channelLabel || !p.channel.CompareAndSwap(nil, c) {
		p.refuseChannel()
		return
	}
	c.SetBufferedAmountLowThreshold(maxBacklog)
	c.OnBufferedAmountLow(func() {
		select {
		case p.drained <- struct{}{}:
		default:
		}
	})
	c.OnOpen(func() { close(p.opened) })
	c.OnClose(p.cut) // pion also closes it on a message that is too large
	c.OnMessage(p.onMessage)
}

// refuseChannel ends the call at a stray channel, and the link at a second: pion
// would go on accepting and keeping them for as long as the call took to wind down.
func (p *peer) refuseChannel() {
	p.end(errChannels)
	if p.strayed.Swap(true) {
		p.cut()
		_ = p.conn.SCTP().Stop() // fails only at telling a peer that has gone
	}
}

func (p *peer) onMessage(raw webrtc.DataChannelMessage) {
	defer p.call.Recover()
	if !p.messages.Allow() {
		p.end(errFlood)
		return
	}
	var m struct {
		Type string `json:"type"`
		Text string `json:"text"`
		// Number counts typed turns, for a client that sends its last ones again on rejoining.
		Number uint64 `json:"n"`
	}
	err := json.Unmarshal(raw.Data, &m)
	switch {
	case m.Type == "hang_up":
		p.end(nil)
	case m.Type == "answer":
		if a, err := host.ReadAnswer(raw.Data); err != nil {
			p.end(err)
		} else {
			p.queue(func(to realtime.Input) { to.Answer(a.Question, a.Yes) })
		}
	case m.Type != "" && m.Type != "text": // from a newer client
	case err != nil:
		p.end(errMessage)
	case m.Type == "text":
		p.queue(func(to realtime.Input) {
			if p.call.isNew(m.Number) {
				to.Text(m.Text)
			}
		})
	}
}

func (p *peer) queue(turn func(realtime.Input)) {
	select {
	case p.turns <- turn:
	case <-p.life.Done():
	}
}

// send writes an event. It ends the call of a peer that has stopped reading.
func (p *peer) send(e realtime.Event) error {
	if e.Type == realtime.CallEnded { // a page may close as soon as it is told
		pause(p.life, min(time.Until(p.ends().Add(playout)), partWait))
	}
	c := p.channel.Load()
	for c.BufferedAmount() > maxBacklog {
		select {
		case <-p.drained:
		case <-p.life.Done():
			return errUnread
		case <-p.call.Context().Done():
			return errUnread
		case <-time.After(linkTimeout):
			p.end(errUnread)
		}
	}
	message, fits := encodeEvent(e, int(min(maxEvent, p.conn.SCTP().GetCapabilities().MaxMessageSize)))
	if !fits {
		return nil
	}
	return c.SendText(message)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// encodeEvent returns an event's JSON in at most limit bytes. One that is too large
// keeps the start of its text, loses its other long fields, and is marked as truncated.
func encodeEvent(e realtime.Event, limit int) (message string, fits bool) {
	data, err := json.Marshal(e)
	if err == nil && len(data) <= limit {
		return string(data), true
	}
	e.Arguments, e.Unheard, e.Data = "", "", nil
	e.Text = strings.ToValidUTF8(e.Text[:min(len(e.Text), limit/8)], "") // escaping makes a byte six at most
	data, err = json.Marshal(e)
	message = strings.TrimSuffix(string(data), "}") + `,"truncated":true}`
	return message, err == nil && len(message) <= limit
}

// part tells the peer why the call failed, if that is for its eyes, and closes the
// channel. The peer closes its side in turn, once it has had every message.
func (p *peer) part(err error) {
	p.end(nil)
	c := p.channel.Load()
	if refusal, ok := errors.AsType[*host.Refusal](err); ok {
		message, _ := json.Marshal(struct { // of strings, so it cannot fail
			Type string `json:"type"`
			*host.Refusal
		}{"error", refusal})
		_ = c.SendText(string(message)) // fails only if the peer has gone
	}
	if c.Close() == nil {
		pause(p.link, partWait)
	}
}
