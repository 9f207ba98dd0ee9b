package realtimetest

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/rtvoice/rtvoice/audio"
)

const (
	maxEvent = 15 << 20
	// maxUnsent is how many events a client may fall behind before it is dropped.
	maxUnsent = 1 << 14
)

// session is one connection. The goroutine that reads it handles its events,
// another writes, and each response has its own. mu is never held while waiting.
type session struct {
	server  *Server
	ws      *websocket.Conn
	number  int
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
	posted  chan struct{}
	expires time.Time

	mu     sync.Mutex
	unsent [][]byte
	serial int
	record Session // the parts that snapshot does not fill in

	modality    string
	output      audio.Format
	toolChoice  string
	transcriber string // empty if there is none
	spoke       bool   // the voice is fixed

	detector     detector
	conversation []*Item
	responses    []*response
}

func newSession(s *Server, ws *websocket.Conn, model string) *session {
	c := &session{
		server: s, ws: ws, posted: make(chan struct{}, 1),
		record:   Session{Model: model, Voice: "alloy", Input: pcm24k},
		modality: "audio", output: pcm24k, toolChoice: "auto",
		detector: detector{turnSettings: defaultTurns},
	}
	if s.Lifetime > 0 {
		c.expires = time.Now().Add(s.Lifetime + time.Second - 1).Truncate(time.Second)
	}
	c.life, c.end = context.WithCancel(context.Background())
	c.emit("session.created", object{"session": c.describe()})
	return c
}

func (c *session) run() {
	defer c.workers.Wait()
	defer c.locked(c.drop)
	c.workers.Go(c.write)
	c.ws.SetReadLimit(2 * maxEvent)
	for {
		kind, message, err := c.ws.ReadMessage()
		if err != nil {
			return
		}
		if c.server.Trace != nil {
			c.server.Trace(true, message)
		}
		c.locked(func() { c.receive(kind, message) })
	}
}

func (c *session) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

// unlocked runs a test's own function, which may wait or call the server.
func (c *session) unlocked(f func()) {
	c.mu.Unlock()
	defer c.mu.Lock()
	f()
}

func (c *session) drop() {
	c.end()
	_ = c.ws.Close()
}

func (c *session) receive(kind int, message []byte) {
	var h header
	var why *refusal
	switch {
	case kind != websocket.TextMessage:
		why = refuse("invalid_event", "", "Events must be sent as text frames.")
	case len(message) > maxEvent:
		why = refuse("invalid_event", "", "The event is larger than 15 MiB.")
	case c.appendPlain(message):
	case json.Unmarshal(message, &h) != nil:
		why = refuse("invalid_json", "", "The event is not a JSON object.")
	default:
		why = c.handle(h.Type, message)
	}
	if why == nil {
		return
	}
	if !why.blameless {
		c.server.record(Refusal{Event: h.Type, Code: why.code, Message: why.message})
	}
	c.emit("error", object{"error": why.wire(h.EventID)})
}

func (c *session) handle(kind string, message []byte) *refusal {
	switch kind {
	case "session.update":
		return with(message, c.update)
	case "input_audio_buffer.append":
		return with(message, c.appendAudio)
	case "input_audio_buffer.commit":
		return with(message, c.commitAudio)
	case "input_audio_buffer.clear":
		return with(message, c.clearAudio)
	case "conversation.item.create":
		return with(message, c.createItem)
	case "conversation.item.truncate":
		return with(message, c.truncateItem)
	case "conversation.item.delete":
		return with(message, c.deleteItem)
	case "conversation.item.retrieve":
		return with(message, c.retrieveItem)
	case "response.create":
		return with(message, c.createResponse)
	case "response.cancel":
		return with(message, c.cancelResponse)
	}
	return invalid("type", kind)
}

func with[E any](message []byte, handle func(E) *refusal) *refusal {
	var event E
	if why := parse(message, &event); why != nil {
		return why
	}
	return handle(event)
}

// newID returns an id that no other connection to the server has.
func (c *session) newID(prefix string) string {
	c.serial++
	return prefix + "_" + strconv.Itoa(c.number) + "_" + strconv.Itoa(c.serial)
}

// emit sends an event with the fields of all the objects.
func (c *session) emit(kind string, fields ...object) {
	event := object{"type": kind, "event_id": c.newID("event")}
	for _, f := range fields {
		for name, value := range f {
			event[name] = value
		}
	}
	message, _ := json.Marshal(event) // it holds only plain values
	c.post(message)
}

func (c *session) post(message []byte) {
	if len(c.unsent) >= maxUnsent {
		c.drop()
	}
	if c.life.Err() == nil {
		c.unsent = append(c.unsent, message)
		nudge(c.posted)
	}
}

func (c *session) write() {
	var expiry <-chan time.Time
	if !c.expires.IsZero() {
		expiry = time.After(time.Until(c.expires))
	}
	for expired := false; !expired; {
		select {
		case <-c.life.Done():
			return
		case <-c.posted:
		case <-expiry:
			expired = true
			why := refuse("session_expired", "", "Your session hit its maximum duration.")
			c.locked(func() { c.emit("error", object{"error": why.wire("")}) })
		}
		var batch [][]byte
		c.locked(func() { batch, c.unsent = c.unsent, nil })
		for _, message := range batch {
			if c.server.Trace != nil {
				c.server.Trace(false, message)
			}
			if c.ws.WriteMessage(websocket.TextMessage, message) != nil {
				return // the reader ends the session
			}
		}
	}
	_ = c.ws.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, ""), time.Now().Add(time.Second))
	pause(c.life, time.Second) // for the client to read that, and close
	c.locked(c.drop)
}

// nudge wakes whoever waits on a channel with room for one.
func nudge(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

// pause waits for d, and reports whether ctx is still alive.
func pause(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
