package subagent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

// virtual runs a test on a virtual clock, and fails it if a scratch folder is left.
func virtual(t *testing.T, test func(*testing.T)) {
	t.Helper()
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	synctest.Test(t, test)
	left, err := os.ReadDir(scratch)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range left {
		if strings.HasPrefix(entry.Name(), "rtvoice-") {
			t.Errorf("%s was left behind", entry.Name())
		}
	}
}

// member is an agent with a script.
type member struct {
	*subagent.Agent
	*script
}

func agent(name string, moves ...move) member {
	s := scripted(moves...)
	return member{&subagent.Agent{Name: name, Model: s}, s}
}

func (m member) over(children ...member) member {
	for _, c := range children {
		m.Children = append(m.Children, subagent.Child{Agent: c.Agent})
	}
	return m
}

func (m member) with(list ...tools.Tool) member {
	m.Tools = append(m.Tools, list...)
	return m
}

// run checks a task's status, and that every history beneath it is well formed.
func (m member) run(t *testing.T, task subagent.Task, status subagent.Status) subagent.Result {
	t.Helper()
	if task.Goal == "" {
		task.Goal = "Work."
	}
	got := m.Run(t.Context(), task)
	if got.Status != status {
		t.Fatalf("got %s %q (%v), want %s", got.Status, got.Text, got.Err, status)
	}
	for r := range got.Runs() {
		if err := paired(r.History); err != nil {
			t.Error(err)
		}
	}
	return got
}

// offered names the tools of the script's nth request.
func (s *script) offered(n int) []string { return names(s.requests[n]) }

func names(req llm.Request) (list []string) {
	for _, spec := range req.Tools {
		list = append(list, spec.Name)
	}
	return list
}

// seen is all that the model was ever sent.
func (s *script) seen() string {
	text, _ := json.Marshal(s.requests)
	return string(text)
}

// modelFunc serves runs that go on side by side.
type modelFunc func(ctx context.Context, req llm.Request, stream func(llm.Delta)) (llm.Message, error)

func (f modelFunc) Generate(ctx context.Context, req llm.Request, stream func(llm.Delta)) (llm.Reply, error) {
	msg, err := f(ctx, req, stream)
	return llm.Reply{Message: msg}, err
}

// to is a call that hands a task to a child.
func to(child string) string { return child + ` {"task":"Help."}` }

func after(d time.Duration, m move) move {
	return func(ctx context.Context) (llm.Message, error) {
		select {
		case <-time.After(d):
			return m(ctx)
		case <-ctx.Done():
			return llm.Message{}, ctx.Err()
		}
	}
}

// reading is a read that takes anything, and returns text of that level.
func reading(name, text string, level tools.Level) tools.Tool {
	return tools.Tool{Name: name, Effect: tools.Read, Level: level, Parameters: []byte(`{}`),
		Handler: func(context.Context, json.RawMessage) tools.Result { return tools.Result{Text: text} }}
}

// writing is a write that takes a second, and logs its arguments.
func writing(name string, ran *journal[string]) tools.Tool {
	return tools.Tool{Name: name, Parameters: []byte(`{}`), Handler: func(_ context.Context, args json.RawMessage) tools.Result {
		time.Sleep(time.Second)
		ran.add(string(args))
		return tools.Result{Text: "wrote " + string(args)}
	}}
}

// journal is a list that any goroutine may add to.
type journal[T any] struct {
	mu   sync.Mutex
	list []T
}

func (j *journal[T]) add(item T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.list = append(j.list, item)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.list)
}

// background runs detached children as an application would.
type background struct {
	running sync.WaitGroup
	results journal[subagent.Result]
}

func (b *background) detach(a *subagent.Agent, t subagent.Task) (string, error) {
	b.running.Go(func() { b.results.add(a.Run(context.Background(), t)) })
	return t.Scope.Task, nil
}

func (b *background) wait() []subagent.Result {
	b.running.Wait()
	return b.results.all()
}

func has(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q is missing from %.2000v", part, got)
		}
	}
}

func lacks(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q is in %.2000v", part, got)
		}
	}
}

// totals gives each agent's runs, requests, tool calls, and input and output tokens.
func totals(r subagent.Result) map[string]string {
	all := map[string]string{}
	for name, t := range subagent.ByAgent(r) {
		all[name] = fmt.Sprint("{", t.Runs, t.Requests, t.ToolCalls, t.Usage.Input, t.Usage.Output, "}")
	}
	return all
}
