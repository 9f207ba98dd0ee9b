package subagent_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

func TestAFollowUpContinuesWithTheHistory(t *testing.T) {
	virtual(t, func(t *testing.T) {
		s := newShop(calls(book), calls(finish), calls(`book_table {"n":8}`), calls(finish))
		first := s.run(t.Context(), t, subagent.Task{}, subagent.Done, "")
		second := s.Run(t.Context(), subagent.Task{Goal: "Make it eight.", Resume: &first})
		sent := s.model.requests[2].Messages
		prints(t, sent[:5], fmt.Sprint(first.History))
		has(t, sent[5].Text, "follows up", "Task: Make it eight.")
		prints(t, []any{second.Status, paired(second.History), s.booked, len(second.Receipts), second.Requests}, "[done <nil> [4 8] 2 2]")
	})
}

// The fixture is a result as the first release saved it. It must never be rewritten.
func TestASavedResultIsResumedWithoutRepeatingItsWrites(t *testing.T) {
	fixture, err := os.ReadFile("testdata/result-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	virtual(t, func(t *testing.T) {
		today, err := json.Marshal(savedRun(t))
		if err != nil {
			t.Fatal(err)
		}
		for _, data := range [][]byte{fixture, today} {
			var saved subagent.Result
			if err := json.Unmarshal(data, &saved); err != nil {
				t.Fatal(err)
			}
			var ran journal[string]
			var asked journal[string]
			lead := agent("Lead", calls(`book {"at": "19:00", "n": 4.0}`, `book {"n":4,"at":"20:00"}`), says("ok")).with(booking(&ran))
			got := lead.run(t, subagent.Task{Resume: &saved, Gate: new(tools.Gate), Scope: refusing(&asked)}, subagent.Done)
			has(t, got.Steps[0].Result.Text, "already been made", "wrote")
			has(t, lead.seen(), "Book for four at seven.", "Booked for seven.")
			prints(t, []any{len(asked.all()), ran.all(), got.Level}, `[1 [{"n":4,"at":"20:00"}] internal]`)
			prints(t, totals(saved), "map[Clerk:{1 2 1 20 2} Lead:{1 2 1 20 2}]")
		}
	})
}

func booking(ran *journal[string]) tools.Tool {
	t := writing("book", ran)
	t.Level = tools.Internal
	return t
}

func savedRun(t *testing.T) subagent.Result {
	clerk := agent("Clerk", calls(`book {"n":4,"at":"19:00"}`), says("Booked for seven.")).with(booking(new(journal[string])))
	return agent("Lead", calls(to("Clerk")), calls(finish)).over(clerk).
		run(t, subagent.Task{Goal: "Book for four at seven.", Scope: tools.Scope{Task: "t1"}}, subagent.Done)
}

func TestAResultThatCannotBeResumedSaysWhy(t *testing.T) {
	call := llm.Message{Role: llm.Assistant, Calls: []tools.Call{{ID: "c1"}}}
	for message, earlier := range map[string]subagent.Result{
		"only that agent":  {Agent: "Other"},
		"c1 has no result": {Agent: "Lead", History: []llm.Message{call}},
		"message 1 is out": {Agent: "Lead", History: []llm.Message{{Role: "system"}}},
		"message 2 is out": {Agent: "Lead", History: []llm.Message{call, {Role: llm.Tool, CallID: "c2"}}},
		"too many":         {Agent: "Lead", History: slices.Repeat([]llm.Message{{Role: llm.User}}, 1001)},
	} {
		has(t, agent("Lead", says("ok")).run(t, subagent.Task{Resume: &earlier}, subagent.Failed).Err, message)
	}
}

func TestAFollowUpHasTheFilesThatWereReturned(t *testing.T) {
	virtual(t, func(t *testing.T) {
		a := agent("Coder", calls(write("plan.md", "at seven")), returns("plan.md"), calls(read("plan.md")), says("ok")).atDesk()
		t.Chdir(t.TempDir())
		first := a.run(t, subagent.Task{OutputDir: "out"}, subagent.Done)
		has(t, a.run(t, subagent.Task{Resume: &first}, subagent.Done).Steps[0].Result.Text, "at seven")
	})
}

func TestAChildsFileNamesAreNotReadFromThisMachine(t *testing.T) {
	virtual(t, func(t *testing.T) {
		t.Chdir(folderOf(t, map[string]string{"settings": "the server's own"}))
		coder := agent("Coder", calls(write("settings", "x")), returns("settings"), calls(read("settings")), says("ok")).atDesk()
		first := agent("Lead", calls(to("Coder")), says("ok")).over(coder).atDesk().run(t, subagent.Task{}, subagent.Done)
		coder.run(t, subagent.Task{Resume: &first.Children[0]}, subagent.Done)
		lacks(t, coder.seen(), "the server's own")
	})
}
