package subagent

import (
	"iter"

	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

// Status says why a task ended.
type Status string

// The ways in which a task ends.
const (
	Done       Status = "done"
	Failed     Status = "failed"     // the model could not be reached, or gave nothing
	Exhausted  Status = "exhausted"  // MaxIterations, MaxRequests or MaxTokens was reached
	TimedOut   Status = "timed_out"  // Timeout was reached
	Unanswered Status = "unanswered" // the user did not answer a question
	Cancelled  Status = "cancelled"
	Withheld   Status = "withheld" // a ceiling kept back the task, a question or the result
)

// Result is how a task ended. Apart from Err it is plain data: saved as JSON, it
// can be resumed by any later release.
type Result struct {
	// ID is the task's, and ParentCall that of the tool call which started it.
	ID         string `json:"id"`
	ParentCall string `json:"parent_call,omitempty"`
	Agent      string `json:"agent"`
	Goal       string `json:"goal"`

	Status Status `json:"status"`
	// Text is the agent's result or, unless Status is Done, an account of why it
	// stopped and of what it had already done. It is fit to tell the user.
	Text string `json:"text"`
	// Files are those that the agent named in done: absolute paths on this machine or, for
	// a child, in its parent's workspace.
	Files []string `json:"files,omitempty"`
	// Err is the cause of a failure, for the operator.
	Err error `json:"-"`
	// Level is the task's taint. No ceiling is applied to the fields below.
	Level tools.Level `json:"level"`

	// Steps are the tool calls that were made, other than clarify and done.
	Steps []Step `json:"steps,omitempty"`
	// History is the whole exchange with the model, each call paired with its result.
	History []llm.Message `json:"history,omitempty"`
	// Receipts record the writes of the task, its children and those that it resumed.
	Receipts []tools.Receipt `json:"receipts,omitempty"`
	// Requests and Usage leave out the children's.
	Requests int       `json:"requests"`
	Usage    llm.Usage `json:"usage"`
	// Children are the runs that it waited for, in the order in which it asked for them.
	Children []Result `json:"children,omitempty"`

	blocked []string // what ceilings kept back, for the user
}

// Step is a tool call and how it ended.
type Step struct {
	Call   tools.Call   `json:"call"`
	Result tools.Result `json:"result"`
	// Write is set if the tool changes things.
	Write bool `json:"write,omitempty"`
}

// Runs yields r and then every run beneath it.
func (r Result) Runs() iter.Seq[Result] {
	return func(yield func(Result) bool) { r.walk(yield) }
}

func (r Result) walk(yield func(Result) bool) bool {
	if !yield(r) {
		return false
	}
	for _, child := range r.Children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// Totals sum the runs of one agent.
type Totals struct {
	Runs, Requests, ToolCalls int
	Usage                     llm.Usage
}

// ByAgent sums the results, and every run beneath them, by the agent's name.
func ByAgent(results ...Result) map[string]Totals {
	all := map[string]Totals{}
	for _, result := range results {
		for r := range result.Runs() {
			t := all[r.Agent]
			all[r.Agent] = Totals{t.Runs + 1, t.Requests + r.Requests, t.ToolCalls + len(r.Steps), t.Usage.Add(r.Usage)}
		}
	}
	return all
}
