package web_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/rtvoice/rtvoice/internal/phonetest"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/openai"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/web"
)

func TestALinesCeilingReachesItsCall(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	voice := &rt.Server{Reply: func(r rt.Request) rt.Reply {
		if r.Last().Text == "look" {
			return rt.Reply{Calls: []tools.Call{{Name: "look"}}}
		}
		return rt.Reply{Text: "Done."}
	}}
	defer voice.Close()
	voice.Script(rt.Transcript{Text: "look"})
	ceilings := make(chan tools.Level, 1)
	look := tools.New("look", "Look.", func(ctx context.Context, _ struct{}) (string, error) {
		ceilings <- tools.ScopeOf(ctx).UserCeiling
		return "", nil
	})
	expectCeiling := func(want tools.Level) {
		t.Helper()
		select {
		case got := <-ceilings:
			if got != want {
				t.Errorf("the ceiling is %d, want %d", got, want)
			}
		case <-time.After(30 * time.Second):
			t.Fatal("the tool did not run")
		}
	}
	carrier := phonetest.Carrier{Name: "twilio", PublicURL: "https://voice.test"}
	s, err := web.NewServer(&realtime.Agent{Model: openai.Realtime{URL: rt.URL, Dial: voice.Dial}, Tools: []tools.Tool{look}}, web.Options{
		Token: token, PublicURL: carrier.PublicURL, Twilio: &web.Twilio{AuthToken: phonetest.TwilioAuthToken}, PhoneCeiling: tools.Internal,
		WebRTC: web.WebRTC{ListenIP: "127.0.0.1"}, Logger: slog.New(slog.DiscardHandler),
	})
	must(err)
	listener := httptest.NewServer(s)
	defer listener.Close()
	defer func() { must(s.Shutdown(t.Context())) }()
	must(s.Ready(t.Context()))

	var issued struct{ Token string }
	must(json.Unmarshal(expect(t, s, `POST /api/tokens {"ceiling":"confidential"}`, 201, "token", bearer(token)).Body.Bytes(), &issued))
	ws, response, err := websocket.DefaultDialer.Dial(strings.Replace(listener.URL, "http", "ws", 1)+"/ws?encoding=none",
		http.Header{"Authorization": {"Bearer " + issued.Token}})
	must(err)
	defer response.Body.Close()
	defer ws.Close()
	must(ws.WriteMessage(websocket.TextMessage, []byte(`{"type":"text","text":"look"}`)))
	expectCeiling(tools.Confidential)

	carrier.Dial = phonetest.At(listener.Listener.Addr().String())
	answer, err := carrier.Ring(carrier.NewCall())
	must(err)
	stream, err := carrier.Open(answer.URL)
	must(err)
	defer stream.Drop()
	stream.Start(answer)
	stream.Caller.Speak(300 * time.Millisecond)
	expectCeiling(tools.Internal)
}
