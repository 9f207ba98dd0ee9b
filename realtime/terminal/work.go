package terminal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/subagent"
)

// taskLabel is how a task's lines begin. A child's stand further in than its parent's.
type taskLabel struct{ indent, agent string }

var todoBoxes = map[string]string{"in_progress": "[>]", "completed": "[x]"}

func (t *transcript) who(e realtime.Event) string {
	if e.Task == "" {
		return "  [assistant] "
	}
	label := t.tasks[e.Task]
	return "  " + label.indent + "[" + strings.TrimSpace(e.Task+" "+label.agent) + "] "
}

// work shows what tasks and tools do. The pieces of their models' replies are left out.
func (t *transcript) work(e realtime.Event) {
	who := t.who(e)
	switch e.Type {
	case realtime.TaskStarted:
		t.started(e)
	case realtime.TaskProgress:
		t.line(asTask, who+"progress:", e.Text)
	case realtime.TaskRetry:
		t.line(asTask, who+"tries again:", e.Text)
	case realtime.TaskTodo:
		t.todo(e)
	case realtime.TaskFiles:
		var paths []string
		_ = json.Unmarshal(e.Data, &paths) // the session wrote it
		for _, path := range paths {
			t.line(asTask, who+"returns the file", path)
		}
	case realtime.ToolStarted:
		t.line(asTask, who+"calls "+e.Name, shorten(e.Arguments))
	case realtime.ToolEnded:
		t.line(asTask, fmt.Sprintf("%s%s %s in %s:", who, e.Name, e.Status, seconds(e.Duration)), shorten(e.Text))
	case realtime.QuestionOpened:
		t.line(asTask, who+"asks:", e.Text)
		if t.keys && e.Name == "approval" {
			t.line(asDetail, "  "+t.tasks[e.Task].indent+"once it has been asked, type 1 for yes or 2 for no, and Enter", "")
		}
	case realtime.QuestionClosed:
		if e.Status == "answered" {
			t.line(asTask, who+"is told:", e.Text)
		} else {
			t.line(asTask, who+"got no answer", "")
		}
	case realtime.TaskEnded:
		s := asTask
		if e.Status != string(subagent.Done) {
			s = asProblem
		}
		t.line(s, fmt.Sprintf("%s%s after %s:", who, strings.ReplaceAll(e.Status, "_", " "), seconds(e.Duration)), e.Text)
	}
}

func (t *transcript) started(e realtime.Event) {
	label, verb := taskLabel{agent: e.Name}, "started:"
	if e.ParentTask != "" {
		label.indent = t.tasks[e.ParentTask].indent + "  "
	}
	if e.Status == realtime.Background {
		verb = "started in the background:"
	}
	if t.tasks == nil {
		t.tasks = map[string]taskLabel{}
	}
	t.tasks[e.Task] = label
	t.line(asTask, t.who(e)+verb, e.Text)
}

func (t *transcript) todo(e realtime.Event) {
	var items []subagent.TodoItem
	_ = json.Unmarshal(e.Data, &items) // the session wrote it
	t.line(asTask, t.who(e)+"to do:", "")
	for _, item := range items {
		t.line(asTask, "    "+t.tasks[e.Task].indent+cmp.Or(todoBoxes[item.Status], "[ ]"), item.Text)
	}
}
