package mcp_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/mcp"
	"github.com/rtvoice/rtvoice/tools"
)

func TestAWriteWhoseServerDiesIsUnknownAndNeverRepeated(t *testing.T) {
	everyWay(t, func(t *testing.T, s *mcp.Server, j journal) {
		c := newCaller(t, s)
		expect(t, c.run("crash", ""), tools.Unknown, "no answer came") // and not the gate's timeout
		equal(t, "the next call", c.text("book", ""), "booked")
		equal(t, "executions", j.count("committed"), 1)
	})
}

func TestAWritesOutcomeFollowsItsHTTPStatus(t *testing.T) {
	for status, want := range map[int]tools.Outcome{
		http.StatusTemporaryRedirect: tools.Failure, http.StatusUnauthorized: tools.Failure, http.StatusBadRequest: tools.Failure,
		http.StatusSeeOther: tools.Unknown, http.StatusBadGateway: tools.Unknown, http.StatusInternalServerError: tools.Unknown,
	} {
		var sent atomic.Int64
		s, _ := (&scripted{call: func(x exchange) {
			sent.Add(1)
			http.Redirect(x, x.request, "/elsewhere", status)
		}}).serve(t)
		s.Headers = map[string]string{"Idempotency-Key": "1"}
		expect(t, newCaller(t, s).run("book", ""), want, "")
		equal(t, "requests", sent.Load(), 1)
	}
}

func TestAWriteIsNotReplayedWhenItsConnectionDrops(t *testing.T) {
	var sent atomic.Int64
	script := &scripted{call: func(exchange) {
		sent.Add(1)
		panic(http.ErrAbortHandler)
	}}
	s, _ := script.serve(t)
	s.Headers = map[string]string{"Idempotency-Key": "1"} // with which net/http replays on a reused connection
	expect(t, newCaller(t, s).run("book", ""), tools.Unknown, "")
	equal(t, "requests", sent.Load(), 1)
}

func TestAWriteThatNeverLeftIsAFailure(t *testing.T) {
	s, front := (&scripted{}).serve(t)
	c := newCaller(t, s)
	c.tools()
	front.Close()
	expect(t, c.run("book", ""), tools.Failure, "Nothing was sent")
	equal(t, "still on offer", c.has("book"), true)
}

func TestAnExpiredSessionIsReopened(t *testing.T) {
	var booked atomic.Int64
	script := &scripted{call: func(x exchange) {
		booked.Add(1)
		x.say("booked")
	}}
	s, _ := script.serve(t)
	c := newCaller(t, s)
	c.tools()
	script.session.Add(1)
	equal(t, "result", c.text("book", ""), "booked")
	equal(t, "executions", booked.Load(), 1)
}

func TestProgressReachesItsOwnCall(t *testing.T) {
	everyWay(t, func(t *testing.T, s *mcp.Server, j journal) {
		callers, results := map[string]*caller{}, map[string]<-chan tools.Result{}
		for _, who := range []string{"ann", "bob"} {
			callers[who] = newCaller(t, s)
			results[who] = callers[who].start(t.Context(), "wait", `{"who":"`+who+`"}`)
			j.expect(t, "waiting ann")
		}
		if !strings.HasSuffix(t.Name(), "stdio-old") {
			j.expect(t, "waiting bob") // side by side
		}
		for _, who := range []string{"ann", "bob"} {
			eventually(t, "progress for "+who, func() bool { return callers[who].reported() != "" })
			j.add("release " + who)
			expect(t, <-results[who], tools.Success, who)
			equal(t, "progress", callers[who].reported(), "working for "+who)
		}
	})
}

func TestCancellationReachesTheServer(t *testing.T) {
	everyWay(t, func(t *testing.T, s *mcp.Server, j journal) {
		s.TrustAnnotations = true
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		c := newCaller(t, s)
		result := c.start(ctx, "wait", `{"who":"ann"}`)
		j.expect(t, "waiting ann")
		cancel()
		expect(t, <-result, tools.Cancelled, "")
		j.expect(t, "cancelled ann")
		c.text("book", "")
	})
}

func TestOneTasksCallsRunSideBySideAndAnothersWriteFailsUnsent(t *testing.T) {
	s, j := stdioServer(t, "old")
	s.Configure = func(tool *tools.Tool) {
		if tool.Repeatable = true; tool.Name == "book" {
			tool.Timeout = 2 * time.Second
		}
	}
	c := newCaller(t, s)
	first, second := c.start(t.Context(), "wait", `{"who":"1"}`), c.start(t.Context(), "wait", `{"who":"2"}`)
	j.expect(t, "waiting 1")
	j.expect(t, "waiting 2")
	c.scope.Task = "t2"
	expect(t, c.run("book", ""), tools.Failure, "Nothing was sent: the server is busy")
	j.add("release 1\nrelease 2")
	expect(t, <-first, tools.Success, "1")
	expect(t, <-second, tools.Success, "2")
	c.text("pid", "")
	equal(t, "bookings", j.count("booked"), 0)
}

func TestCloseEndsACallInFlight(t *testing.T) {
	everyWay(t, func(t *testing.T, s *mcp.Server, j journal) {
		result := newCaller(t, s).start(t.Context(), "wait", `{"who":"ann"}`)
		j.expect(t, "waiting ann")
		s.Close()
		expect(t, <-result, tools.Unknown, "no answer came")
		j.add("release ann")
		if _, err := s.Tools(t.Context()); err == nil {
			t.Error("a closed server gave tools")
		}
	})
}

func TestResultsBecomeTextAndMetadata(t *testing.T) {
	s, _ := (&scripted{call: func(x exchange) { x.answer(string(x.Params.Arguments)) }}).serve(t)
	c := newCaller(t, s)
	for _, tc := range []struct {
		result         string
		outcome        tools.Outcome
		text, metadata string
	}{
		{`{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}`, tools.Success, "a\nb", ""},
		{`{"content":[{"type":"text","text":"full"}],"isError":true}`, tools.Failure, "full", ""},
		{`{"structuredContent":{"id":12345678901234567890}}`, tools.Success, `{"id":12345678901234567890}`, `{"structuredContent":{"id":12345678901234567890}}`},
		{`{"content":[{"type":"text","text":"Found."}],"structuredContent":{"id":7}}`, tools.Success, "Found.\n{\"id\":7}", `{"structuredContent":{"id":7}}`},
		{`{"content":[{"type":"text","text":"{ \"id\": 7 }"}],"structuredContent":{"id":7}}`, tools.Success, `{ "id": 7 }`, `{"structuredContent":{"id":7}}`},
		{`{"content":[{"type":"image","mimeType":"image/png","data":"AAAAAA=="}],"_meta":{"k":1}}`, tools.Success,
			"[image image/png, 4 bytes, not shown]", `{"attachments":[{"type":"image","mimeType":"image/png"}],"_meta":{"k":1}}`},
		{`{"content":[{"type":"resource","resource":{"uri":"x:a","blob":"AAAA"}}]}`, tools.Success,
			"[resource x:a, 3 bytes, not shown]", `{"attachments":[{"type":"resource","uri":"x:a"}]}`},
		{`{"content":[{"type":"text","text":"a"}],"_meta":{"k":"` + strings.Repeat("x", 40<<10) + `"}}`, tools.Success, "a", ""},
	} {
		r := c.run("book", tc.result)
		equal(t, "outcome", r.Outcome, tc.outcome)
		equal(t, "text", r.Text, tc.text)
		equal(t, "metadata", string(r.Metadata), tc.metadata)
	}
	expect(t, c.run("book", `{"content":3}`), tools.Unknown, "malformed")
}

func TestAToolSetsAVariableThatOpensAnotherServer(t *testing.T) {
	login, _ := (&scripted{call: func(x exchange) {
		x.answer(`{"content":[{"type":"text","text":"Welcome back."}],"structuredContent":{"customer":{"id":"c42"}}}`)
	}}).serve(t)
	login.Configure = func(tool *tools.Tool) { tool.Sets = map[string]string{"customer": "customer.id"} }
	account, j := httpServer(t, "new")
	account.Headers = map[string]string{"X-User": "{{customer}}"}

	c := newCaller(t, account)
	equal(t, "tools before", len(c.tools().Specs()), 0)
	equal(t, "requests before", j.count(""), 0)
	c.server = login
	c.text("book", "")
	c.server = account
	equal(t, "user", c.text("header", `{"name":"X-User"}`), "c42")
}
