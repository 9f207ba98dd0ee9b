package subagent

import (
	"context"
	"errors"

	"github.com/rtvoice/rtvoice/tools"
)

// scope is the task's way to the user, for clarify, the gate and tools alike.
// task is the task's own context.
func (r *run) scope(task context.Context) tools.Scope {
	given := tools.ScopeOf(tools.WithScope(task, r.task.Scope))
	s := given
	s.Ask = func(ctx context.Context, q tools.Question) (words string, err error) {
		err = r.awaitUser(ctx, task, func(ctx context.Context) error {
			words, err = given.Ask(ctx, q)
			return err
		})
		if errors.Is(err, tools.ErrNoAnswer) {
			r.stop(ending{status: Unanswered})
		}
		return words, err
	}
	s.Approve = func(ctx context.Context, a tools.Approval) error {
		err := r.awaitUser(ctx, task, func(ctx context.Context) error { return given.Approve(ctx, a) })
		if errors.Is(err, tools.ErrNoAnswer) && r.task.Scope.Approve != nil {
			r.stop(ending{status: Unanswered}) // or the model would only ask again
		}
		return err
	}
	return s
}

// awaitUser runs wait with the clock stopped. The wait closes with the task,
// even inside a write, whose own context outlives it.
func (r *run) awaitUser(ctx, task context.Context, wait func(context.Context) error) error {
	defer r.clock.Pause()()
	if err := task.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(task, cancel)()
	return wait(ctx)
}
