package web_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/web"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const token = "the-server-token"

// model is ready when it is told so, and must never be dialled.
type model struct {
	t     *testing.T
	ready chan error
}

func (m model) Prepare(ctx context.Context, _ realtime.Setup) error {
	select {
	case err := <-m.ready:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m model) Connect(context.Context, realtime.Setup) (realtime.Conn, error) {
	m.t.Error("the model was dialled")
	return nil, errors.ErrUnsupported
}

func newServer(t *testing.T, o web.Options) (*web.Server, chan<- error) {
	t.Helper()
	m := model{t, make(chan error, 1)}
	o.WebRTC.ListenIP, o.Logger = "127.0.0.1", slog.New(slog.DiscardHandler)
	s, err := web.NewServer(&realtime.Agent{Model: m}, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Shutdown(context.Background()) })
	return s, m.ready
}

// expect makes a request such as "GET /healthz" from loopback, with a body after
// a second space. Host and Remote are given as headers.
func expect(t *testing.T, h http.Handler, request string, status int, text string, headers ...string) *httptest.ResponseRecorder {
	t.Helper()
	parts := append(strings.SplitN(request, " ", 3), "")
	r := httptest.NewRequest(parts[0], parts[1], strings.NewReader(parts[2]))
	r.Host, r.RemoteAddr = "localhost:8080", "127.0.0.1:5000"
	for _, header := range headers {
		switch name, value, _ := strings.Cut(header, ": "); name {
		case "Host":
			r.Host = value
		case "Remote":
			r.RemoteAddr = value
		default:
			r.Header.Set(name, value)
		}
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	if w.Code != status || !strings.Contains(w.Body.String(), text) {
		t.Errorf("%.80s %v: got %d %.200s, want %d with %q", request, headers, w.Code, w.Body, status, text)
	}
	return w
}

func bearer(token string) string { return "Authorization: Bearer " + token }

func TestWithoutATokenOnlyThisMachineIsServed(t *testing.T) {
	s, _ := newServer(t, web.Options{})
	for _, local := range []string{"Host: 127.0.0.1", "Host: [::1]:80", "Remote: [::1]:9", "Origin: http://localhost:8080"} {
		expect(t, s, "POST /api/tokens", 201, "token", local)
	}
	for _, other := range []string{"Remote: 192.0.2.1:9", "Host: rebound.example", "Host: localhost.example", "X-Forwarded-For: 192.0.2.1", "X-Real-IP: 192.0.2.1"} {
		expect(t, s, "POST /api/tokens", 403, "not_local", other)
	}
	for _, origin := range []string{"http://localhost:3000", "https://other.example", "null"} {
		expect(t, s, "GET /ws", 403, `"origin"`, "Origin: "+origin)
	}
}

func TestOnlyTheServersTokenOpensTheOperatorsRoutes(t *testing.T) {
	s, _ := newServer(t, web.Options{Token: token})
	var issued struct{ Token string }
	w := expect(t, s, `POST /api/tokens {"operator":true}`, 201, "expires_at", bearer(token), "Remote: 192.0.2.1:9")
	if err := json.Unmarshal(w.Body.Bytes(), &issued); err != nil {
		t.Fatal(err)
	}
	for _, route := range []string{"POST /api/tokens", "GET /metrics", "GET /x/../metrics", "POST /%61pi/tokens", "GET /metrics?token=" + token} {
		expect(t, s, route, 401, "unauthorized")
		expect(t, s, route, 401, "unauthorized", bearer(issued.Token))
	}
	expect(t, s, "GET /metrics", 200, "rtvoice_calls_active", bearer(token))
	expect(t, s, "GET /healthz", 200, "ok")
}

func TestABadRequestForATokenSaysWhy(t *testing.T) {
	s, _ := newServer(t, web.Options{})
	for body, cause := range map[string]string{
		`{"variable":{}}`: "unknown field", `{"variables":{"a":1}}`: "variables", `{"variables":{"a b":""}}`: "name",
		`{"ttl_seconds":3601}`: "an hour", `{"ttl_seconds":-1}`: "an hour", `{`: "EOF",
		`{"ceiling":"secret"}`: "not one of public",
	} {
		expect(t, s, "POST /api/tokens "+body, 400, cause)
	}
	expect(t, s, `POST /api/tokens {"variables":{"a":"`+strings.Repeat("x", 64<<10), 413, "too_large")
}

func TestAnAllowedOriginMayCallButNotOperate(t *testing.T) {
	s, _ := newServer(t, web.Options{Token: token, AllowedOrigins: []string{"https://App.example:443/"}})
	w := expect(t, s, "OPTIONS /rtc", 204, "", "Origin: https://app.example")
	if got := w.Header().Get("Access-Control-Allow-Origin"); got != "https://app.example" {
		t.Errorf("allowed %q", got)
	}
	expect(t, s, "OPTIONS /rtc", 403, "origin", "Origin: http://app.example")
	expect(t, s, "POST /api/tokens", 403, "origin", "Origin: https://app.example", bearer(token))
}

func TestAnApplicationBringsItsOwnAuthenticator(t *testing.T) {
	s, _ := newServer(t, web.Options{Authenticate: func(r *http.Request) (web.Caller, error) {
		if r.Header.Get("Cookie") != "user=1" {
			return web.Caller{}, errors.New("a private reason")
		}
		return web.Caller{}, nil
	}})
	expect(t, s, "GET /rtc/config", 200, "ice_servers", "Cookie: user=1", "Remote: 192.0.2.1:9")
	expect(t, s, "GET /rtc/config", 401, "The token is")
	expect(t, s, "POST /api/tokens", 401, "unauthorized", "Cookie: user=1")
}

func TestReadinessFollowsTheModelsAndTheDrain(t *testing.T) {
	s, ready := newServer(t, web.Options{})
	expect(t, s, "GET /readyz", 503, "preparing")
	ready <- nil
	if err := s.Ready(t.Context()); err != nil {
		t.Fatal(err)
	}
	expect(t, s, "GET /readyz", 200, "ok")
	_ = s.Shutdown(t.Context())
	expect(t, s, "GET /readyz", 503, "draining")
	expect(t, s, "GET /healthz", 200, "ok")

	s, ready = newServer(t, web.Options{})
	ready <- errors.New("a private reason")
	if err := s.Ready(t.Context()); err == nil {
		t.Error("a model that failed is ready")
	}
	expect(t, s, "GET /readyz", 503, "unavailable")
}

func TestItMountsUnderAnyPrefix(t *testing.T) {
	s, _ := newServer(t, web.Options{Token: token})
	mux := http.NewServeMux()
	mux.Handle("/", s)
	mux.Handle("/plain/", s)
	mux.Handle("/teams/{team}/voice/", s)
	mux.Handle("/api/", http.StripPrefix("/api", s))
	mux.Handle("/slash/", http.StripPrefix("/slash/", s))
	for _, prefix := range []string{"", "/plain", "/teams/7/voice", "/api", "/slash"} {
		expect(t, mux, "GET "+prefix+"/", 200, "<html")
		expect(t, mux, "GET "+prefix+"/healthz", 200, "ok")
		expect(t, mux, "GET "+prefix+"/metrics", 401, "unauthorized")
		expect(t, mux, "GET "+prefix+"/more/healthz", 404, "")
	}
	if to := expect(t, http.StripPrefix("/a/b", s), "GET /a/b", 307, "").Header().Get("Location"); to != "./b/" {
		t.Errorf("redirected to %q", to)
	}
}

func TestOptionsThatWouldBeUnsafeOrUselessAreRefused(t *testing.T) {
	for cause, o := range map[string]web.Options{
		"needs a token":    {PublicURL: "https://voice.example"},
		"not usable":       {PublicURL: "voice.example", Token: token},
		"public URL, whic": {Twilio: &web.Twilio{AuthToken: "x"}, Token: token},
		"not an origin":    {AllowedOrigins: []string{"*"}},
		"line end":         {Token: token + "\n"},
		"not a level":      {PhoneCeiling: 9},
		"positive":         {MaxCalls: -1},
	} {
		if _, err := web.NewServer(&realtime.Agent{Model: model{}}, o); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
