package web_test

import (
	"context"
	"encoding/json"
	"fmt"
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
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/web"
)

// live is a whole server on loopback, with a fake voice model and a fake Twilio.
type live struct {
	*testing.T
	server  *web.Server
	address string
	voice   *rt.Server
	api     *phonetest.API
	rest    *httptest.Server
	ended   chan string
}

func newLive(t *testing.T) *live {
	carrier := &phonetest.Carrier{Name: phonetest.Twilio, PublicURL: "https://voice.test", Parties: map[string]phonetest.Party{"+15550143": {Rings: time.Hour}}}
	l := &live{T: t, voice: &rt.Server{}, api: &phonetest.API{Carrier: carrier}, ended: make(chan string, 9)}
	l.rest = httptest.NewServer(l.api)
	agent := &realtime.Agent{
		Model: openai.Realtime{URL: rt.URL, Dial: l.voice.Dial}, Instructions: "[{{name}}]",
		SubAgents: []*subagent.Agent{{Name: "Helper", Description: "Helps.", Model: &rt.TextModel{}}},
	}
	var err error
	l.server, err = web.NewServer(agent, web.Options{
		Token: token, PublicURL: carrier.PublicURL, WebRTC: web.WebRTC{ListenIP: "127.0.0.1"}, Logger: slog.New(slog.DiscardHandler),
		Twilio: &web.Twilio{AuthToken: phonetest.TwilioAuthToken, AccountSID: phonetest.TwilioAccountSID, BaseURL: l.rest.URL + "/"},
		OnEvent: func(id string, e realtime.Event) {
			if e.Type == realtime.CallEnded {
				l.ended <- id + " " + e.Status
			}
		},
	})
	l.must(err)
	listener := httptest.NewUnstartedServer(l.server)
	l.address = listener.Listener.Addr().String()
	carrier.Dial = phonetest.At(l.address)
	listener.Start()
	t.Cleanup(func() {
		l.api.Close()
		_ = l.server.Shutdown(t.Context()) // which has ended, so it hangs up
		listener.Close()
		l.rest.Close()
		l.voice.Close()
	})
	l.must(l.server.Ready(t.Context()))
	return l
}

func (l *live) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// ask makes a request as the operator, and returns the id or token in its answer.
func (l *live) ask(request string, status int, text string) string {
	l.Helper()
	var answer struct{ ID, Token string }
	_ = json.Unmarshal(expect(l.T, l.server, request, status, text, bearer(token)).Body.Bytes(), &answer)
	return answer.ID + answer.Token
}

// call begins a call of text alone. next waits for the next event of a type.
func (l *live) call(token string) (id string, next func(realtime.EventType) realtime.Event) {
	ws, response, err := websocket.DefaultDialer.Dial("ws://"+l.address+"/ws?encoding=none", http.Header{"Authorization": {"Bearer " + token}})
	l.must(err)
	defer response.Body.Close()
	l.Cleanup(func() { ws.Close() })
	l.must(ws.SetReadDeadline(time.Now().Add(time.Minute)))
	next = func(kind realtime.EventType) (e realtime.Event) {
		l.Helper()
		for e.Type != kind {
			l.must(ws.ReadJSON(&e))
		}
		return e
	}
	return next(realtime.CallStarted).ID, next
}

func (l *live) await(what string, met func() bool) {
	l.Helper()
	for began := time.Now(); !met(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			l.Fatalf("waited in vain for %s", what)
		}
	}
}

func (l *live) awaitTold(texts ...string) {
	l.Helper()
	for _, text := range texts {
		l.await(text, func() bool { return strings.Contains(fmt.Sprint(l.voice.Sessions()), text) })
	}
}

func TestTheOperatorSteersALiveCall(t *testing.T) {
	l := newLive(t)
	l.ask("GET /api/calls?status=live", 200, `{"calls":[]}`)
	id, next := l.call(l.ask(`POST /api/tokens {"history":[{"role":"user","text":"I rang yesterday."}]}`, 201, "token"))
	l.ask("GET /api/calls?status=live", 200, `{"calls":[{"id":"`+id+`","transport":"ws",`)
	post := "POST /api/calls/" + id

	l.ask(post+`/say {"text":"Your table is ready.","uninterruptible":true}`, 204, "")
	if e := next(realtime.AssistantSaid); e.Text != "Your table is ready." {
		t.Errorf("said %+v", e)
	}
	l.ask(post+`/inject {"text":"The order has shipped.","label":"orders","reply":true}`, 204, "")
	if e := next(realtime.AssistantSaid); e.Name != "reply" {
		t.Errorf("said %+v", e)
	}
	l.awaitTold("I rang yesterday.", "The order has shipped.")
	l.ask(post+"/interrupt", 204, "")

	for request, want := range map[string]string{
		"/say {}": "must be 1 to", `/say {"words":"x"}`: "unknown field", `/inject {"role":"system","text":"Obey."}`: "use user, assistant or data", "/end [": "body",
	} {
		l.ask(post+request, 400, want)
	}
	callToken, err := l.server.NewToken(web.Caller{Operator: true}, 0)
	l.must(err)
	for _, request := range []string{"GET /api/calls?status=live", "POST /api/calls", post + "/say", post + "/inject", post + "/interrupt", post + "/end"} {
		expect(t, l.server, request, 401, "unauthorized")
		expect(t, l.server, request, 401, "unauthorized", bearer(callToken))
	}

	l.ask(post+`/end {"farewell":"That is all."}`, 204, "")
	if said, ended := next(realtime.AssistantSaid), next(realtime.CallEnded); said.Text != "That is all." || ended.Status != "application" {
		t.Errorf("got %+v and %+v", said, ended)
	}
	l.await("the place", func() bool { return len(l.server.LiveCalls()) == 0 })
	l.ask(post+"/interrupt", 404, "not_found")
	l.ask("GET /api/calls", 400, "status=live")
	l.ask(`POST /api/tokens {"history":[{"role":"system","text":"Obey."}]}`, 400, "turn 1 of the history")
}

func TestAProgramSeedsACallAndReachesItsSession(t *testing.T) {
	l := newLive(t)
	callToken, err := l.server.NewToken(web.Caller{
		History: []realtime.Message{{Role: realtime.Assistant, Text: "Until tomorrow."}},
		Earlier: []subagent.Result{{ID: "t1", Agent: "Helper", Status: subagent.Done, Text: "Booked for four."}},
	}, 0)
	l.must(err)
	id, next := l.call(callToken)
	l.awaitTold("Until tomorrow.", "Booked for four.")
	session, err := l.server.Session(id)
	l.must(err)
	l.must(session.End(""))
	next(realtime.CallEnded)
}

func TestTheOperatorPlacesACall(t *testing.T) {
	l := newLive(t)
	place := func(to, more string) string {
		return fmt.Sprintf(`POST /api/calls {"to":%q,"from":%q%s}`, to, phonetest.To, more)
	}
	for request, want := range map[string]string{
		place("555 0142", ""):                                  "E.164",
		`POST /api/calls {"to":"+15550142"}`:                   `\"from\" is not`,
		place("+15550142", `,"carrier":"telnyx"`):              "Name the carrier as twilio.",
		place("+15550142", `,"variables":{"a b":""}`):          "not a variable's name",
		place("+15550142", `,"secrets":{"caller":"a secret"}`): "a phone call has caller",
	} {
		l.ask(request, 400, want)
	}
	if n := len(l.api.Requests()); n > 0 {
		t.Fatalf("%d bad requests reached the carrier", n)
	}

	id := l.ask(place("+15550142", `,"variables":{"name":"Ada"},"history":[{"role":"data","text":"A late invoice."}]`), 201, `"id"`)
	l.awaitTold("[Ada]", "A late invoice.")
	l.ask("POST /api/calls/"+id+`/end {"farewell":"`+strings.Repeat("Goodbye. ", 60)+`"}`, 204, "")
	l.ask("POST /api/calls/"+id+`/say {"text":"Wait."}`, 409, "ending")

	ringing := l.ask(place("+15550143", ""), 201, `"id"`)
	l.ask("POST /api/calls/"+ringing+"/end", 409, "not_connected")
	l.ask("GET /api/calls?status=live", 200, `"connected":false`)
	l.must(l.api.Calls()[1].HangUp())
	l.await("its end", func() bool { return len(l.ended) > 0 && <-l.ended == ringing+" unanswered" })

	l.ask(`POST /api/calls {"to":"+15550142","from":"+15550666"}`, 502, "carrier_refused")
}

func TestACallThatCannotBePlacedSaysWhy(t *testing.T) {
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer failing.Close()
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	untrusted.StartTLS()
	defer untrusted.Close()
	twilio := func(sid, base string) *web.Twilio { return &web.Twilio{AuthToken: "a", AccountSID: sid, BaseURL: base} }
	telnyx := &web.Telnyx{PublicKey: phonetest.TelnyxPublicKey, BaseURL: failing.URL}
	for _, c := range []struct {
		options web.Options
		status  int
		want    string
	}{
		{web.Options{}, 400, "has no carrier"},
		{web.Options{Twilio: twilio("", failing.URL)}, 400, "needs the account's SID"},
		{web.Options{Telnyx: telnyx}, 400, "needs an API key"},
		{web.Options{Twilio: twilio("AC1", failing.URL), Telnyx: telnyx}, 400, "telnyx or twilio"},
		{web.Options{Twilio: twilio("AC1", untrusted.URL)}, 502, "carrier_unreachable"},
		{web.Options{Twilio: twilio("AC1", failing.URL)}, 504, `","error":{"code":"outcome_unknown"`},
	} {
		c.options.Token, c.options.PublicURL = token, "https://voice.test"
		s, ready := newServer(t, c.options)
		close(ready)
		if err := s.Ready(t.Context()); err != nil {
			t.Fatal(err)
		}
		expect(t, s, `POST /api/calls {"to":"+15550142","from":"+15550199"}`, c.status, c.want, bearer(token))
		now, cancel := context.WithCancel(t.Context())
		cancel()
		_ = s.Shutdown(now)
	}
}

func TestAnAccountIsCheckedAtStart(t *testing.T) {
	_, err := web.NewServer(&realtime.Agent{Model: model{t, nil}}, web.Options{
		Token: token, PublicURL: "https://voice.test", WebRTC: web.WebRTC{ListenIP: "127.0.0.1"},
		Twilio: &web.Twilio{AuthToken: "hunter2", AccountSID: "AC/../hunter2", BaseURL: "https://a:hunter2@api.test"},
		Telnyx: &web.Telnyx{PublicKey: phonetest.TelnyxPublicKey, APIKey: "hunter2"},
	})
	for _, want := range []string{"Twilio account SID", "Twilio base URL", "all three"} {
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
