package small_test

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/subagent/llm/small"
	"github.com/rtvoice/rtvoice/tools"
)

const taxiParameters = `{"type":"object","required":["place","time","riders"],"properties":{
	"riders":{"type":"integer","minimum":1,"description":"How many are riding? Children count."},
	"time":{"type":"string"},"place":{"type":"string"}}}`

// trial is a subagent on the adapter, with a user and tools that follow a script.
type trial struct {
	parameters string
	transcript []subagent.Turn
	answers    []string
	results    []tools.Result // then plain successes
	asked      []tools.Question
	calls      []string
	resume     *subagent.Result
	steering   *subagent.Steering
	// during is called within each question and each tool call.
	during func()
}

func (r *trial) tool(name string) tools.Tool {
	if r.parameters == "" {
		r.parameters = taxiParameters
	}
	return tools.Tool{Name: name, Description: "Does " + name + ".", Parameters: json.RawMessage(r.parameters),
		Handler: func(_ context.Context, arguments json.RawMessage) tools.Result {
			if r.calls = append(r.calls, string(arguments)); r.during != nil {
				r.during()
			}
			if len(r.calls) <= len(r.results) {
				return r.results[len(r.calls)-1]
			}
			return tools.Result{Text: name + " ran."}
		}}
}

func (r *trial) run(t *testing.T, inner llm.Model, goal string, more ...string) subagent.Result {
	agent := subagent.Agent{Name: "Helper", Model: small.Model{Inner: inner}, Tools: []tools.Tool{r.tool("order_taxi")}}
	agent.Timeout = time.Hour // a real model on a busy machine
	for _, name := range more {
		agent.Tools = append(agent.Tools, r.tool(name))
	}
	return agent.Run(t.Context(), subagent.Task{Goal: goal, Transcript: r.transcript, Resume: r.resume, Steering: r.steering, Scope: tools.Scope{
		Ask: func(ctx context.Context, q tools.Question) (string, error) {
			if q.Level = 0; r.during != nil {
				r.during()
			}
			if r.asked = append(r.asked, q); len(r.asked) > len(r.answers) || ctx.Err() != nil {
				return "", tools.ErrNoAnswer
			}
			return r.answers[len(r.asked)-1], nil
		}}})
}

func (r *trial) expect(t *testing.T, arguments string, questions ...tools.Question) {
	t.Helper()
	if got := strings.Join(r.calls, " "); got != arguments || !slices.Equal(r.asked, questions) {
		t.Errorf("called with %s after %v; want %s after %v", got, r.asked, arguments, questions)
	}
}

const (
	goal      = "A taxi to the Ritz at seven."
	noRiders  = `{"place":"the Ritz","time":"seven","riders":null}`
	fourRide  = `{"place":"the Ritz","riders":4,"time":"seven"}`
	forRiders = "How many are riding?"
)

func TestAWholeRequestCostsOneModelRequest(t *testing.T) {
	var r trial
	got := r.run(t, play(t, fourRide), "A taxi for four to the Ritz at 7.")
	r.expect(t, fourRide)
	if got.Status != subagent.Done || got.Text != "order_taxi ran." || got.Usage.Input != 10 {
		t.Errorf("got %+v", got)
	}
}

func TestALoneNumberAnswersWithoutTheModel(t *testing.T) {
	for _, answer := range []string{"Four.", "4", "For."} {
		r := trial{answers: []string{answer}}
		r.run(t, play(t, noRiders), goal)
		r.expect(t, fourRide, tools.Question{Text: forRiders})
	}
}

func TestWhatWasNotSaidIsAskedFor(t *testing.T) {
	for name, proposal := range map[string]string{
		"invented":             `{"place":"the Ritz","time":"seven","riders":2}`,
		"an earlier request's": `{"place":"the Ritz","time":"seven","riders":3}`,
	} {
		t.Run(name, func(t *testing.T) {
			r := trial{answers: []string{"four"}, transcript: []subagent.Turn{
				{Role: llm.User, Text: "A taxi for 3."}, {Role: llm.Assistant, Text: "Ordered."}, {Role: llm.User, Text: goal},
			}}
			r.run(t, play(t, proposal), goal)
			r.expect(t, fourRide, tools.Question{Text: forRiders})
		})
	}
}

func TestWordsThatTwoFieldsWantGoToNeither(t *testing.T) {
	r := trial{answers: []string{"Seven.", "Four."}}
	r.run(t, play(t, `{"place":"the Ritz","time":"four","riders":4}`, `{"time":"seven","riders":7}`), "A taxi to the Ritz for four.")
	r.expect(t, fourRide, tools.Question{Text: "What is the time?"}, tools.Question{Text: forRiders})
}

func TestAValueFromAnExampleIsRefused(t *testing.T) {
	var r trial
	got := r.run(t, play(t, `{"place":"Leeds","time":"seven","riders":4}`), "A taxi for four at seven.")
	r.expect(t, "", tools.Question{Text: "What is the place?"})
	if got.Status != subagent.Unanswered {
		t.Errorf("got %+v", got)
	}
}

func TestTheUsersOwnWordsAddToAParaphrase(t *testing.T) {
	r := trial{transcript: []subagent.Turn{{Role: llm.User, Text: "Four of us, at seven."}}}
	r.run(t, play(t, fourRide), "Order a taxi to the Ritz.")
	r.expect(t, fourRide)
}

func TestAReplyThatIsNoAnswerBringsTheQuestionBack(t *testing.T) {
	r := trial{answers: []string{"Is it raining?", "There are four of us."}}
	r.run(t, play(t, noRiders, `{"riders":7}`, `{"place":null,"time":null,"riders":4}`), goal)
	r.expect(t, fourRide, tools.Question{Text: forRiders}, tools.Question{Text: forRiders, Again: true})
}

func TestAFieldThatAnAnswerSeemsToCorrectIsAskedFor(t *testing.T) {
	const corrected = `{"place":"the Ritz","riders":4,"time":"eight"}`
	r := trial{answers: []string{"Four, and make it eight.", "Eight."}}
	r.run(t, play(t, noRiders, corrected, `{"time":"eight"}`), goal)
	r.expect(t, corrected, tools.Question{Text: forRiders}, tools.Question{Text: "What is the time?"})
}

func TestAnArgumentThatTheToolQuotesIsAskedForAfresh(t *testing.T) {
	const soon = `{"place":"the Ritz","riders":4,"time":"soon"}`
	r := trial{answers: []string{"At seven."}, results: []tools.Result{{Outcome: tools.Failure, Text: `No such time as "soon". See the manual.`}}}
	r.run(t, play(t, soon, `{"time":"seven"}`), "Four to the Ritz, soon.")
	r.expect(t, soon+" "+fourRide, tools.Question{Text: `No such time as "soon". What is the time?`})
}

func TestOtherKindsOfField(t *testing.T) {
	const parameters = `{"type":"object","required":["carSize","smoking"],"properties":{
		"carSize":{"enum":["small","large"]},"smoking":{"type":"boolean"},"tip":{"type":"number"},
		"stops":{"type":"array","items":{"type":"string"}},"code":{"type":"string"}}}`
	r := trial{parameters: parameters, answers: []string{"Large.", "No thanks."}}
	r.run(t, play(t,
		`{"carSize":"small","smoking":true,"code":"417","stops":["Soho","Bow"],"tip":5}`,
		`{"smoking":false,"tip":2}`,
	), "A taxi by Soho and Bow, code four one seven.")
	r.expect(t, `{"carSize":"large","code":"417","smoking":false,"stops":["Soho","Bow"]}`,
		tools.Question{Text: "Which car size: small or large?"}, tools.Question{Text: "Yes or no: smoking?"})
}

func TestChoosingStopsOnceTheToolIsKnown(t *testing.T) {
	r := trial{parameters: `{"type":"object"}`}
	inner := play(t, `{ "tool": "order_bus" }`)
	if got := r.run(t, inner, "A bus.", "order_bus", "order_bus_pass"); got.Text != "order_bus ran." {
		t.Errorf("got %+v", got)
	}
	if inner.written != `{ "tool": "order_bus"` {
		t.Errorf("the model wrote %s", inner.written)
	}
}

func TestResultsAreToldWithoutTheModel(t *testing.T) {
	for want, result := range map[string]tools.Result{
		"Sorry, that did not work. No cars are free.":     {Outcome: tools.Failure, Text: "No cars are free."},
		"I can't tell whether that worked. It timed out.": {Outcome: tools.Unknown, Text: "It timed out."},
		"status: full, is booked: no, try at: 8, 9.5.":    {Text: `{"status":"full","is_booked":false,"tryAt":[8,9.5]}`},
		"That is done.": {Text: "{}"},
		strings.Repeat("far ", 124) + "far… and there is more.": {Text: strings.Repeat("far ", 300)},
	} {
		r := trial{parameters: `{"type":"object"}`, results: []tools.Result{result}}
		if got := r.run(t, play(t), "Go."); got.Text != want {
			t.Errorf("got %q, want %q", got.Text, want)
		}
	}
}

func TestRequestsBeginAsTheyWerePrepared(t *testing.T) {
	for _, examples := range [][]small.Example{nil, {{User: "To Bow.", Tool: "order taxi", Arguments: json.RawMessage(`{"place":"Bow"}`)}}} {
		var r trial
		inner := play(t, `{"tool":"order_taxi"}`, fourRide)
		agent := subagent.Agent{Name: "Helper", Model: small.Model{Inner: inner, Examples: examples},
			Tools: []tools.Tool{r.tool("order_taxi"), r.tool("send_van")}}
		if err := agent.Prepare(t.Context(), subagent.Task{}); err != nil {
			t.Fatal(err)
		}
		agent.Run(t.Context(), subagent.Task{Goal: "Four to the Ritz at seven."})
		for _, req := range inner.requests {
			if !slices.ContainsFunc(inner.prepared, func(p llm.Request) bool {
				return p.Instructions == req.Instructions && reflect.DeepEqual(p.Messages, req.Messages[:len(req.Messages)-1])
			}) {
				t.Errorf("not prepared: %+v", req)
			}
		}
		sent := inner.requests[1].Messages
		shown := sent[len(sent)-2].Text
		if own := shown == `{"place":"Bow","time":null,"riders":null}`; own != (examples != nil) {
			t.Errorf("with the examples %v, the model was shown %s", examples, shown)
		}
	}
}

func TestAWrongExampleIsRefusedWhenPreparing(t *testing.T) {
	for arguments, want := range map[string]string{`{"town":"Bow"}`: `"town", which order_taxi does not take`, `[1]`: "not a JSON object"} {
		model := small.Model{Inner: play(t), Examples: []small.Example{{User: "To Bow.", Tool: "order_taxi", Arguments: json.RawMessage(arguments)}}}
		agent := subagent.Agent{Name: "Helper", Model: model, Tools: []tools.Tool{new(trial).tool("order_taxi")}}
		if err := agent.Prepare(t.Context(), subagent.Task{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", arguments, err)
		}
	}
}
