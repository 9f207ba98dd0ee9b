package small_test

import (
	"context"
	"encoding/json"
	"sync"
	"testing"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/subagent/llm/small"
	"github.com/rtvoice/rtvoice/subagent/skill"
	"github.com/rtvoice/rtvoice/tools"
)

const (
	wholeGoal   = "A taxi for four to the Ritz at seven."
	onlyEight   = `{"place":null,"time":"eight","riders":null}`
	nothing     = `{"place":null,"time":null,"riders":null}`
	rideAtEight = `{"place":"the Ritz","riders":4,"time":"eight"}`
	whatChanges = "What should be different? Name the detail and its new value."
)

// resuming returns a trial that resumes a ride for four, as it was saved.
func resuming(t *testing.T, result tools.Result) *trial {
	t.Helper()
	first := trial{results: []tools.Result{result}}
	r := &trial{results: []tools.Result{{Text: "The second ran."}}}
	saved, err := json.Marshal(first.run(t, play(t, fourRide), wholeGoal))
	if err != nil || json.Unmarshal(saved, &r.resume) != nil {
		t.Fatalf("%s: %v", saved, err)
	}
	return r
}

func TestAFollowUpBuildsOnTheEarlierArguments(t *testing.T) {
	r := resuming(t, tools.Result{Text: "The first ran."})
	got := r.run(t, play(t, onlyEight), "Make it eight.")
	if r.expect(t, rideAtEight); got.Text != "The second ran." {
		t.Errorf("got %q", got.Text)
	}
}

func TestAFollowUpThatSeemsToChangeSeveralValuesIsAskedAbout(t *testing.T) {
	r := resuming(t, tools.Result{})
	r.answers = []string{"Savoy.", "Seven."}
	r.run(t, play(t, `{"place":"Savoy","time":"instead","riders":null}`, `{"place":"Savoy","time":null}`, `{"time":"seven"}`), "Go to the Savoy instead.")
	r.expect(t, `{"place":"Savoy","riders":4,"time":"seven"}`, tools.Question{Text: "What is the place?"}, tools.Question{Text: "What is the time?"})

	const restated = `{"place":"the Savoy","riders":4,"time":"7"}`
	r = resuming(t, tools.Result{})
	r.run(t, play(t, restated), "The taxi for four at 7 should go to the Savoy.")
	r.expect(t, restated)
}

func TestAFollowUpMayNeedAnotherTool(t *testing.T) {
	r := resuming(t, tools.Result{})
	inner := play(t, `{"tool":"cancel_taxi"}`, nothing)
	got := r.run(t, inner, "Cancel that.", "cancel_taxi")
	r.expect(t, fourRide)
	if shown := inner.requests[0].Messages; got.Steps[0].Call.Name != "cancel_taxi" || shown[len(shown)-3].Text != wholeGoal {
		t.Errorf("took the steps %+v, after showing %+v", got.Steps, shown)
	}
}

func TestAFollowUpWithNothingNewRepeatsOnlyACallThatFailed(t *testing.T) {
	r := resuming(t, tools.Result{})
	r.answers = []string{"Hm.", "The time is eight."}
	r.run(t, play(t, nothing, nothing, onlyEight), "Change it.")
	r.expect(t, rideAtEight, tools.Question{Text: whatChanges}, tools.Question{Text: whatChanges, Again: true})

	r = resuming(t, tools.Result{Outcome: tools.Failure, Text: "No cars are free."})
	// Whether a write may then run again is for the gate to say.
	if got := r.run(t, play(t, nothing), "Try again."); len(got.Steps) != 1 || got.Steps[0].Call.Arguments != fourRide {
		t.Errorf("took the steps %+v", got.Steps)
	}
}

// correcting returns a trial whose user corrects it during its first question or call.
func correcting(text string) *trial {
	r := &trial{steering: new(subagent.Steering)}
	r.during = sync.OnceFunc(func() { r.steering.Correct(text) })
	return r
}

func TestCorrectionsBeforeTheFirstStepApplyInOrder(t *testing.T) {
	r := trial{steering: new(subagent.Steering)}
	r.steering.Correct("At nine.")
	r.steering.Correct("No, at eight.")
	r.run(t, play(t, fourRide, `{"place":null,"time":"nine","riders":null}`, onlyEight), wholeGoal)
	r.expect(t, rideAtEight)
}

func TestACorrectionDuringAQuestionReplacesItsValue(t *testing.T) {
	r := correcting("Make it eight.")
	r.answers = []string{"", "Four."}
	r.run(t, play(t, noRiders, onlyEight), goal)
	r.expect(t, rideAtEight, tools.Question{Text: forRiders}, tools.Question{Text: forRiders})
}

func TestACorrectionThatGivesNoValueStopsTheCall(t *testing.T) {
	r := trial{steering: new(subagent.Steering)}
	r.steering.Correct("That is wrong.")
	r.run(t, play(t, fourRide, nothing), wholeGoal)
	r.expect(t, "", tools.Question{Text: whatChanges})
}

func TestAWriteThatRanBeforeACorrectionIsToldToo(t *testing.T) {
	r := correcting("Make it eight.")
	r.results = []tools.Result{{Text: "Ordered for seven."}, {Text: "Ordered for eight."}}
	got := r.run(t, play(t, fourRide, onlyEight), wholeGoal)
	if r.expect(t, fourRide+" "+rideAtEight); got.Text != "Before your correction: Ordered for seven. Since then: Ordered for eight." {
		t.Errorf("got %q", got.Text)
	}
}

func TestBuiltInToolsAreNeverChosenAndAChildGetsTheUsersWords(t *testing.T) {
	var r trial
	model := small.Model{Inner: play(t, fourRide)}
	child := &subagent.Agent{Name: "Taxi", Description: "Orders taxis.", Tools: []tools.Tool{r.tool("order_taxi")}}
	agent := subagent.Agent{
		Name: "Helper", Model: model, Children: []subagent.Child{{Agent: child}}, Todo: true, ReportProgress: true,
		Skills:  []skill.Skill{{Name: "fares", Description: "Fares.", Body: "Cheap."}},
		Dynamic: subagent.Dynamic{Delegate: true, CreateAgent: true, LLMTask: true, AgentsList: true},
	}
	got := agent.Run(t.Context(), subagent.Task{Goal: wholeGoal})
	if r.expect(t, fourRide); got.Text != "order_taxi ran." || len(got.Children) != 1 || got.Children[0].Goal != wholeGoal {
		t.Errorf("got %+v", got)
	}
}

func TestAJudgementIsRefusedWithoutAskingTheModel(t *testing.T) {
	req := llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "Is that a yes?"}}, Schema: json.RawMessage(`{"type":"boolean"}`)}
	if reply, err := (small.Model{Inner: play(t)}).Generate(t.Context(), req, nil); err == nil {
		t.Errorf("got %+v", reply)
	}
}

// retrying says that it has had to try again, before each reply.
type retrying struct{ llm.Model }

func (m retrying) Generate(ctx context.Context, req llm.Request, stream func(llm.Delta)) (llm.Reply, error) {
	stream(llm.Delta{Retry: context.DeadlineExceeded})
	return m.Model.Generate(ctx, req, stream)
}

func TestRetriesAndTheModelsNameArePassedOn(t *testing.T) {
	req := llm.Request{
		Messages: []llm.Message{{Role: llm.User, Text: wholeGoal}},
		Tools:    []tools.Spec{{Name: llm.DoneTool}, {Name: "order_taxi", Parameters: json.RawMessage(taxiParameters)}},
	}
	var deltas []llm.Delta
	reply, err := small.Model{Inner: retrying{play(t, fourRide)}}.Generate(t.Context(), req, func(d llm.Delta) { deltas = append(deltas, d) })
	if err != nil || reply.Model != "script" || len(deltas) != 1 || deltas[0].Retry == nil {
		t.Errorf("got %+v, %v after %v", reply, err, deltas)
	}
}
