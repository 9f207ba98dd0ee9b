package rtc_test

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/web"
)

var wholeWait = flag.Bool("whole-wait", false, "wait out all 30 s for a caller who never comes back")

const credentialHeader = "Rejoin-Credential"

// joined returns a client that can rejoin, and has heard the greeting.
func (s *server) joined(t *testing.T, token string) *client {
	t.Helper()
	c := newClient(t, clientOptions{})
	c.take(s.request(http.MethodPost, "/rtc?rejoinable", token, "application/sdp", c.offer))
	c.await("assistant_said")
	return c
}

func (s *server) offerAgain(credential string, after uint64, offer string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodPost, fmt.Sprint("/rtc?after=", after), strings.NewReader(offer)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/sdp")
	r.Header.Set("Authorization", "Rejoin "+credential)
	s.ServeHTTP(w, r)
	return w
}

func (c *client) take(w *httptest.ResponseRecorder) {
	c.t.Helper()
	if c.credential = w.Header().Get(credentialHeader); w.Code != http.StatusOK || c.credential == "" {
		c.t.Fatalf("the offer got %d %s", w.Code, w.Body)
	}
	c.accept(w.Body.String())
}

// events returns every event that has come.
func (c *client) events() []message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.all), func(m message) bool { return m.Seq == 0 })
}

// rejoin cuts c off, and returns its successor on another port.
func (c *client) rejoin(s *server) *client {
	c.t.Helper()
	c.socket.down.Store(true)
	next, had := newClient(c.t, clientOptions{}), c.events()
	next.all = had
	next.take(s.offerAgain(c.credential, had[len(had)-1].Seq, next.offer))
	next.await("rejoined")
	return next
}

// witness holds the events of a server's one call, as its operator sees them.
type witness struct {
	mu     sync.Mutex
	events []realtime.Event
}

func (w *witness) options() web.Options {
	return web.Options{OnEvent: func(_ string, e realtime.Event) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.events = append(w.events, e)
	}}
}

func (w *witness) all(kind realtime.EventType, mark string) []realtime.Event {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.events), func(e realtime.Event) bool {
		return kind != "" && e.Type != kind || mark != "" && e.Status != mark && e.Name != mark
	})
}

func (w *witness) await(t *testing.T, kind realtime.EventType, mark string) {
	t.Helper()
	eventually(t, string(kind)+" "+mark, func() bool { return len(w.all(kind, mark)) > 0 })
}

func TestRejoining(t *testing.T) {
	t.Parallel()
	sideBySide(t, map[string]func(*testing.T){
		"in mid-task, on a full server that drains": rejoinInMidTask,
		"in mid-speech":                           rejoinInMidSpeech,
		"needs the credential of the moment":      rejoinCredentials,
		"takes each typed turn once":              rejoinTypedTurns,
		"is not needed if the path comes back":    pathComesBack,
		"is not awaited after a hang-up":          hangUpsAreFinal,
		"is refused to a client that never stops": rejoinFlood,
	})
}

func rejoinInMidTask(t *testing.T) {
	var bookings atomic.Int32
	proceed := make(chan struct{})
	book := tools.New("book", "Books.", func(context.Context, struct{}) (string, error) {
		bookings.Add(1)
		select {
		case <-proceed:
		case <-t.Context().Done():
		}
		return "booked", nil
	})
	model := &realtimetest.Server{Reply: func(r realtimetest.Request) realtimetest.Reply {
		if r.Last().Text == "book it" && r.Say == "" {
			return realtimetest.Reply{Calls: []tools.Call{{Name: "Booker", Arguments: `{"task":"Book."}`}}}
		}
		return realtimetest.Reply{Text: cmp.Or(r.Say, "It is booked."), Audio: 600 * time.Millisecond}
	}}
	agent := newAgent(model)
	agent.SubAgents = []*subagent.Agent{{Name: "Booker", Description: "Books.", Tools: []tools.Tool{book}, Model: &realtimetest.TextModel{
		Script: []realtimetest.Step{{Calls: []tools.Call{{Name: "book"}}}, {Text: "Booked."}},
	}}}
	var w witness
	o := w.options()
	o.MaxCalls = 1
	s := serve(t, model, agent, o)
	c := s.joined(t, must(s.NewToken(web.Caller{}, 0)))
	c.send(`{"type":"text","text":"book it"}`)
	eventually(t, "the booking to begin", func() bool { return bookings.Load() == 1 })
	c.socket.down.Store(true)
	w.await(t, realtime.LineChanged, "lost")
	close(proceed)
	w.await(t, realtime.TaskEnded, "done")
	drained := make(chan error, 1)
	go func() { drained <- s.Shutdown(t.Context()) }()
	eventually(t, "the drain", func() bool {
		return strings.Contains(s.request(http.MethodGet, "/readyz", "", "", "").Body.String(), "draining")
	})

	c = c.rejoin(s)
	c.await("task_heard")
	eventually(t, "the result's sound", func() bool { return c.loud.Load() > 0 })
	c.send(`{"type":"hang_up"}`)
	c.await("call_ended")
	check(t, <-drained)
	if told := len(w.all(realtime.AssistantSaid, "result")); bookings.Load() != 1 || told != 1 || len(model.Sessions()) != 1 {
		t.Errorf("%d bookings, %d announcements, %d model connections", bookings.Load(), told, len(model.Sessions()))
	}
	var got, want []string
	for _, m := range c.events() {
		got = append(got, fmt.Sprint(m.Seq, m.Type, m.Text))
	}
	for _, e := range w.all("", "") {
		if e, ok := e.For(realtime.Everyone); ok {
			want = append(want, fmt.Sprint(e.Seq, string(e.Type), e.Text))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the caller's events are\n%q, want\n%q", got, want)
	}
}

func rejoinInMidSpeech(t *testing.T) {
	model := &realtimetest.Server{Reply: func(r realtimetest.Request) realtimetest.Reply {
		if r.Say != "" {
			return realtimetest.Reply{Audio: 100 * time.Millisecond}
		}
		return realtimetest.Reply{Text: "Once upon a time.", Audio: time.Minute}
	}}
	var w witness
	s := serve(t, model, newAgent(model), w.options())
	first := s.joined(t, serverToken)
	greeting := first.loud.Load()
	first.send(`{"type":"text","text":"a story"}`)
	eventually(t, "some of the story", func() bool { return first.loud.Load() >= greeting+15 })
	first.socket.down.Store(true)
	w.await(t, realtime.LineChanged, "lost")
	second := first.rejoin(s)
	second.await("assistant_resumed")
	eventually(t, "more of the story", func() bool { return second.loud.Load() >= 10 })
	if n := len(w.all(realtime.AssistantStarted, "reply")); n != 1 {
		t.Errorf("the story was begun %d times", n)
	}
	model.Script(realtimetest.Transcript{Text: "spoken"})
	second.speak()
	if m := second.await("user_said"); m.Text != "spoken" {
		t.Errorf("the new microphone gave %+v", m)
	}
}

func rejoinCredentials(t *testing.T) {
	var log bytes.Buffer // read once the server has stopped
	s := newServer(t, web.Options{Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	c, other := s.joined(t, serverToken), s.joined(t, serverToken)
	offer := newClient(t, clientOptions{}).offer
	expect := func(what, credential string, status int) (next string) {
		t.Helper()
		w := s.offerAgain(credential, 0, offer)
		if w.Code != status {
			t.Fatalf("%s got %d %s, want %d", what, w.Code, w.Body, status)
		}
		return w.Header().Get(credentialHeader)
	}
	first := c.credential
	secretAt := strings.LastIndex(first, ".") + 1
	expect("nothing", "", http.StatusUnauthorized)
	expect("the server's token", serverToken, http.StatusUnauthorized)
	expect("no secret", first[:secretAt], http.StatusUnauthorized)
	expect("another call's secret", first[:secretAt]+other.credential[secretAt:], http.StatusUnauthorized)
	expect("another server's credential", "X"+first, http.StatusMisdirectedRequest)
	for _, route := range []string{"POST /rtc", "GET /rtc/config", "POST /api/tokens", "GET /metrics"} {
		method, path, _ := strings.Cut(route, " ")
		if w := s.request(method, path, first, "application/sdp", offer); w.Code != http.StatusUnauthorized {
			t.Errorf("as a token for %s it got %d", route, w.Code)
		}
	}
	if w := s.offerAgain(first, 0, strings.ReplaceAll(offer, "a=fingerprint", "a=other")); w.Code != http.StatusBadRequest {
		t.Errorf("a bad offer got %d", w.Code)
	}

	expect("an offer whose answer is then lost", first, http.StatusOK)
	c.converse("undisturbed")
	c = c.rejoin(s)
	second := c.credential
	expect("one that has connected", first, http.StatusUnauthorized)

	third := expect("an offer that never connects", second, http.StatusOK)
	c.credential = expect("the credential in its answer", third, http.StatusOK)
	expect("one whose successor has been used", second, http.StatusUnauthorized)
	c = c.rejoin(s)
	c.converse("back")

	c.send(`{"type":"hang_up"}`)
	eventually(t, "the channel to close", c.closed.Load)
	expect("that of a call that has ended", c.credential, http.StatusUnauthorized)
	other.converse("still here")
	other.close()
	s.awaitEmpty(5 * time.Second)
	for _, credential := range []string{first, second, third, c.credential} {
		if strings.Contains(log.String(), credential[secretAt:]) || !strings.Contains(log.String(), "rejoined") {
			t.Fatalf("the log has a credential, or no rejoin:\n%s", &log)
		}
	}
}

func rejoinTypedTurns(t *testing.T) {
	s := newServer(t, web.Options{})
	c := s.joined(t, serverToken)
	c.send(`{"type":"text","text":"arrived","n":1}`)
	c.await("assistant_said")
	c = c.rejoin(s)
	c.send(`{"type":"text","text":"arrived","n":1}`)
	c.send(`{"type":"text","text":"was lost","n":2}`)
	if m := c.await("user_said"); m.Text != "was lost" {
		t.Errorf("the next turn was %+v", m)
	}
}

func pathComesBack(t *testing.T) {
	var w witness
	s := newServer(t, w.options())
	c := s.joined(t, serverToken)
	c.write(spoken()[0][:1]) // the first line takes the microphone
	c.converse("before")
	c.socket.down.Store(true)
	w.await(t, realtime.LineChanged, "lost")
	c.socket.down.Store(false)
	w.await(t, realtime.LineChanged, "restored")
	s.model.Script(realtimetest.Transcript{Text: "spoken"})
	c.speak()
	if m := c.await("assistant_said"); m.Text != "You said: spoken" {
		t.Errorf("the reply was %+v", m)
	}
}

func hangUpsAreFinal(t *testing.T) {
	for name, hangUp := range map[string]func(*client, *witness){
		"a closed tab":     func(c *client, _ *witness) { c.close() },
		"a closed channel": func(c *client, _ *witness) { check(t, c.channel.Close()) },
		"a tab closed as the path comes back": func(c *client, w *witness) {
			c.socket.down.Store(true)
			w.await(t, realtime.LineChanged, "lost")
			c.socket.down.Store(false)
			c.close()
		},
	} {
		t.Log(name)
		var w witness
		s := newServer(t, w.options())
		hangUp(s.joined(t, serverToken), &w)
		s.awaitEmpty(10 * time.Second)
		w.await(t, realtime.CallEnded, string(realtime.EndHangUp))
	}
}

func rejoinFlood(t *testing.T) {
	s := newServer(t, web.Options{})
	c := s.joined(t, serverToken)
	for n := 0; s.offerAgain(c.credential, 0, c.offer).Code != http.StatusTooManyRequests; n++ {
		if n > 40 {
			t.Fatal("no offer was refused")
		}
	}
	c.converse("still here")
}

// nobodyComesBack has a limit on the call's duration cut the wait short, though not
// before the link has failed. The wait itself is timed in realtime, on a virtual clock.
func nobodyComesBack(t *testing.T) {
	model, reason := &realtimetest.Server{}, realtime.EndHangUp
	agent := newAgent(model)
	if !*wholeWait {
		agent.Limits.Duration, reason = 15*time.Second, realtime.EndLimit
	}
	var w witness
	s := serve(t, model, agent, w.options())
	c := newClient(t, clientOptions{})
	c.take(s.request(http.MethodPost, "/rtc?rejoinable", serverToken, "application/sdp", c.offer))
	c.await("call_started")
	c.socket.down.Store(true)
	s.awaitEmpty(2 * limit)
	w.await(t, realtime.CallEnded, string(reason))
	if w := s.offerAgain(c.credential, 0, c.offer); w.Code != http.StatusUnauthorized {
		t.Errorf("an expired credential got %d %s", w.Code, w.Body)
	}
}

// abortRejoins ends calls with a rejoin whose answer is lost, whose path is dead, or which is complete.
func abortRejoins(t *testing.T, s *server) {
	for stage := range 3 {
		c, next := s.joined(t, serverToken), newClient(t, clientOptions{})
		w := s.offerAgain(c.credential, 0, next.offer)
		switch stage {
		case 1:
			next.socket.down.Store(true)
			next.take(w)
		case 2:
			next.take(w)
			next.await("rejoined")
		}
		c.close()
		next.close()
	}
}
