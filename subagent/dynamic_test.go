package subagent_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/tools/workspace"
)

// maker has a read, two writes of which it may grant one, and the model "small".
func maker(small llm.Model, ran *journal[string], moves ...move) member {
	m := agent("Lead", moves...).with(reading("search", "a page", 0), writing("note", ran), writing("pay", ran))
	m.Dynamic = subagent.Dynamic{
		Delegate: true, CreateAgent: true, LLMTask: true, AgentsList: true,
		Models: map[string]llm.Model{"small": small}, Grant: []string{"note"},
	}
	return m
}

const createCritic = `create_agent {"name":"The Critic","description":"Finds faults.","instructions":"Be harsh.","model":"small","tools":["note"]}`

func TestEachWayOfMakingAgentsIsOptIn(t *testing.T) {
	for want, d := range map[string]subagent.Dynamic{
		"": {}, "delegate ": {Delegate: true}, "create_agent ": {CreateAgent: true},
		"llm_task ": {LLMTask: true}, "agents_list ": {AgentsList: true}, "explore ": {Explore: true},
	} {
		a := agent("Lead", says("ok"), says("ok")).atDesk()
		a.Dynamic, a.AllowedTools = d, []string{"nothing"}
		a.run(t, subagent.Task{}, subagent.Done)
		a.MaxDepth = new(0)
		a.run(t, subagent.Task{}, subagent.Done)
		prints(t, []any{a.offered(0), a.offered(1)}, "[["+want+"clarify done] [clarify done]]")
	}
}

func TestADelegateHasOnlyWhatItMayBeGiven(t *testing.T) {
	for arguments, c := range map[string]struct{ offered, refused, ran string }{
		`"model":"small"`:                           {offered: "[search clarify done]", ran: "[]"},
		`"model":"small","tools":[]`:                {offered: "[clarify done]", ran: "[]"},
		`"model":"small","tools":["note","search"]`: {offered: "[note search clarify done]", ran: "[{}]"},
		`"model":"small","tools":["pay"]`:           {refused: `may not have the tool "pay"; choose from [note, search]`},
		`"model":"small","tools":["delegate"]`:      {refused: "may not have"},
		`"model":"large"`:                           {refused: `the model "large" is not allowed`},
	} {
		virtual(t, func(t *testing.T) {
			var ran journal[string]
			small := scripted(calls("note", "pay"), says("made"))
			got := maker(small, &ran, calls(`delegate {"task":"Look.","instructions":"Be harsh.",`+arguments+`}`), says("ok")).run(t, subagent.Task{}, subagent.Done)
			if c.refused != "" {
				has(t, got.Steps[0].Result.Text, c.refused)
				prints(t, len(small.requests), "0")
				return
			}
			prints(t, []any{small.offered(0), ran.all(), got.Steps[0].Result.Text}, "["+c.offered+" "+c.ran+" made]")
			has(t, small.requests[0].Messages[0].Text, "Be harsh.")
			lacks(t, small.requests[0].Instructions, "Be harsh.")
		})
	}
}

func TestAGrantedWriteStillNeedsItsYes(t *testing.T) {
	var ran journal[string]
	m := maker(scripted(calls("note"), says("made")), &ran, calls(`delegate {"task":"x","model":"small","tools":["note"]}`), says("ok"))
	m.Tools[1].Confirm = true
	has(t, m.run(t, subagent.Task{}, subagent.Done).Children[0].Steps[0].Result.Text, "needs the user's yes")
	prints(t, ran.all(), "[]")
}

func TestACreatedAgentIsKeptForTheConversation(t *testing.T) {
	small := scripted(says("first"), says("second"))
	m := maker(small, nil, calls(createCritic), calls(to("The_Critic")), says("ok"), calls(to("The_Critic")), says("ok"), says("ok"))
	var gate tools.Gate
	defer gate.Close()
	prints(t, m.run(t, subagent.Task{Gate: &gate}, subagent.Done).Children[0].Text, "first")
	prints(t, m.run(t, subagent.Task{Gate: &gate}, subagent.Done).Children[0].Agent, "The_Critic")
	prints(t, small.offered(1), "[note clarify done]")
	m.run(t, subagent.Task{}, subagent.Done)
	lacks(t, m.offered(5), "The_Critic")

	// Another agent can use it, but not to reach a tool that it could not grant.
	other := maker(small, nil, calls(to("The_Critic")), says("ok"))
	other.Dynamic.Grant = nil
	has(t, other.run(t, subagent.Task{Gate: &gate}, subagent.Done).Steps[0].Result.Text, `may not have the tool "note"`)
}

func TestCreatedAgentsHaveFreeNamesAndALimit(t *testing.T) {
	var list []string
	for _, name := range strings.Fields("search done Scout a a b c d e f g h i j k") {
		list = append(list, `create_agent {"name":"`+name+`","description":"","instructions":""}`)
	}
	got := maker(scripted(), nil, calls(list...), says("ok")).over(agent("Scout")).run(t, subagent.Task{}, subagent.Done)
	for _, i := range []int{0, 1, 2, 4} {
		has(t, got.Steps[i].Result.Text, "is taken")
	}
	prints(t, []any{got.Steps[13].Result.Outcome, got.Steps[14].Result.Text}, "[success one call may make 10 agents at most]")
}

func TestAnLLMTaskIsOnePromptAndNothingElse(t *testing.T) {
	small := scripted(func(context.Context) (llm.Message, error) {
		return llm.Message{Text: "Bonjour", Calls: []tools.Call{{Name: "pay"}}}, nil
	})
	m := maker(small, nil, calls(`llm_task {"prompt":"Hello","system":"Translate.","model":"small"}`, `llm_task {"prompt":"x","model":"large"}`),
		calls(`llm_task {"prompt":"Again"}`), says("its own model"), says("ok"))
	got := m.run(t, subagent.Task{Project: "Use metric units.", Transcript: []subagent.Turn{{Role: llm.User, Text: "Hi"}}}, subagent.Done)
	req := small.requests[0]
	prints(t, []any{req.Instructions + req.Situation, len(req.Messages), req.Messages[0].Text, req.Tools}, "[Translate. 1 Hello []]")
	prints(t, []any{got.Steps[0].Result.Text, got.Steps[1].Result.Outcome, got.Steps[2].Result.Text}, "[Bonjour failure its own model]")
}

func TestAgentsListNamesWhatMayBeUsed(t *testing.T) {
	scout := agent("Scout")
	scout.Description = "Searches."
	m := maker(scripted(), nil, calls(createCritic), calls("agents_list"), says("ok")).over(scout, agent("Banned"))
	m.DisallowedTools = []string{"Banned"}
	prints(t, m.run(t, subagent.Task{}, subagent.Done).Steps[1].Result.Text,
		`{"agents":{"Scout":"Searches.","The_Critic":"Finds faults."},"models":["small"],"tools_for_new_agents":["note","search"]}`)
}

func TestExploreSharesAFolderAmongReaders(t *testing.T) {
	files := map[string]string{"other.txt": "not in src"}
	for i := range 13 {
		files[fmt.Sprintf("src/%02d.txt", i)] = fmt.Sprintf("<%d>", i)
	}
	dir := folderOf(t, files)
	for depth, readers := range map[string]int{`,"depth":"quick"`: 2, ``: 4, `,"depth":"thorough"`: 6, `,"Depth":"deep"`: 0} {
		virtual(t, func(t *testing.T) {
			var shares journal[string]
			m := agent("Lead", calls(`explore {"question":"What?","path":"src"`+depth+`}`), says("ok")).with(reading("search", "", 0))
			m.Workspace, m.Dynamic.Explore = &workspace.Config{Dir: dir}, true
			m.Model = modelFunc(func(ctx context.Context, req llm.Request, _ func(llm.Delta)) (llm.Message, error) {
				_, share, isReader := strings.Cut(req.Messages[0].Text, "Your share:\n")
				switch {
				case !isReader:
					return m.moves[len(req.Messages)/2](ctx)
				case len(req.Messages) > 1:
					return says(req.Messages[2].Text)(ctx)
				}
				prints(t, names(req), "[read_file list_files search_files clarify done]")
				shares.add(share)
				return after(time.Second, calls(read(strings.Fields(share)[0])))(ctx)
			})
			start := time.Now()
			got := m.run(t, subagent.Task{}, subagent.Done)
			prints(t, len(got.Children), fmt.Sprint(readers))
			if readers > 0 {
				all := slices.Sorted(slices.Values(strings.Fields(strings.Join(shares.all(), " "))))
				prints(t, []any{time.Since(start), len(all), len(slices.Compact(all))}, "[1s 13 13]")
				has(t, got.Steps[0].Result.Text, "<0>", fmt.Sprintf("Report %d of %d", readers, readers))
			}
		})
	}
}
