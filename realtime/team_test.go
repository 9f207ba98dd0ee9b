package realtime_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/tools/workspace"
)

var toHelper = tools.Call{ID: "down", Name: "Helper", Arguments: `{"task":"Find out."}`}

// helper gives the booking assistant a child with that script.
func (c *call) helper(script ...rt.Step) *subagent.Agent {
	child := &subagent.Agent{Name: "Helper", Model: &rt.TextModel{Script: script}}
	c.booking.Children = []subagent.Child{{Agent: child}}
	return child
}

func TestAChildsQuestionIsAskedAloudAndItsEventsNameIt(t *testing.T) {
	withCall(t, func(c *call) {
		c.helper(calling(clarify("Inside or out?")), rt.Step{Text: "For the parent only."})
		c.asked(calling(toHelper), finished)
		c.say("inside", 500*ms)
		c.await(realtime.TaskHeard, "")
		for _, kind := range []realtime.EventType{realtime.QuestionOpened, realtime.TaskText, realtime.TaskEnded} {
			if e := c.all(kind, "")[0]; e.Task != "t1.1" || e.Agent != "Helper" || e.Parent != "down" || e.ParentTask != "t1" {
				t.Errorf("got %+v", e)
			}
		}
		shown, _ := c.all(realtime.TaskEnded, "")[0].For(realtime.Everyone)
		c.lacks("what the caller and the voice model got", shown.Text+c.told(), "parent only")
		result := c.hangUp()
		by := result.ByAgent()
		if len(result.Tasks) != 1 || by["Helper"].Requests != 2 || by["Helper"].Usage.Add(by[c.booking.Name].Usage) != result.TextUsage {
			t.Errorf("%d tasks, %+v of %+v", len(result.Tasks), by, result.TextUsage)
		}
	})
}

func TestABackgroundTaskIsSilentUntilItHasFinished(t *testing.T) {
	withCall(t, func(c *call) {
		c.booking.Background, c.agent.IdleTimeout = true, 10*time.Second
		c.text.Script = []rt.Step{{Text: "Finished.", Delay: 40 * time.Second}}
		c.start()
		c.say("book", time.Second)
		c.await(realtime.TaskStarted, realtime.Background)
		c.await(realtime.TaskHeard, "")
		if got := c.said(); got != "I see.\nThe result: Finished." {
			t.Errorf("the caller heard %q", got)
		}
	})
}

func TestABackgroundChildOutlivesItsParentAndIsAnnounced(t *testing.T) {
	withCall(t, func(c *call) {
		var mu sync.Mutex
		var ends []string
		c.agent.OnTaskEvent = func(e subagent.Event) {
			time.Sleep(50 * ms)
			mu.Lock()
			defer mu.Unlock()
			if e.Kind == subagent.Ended {
				ends = append(ends, e.Task+" of "+e.ParentTask)
			}
		}
		c.helper(rt.Step{Delay: 30 * time.Second, Calls: []tools.Call{clarify("Still there?")}}, rt.Step{Text: "Found it."}).Background = true
		c.asked(calling(toHelper), finished)
		c.count(realtime.TaskHeard, "", 1)
		c.say("yes", 400*ms)
		c.await(realtime.TaskHeard, "")
		c.has("the speech", c.said(), "The result: Found it.")
		if c.hangUp(); !slices.Equal(ends, []string{"t1 of ", "t2 of t1"}) {
			t.Errorf("the handler saw the ends %q", ends)
		}
	})
}

func TestAStuckHandlerDelaysNothingThatTheCallerHears(t *testing.T) {
	withCall(t, func(c *call) {
		release := make(chan struct{})
		defer close(release)
		c.agent.OnTask = func(subagent.Event) func(subagent.Event) { <-release; return nil }
		c.text.Script = []rt.Step{calling(book), finished}
		c.start()
		c.say("book", time.Second)
		c.within("the result's start", c.await(realtime.AssistantStarted, "result").Time, 4*time.Second, 4500*ms)
		c.agent.OnTaskEvent = func(subagent.Event) {}
		c.has("the error", fmt.Sprint(c.agent.Validate()), "both OnTaskEvent and OnTask")
	})
}

func TestCuesTellTheLatestProgressOnce(t *testing.T) {
	withCall(t, func(c *call) {
		c.booking.Todo, c.booking.ReportProgress = true, true
		todo := tools.Call{Name: "write_todos", Arguments: `{"todos":[{"text":"Plan","status":"completed"},{"text":"Ringing Luigi's","status":"in_progress"}]}`}
		report := tools.Call{Name: "report_progress", Arguments: `{"text":"They have a table."}`}
		c.text.Script = []rt.Step{calling(todo), {Calls: []tools.Call{report}, Delay: 10 * time.Second}, {Text: "Finished.", Delay: 18 * time.Second}}
		c.start()
		c.say("book", time.Second)
		c.has("the list", string(c.await(realtime.TaskTodo, "").Data), `"in_progress"`)
		c.await(realtime.TaskHeard, "")
		c.has("the speech", c.said(), "Ringing Luigi's\nThey have a table.\nI'm still working on it.")
	})
}

func TestAFollowUpContinuesATaskInThisCallOrALaterOne(t *testing.T) {
	followUp := func(id string) tools.Call {
		return tools.Call{Name: handoff.Name, Arguments: `{"task":"Make it eight","resume":"` + id + `"}`}
	}
	var saved []byte
	withCall(t, func(c *call) {
		c.onWords("make it", followUp("t1"))
		c.onWords("and that", followUp("t9"))
		c.text.Script = []rt.Step{calling(book), finished, finished}
		c.start()
		for _, words := range []string{"book", "make it eight"} {
			c.say(words, time.Second)
			c.await(realtime.TaskHeard, "")
		}
		c.has("the history", fmt.Sprint(c.text.Requests()[2].Messages), booked)
		c.say("and that other one", time.Second)
		c.has("the refusal", c.await(realtime.ToolEnded, string(tools.Failure)).Text, `no finished task "t9"`)
		saved, _ = json.Marshal(c.hangUp().Tasks[1])
	})
	withCall(t, func(c *call) {
		c.who.Earlier = make([]subagent.Result, 1)
		if err := json.Unmarshal(saved, &c.who.Earlier[0]); err != nil {
			t.Fatal(err)
		}
		c.onWords("book", followUp("e1"))
		c.asked(calling(book), finished)
		c.has("the voice model's conversation", c.told(), "task e1 of an earlier call")
		c.has("the history", fmt.Sprint(c.text.Requests()[0].Messages), booked)
		c.has("the speech", c.said(), "I may have done this already")
		c.wantBookings()
	})
}

func TestASubagentIsBuiltForEachCallAndInheritsFromTheAssistant(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.SubAgents, c.agent.TextModel, c.agent.Project = nil, c.text, "House rules."
		c.agent.Tools = c.booking.Tools
		c.agent.SubAgentsFor = func(call realtime.Call) ([]*subagent.Agent, error) {
			if call.Variables["customer"] == "" {
				return nil, errors.New("who is this?")
			}
			return []*subagent.Agent{{Name: c.booking.Name, Instructions: "For " + call.Variables["customer"], InheritTools: true}}, nil
		}
		_, err := c.agent.NewSession(c.caller, realtime.Call{})
		c.has("the error", fmt.Sprint(err), "who is this?")
		c.text.Script = []rt.Step{calling(book), finished}
		c.start()
		c.say("book", time.Second)
		c.await(realtime.TaskHeard, "")
		c.wantBookings(4)
		c.has("the instructions", c.text.Requests()[0].Instructions, "House rules.\n\nFor c-42")
	})
}

func TestAReturnedFileReachesTheCallsOutputFolder(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.OutputDir, c.who.ID, c.booking.Workspace = t.TempDir(), "../call", &workspace.Config{}
		c.text.Script = []rt.Step{
			calling(tools.Call{Name: "write_file", Arguments: `{"path":"menu.txt","content":"soup"}`}),
			calling(tools.Call{Name: "done", Arguments: `{"result":"Written.","files":["menu.txt"]}`}),
		}
		c.start()
		c.say("book", time.Second)
		c.await(realtime.TaskFiles, "")
		c.await(realtime.TaskHeard, "")
		if data, err := os.ReadFile(filepath.Join(c.agent.OutputDir, "call", "t1", "menu.txt")); string(data) != "soup" {
			t.Errorf("the file holds %q: %v", data, err)
		}
		c.has("the voice model's conversation", c.told(), "File saved: menu.txt")
		c.lacks("the voice model's conversation", c.told(), c.agent.OutputDir)
	})
}

// shelf is a source that keeps something for each call.
type shelf struct {
	mu     sync.Mutex
	tools  []tools.Tool
	closed int
}

func (s *shelf) Tools(ctx context.Context) ([]tools.Tool, error) {
	tools.Keep(ctx, s, func() *shelf { return s })
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.tools), nil
}

func (s *shelf) Close() error { s.closed++; return nil }

func (s *shelf) add(name string, run func(context.Context, struct{}) (string, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := tools.New(name, "", run)
	t.Source, t.Effect = "shelf", tools.Read
	s.tools = append(s.tools, t)
}

func TestTheVoiceAgentUsesASourceWhoseToolAsksAloud(t *testing.T) {
	withCall(t, func(c *call) {
		source := &shelf{}
		source.add(handoff.Name, func(ctx context.Context, _ struct{}) (string, error) {
			return tools.ScopeOf(ctx).Ask(ctx, tools.Question{Text: "Which shelf?"})
		})
		c.agent.Sources = []tools.Source{source}
		c.onWords("look", tools.Call{Name: "shelf_" + handoff.Name})
		c.start()
		c.say("look", time.Second)
		c.await(realtime.StateChanged, realtime.StateAsking)
		c.say("the top one", time.Second)
		if e := c.await(realtime.ToolEnded, ""); !strings.Contains(e.Text, "top one") {
			t.Errorf("the tool ended with %+v", e)
		}
		if result := c.hangUp(); source.closed != 1 || len(result.Tasks) != 0 {
			t.Errorf("closed %d times, with tasks %v", source.closed, result.Tasks)
		}
	})
}
