package browsertest

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/web"
)

// deaf serves h, and loses its answers while the flag is set.
func deaf(h http.Handler, flag *atomic.Bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if flag.Load() {
			h.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		h.ServeHTTP(w, r)
	})
}

func TestACallOutlivesAChangeOfNetwork(t *testing.T) {
	t.Parallel()
	const thanks = "Thank you."
	var bookings, payments atomic.Int32
	var offline atomic.Bool
	cut := make(chan struct{})
	book := tools.New("book", "Book.", func(context.Context, struct{}) (string, error) {
		bookings.Add(1)
		select {
		case <-cut:
		case <-t.Context().Done():
		}
		return "Booked.", nil
	})
	pay := tools.New("pay", "Pay.", func(context.Context, struct{}) (string, error) { payments.Add(1); return "Paid.", nil })
	pay.Confirm, pay.ConfirmTemplate = true, "Pay the deposit?"
	model, talker := voice(t, func(said string) realtimetest.Reply {
		switch said {
		case request:
			return realtimetest.Reply{Calls: handoff}
		case thanks:
			return realtimetest.Reply{Text: "You are welcome.", Audio: 2 * time.Second}
		}
		return realtimetest.Reply{Text: confirmation, Audio: 400 * time.Millisecond}
	})
	model.Script(realtimetest.Transcript{Text: thanks})
	agent := &realtime.Agent{Model: talker, SubAgents: []*subagent.Agent{{
		Name: "Booking Assistant", Description: "Books.", Tools: []tools.Tool{book, pay},
		Model: &realtimetest.TextModel{Script: []realtimetest.Step{{Calls: calling("book", "{}")}, {Calls: calling("pay", "{}")}, {Text: "Booked and paid."}}},
	}}}
	path := newRelay(t)
	o := path.options()
	o.Token, o.MaxCalls = serverToken, 1
	server := newServer(t, agent, o)
	token, err := server.NewToken(web.Caller{}, time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	b := chromium(t)
	b.open(listen(t, deaf(server, &offline)) + "/#token=" + token)
	b.click("#call")
	b.see("#status", "Listening")
	b.enter("#message", request)
	b.see(".task .tool[data-tone=busy]", "book")

	offline.Store(true)
	path.cut()
	close(cut)
	b.see("#status", "Reconnecting")
	time.Sleep(500 * time.Millisecond) // an answer is lost
	if b.has(".task .tool[data-tone=good], .question") {
		t.Fatal("events came over a path that was cut")
	}
	path.changeNetwork()
	offline.Store(false)
	b.eval(`dispatchEvent(new Event("online"))`)

	b.see(".task .tool[data-tone=good]", "book")
	b.click(".choice:not([inert]) .yes")
	b.see(".task[data-tone=good] .result", "Booked and paid.")
	b.see(".assistant:not(.live) .words", confirmation)
	b.say(hum())
	b.see(".user .words", request+"\n"+thanks)
	b.until("the assistant's sound", func() bool { return b.loud("assistant") })
	b.see(".assistant:not(.live) .words", "You are welcome.")
	b.see(".note", "Connection lost\nReconnected")
	if told := strings.Count(b.text(".words"), confirmation); told != 1 || bookings.Load() != 1 || payments.Load() != 1 || len(model.Sessions()) != 1 {
		t.Errorf("%d announcements, %d bookings, %d payments, %d model connections", told, bookings.Load(), payments.Load(), len(model.Sessions()))
	}
	if shown := b.text("#lines"); strings.Contains(shown, "missed") || b.has(".line.live:not([hidden])") {
		t.Errorf("the transcript is not whole:\n%s", shown)
	}
}

func TestAnOutagePassesOrTheCallIsSaidToBeLost(t *testing.T) {
	t.Parallel()
	var offline atomic.Bool
	_, agent := parrot(t)
	path := newRelay(t)
	url := listen(t, deaf(newServer(t, agent, path.options()), &offline))
	b := chromium(t)
	b.open(url)
	b.enter("#message", "Hello.")
	b.see(".assistant:not(.live) .words", "You said: Hello.")

	offline.Store(true) // for good, so only the old connection can bring the call back
	path.cut()
	b.see("#status", "Reconnecting")
	path.mend()
	b.see("#status", "Connected")
	b.enter("#message", "Again.")
	b.see(".assistant .words", "You said: Again.")

	b.eval(`(real => window.setTimeout = (then, ms) => real(then, ms === 30000 ? 1000 : ms))(setTimeout)`)
	path.cut()
	b.see("#notice", "The call was lost")
	b.see(".assistant .words", "You said: Hello.")
}

func TestUnpromptedSpeechAndTheCallsEndAreExplained(t *testing.T) {
	t.Parallel()
	_, agent := parrot(t)
	agent.IdleTimeout = 2 * time.Second
	b := chromium(t)
	b.open(listen(t, newServer(t, agent, web.Options{})))
	b.click("#call")
	b.see(".assistant .label", "After a silence")
	b.see(".note", "Call ended after a silence")
	b.see("#status", "Call ended")
	if got := b.text("#notice"); got != "" {
		t.Errorf("the end is explained as: %s", got)
	}

	// The rest are given to the views directly, since some cannot happen in a browser's call today.
	b.eval(`Promise.all([import("./page/transcript.js"), import("./page/tasks.js")]).then(views => [
		{type: "user_said", id: "u9", name: "keyed", text: "42"},
		{type: "assistant_started", id: "r8", name: "announcement"},
		{type: "assistant_started", id: "r9", name: "farewell"},
		{type: "question_opened", id: "q1", name: "clarify", text: "When?"},
		{type: "question_closed", id: "q1", status: "withdrawn"},
		...["ended", "limit", "application"].map(status => ({type: "call_ended", status})),
	].forEach(event => views.forEach(view => view.show(event))))`)
	b.see(".label", "Keypad\nAnnouncement\nEnding the call")
	b.see(".question .badge", "Withdrawn")
	b.see(".note", "by the assistant\nCall ended at its limit\nCall ended by the application")
}
