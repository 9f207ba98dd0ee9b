package terminal

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/tools"
)

func TestAPipedKeyAnswersAnApprovalAndCountsAsATurn(t *testing.T) {
	for key, outcome := range map[string]string{"1": "book success", "2": "the user refused"} {
		onVirtualClock(t, func(t *testing.T, r *rig) {
			r.withBooking(true)
			_, err := r.talk(t.Context(), Options{Text: true, Stdin: strings.NewReader("book a table\nfour\n" + key + "\nthanks\n")})
			must(t, err)
			expectInOrder(t, r.stdout.String(), "is told: four", "type 1 for yes or 2 for no", "You: "+key+"\n", outcome,
				"You have table 7.", "You: thanks", "Call ended: hang up")
		})
	}
}

func TestChildrenAreIndentedAndTheirFailuresAreNotTheCalls(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, r *rig) {
		r.withBooking(false)
		child := func(name string, background bool) subagent.Child {
			model := &realtimetest.TextModel{Script: []realtimetest.Step{{Delay: time.Second, Err: errors.New("no luck")}}}
			return subagent.Child{Agent: &subagent.Agent{Name: name, Description: "Helps.", Model: model, Background: background}}
		}
		parent := r.agent.SubAgents[0]
		parent.Todo, parent.Children = true, []subagent.Child{child("Finder", false), child("Mailer", true)}
		parent.Model = &realtimetest.TextModel{Script: []realtimetest.Step{
			{Reasoning: "pondering", Text: "musing", Calls: []tools.Call{
				{Name: "write_todos", Arguments: `{"todos":[{"text":"Read","status":"completed"},{"text":"Find","status":"in_progress"},{"text":"Book","status":"pending"}]}`},
				{Name: "Finder", Arguments: `{"task":"Find it."}`},
			}},
			{Calls: []tools.Call{{Name: "Mailer", Arguments: `{"task":"Mail it."}`}}},
			{Text: "Table 7 is booked."},
		}}
		_, err := r.talk(t.Context(), Options{Text: true, Stdin: strings.NewReader("book a table")})
		must(t, err)
		out := r.stdout.String()
		expectInOrder(t, out, "s   [t1 Booking] to do:\n", "s     [x] Read\n", "s     [>] Find\n", "s     [ ] Book\n",
			"s     [t1.1 Finder] started: Find it.", "s     [t1.1 Finder] failed after", "s     [t2 Mailer] started in the background: Mail it.",
			"s   [t1 Booking] done after", "s     [t2 Mailer] failed after", "Call ended: hang up")
		if strings.Contains(out, "pondering") || strings.Contains(out, "musing") {
			t.Errorf("a model's pieces are shown:\n%s", out)
		}
	})
}

func TestAFailureIsNeverBlamedOnAnotherTasksProblem(t *testing.T) {
	other := realtime.Event{Type: realtime.Problem, Task: "t2", Text: "a source is down"}
	if err := lastFailure(slices.Values([]realtime.Event{other, {Type: realtime.TaskEnded, Task: "t2", Status: "done"}})); err != nil {
		t.Errorf("a problem alone gave %v", err)
	}
	for task, end := range map[string]realtime.Event{
		"t1": {Type: realtime.TaskEnded, Task: "t1", Status: "failed"},
		"":   {Type: realtime.AssistantStarted, Name: "notice"},
	} {
		err := lastFailure(slices.Values([]realtime.Event{{Type: realtime.Problem, Task: task, Text: "its own"}, other, end}))
		if err == nil || err.Error() != "its own" {
			t.Errorf("%s gave %v", end.Type, err)
		}
	}
}
