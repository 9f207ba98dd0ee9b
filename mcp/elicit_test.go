package mcp_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/mcp"
	"github.com/rtvoice/rtvoice/tools"
)

func formOf(message, properties string, required ...string) string {
	names := strings.ReplaceAll(fmt.Sprintf("%q", required), " ", ",")
	return fmt.Sprintf(`{"message":%q,"requestedSchema":{"type":"object","properties":{%s},"required":%s}}`, message, properties, names)
}

func (c *caller) heard() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var texts []string
	for _, q := range c.asked {
		if q.Again {
			q.Text = "again: " + q.Text
		}
		texts = append(texts, q.Text)
	}
	return strings.Join(texts, "|")
}

func TestAFormIsAskedAloudAFieldAtATime(t *testing.T) {
	form := formOf("A few details", `"size":{"type":"integer","description":"How many people?","maximum":8},"note":{"type":"string"},`+
		`"area":{"type":"string","oneOf":[{"const":"in","title":"Indoors"},{"const":"out","title":"Terrace"}]}`, "size", "area")
	everyWay(t, func(t *testing.T, s *mcp.Server, _ journal) {
		c := newCaller(t, s, "Twenty.", "Four people, please.", "The terrace.")
		equal(t, "answer", c.text("ask", form), `accept {"area":"out","size":4}`)
		equal(t, "questions", c.heard(), "A few details. How many people?|again: A few details. How many people?|area. Indoors, Terrace?")
	})
}

func TestAFormIsAcceptedOnlyWithAnswersThatFit(t *testing.T) {
	s, _ := httpServer(t, "new")
	bare, name := formOf("Delete it?", ""), formOf("Your name?", `"name":{"type":"string"}`)
	for _, tc := range []struct {
		form    string
		answers []string
		want    string
		asked   int
	}{
		{bare, []string{"Yes."}, "accept {}", 1},
		{bare, []string{"Okay, no, hold on."}, "decline null", 1},
		{bare, []string{"Maybe.", "Yes, but only one."}, "cancel null", 2},
		{bare, nil, "cancel null", 1},
		{name, []string{"Ann Lee."}, `accept {"name":"Ann Lee"}`, 1},
		{name, []string{"No, thanks."}, "decline null", 1},
		{formOf("Sure?", `"ok":{"type":"boolean"}`), []string{"No."}, `accept {"ok":false}`, 1},
		{formOf("Where?", `"place":{"type":"object"}`), nil, "decline null", 0},
		{formOf(strings.Repeat("Long. ", 400), ""), nil, "decline null", 0},
		{`{"mode":"url","message":"Sign in","elicitationId":"1","url":"http://127.0.0.1:1"}`, nil, "decline null", 0},
	} {
		c := newCaller(t, s, tc.answers...)
		equal(t, fmt.Sprint("answer to ", tc.answers), c.text("ask", tc.form), tc.want)
		equal(t, fmt.Sprint("questions for ", tc.answers), len(c.asked), tc.asked)
	}
}

func TestEachCallerHearsOnlyTheirOwnQuestion(t *testing.T) {
	everyWay(t, func(t *testing.T, s *mcp.Server, _ journal) {
		// The first question shows that the server asks without naming the call.
		newCaller(t, s, "yes").text("ask", formOf("Ready?", ""))
		var callers []*caller
		var results []<-chan tools.Result
		for i := range 8 {
			c := newCaller(t, s, fmt.Sprint("name", i))
			callers, results = append(callers, c), append(results, c.start(t.Context(), "ask", formOf(fmt.Sprint("For ", i), `"name":{"type":"string"}`)))
		}
		for i, c := range callers {
			expect(t, <-results[i], tools.Success, fmt.Sprintf(`accept {"name":"name%d"}`, i))
			equal(t, "question", c.heard(), fmt.Sprint("For ", i))
		}
	})
}

func elicitation(message string) string {
	return `{"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":` + formOf(message, "") + `}`
}

func TestAQuestionThatNamesItsCallHoldsUpNoOtherCaller(t *testing.T) {
	script := &scripted{page: func(string) string {
		return `{"tools":[{"name":"ask","inputSchema":{"type":"object"}},{"name":"book"}]}`
	}}
	script.call = func(x exchange) {
		if x.Params.Name == "ask" {
			x.send(elicitation("Sure?"))
			x.say(<-script.replies)
		} else {
			x.say("booked")
		}
	}
	old, _ := script.serve(t)
	current, _ := stdioServer(t, "new")
	for _, s := range []*mcp.Server{old, current} {
		ann, bob := newCaller(t, s), newCaller(t, s)
		ann.scope.Ask = func(context.Context, tools.Question) (string, error) {
			equal(t, "Bob's call, meanwhile", bob.text("book", ""), "booked")
			return "yes", nil
		}
		expect(t, ann.run("ask", formOf("Sure?", "")), tools.Success, "accept")
	}
}

func TestAQuestionOutlastsTheToolsTimeout(t *testing.T) {
	t.Parallel()
	s, _ := stdioServer(t, "old")
	s.Configure = func(tool *tools.Tool) { tool.Timeout = 1500 * time.Millisecond }
	c := newCaller(t, s)
	c.scope.Ask = func(ctx context.Context, _ tools.Question) (string, error) {
		time.Sleep(1600 * time.Millisecond)
		return "yes", ctx.Err()
	}
	equal(t, "answer", c.text("ask", formOf("Sure?", "")), "accept {}")
}

// blindServer asks on the stream of notifications, where a question names no call.
func blindServer(t *testing.T) (s *mcp.Server, script *scripted, j journal, ask func() string) {
	j, script = newJournal(t), &scripted{notices: make(chan string)}
	script.call = func(x exchange) {
		j.add("waiting " + string(x.Params.Arguments))
		if j.await(x.request.Context(), "release "+string(x.Params.Arguments)) {
			x.say("done")
		}
	}
	s, _ = script.serve(t)
	s.Configure = func(tool *tools.Tool) { tool.Effect = tools.Read }
	return s, script, j, func() string {
		script.notices <- elicitation("Sure?")
		return <-script.replies
	}
}

func TestAQuestionThatCouldBeAnothersIsDeclined(t *testing.T) {
	const declined, anns, bobs = `{"action":"decline"}`, `{"for":"ann"}`, `{"for":"bob"}`
	s, script, j, ask := blindServer(t)
	ann, bob := newCaller(t, s, "yes"), newCaller(t, s, "yes")
	ann.tools()
	equal(t, "with no call in flight", ask(), declined)

	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	first, second := ann.start(ctx, "book", anns), bob.start(t.Context(), "book", bobs)
	j.expect(t, "waiting "+anns)
	j.expect(t, "waiting "+bobs)
	equal(t, "with two callers", ask(), declined)
	hangUp()
	<-first
	equal(t, "after one has left a call unanswered", ask(), declined)
	j.add("release " + bobs)
	expect(t, <-second, tools.Success, "done")
	equal(t, "questions heard", ann.heard()+bob.heard(), "")

	bob.text("book", bobs)
	equal(t, "sessions, the second free of Ann's call", script.session.Load(), 2)
}
