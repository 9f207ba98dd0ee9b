package small

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/rtvoice/rtvoice/internal/marker"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

// controls are the session's own tools. The conversation's prompt lists none of
// them, so they neither lengthen it nor draw its choice. The last two are never
// called: such a model takes "No." for a goodbye, and leaving cannot be undone.
var controls = []string{marker.StatusTool, marker.CancelTool, marker.CorrectTool, marker.EndTool, marker.TransferTool}

func isControl(name string) bool { return slices.Contains(controls, name) }

// What a user can mean by words spoken while a task runs. Each begins with another
// letter, so that one token of the reply decides.
const (
	wantsCancel = "cancel"
	wantsChange = "modify"
	wantsStatus = "progress"
	wantsOther  = "other"
)

var intents = []tools.Spec{
	{Name: wantsCancel, Description: "The user wants the whole order stopped."},
	{Name: wantsChange, Description: "The user wants a detail of it changed."},
	{Name: wantsStatus, Description: "The user asks how far it has come."},
	{Name: wantsOther, Description: "Anything else."},
}

// intentExamples end with the harmless choice, since the model favours whatever came last.
var intentExamples = [][2]string{
	{"Stop, I don't want it.", wantsCancel},
	{"Okay, go ahead.", wantsOther},
	{"No, Monday instead.", wantsChange},
	{"Is it done yet?", wantsStatus},
	{"No, do not cancel.", wantsOther},
	{"Call it off.", wantsCancel},
	{"Sorry, change that to two.", wantsChange},
	{"Can I cancel later?", wantsOther},
	{"Any news?", wantsStatus},
	{"Also, get me a pizza.", wantsOther},
	{"That's all, goodbye.", wantsOther},
}

func intentPrefix() llm.Request {
	req := llm.Request{Instructions: "The user's order is being worked on. Choose the tool for what they say now.\n" + toolList(intents)}
	for _, e := range intentExamples {
		req.Messages = append(req.Messages, user(e[0]), picks(e[1]))
	}
	return req
}

func canSteer(req llm.Request) bool {
	return !isTask(req) && !slices.ContainsFunc([]string{marker.StatusTool, marker.CancelTool, marker.CorrectTool}, func(name string) bool {
		_, offered := find(req.Tools, name)
		return !offered
	})
}

// steer asks, only while a task runs, whether the user's words are about that task,
// and reports whether they were.
func (t *turn) steer(ctx context.Context) (m llm.Message, ok bool, err error) {
	tasks, words := running(t.req.Messages), lastWords(t.req.Messages)
	if !canSteer(t.req) || len(tasks) == 0 || words == "" {
		return m, false, nil
	}
	intent, err := t.pick(ctx, intentPrefix(), intents, words)
	switch {
	case err != nil || intent == wantsOther:
		return m, false, err
	case intent == wantsStatus:
		return call(marker.StatusTool, struct{}{}), true, nil
	case len(tasks) > 1:
		return t.say("Several tasks are running and I can't tell which you mean, so I have changed nothing."), true, nil
	case intent == wantsCancel:
		return call(marker.CancelTool, map[string]string{"task_id": tasks[0]}), true, nil
	}
	return call(marker.CorrectTool, map[string]string{"task_id": tasks[0], "correction": words}), true, nil
}

// These match the session's own words: its answer to a call that has started a
// task, which after a new connection is in a record, and the label of a result.
var (
	taskStarted = regexp.MustCompile(`(?:^|\nResult: )(?:Started as task (t\d+)\.|Task t\d+ had ended, so task (t\d+) follows it up\.)`)
	taskEnded   = regexp.MustCompile(`^` + regexp.QuoteMeta(marker.Data) + `result of task (t\d+),`)
)

// running returns the tasks that have started, and whose results have not come.
func running(messages []llm.Message) (ids []string) {
	for _, m := range messages {
		if m.Role != llm.Tool && !isData(m) {
			continue
		}
		if match := taskEnded.FindStringSubmatch(m.Text); match != nil {
			ids = slices.DeleteFunc(ids, func(id string) bool { return id == match[1] })
		} else if match := taskStarted.FindStringSubmatch(m.Text); match != nil && !isNotes(m) {
			ids = append(ids, match[1]+match[2])
		}
	}
	return ids
}

// lastWords returns what the user has said since the assistant last spoke or acted.
func lastWords(messages []llm.Message) string {
	var words []string
	for _, m := range slices.Backward(messages) {
		if isSpoken(m) {
			words = slices.Insert(words, 0, m.Text)
		} else if !isInstruction(m) {
			break
		}
	}
	return clip(strings.Join(words, " "), maxWords)
}
