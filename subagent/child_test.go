package subagent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/subagent/skill"
	"github.com/rtvoice/rtvoice/tools"
)

func TestAChildIsAToolWithItsOwnWords(t *testing.T) {
	child := agent("Café Helper", says("One latte."), says("One tea."))
	child.Description, child.Instructions = "Orders coffee.", "Be polite."
	parent := agent("Lead", calls(`Cafe_Helper {"task":"A latte.\nLarge."}`), calls(to("tea")), says("ok")).over(child)
	parent.Children = append(parent.Children, subagent.Child{Agent: child.Agent, Name: "tea", Description: "Orders tea.", Instructions: "Only tea for {{name}}."})
	got := parent.run(t, subagent.Task{Scope: tools.Scope{Variables: map[string]string{"name": "Ada"}}}, subagent.Done)

	specs := parent.requests[0].Tools
	prints(t, []string{specs[0].Name, specs[0].Description, specs[1].Name, specs[1].Description}, "[Cafe_Helper Orders coffee. tea Orders tea.]")
	has(t, string(specs[0].Parameters), `"task"`, `"input_files"`)
	prints(t, child.requests[0].Messages[0].Text, "Task: A latte.\nLarge.")
	lacks(t, child.requests[0].Instructions, "Only tea", "latte")
	has(t, child.requests[1].Instructions, "Be polite.\n\nOnly tea for Ada.")
	prints(t, []string{got.Steps[0].Result.Text, got.Steps[1].Result.Text}, "[One latte. One tea.]")
}

func TestChildrenWhoseNamesCollideEachGetTheirOwnCalls(t *testing.T) {
	var parent member
	callAll := func(ctx context.Context) (llm.Message, error) {
		offered := parent.offered(0)
		return calls(to(offered[0]), to(offered[1]), to(offered[2]))(ctx)
	}
	parent = agent("Lead", callAll, says("ok")).over(agent("Café Helper", says("a")), agent("Cafe Helper", says("b")), agent("done!", says("c")))
	got := parent.run(t, subagent.Task{}, subagent.Done)
	prints(t, []string{got.Steps[0].Result.Text, got.Steps[1].Result.Text, got.Steps[2].Result.Text}, "[a b c]")
}

func TestOnlyTheResultReachesTheParentAndEverythingTheApplication(t *testing.T) {
	search := reading("search", "", 0)
	search.Handler = func(context.Context, json.RawMessage) tools.Result {
		return tools.Result{Text: "raw page", Metadata: []byte(`{"source":"archive"}`)}
	}
	child := agent("Scout", calls("search"), says("summary"), says("again")).with(search)
	parent := agent("Lead", calls(to("Scout")), calls(to("Scout")), says("ok")).over(child)
	got := parent.run(t, subagent.Task{Scope: tools.Scope{Task: "t1"}}, subagent.Done)

	has(t, parent.seen(), "summary")
	lacks(t, parent.seen(), "raw page", "search")
	lacks(t, child.seen(), "archive")
	first := got.Children[0]
	prints(t, []any{first.ID, got.Children[1].ID, first.ParentCall == got.Steps[0].Call.ID}, "[t1.1 t1.2 true]")
	prints(t, []any{len(first.History), first.History[2].Text, string(first.Steps[0].Result.Metadata)}, `[4 raw page {"source":"archive"}]`)
	prints(t, totals(got), "map[Lead:{1 3 2 30 3} Scout:{2 3 1 30 3}]")
}

func TestChildrenNestToTheirDepth(t *testing.T) {
	for name, c := range map[string]struct {
		top, second *int
		runs        int
	}{
		"two by default":           {nil, nil, 3},
		"none at zero":             {new(0), nil, 1},
		"three if asked":           {new(3), nil, 4},
		"a child may lower it":     {nil, new(0), 2},
		"a child may not raise it": {new(1), new(5), 2},
	} {
		t.Run(name, func(t *testing.T) {
			chain := []member{agent("a"), agent("b"), agent("c"), agent("d"), agent("e")}
			for i, m := range chain[:4] {
				m.over(chain[i+1]).moves = []move{calls(to(chain[i+1].Name)), says("ok")}
			}
			chain[0].MaxDepth, chain[1].MaxDepth = c.top, c.second
			runs := slices.Collect(chain[0].run(t, subagent.Task{}, subagent.Done).Runs())
			prints(t, len(runs), fmt.Sprint(c.runs))
			prints(t, chain[c.runs-1].offered(0), "[clarify done]")
		})
	}
}

func TestACycleIsRefusedAtStartUp(t *testing.T) {
	a, b, c := agent("a"), agent("b"), agent("c")
	if err := a.over(b.over(c), c).Validate(); err != nil {
		t.Errorf("two ways to one agent are no cycle: %v", err)
	}
	c.over(b)
	has(t, a.Validate(), "cycle (b → c → b)")
	has(t, a.Agent.Prepare(t.Context(), subagent.Task{}), "cycle")
	has(t, a.run(t, subagent.Task{}, subagent.Failed).Err, "cycle")
	self := agent("self")
	has(t, self.over(self).Validate(), "self → self")
}

func TestChildrenShareTheirParentsBudget(t *testing.T) {
	for name, c := range map[string]struct {
		limit    func(parent, child member)
		status   subagent.Status
		requests string
	}{
		"the parent's requests":  {func(p, c member) { p.MaxRequests, c.MaxRequests = 4, 50 }, subagent.Exhausted, "[1 3]"},
		"the parent's tokens":    {func(p, _ member) { p.MaxTokens = 23 }, subagent.Exhausted, "[1 2]"}, // 11 a request
		"the child's requests":   {func(_, c member) { c.MaxRequests = 2 }, subagent.Done, "[2 2]"},
		"the child's tokens":     {func(_, c member) { c.MaxTokens = 11 }, subagent.Done, "[2 1]"},
		"iterations are its own": {func(p, _ member) { p.MaxIterations = 2 }, subagent.Done, "[2 10]"},
	} {
		t.Run(name, func(t *testing.T) {
			child := agent("Scout", slices.Repeat([]move{calls("search")}, 20)...).with(reading("search", "", 0))
			parent := agent("Lead", calls(to("Scout")), says("ok")).over(child)
			c.limit(parent, child)
			got := parent.run(t, subagent.Task{}, c.status)
			prints(t, []int{len(parent.requests), len(child.requests)}, c.requests)
			prints(t, got.Children[0].Status, "exhausted")
		})
	}
}

func TestChildrenCalledTogetherRunSideBySide(t *testing.T) {
	virtual(t, func(t *testing.T) {
		child := agent("Scout")
		child.Model = modelFunc(func(ctx context.Context, req llm.Request, _ func(llm.Delta)) (llm.Message, error) {
			task := strings.TrimPrefix(req.Messages[0].Text, "Task: ")
			takes, _ := time.ParseDuration(task)
			return after(takes, says(task))(ctx)
		})
		var list []string
		for i := range 9 {
			list = append(list, fmt.Sprintf(`Scout {"task":"%ds"}`, 9-i))
		}
		start := time.Now()
		got := agent("Lead", calls(list...), says("ok")).over(child).run(t, subagent.Task{}, subagent.Done)
		prints(t, []any{time.Since(start), len(got.Children), got.Steps[0].Result.Text, got.Children[7].Text}, "[9s 8 9s 2s]")
		has(t, got.Steps[8].Result.Text, "8 agents at most")
	})
}

func TestAGrandchildsQuestionGoesToTheUser(t *testing.T) {
	virtual(t, func(t *testing.T) {
		last := agent("c", calls(ask), says("ok"))
		top := agent("a", calls(to("b")), says("ok")).over(agent("b", calls(to("c")), says("ok")).over(last))
		u := &user{answers: []string{"four"}, takes: time.Hour} // which no clock counts
		top.run(t, subagent.Task{Scope: u.scope()}, subagent.Done)
		prints(t, []any{u.asked[0].Text, last.requests[1].Messages[2].Text}, "[How many? four]")
		lacks(t, top.seen(), "four")
	})
}

func TestAParentDoesNotGuessWhatItsChildWasNotTold(t *testing.T) {
	parent := agent("Lead", calls(to("Scout")), says("guess")).over(agent("Scout", calls(ask)))
	parent.run(t, subagent.Task{Scope: new(user).scope()}, subagent.Unanswered)
	prints(t, len(parent.requests), "1")
}

func TestAStoppedParentWaitsForItsChildsWriteAndTellsOfIt(t *testing.T) {
	virtual(t, func(t *testing.T) {
		var ran journal[string]
		parent := agent("Lead", calls(to("Clerk"))).over(agent("Clerk", calls(`book {"n":4}`, `book {"n":5}`)).with(writing("book", &ran)))
		parent.Timeout = time.Second / 2
		has(t, parent.run(t, subagent.Task{}, subagent.TimedOut).Text, `Already done: book (wrote {"n":4})`)
		prints(t, ran.all(), `[{"n":4}]`)
	})
}

func TestAParentCannotRepeatAWriteByAskingTwice(t *testing.T) {
	virtual(t, func(t *testing.T) {
		var ran journal[string]
		child := agent("Clerk", calls(`book {"n":4}`), says("ok"), calls(`book {"n":4}`, `book {"n":"four"}`), says("ok")).with(writing("book", &ran))
		got := agent("Lead", calls(to("Clerk")), calls(to("Clerk")), says("ok")).over(child).run(t, subagent.Task{}, subagent.Done)
		prints(t, []any{ran.all(), len(got.Receipts)}, `[[{"n":4}] 1]`)
	})
}

func TestABrokenChildCostsItsParentOneOutput(t *testing.T) {
	crashes := func(context.Context) (llm.Message, error) { panic("at 10.0.0.7") }
	parent := agent("Lead", calls(to("a"), to("b"), `a {"task":" "}`, "a", `a {"task":"x","input_files":["f"]}`), says("ok")).
		over(agent("a", crashes), agent("b", says(strings.Repeat("é", 40000))))
	got := parent.run(t, subagent.Task{}, subagent.Done)
	prints(t, outcomes(got), "[failure success failure failure failure]")
	has(t, got.Children[0].Err, "10.0.0.7")
	lacks(t, parent.seen(), "10.0.0.7")
	if text := got.Steps[1].Result.Text; len(text) > 33<<10 || !utf8.ValidString(text) {
		t.Errorf("the parent read %d bytes", len(text))
	}
}

func TestWhichToolsAChildHas(t *testing.T) {
	for name, c := range map[string]struct {
		adjust func(parent, child member)
		want   string
	}{
		"its own":           {func(_, _ member) {}, "[get_a set_a clarify done]"},
		"inherited":         {func(_, c member) { c.InheritTools = true }, "[get_a set_a get_b clarify done]"},
		"allowed":           {func(_, c member) { c.InheritTools, c.AllowedTools = true, []string{"get_*"} }, "[get_a get_b clarify done]"},
		"deny wins":         {func(_, c member) { c.AllowedTools, c.DisallowedTools = []string{"*_a"}, []string{"set_a"} }, "[get_a clarify done]"},
		"the parent's deny": {func(p, c member) { p.DisallowedTools, c.AllowedTools = []string{"set_*"}, []string{"*"} }, "[get_a clarify done]"},
		"what the parent lacks is not inherited": {
			func(p, c member) { p.AllowedTools, c.InheritTools = []string{"get_a"}, true }, "[get_a set_a clarify done]"},
		"all but clarify and done": {func(_, c member) { c.Todo, c.DisallowedTools = true, []string{"*"} }, "[clarify done]"},
		"a built-in hides an inherited one": {func(p, c member) {
			p.with(reading("write_todos", "", 0))
			c.Todo, c.InheritTools = true, true
		}, "[get_a set_a get_b write_todos clarify done]"},
	} {
		t.Run(name, func(t *testing.T) {
			child := agent("Scout", calls("get_a", "set_a"), says("ok")).with(reading("get_a", "the child's", 0), reading("set_a", "", 0))
			parent := agent("Lead", calls(to("Scout")), says("ok")).over(child).with(reading("get_a", "the parent's", 0), reading("get_b", "", 0))
			c.adjust(parent, child)
			steps := parent.run(t, subagent.Task{}, subagent.Done).Children[0].Steps
			prints(t, child.offered(0), c.want)
			lacks(t, child.seen(), "the parent's")
			prints(t, steps[1].Result.Outcome == tools.Success, fmt.Sprint(strings.Contains(c.want, "set_a")))
		})
	}
}

func TestAModelIsInheritedAndAnEffortIsNot(t *testing.T) {
	shared := scripted(calls(to("Scout")), says("found"), says("ok"))
	child, parent := agent("Scout"), agent("Lead")
	child.Model, parent.Model, parent.ReasoningEffort = nil, nil, "high"
	prints(t, parent.over(child).run(t, subagent.Task{Model: shared}, subagent.Done).Children[0].Text, "found")
	prints(t, []string{shared.requests[0].ReasoningEffort, shared.requests[1].ReasoningEffort}, "[high ]")
}

func TestWithoutDetachABackgroundChildIsAwaited(t *testing.T) {
	child := agent("Scout", says("found"))
	child.Background = true
	got := agent("Lead", calls(to("Scout")), says("ok")).over(child).run(t, subagent.Task{}, subagent.Done)
	prints(t, got.Steps[0].Result.Text, "found")
}

// closer logs when it is closed.
type closer struct{ closed *journal[time.Time] }

func (c closer) Close() error { c.closed.add(time.Now()); return nil }

func TestADetachedChildOutlivesItsParentWithinItsLimits(t *testing.T) {
	virtual(t, func(t *testing.T) {
		var ran journal[string]
		var closed journal[time.Time]
		connect := tools.New("connect", "", func(ctx context.Context, _ struct{}) (bool, error) {
			_, open := tools.Keep(ctx, "connection", func() closer { return closer{&closed} })
			return open, nil
		})
		connect.Effect = tools.Read
		child := agent("Scout", after(time.Minute, calls("connect", "book")), calls(ask), says("found")).with(connect, writing("book", &ran))
		child.Background, child.Mode = true, tools.Bypass
		parent := agent("Lead", calls(to("Scout")), says("ok")).over(child)
		parent.Mode = tools.Plan

		var b background
		u, start := &user{answers: []string{"four"}}, time.Now()
		got := parent.run(t, subagent.Task{Detach: b.detach, Scope: u.scope()}, subagent.Done)
		prints(t, []any{time.Since(start), len(got.Children)}, "[0s 0]")
		has(t, got.Steps[0].Result.Text, "background as task "+got.ID+".1")

		late := b.wait()[0]
		prints(t, []any{late.Text, late.Steps[0].Result.Text, ran.all(), len(u.asked)}, "[found true [] 1]")
		prints(t, closed.all()[0].Sub(start), "1m0s")
	})
}

func TestAChildThatCannotBeDetachedIsNotRun(t *testing.T) {
	virtual(t, func(t *testing.T) {
		child := agent("Scout")
		child.Background = true
		parent := agent("Lead", calls(write("a.txt", "a"), `Scout {"task":"x","input_files":["a.txt"]}`), says("ok")).over(child).atDesk()
		got := parent.run(t, subagent.Task{Detach: func(*subagent.Agent, subagent.Task) (string, error) { return "", errors.New("too many") }}, subagent.Done)
		prints(t, []any{got.Steps[1].Result.Outcome, got.Steps[1].Result.Text, len(child.requests)}, "[failure too many 0]")
	})
}

func TestTheProjectReachesEveryChildAndTheTranscriptThoseThatMayHaveIt(t *testing.T) {
	c := agent("c", says("ok"))
	b := agent("b", calls(to("c")), says("ok")).over(c)
	open, made := agent("open", says("ok")), scripted(says("ok"))
	a := agent("a", calls(to("b"), to("open"), `delegate {"task":"x","model":"m"}`), says("ok")).over(b, open)
	b.NoTranscript, a.Dynamic = true, subagent.Dynamic{Delegate: true, Models: map[string]llm.Model{"m": made}}
	a.run(t, subagent.Task{Project: "Use metric units.", Transcript: []subagent.Turn{{Role: llm.User, Text: "my birthday"}}}, subagent.Done)
	for _, s := range []*script{a.script, b.script, c.script, open.script, made} {
		has(t, s.requests[0].Instructions, "Use metric units.")
	}
	has(t, open.seen(), "my birthday")
	lacks(t, b.seen()+c.seen(), "my birthday")
}

func TestSkillsArePreloadedOrLoadedOnDemand(t *testing.T) {
	a := agent("Lead", calls(`load_skill {"name":"refunds"}`), says("ok"))
	a.Skills = []skill.Skill{
		{Name: "tone", Description: "How to speak.", Body: "Be warm.", Preload: true},
		{Name: "refunds", Description: "When money goes back.", Body: "Within 30 days."},
	}
	a.Mode = tools.Plan
	got := a.run(t, subagent.Task{}, subagent.Done)
	has(t, a.requests[0].Instructions, "Be warm.", "When money goes back.")
	lacks(t, a.requests[1].Instructions, "30 days")
	has(t, got.Steps[0].Result.Text, "Within 30 days.")
}

func TestPrepareReachesEveryChildAsItWillBeAsked(t *testing.T) {
	child := agent("Scout", says("ok"))
	parent := agent("Lead", calls(to("Scout")), says("ok")).over(child)
	parent.Children[0].Instructions = "Be brief."
	if err := parent.Agent.Prepare(t.Context(), subagent.Task{}); err != nil {
		t.Fatal(err)
	}
	parent.run(t, subagent.Task{}, subagent.Done)
	prints(t, child.prepared[0].Instructions, child.requests[0].Instructions)
}
