package phonetest

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
)

const streamID = "MZ1"

var errMistake = errors.New("the server sent")

// Stream is a carrier's websocket. End it with HangUp or Drop.
type Stream struct {
	// Caller is the person on the call, who is heard once Start has been called.
	Caller *realtimetest.Caller

	name    string
	ws      *websocket.Conn
	writing chan struct{} // a mutex that lets a virtual clock advance
	frames  atomic.Int64
	stalled atomic.Bool
	marks   sync.Map // the names of those that are out, by our own number

	life    context.Context
	drop    context.CancelFunc
	running sync.WaitGroup
	ended   chan struct{} // closed when err is set
	err     error
}

// Call rings, opens the stream and starts it.
func (c Carrier) Call() (*Stream, error) {
	a, err := c.Ring(c.NewCall())
	if err != nil {
		return nil, err
	}
	s, err := c.Open(a.URL)
	if err == nil {
		s.Start(a)
	}
	return s, err
}

// Open connects, and sends nothing.
func (c Carrier) Open(url string) (*Stream, error) {
	if c.Dial == nil {
		panic("phonetest: a Carrier needs Dial")
	}
	ws, response, err := (&websocket.Dialer{NetDialContext: c.Dial, NetDialTLSContext: c.Dial}).Dial(url, nil)
	if err != nil {
		return nil, err
	}
	_ = response.Body.Close()
	s := &Stream{
		Caller: &realtimetest.Caller{In: Format, Out: Format, FlushReturnsMarks: true, MarkDelay: c.MarkDelay},
		name:   c.Name, ws: ws, writing: make(chan struct{}, 1), ended: make(chan struct{}),
	}
	s.life, s.drop = context.WithCancel(context.Background())
	pong := ws.PingHandler()
	ws.SetPingHandler(func(data string) error {
		if s.stalled.Load() {
			<-s.life.Done()
		}
		return pong(data)
	})
	s.running.Go(func() {
		s.err = s.read()
		s.drop()
		_ = ws.Close()
		close(s.ended)
	})
	return s, nil
}

// StartMessage returns the message with which a stream begins.
func (s *Stream) StartMessage(a Answer) string {
	parameters, _ := json.Marshal(a.Parameters) // strings always encode
	format := `{"event":"start","sequenceNumber":"1","streamSid":%[1]q,"start":{"streamSid":%[1]q,"accountSid":"AC1","callSid":%q,` +
		`"tracks":["inbound"],"customParameters":%s,"mediaFormat":{"encoding":"audio/x-mulaw","sampleRate":8000,"channels":1}}}`
	if s.name == Telnyx {
		format = `{"event":"start","sequence_number":"1","stream_id":%q,"start":{"call_control_id":%q,` +
			`"custom_parameters":%s,"media_format":{"encoding":"PCMU","sample_rate":8000,"channels":1}}}`
	}
	return fmt.Sprintf(format, streamID, a.Call, parameters)
}

// Start begins the stream, and from then on sends a frame every 20 ms.
func (s *Stream) Start(a Answer) {
	s.Send(`{"event":"connected","version":"1.0.0"}`)
	s.Send(s.StartMessage(a))
	s.running.Go(func() {
		_ = s.Caller.Listen(s.life, realtime.Input{ // fails only if called twice
			Audio: func(f audio.Frame) { s.Media(int(s.frames.Add(1)), f.Data) },
			Played: func(id uint64) {
				name, _ := s.marks.LoadAndDelete(id)
				s.event("mark", fmt.Sprintf(`{"name":%q}`, name))
			},
		})
		s.event("stop", "{}")
	})
}

// Send sends any text. If the server has gone, it is lost.
func (s *Stream) Send(message string) {
	s.writing <- struct{}{}
	defer func() { <-s.writing }()
	_ = s.ws.WriteMessage(websocket.TextMessage, []byte(message))
}

func (s *Stream) event(name, body string) {
	id := "streamSid"
	if s.name == Telnyx {
		id = "stream_id"
	}
	s.Send(`{"event":"` + name + `","` + name + `":` + body + `,"` + id + `":"` + streamID + `"}`)
}

// Media sends one chunk of audio.
func (s *Stream) Media(chunk int, data []byte) {
	s.event("media", `{"track":"inbound","chunk":"`+strconv.Itoa(chunk)+`","timestamp":"`+strconv.Itoa(20*chunk)+
		`","payload":"`+base64.StdEncoding.EncodeToString(data)+`"}`)
}

// Press sends a key.
func (s *Stream) Press(digit string) { s.event("dtmf", fmt.Sprintf(`{"digit":%q}`, digit)) }

// Sent returns how much of the Caller's audio has been sent.
func (s *Stream) Sent() time.Duration { return time.Duration(s.frames.Load()) * 20 * time.Millisecond }

// StopReading makes the carrier obey nothing more, and take nothing after the next message. It goes on sending.
func (s *Stream) StopReading() { s.stalled.Store(true) }

// Ended is closed when the stream has, and with it the call.
func (s *Stream) Ended() <-chan struct{} { return s.ended }

// Wait waits for the stream to end. It returns nil if the server closed it
// normally, and otherwise the [websocket.CloseError], or the server's mistake.
func (s *Stream) Wait() error {
	s.running.Wait()
	return s.err
}

// HangUp ends a started stream as a caller does, and waits for the server to close it.
func (s *Stream) HangUp() error {
	s.Caller.HangUp()
	return s.Wait()
}

// Drop cuts the connection without a word.
func (s *Stream) Drop() {
	_ = s.ws.Close()
	s.drop()
	s.running.Wait()
}

func (s *Stream) read() error {
	for count := uint64(1); ; count++ {
		kind, data, err := s.ws.ReadMessage()
		switch {
		case websocket.IsCloseError(err, websocket.CloseNormalClosure):
			return nil
		case err != nil:
			return err
		case s.stalled.Load():
			<-s.life.Done()
			return io.ErrNoProgress
		case kind != websocket.TextMessage:
			return fmt.Errorf("%w a binary message", errMistake)
		}
		if err := s.obey(data, count); err != nil {
			return fmt.Errorf("%w %.200s: %w", errMistake, data, err)
		}
	}
}

func (s *Stream) obey(data []byte, count uint64) error {
	var m struct {
		Event, StreamSid string
		Media            struct{ Payload []byte }
		Mark             struct{ Name string }
	}
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	switch err := d.Decode(&m); {
	case err != nil:
		return err
	case m.StreamSid != streamID && s.name == Twilio, m.StreamSid != "" && s.name == Telnyx:
		return errors.New("its streamSid is wrong")
	case m.Event == "media" && s.name == Telnyx && len(m.Media.Payload) < Format.Bytes(20*time.Millisecond):
		return errors.New("it is under 20 ms")
	case m.Event == "media" && len(m.Media.Payload) > 0:
		return s.Caller.Play(audio.Frame{Format: Format, Data: m.Media.Payload})
	case m.Event == "mark" && strings.TrimSpace(m.Mark.Name) != "":
		s.marks.Store(count, m.Mark.Name)
		return s.Caller.Mark(count)
	case m.Event == "clear":
		return s.Caller.Flush()
	}
	return errors.New("it is not media, a mark or clear")
}
