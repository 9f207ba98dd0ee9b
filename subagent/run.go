package subagent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/internal/workclock"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

const (
	defaultIterations = 10
	defaultTimeout    = 2 * time.Minute
)

// ending is why a task stops. It travels as the cause of the task's context, so
// whichever ending comes first is the one that counts.
type ending struct {
	of     *run // a task that a tool started must not take this for its own
	status Status
	text   string // the result, for Done
	err    error
}

func (e *ending) Error() string { return "the task has ended: " + string(e.status) }

// run is the state of one task. It belongs to the goroutine that called Run;
// tools reach only clock and stop.
type run struct {
	agent  *Agent
	task   Task
	set    *tools.Set
	clock  *workclock.Clock
	cancel context.CancelCauseFunc

	result   Result
	callIDs  map[string]bool
	asked    bool
	question string // the last one, while no other work has followed it
}

// Run works on a task until it ends, and says how. Cancelling ctx stops it, but
// Run still waits for a write that has started, so that the result tells of it.
func (a *Agent) Run(ctx context.Context, t Task) Result {
	set, err := a.toolSet()
	if err == nil && strings.TrimSpace(t.Goal) == "" && len(t.Transcript) == 0 {
		err = fmt.Errorf("subagent %q: the task is empty; give it a goal", a.Name)
	}
	if err != nil {
		return Result{Status: Failed, Text: account(Failed, nil, nil), Err: err}
	}
	if t.Gate == nil {
		t.Gate = new(tools.Gate)
	}
	if t.Scope.Task == "" {
		// To the gate, no id means no task. Nobody else can mark this one heard.
		t.Scope.Task = rand.Text()
		defer t.Gate.Heard(t.Scope.Task)
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r := &run{agent: a, task: t, set: set, cancel: cancel, callIDs: map[string]bool{}}
	r.clock = workclock.Start(cmp.Or(a.Timeout, defaultTimeout), func() { r.stop(ending{status: TimedOut}) })
	defer r.clock.Stop()

	r.loop(tools.WithScope(ctx, r.scope(ctx)))
	return r.conclude(ctx)
}

// loop returns once ctx has ended, which it sees to itself if nothing else does.
func (r *run) loop(ctx context.Context) {
	req := r.agent.prefix(r.set, r.task.Languages, r.task.Scope.Variables)
	req.Situation = situation(r.task.Now)
	r.result.History = []llm.Message{{Role: llm.User, Text: opening(r.task)}}

	for left := cmp.Or(r.agent.MaxIterations, defaultIterations); left > 0 && ctx.Err() == nil; left-- {
		req.Messages = slices.Clone(r.result.History)
		msg, err := r.generate(ctx, req)
		if err != nil {
			r.fail(err)
			return
		}
		r.result.History = append(r.result.History, msg)
		if len(msg.Calls) == 0 {
			r.stop(ending{status: Done, text: strings.TrimSpace(msg.Text)})
			return
		}
		r.answer(ctx, msg, left == 1)
	}
	r.stop(ending{status: Exhausted})
}

// stop ends the task, unless it has ended already.
func (r *run) stop(e ending) {
	e.of = r
	r.cancel(&e)
}

func (r *run) fail(err error) {
	r.stop(ending{status: Failed, err: fmt.Errorf("subagent %q: %w", r.agent.Name, err)})
}

// generate returns the model's next message, which has text or calls.
func (r *run) generate(ctx context.Context, req llm.Request) (llm.Message, error) {
	var reply llm.Reply
	start := time.Now()
	err := contain("the model", func() (err error) {
		reply, err = r.agent.Model.Generate(ctx, req, nil)
		return err
	})
	r.result.Usage = r.result.Usage.Add(reply.Usage)
	r.observe(Event{Kind: Replied, Usage: reply.Usage, Duration: time.Since(start)})

	msg := reply.Message
	if err == nil && len(msg.Calls) == 0 && strings.TrimSpace(msg.Text) == "" {
		err = errors.New("the model's reply was empty")
	}
	msg.Role, msg.Calls = llm.Assistant, r.withIDs(msg.Calls)
	return msg, err
}

// withIDs gives each call an id that no other call of the task has.
func (r *run) withIDs(calls []tools.Call) []tools.Call {
	calls = slices.Clone(calls)
	for i := range calls {
		for n := len(r.callIDs) + 1; calls[i].ID == "" || r.callIDs[calls[i].ID]; n++ {
			calls[i].ID = fmt.Sprintf("call%05d", n)
		}
		r.callIDs[calls[i].ID] = true
	}
	return calls
}

// contain turns a panic in f into an error.
func contain(what string, f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%s panicked: %v", what, p)
		}
	}()
	return f()
}

func (r *run) observe(e Event) {
	if r.task.Observe != nil {
		r.task.Observe(e)
	}
}

func (r *run) conclude(ctx context.Context) Result {
	var end *ending
	switch {
	case errors.As(context.Cause(ctx), &end) && end.of == r:
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		end = &ending{status: TimedOut}
	default:
		end = &ending{status: Cancelled}
	}
	r.result.Status, r.result.Text, r.result.Err = end.status, end.text, end.err
	if end.status != Done {
		r.result.Text = account(end.status, r.result.Steps, r.set)
	}
	return r.result
}
