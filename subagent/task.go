package subagent

import (
	"sync/atomic"
	"time"

	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

// Task is one piece of work for an agent. Only Goal is required.
type Task struct {
	// Goal says what to do.
	Goal string
	// Resume makes Goal a follow-up to an earlier task of the same agent, whose
	// history, files, taint and record of writes it takes over.
	Resume *Result
	// Transcript is the conversation so far. The agent sees only its end.
	Transcript []Turn
	// Now is the date and time, in the user's zone. The default is the machine's.
	Now time.Time
	// Project is instructions for the agent and all its children, as from AGENTS.md.
	Project string

	// Files are copied into the task's workspace, or into one that it can only read.
	Files []string
	// OutputDir is where the files that the agent names in done are put. Without
	// it, those in a scratch workspace go with the workspace.
	OutputDir string

	// Model serves an agent that has none, and Tools one with InheritTools.
	Model llm.Model
	Tools []tools.Tool
	// Scope gives the task its id, its variables, its languages, the limits of
	// whoever asked for it, and its way to the user.
	Scope tools.Scope
	// Gate runs the tools. Tasks that share one cannot repeat each other's writes,
	// and its owner closes it. The default is a gate for this task alone.
	Gate *tools.Gate
	// Steering, if set, brings the user's corrections to the running task.
	Steering *Steering
	// Detach, if set, takes over each Background child, which may then outlive its
	// parent. Unless it returns an error, it must run t once, on another goroutine.
	// It may first change t's exported fields, and returns the id that it gives it.
	Detach func(a *Agent, t Task) (id string, err error)

	// ParentTask and ParentCall name the task and the tool call that started this one.
	ParentTask, ParentCall string
	// OnEvent gets the events of each run whose agent has no handler of its own. A
	// run's events come in order, on a goroutine for that run, and never delay it.
	OnEvent func(Event)
	// OnTask, in place of OnEvent, is given each such run's Started event, and
	// returns its handler, or nil to decline it.
	OnTask func(started Event) func(Event)
	// Observe is told every event of every run, on the goroutine that caused it,
	// whatever the handlers. It must not block.
	Observe func(Event)

	from lineage
}

// lineage is what a child has from its parent, and cannot be given from outside.
type lineage struct {
	gate         *ownGate     // nil if the application owns the gate
	root         *tools.Scope // that of the task which the user asked for
	budget       *budget
	depth        int // the levels that may still be added beneath the child
	mode         tools.Mode
	level        tools.Level
	ceiling      tools.Level // the parent's, which goes with its model
	disallowed   []string
	instructions string
	awaited      bool // the parent reads the result, and not the user

	desk   *desk // the child's, with its input files in place
	shared bool  // desk is the parent's, to which it has only the tools that it was given
	inputs []string
	parent *desk // where its files go
}

// Turn is something that the user or the assistant said.
type Turn struct {
	Role llm.Role
	Text string
}

// ownGate is the gate of a task that was given none. A background child may
// outlive that task, so the last run to leave closes it.
type ownGate struct {
	tools.Gate
	users atomic.Int32
}

func (g *ownGate) hold() *ownGate {
	if g != nil {
		g.users.Add(1)
	}
	return g
}

func (g *ownGate) release() {
	if g != nil && g.users.Add(-1) == 0 {
		_ = g.Close() // the task's own result stands
	}
}
