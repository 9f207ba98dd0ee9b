package subagent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

type sourceFunc func(context.Context) ([]tools.Tool, error)

func (f sourceFunc) Tools(ctx context.Context) ([]tools.Tool, error) { return f(ctx) }

// served are reads that answer with their source and name.
func served(source string, names ...string) (list []tools.Tool) {
	for _, name := range names {
		t := reading(name, source+":"+name, 0)
		t.Source = source
		list = append(list, t)
	}
	return list
}

func fixed(list []tools.Tool) tools.Source {
	return sourceFunc(func(context.Context) ([]tools.Tool, error) { return list, nil })
}

func TestEachRequestHasASourcesToolsAsTheyAreNow(t *testing.T) {
	lists := [][]tools.Tool{served("s", "old"), served("s", "new"), nil}
	a := agent("Lead", calls("old"), calls("old", "new"), says("ok"))
	a.Sources = []tools.Source{sourceFunc(func(context.Context) ([]tools.Tool, error) { return lists[len(a.requests)], nil })}
	prints(t, outcomes(a.run(t, subagent.Task{}, subagent.Done)), "[success failure success]")
	prints(t, []any{a.offered(0), a.offered(1), a.offered(2)}, "[[old clarify done] [new clarify done] [clarify done]]")
}

func TestABrokenSourceOrToolCostsOnlyItselfAndOneWarning(t *testing.T) {
	mixed := served("s", "good", "loops")
	mixed[1].Parameters = []byte(`{"$ref":"#"}`)
	a := agent("Lead", calls("good"), says("ok"))
	a.Sources = []tools.Source{
		sourceFunc(func(context.Context) ([]tools.Tool, error) { return nil, errors.New("it is down") }),
		sourceFunc(func(context.Context) ([]tools.Tool, error) { panic("bug") }),
		fixed(mixed),
	}
	var log events
	prints(t, a.run(t, subagent.Task{Observe: log.add}, subagent.Done).Steps[0].Result.Text, "s:good")
	has(t, log.of("Lead"), "warning:it is down", "panicked: bug", `warning:tool "loops"`)
	prints(t, strings.Count(fmt.Sprint(log.of("Lead")), "warning:"), "3")
	has(t, a.Agent.Prepare(t.Context(), subagent.Task{}), "it is down")
}

func TestToolsOfAnyNamesAreEachReached(t *testing.T) {
	var a member
	callAll := func(ctx context.Context) (llm.Message, error) { return calls(a.offered(0)[:8]...)(ctx) }
	a = agent("Lead", callAll, says("ok")).with(reading("a_b", "own", 0)).over(agent("Scout"))
	a.Sources = []tools.Source{fixed(served("x", "a.b", "a_b", "a_b", "done", "Scout")), fixed(served("y", "a.b", "a_b", "clarify", "banned"))}
	a.DisallowedTools = []string{"y/ban*"}
	var reached []string
	for _, step := range a.run(t, subagent.Task{}, subagent.Done).Steps {
		reached = append(reached, step.Result.Text)
		prints(t, tools.LegalName(step.Call.Name), step.Call.Name)
	}
	prints(t, reached, "[own x:a.b x:a_b x:done x:Scout y:a.b y:a_b y:clarify]")
	prints(t, a.offered(0)[8:], "[Scout clarify done]")
}

func TestAWaitingConversationGivesASourceOneSecond(t *testing.T) {
	virtual(t, func(t *testing.T) {
		a := agent("Lead")
		a.Sources = []tools.Source{sourceFunc(func(ctx context.Context) ([]tools.Tool, error) { <-ctx.Done(); return nil, ctx.Err() })}
		start := time.Now()
		prints(t, []any{a.Agent.Prepare(t.Context(), subagent.Task{Gate: new(tools.Gate)}), time.Since(start)}, "[<nil> 1s]")
	})
}
