package plain_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/internal/phonetest"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/openai"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/web/internal/host"
	"github.com/rtvoice/rtvoice/web/internal/plain"
)

// server is the route and a fake model, on a virtual clock. Its bubble fails on any goroutine that is left.
type server struct {
	*testing.T
	host  *host.Host
	voice *rt.Server
	dial  phonetest.Dialer
}

func withServer(t *testing.T, test func(*server)) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{T: t, voice: &rt.Server{Reply: func(r rt.Request) rt.Reply {
			if r.Say == "" && r.Last().Text == "pay" {
				return rt.Reply{Calls: []tools.Call{{Name: "pay"}}}
			}
			return rt.Reply{Text: "You said " + r.Last().Text, Audio: 2 * time.Second}
		}}}
		t.Cleanup(s.voice.Close)
		pay := tools.New("pay", "Pay the bill.", func(context.Context, struct{}) (string, error) { return "Paid.", nil })
		pay.Confirm, pay.Level = true, tools.Confidential
		s.host = host.New(host.Config{
			Agent: &realtime.Agent{Model: openai.Realtime{URL: rt.URL, APIKey: "key", Dial: s.voice.Dial}, Tools: []tools.Tool{pay}},
			Token: "secret", MaxCalls: 10, CallRate: 100, Log: slog.New(slog.DiscardHandler),
		})
		s.must(s.host.Prepared(t.Context()))
		s.dial = phonetest.Serve(t, plain.Handler(s.host))
		t.Cleanup(func() { _ = s.host.Shutdown(t.Context()) })
		test(s)
	})
}

func (s *server) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// client keeps what it is sent, and acknowledges nothing by itself.
type client struct {
	*server
	ws       *websocket.Conn
	messages chan message
	closed   error // set when messages is closed
	audio    int   // bytes, among the messages passed so far
}

type message struct {
	Type, Status, Text, Code string
	ID                       json.RawMessage
	raw                      []byte
}

// connect returns a client or, if it is refused, the status and the body.
func (s *server) connect(query, token string, subprotocols ...string) (*client, string) {
	dialer := websocket.Dialer{NetDialContext: s.dial, Subprotocols: subprotocols}
	ws, response, err := dialer.Dial("ws://voice.test/ws"+query, http.Header{"Authorization": {"Bearer " + token}})
	if response == nil {
		s.Fatal(err)
	}
	defer response.Body.Close()
	if err != nil {
		body, _ := io.ReadAll(response.Body)
		return nil, fmt.Sprint(response.StatusCode, " ", string(body))
	}
	c := &client{server: s, ws: ws, messages: make(chan message, 1000)}
	s.Cleanup(func() { ws.Close() })
	go func() {
		defer close(c.messages)
		defer ws.Close()
		for {
			var m message
			var kind int
			if kind, m.raw, c.closed = ws.ReadMessage(); c.closed != nil {
				return
			}
			if kind == websocket.TextMessage && json.Unmarshal(m.raw, &m) != nil {
				s.Errorf("%s is not JSON", m.raw)
			}
			c.messages <- m
		}
	}()
	return c, ""
}

func (s *server) call(query string) *client {
	s.Helper()
	c, refusal := s.connect(query, "secret")
	if c == nil {
		s.Fatal(refusal)
	}
	return c
}

func (c *client) send(text string) { _ = c.ws.WriteMessage(websocket.TextMessage, []byte(text)) }

func (c *client) await(kind string) message {
	c.Helper()
	for limit := time.After(time.Minute); ; {
		select {
		case m, open := <-c.messages:
			switch {
			case !open:
				c.Fatalf("closed before %s: %v", kind, c.closed)
			case m.Type == kind:
				return m
			case m.Type == "":
				c.audio += len(m.raw)
			}
		case <-limit:
			c.Fatalf("no %s", kind)
		}
	}
}

func (c *client) wantClose(status int) {
	c.Helper()
	if m, open := <-c.messages; open || !websocket.IsCloseError(c.closed, status) {
		c.Errorf("got %s, want a close with %d", m.raw, status)
	}
}

func TestSpeechGoesBothWaysInTheFormatThatWasAskedFor(t *testing.T) {
	for query, f := range map[string]audio.Format{
		"":                {Encoding: audio.PCM16, Rate: 24000},
		"?rate=44100":     {Encoding: audio.PCM16, Rate: 44100},
		"?encoding=mulaw": {Encoding: audio.MuLaw, Rate: 8000},
		"?encoding=alaw":  {Encoding: audio.ALaw, Rate: 8000},
	} {
		withServer(t, func(s *server) {
			s.voice.Script(rt.Transcript{Text: "hello"})
			c := s.call(query)
			stated := fmt.Sprintf(`{"encoding":"%v","rate":%d}`, f.Encoding, f.Rate)
			if first := <-c.messages; first.Type != "ready" || !strings.Contains(string(first.raw), `"input":`+stated+`,"output":`+stated) {
				t.Errorf("the first message is %s", first.raw)
			}
			microphone := &rt.Caller{In: f}
			microphone.Speak(500 * time.Millisecond)
			time.AfterFunc(1200*time.Millisecond, microphone.HangUp)
			s.must(microphone.Listen(s.Context(), realtime.Input{Audio: func(f audio.Frame) {
				s.must(c.ws.WriteMessage(websocket.BinaryMessage, f.Data[:7])) // within a sample
				s.must(c.ws.WriteMessage(websocket.BinaryMessage, f.Data[7:]))
			}}))
			// No mark is acknowledged.
			if said := c.await("assistant_said"); said.Text != "You said hello" || (f.Duration(c.audio)-2*time.Second).Abs() > time.Millisecond {
				t.Errorf("%v: got %s after %v of audio", f, said.raw, f.Duration(c.audio))
			}
		})
	}
}

func TestAcknowledgementsSayHowMuchWasHeardBeforeAClear(t *testing.T) {
	withServer(t, func(s *server) {
		c := s.call("")
		c.send(`{"type":"text","text":"one"}`)
		first := c.await("mark")
		time.Sleep(400 * time.Millisecond) // a speaker that is slow to start
		c.send(`{"type":"played","id":` + string(first.ID) + `}`)
		time.Sleep(300 * time.Millisecond)
		c.send(`{"type":"text","text":"two"}`)
		c.await("clear")
		time.Sleep(time.Second)
		if cuts := s.voice.Sessions()[0].Cuts; len(cuts) != 1 || cuts[0].Kept != 300*time.Millisecond {
			t.Errorf("the model's speech was cut as %+v", cuts)
		}
	})
}

func TestACallOfTextAndKeys(t *testing.T) {
	withServer(t, func(s *server) {
		c := s.call("?encoding=none")
		c.send(`{"type":"from a later version","id":"x"}`)
		c.send(`{"type":"digit","digit":"7"}`)
		key := c.await("keypad")
		c.await("assistant_said")
		c.send(`{"type":"text","text":"hi"}`)
		said := c.await("assistant_said")
		c.send(`{"type":"hang_up"}`)
		if ended := c.await("call_ended"); key.Text != "7" || said.Text != "You said hi" || ended.Status != "hang_up" || c.audio > 0 {
			t.Errorf("got %s, %s, %s and %d bytes of audio", key.raw, said.raw, ended.raw, c.audio)
		}
		c.wantClose(websocket.CloseNormalClosure)
	})
}

func TestAClickAnswersOnlyItsOwnApproval(t *testing.T) {
	for yes, paid := range map[string]bool{"true": true, "false": false} {
		withServer(t, func(s *server) {
			c := s.call("?encoding=none")
			c.send(`{"type":"text","text":"pay"}`)
			id := c.await("question_opened").ID
			for state := ""; state != realtime.StateAsking; {
				state = c.await("state").Status
			}
			c.send(fmt.Sprintf(`{"type":"answer","id":"q99","yes":%t}`, !paid))
			c.send(fmt.Sprintf(`{"type":"answer","id":%s,"yes":%s}`, id, yes))
			if ended := c.await("tool_ended"); (ended.Text == "Paid.") != paid {
				t.Errorf("%s gave %s", yes, ended.raw)
			}
		})
	}
}

func TestARefusalComesBeforeTheUpgradeAndSpendsNothing(t *testing.T) {
	withServer(t, func(s *server) {
		token, err := s.host.NewToken(host.Pass{}, time.Now().Add(time.Minute))
		s.must(err)
		refused := func(want, query, token string, subprotocols ...string) {
			t.Helper()
			if _, got := s.connect(query, token, subprotocols...); !strings.HasPrefix(got, want+` {"error":{"code":`) {
				t.Errorf("%q %q gave %q, want %s", query, subprotocols, got, want)
			}
		}
		refused("401", "", "")
		refused("401", "", "", "rtvoice", "bearer.wrong")
		refused("400", "", "", "bearer."+token)
		for _, query := range []string{"?token=" + token, "?rate=0", "?rate=fast", "?encoding=mp3", "?encoding=mulaw&rate=16000", "?encoding=none&rate=8000"} {
			refused("400", query, token)
		}
		if n := len(s.voice.Sessions()); n > 0 {
			t.Errorf("%d model connections", n)
		}

		c, refusal := s.connect("", "", "rtvoice", "bearer."+token)
		if c == nil || c.ws.Subprotocol() != "rtvoice" {
			t.Fatalf("a browser's token gave %q", refusal)
		}
		c.await("call_started")
		refused("401", "", token)
	})
}

func TestBadInputIsNamedAndEndsTheCall(t *testing.T) {
	for _, bad := range []struct {
		code, query, data string
		kind, times       int
	}{
		{code: "bad_request", data: "hello"},
		{code: "bad_request", data: `{"text":"hello"}`},
		{code: "bad_request", data: `{"type":"played","id":"1"}`},
		{code: "bad_request", data: `{"type":"digit","digit":"12"}`},
		{code: "bad_request", data: "\x00\x00", kind: websocket.BinaryMessage, query: "?encoding=none"},
		{code: "bad_request", data: `{"type":"answer","yes":true}`},
		{code: "bad_request", data: `{"type":"answer","id":"q1"}`},
		{code: "bad_request", data: `{"type":"answer","id":"q1","yes":"no"}`},
		{code: "too_large", data: `{"type":"text","text":"` + strings.Repeat("a", 16<<10+1) + `"}`},
		{code: "too_large", data: strings.Repeat("\x00", 64<<10+1), kind: websocket.BinaryMessage},
		{code: "audio_rate", data: strings.Repeat("\xff", 64<<10), kind: websocket.BinaryMessage, query: "?encoding=mulaw", times: 3},
		{code: "text_rate", data: `{"type":"text","text":" "}`, times: 11},
	} {
		withServer(t, func(s *server) {
			c := s.call(bad.query)
			for range cmp.Or(bad.times, 1) {
				_ = c.ws.WriteMessage(cmp.Or(bad.kind, websocket.TextMessage), []byte(bad.data))
			}
			if ended, refusal := c.await("call_ended"), c.await("error"); ended.Status != "failed" || refusal.Code != bad.code {
				t.Errorf("%.40q gave %s and %s", bad.data, ended.raw, refusal.raw)
			}
			c.wantClose(websocket.ClosePolicyViolation)
		})
	}
}

func TestTheAssistantEndsACallCleanlyAfterItsGoodbye(t *testing.T) {
	withServer(t, func(s *server) {
		s.voice.Reply = func(rt.Request) rt.Reply {
			return rt.Reply{Text: "Farewell.", Audio: 4 * time.Second, Calls: []tools.Call{{Name: "end_call"}}}
		}
		c := s.call("?encoding=mulaw")
		c.send(`{"type":"text","text":"bye"}`)
		c.await("assistant_started")
		began := time.Now()
		ended := c.await("call_ended")
		c.wantClose(websocket.CloseNormalClosure)
		if took := time.Since(began); ended.Status != "ended" || c.audio != 4*8000 || took < 4*time.Second || took > 5*time.Second {
			t.Errorf("got %s after %v and %d bytes", ended.raw, took, c.audio)
		}
	})
}
