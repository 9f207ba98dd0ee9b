package subagent_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

type events struct{ journal[subagent.Event] }

// of lists one agent's events, each with its text.
func (e *events) of(agent string) (list []string) {
	for _, e := range e.all() {
		if e.Agent == agent {
			list = append(list, strings.TrimSuffix(string(e.Kind)+":"+e.Text, ":"))
		}
	}
	return list
}

// retrying streams half a reply, tries again, and looks something up before it ends.
var retrying = modelFunc(func(ctx context.Context, req llm.Request, stream func(llm.Delta)) (llm.Message, error) {
	if len(req.Messages) == 1 {
		return after(time.Minute, calls("search"))(ctx)
	}
	if !req.Revocable {
		return llm.Message{}, errors.New("the reply broke off")
	}
	for _, d := range []llm.Delta{{Reasoning: "hm"}, {Text: "fo"}, {Retry: errors.New("503")}, {Text: "fou"}, {Text: "nd"}} {
		stream(d)
	}
	return llm.Message{Text: "found"}, nil
})

func TestEveryKindOfRunStreamsAlike(t *testing.T) {
	for name, call := range map[string]string{
		"Scout": to("Scout"), "Later": to("Later"), "Made": to("Made"), "delegate": `delegate {"task":"Help.","model":"small"}`,
	} {
		virtual(t, func(t *testing.T) {
			scout, later := agent("Scout"), agent("Later")
			scout.Model, scout.InheritTools = retrying, true
			later.Model, later.InheritTools, later.Background = retrying, true, true
			create := `create_agent {"name":"Made","description":"","instructions":"","model":"small"}`
			var log events
			var b background
			got := maker(retrying, nil, calls(create), calls(call), says("ok")).over(scout, later).
				run(t, subagent.Task{OnEvent: log.add, Detach: b.detach, Scope: tools.Scope{Task: "t1"}}, subagent.Done)
			if name == "Later" {
				synctest.Wait()
				prints(t, log.of(name), "[started:Help.]")
				has(t, log.of("Lead"), "text:ok replied ended:ok")
				b.wait()
			}
			prints(t, log.of(name), "[started:Help. replied tool_started tool_finished reasoning:hm text:fo retry:503 text:fou text:nd replied ended:found]")
			for _, e := range log.all() {
				if e.Agent == name {
					prints(t, []string{e.Task, e.ParentTask, e.ParentCall}, "[t1.1 t1 "+got.Steps[1].Call.ID+"]")
				}
				if e.Agent == name && e.Kind == subagent.ToolFinished {
					prints(t, []string{e.Step.Call.Name, e.Step.Result.Text}, "[search a page]")
				}
			}
		})
	}
}

func trio() (lead, own member) {
	own = agent("Own", says("ok"))
	return agent("Lead", calls(to("Own"), to("Plain")), says("ok")).over(own, agent("Plain", says("ok"))), own
}

const shortRun = "[started:Help. text:ok replied ended:ok]"

func TestAnAgentsOwnHandlerBeatsTheDefault(t *testing.T) {
	var its, rest, observed events
	lead, own := trio()
	own.OnEvent = its.add
	lead.run(t, subagent.Task{OnEvent: rest.add, Observe: observed.add}, subagent.Done)
	prints(t, []any{its.of("Own"), its.of("Plain"), rest.of("Own"), rest.of("Plain")}, "["+shortRun+" [] [] "+shortRun+"]")
	prints(t, observed.of("Own"), shortRun)
}

func TestAFactoryChoosesAHandlerForEachRunOrDeclines(t *testing.T) {
	var log events
	var offered journal[string]
	lead, own := trio()
	own.OnEvent = func(subagent.Event) {}
	lead.run(t, subagent.Task{OnTask: func(e subagent.Event) func(subagent.Event) {
		offered.add(e.Agent + ":" + string(e.Kind))
		return map[string]func(subagent.Event){"Plain": log.add}[e.Agent]
	}}, subagent.Done)
	prints(t, slices.Sorted(slices.Values(offered.all())), "[Lead:started Plain:started]")
	prints(t, []any{log.of("Plain"), len(log.all())}, "["+shortRun+" 4]")
}

func TestAHandlerAndAFactoryTogetherAreAnError(t *testing.T) {
	task := subagent.Task{OnEvent: func(subagent.Event) {}, OnTask: func(subagent.Event) func(subagent.Event) { return nil }}
	lead, _ := trio()
	has(t, lead.Agent.Prepare(t.Context(), task), "both OnEvent and OnTask")
	has(t, lead.run(t, task, subagent.Failed).Err, "both OnEvent and OnTask")
}

func TestASlowHandlerLosesEventsAndDelaysNothing(t *testing.T) {
	virtual(t, func(t *testing.T) {
		a := agent("Lead")
		a.Model = modelFunc(func(_ context.Context, _ llm.Request, stream func(llm.Delta)) (llm.Message, error) {
			synctest.Wait() // until the handler is stuck on the first event
			for range 5000 {
				stream(llm.Delta{Text: "x"})
			}
			return llm.Message{Text: "ok"}, nil
		})
		var log events
		var gate tools.Gate
		stuck, start := make(chan struct{}), time.Now()
		a.run(t, subagent.Task{Gate: &gate, OnEvent: func(e subagent.Event) { <-stuck; log.add(e) }}, subagent.Done)
		prints(t, time.Since(start), "0s")
		prints(t, []any{gate.Close(), time.Since(start)}, "[<nil> 5s]")

		close(stuck)
		synctest.Wait()
		all := log.all()
		dropped, last := all[len(all)-2], all[len(all)-1]
		prints(t, []any{dropped.Kind, last.Kind, len(all) - 1 + dropped.Count, len(all) < 1100}, "[dropped ended 5003 true]")
	})
}

func TestAPanickingHandlerCostsOnlyThatEvent(t *testing.T) {
	var log events
	lead, _ := trio()
	lead.run(t, subagent.Task{Observe: func(subagent.Event) { panic("bug") }, OnEvent: func(e subagent.Event) {
		if e.Kind == subagent.Wrote {
			panic("bug")
		}
		log.add(e)
	}}, subagent.Done)
	prints(t, log.of("Plain"), "[started:Help. replied ended:ok]")

	lead, _ = trio()
	lead.run(t, subagent.Task{OnTask: func(subagent.Event) func(subagent.Event) { panic("bug") }}, subagent.Done)
}

func TestTodosAndProgressOfAChildReachTheUser(t *testing.T) {
	child := agent("Scout", calls(
		`write_todos {"todos":[{"text":"Find\nhunter22","status":"completed"},{"text":"Read","status":"in_progress"},{"text":"Sum","status":"pending"}]}`,
		`write_todos {"todos":[{"text":"Nap","status":"later"}]}`,
		`report_progress {"text":"`+strings.Repeat("a", 300)+`"}`), says("ok"))
	child.Todo, child.ReportProgress, child.Mode = true, true, tools.Plan
	var log events
	var told journal[string]
	scope := tools.Scope{Progress: told.add, Secrets: map[string]string{"pin": "hunter22"}}
	got := agent("Lead", calls(to("Scout")), says("ok")).over(child).run(t, subagent.Task{Scope: scope, Observe: log.add}, subagent.Done)

	prints(t, outcomes(got.Children[0]), "[success failure success]")
	prints(t, told.all(), "["+strings.Repeat("a", 200)+"]")
	shown := slices.DeleteFunc(log.all(), func(e subagent.Event) bool { return e.Kind != subagent.TodoChanged && e.Kind != subagent.Progressed })
	prints(t, []any{len(shown), shown[0].Todo, shown[1].Agent}, "[2 [{Find [hidden] completed} {Read in_progress} {Sum pending}] Scout]")
}

func TestNothingFollowsTheEnd(t *testing.T) {
	virtual(t, func(t *testing.T) {
		late := tools.New("late", "", func(ctx context.Context, _ struct{}) (string, error) {
			time.Sleep(time.Minute)
			tools.ScopeOf(ctx).Progress("still here")
			return "", nil
		})
		var log events
		var told journal[string]
		agent("Lead", calls("late"), says("ok")).with(late).run(t, subagent.Task{Observe: log.add, Scope: tools.Scope{Progress: told.add}}, subagent.Done)
		time.Sleep(time.Minute)
		lacks(t, []any{log.of("Lead"), told.all()}, "still here")
	})
}
