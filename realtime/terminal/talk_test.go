package terminal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/openai"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/tools"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is an assistant on a fake voice model, and what a call to it prints.
type rig struct {
	server         *realtimetest.Server
	agent          *realtime.Agent
	stdout, stderr bytes.Buffer
}

func newRig(t *testing.T) *rig {
	server := &realtimetest.Server{}
	t.Cleanup(server.Close)
	model := openai.Realtime{URL: realtimetest.URL, APIKey: "key", Dial: server.Dial}
	return &rig{server: server, agent: &realtime.Agent{Model: model}}
}

func onVirtualClock(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t)) })
}

// talk gives up on a call that hangs, which then ends as cancelled.
func (r *rig) talk(ctx context.Context, o Options) (*realtime.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	if o.Stdout == nil {
		o.Stdout = &r.stdout
	}
	o.Stderr = &r.stderr
	return Talk(ctx, r.agent, o)
}

// withBooking adds a subagent that works for 3 s, asks a question and then books.
func (r *rig) withBooking(confirm bool) {
	book := tools.New("book", "Book a table.", func(context.Context, struct{}) (string, error) { return "table 7", nil })
	book.Confirm = confirm
	r.agent.SubAgents = []*subagent.Agent{{
		Name: "Booking", Description: "Books tables.", HoldingInstruction: "One moment.", Tools: []tools.Tool{book},
		Model: &realtimetest.TextModel{Script: []realtimetest.Step{
			{Delay: 3 * time.Second, Calls: []tools.Call{{Name: "clarify", Arguments: `{"question":"How many?"}`}}},
			{Delay: time.Second, Calls: []tools.Call{{Name: "book"}}},
			{Text: "Table 7 is booked."},
		}},
	}}
	r.server.Reply = func(req realtimetest.Request) realtimetest.Reply {
		switch last := req.Last(); {
		case req.Say != "":
			return realtimetest.Reply{}
		case last.Text == "book a table":
			return realtimetest.Reply{Calls: []tools.Call{{Name: "Booking", Arguments: `{"task":"Book a table."}`}}}
		case strings.Contains(last.Text, "Table 7"):
			return realtimetest.Reply{Text: "You have table 7.", Pitch: 880}
		}
		return realtimetest.Reply{Text: "Okay."}
	}
}

func userTurns(r *realtime.Result) (turns []string) {
	for _, m := range r.Turns {
		if m.Role == realtime.User {
			turns = append(turns, m.Text)
		}
	}
	return turns
}

func expectInOrder(t *testing.T, output string, want ...string) {
	t.Helper()
	rest := output
	for _, w := range want {
		var found bool
		if _, rest, found = strings.Cut(rest, w); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", w, output)
		}
	}
}

func TestPipedLinesEachWaitForTheirTurn(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, r *rig) {
		r.withBooking(true)
		r.agent.Greeting = "Hello."
		result, err := r.talk(t.Context(), Options{Text: true, Stdin: strings.NewReader("book a table\nfour\nyes\nthanks\n")})
		must(t, err)
		expectInOrder(t, r.stdout.String(),
			"Assistant: Hello.\n", "You: book a table\n", "[t1 Booking] started: Book a table.", "Assistant: One moment.",
			"subagent took 3.00s", "asks: How many?", "Assistant: How many?", "You: four", "is told: four",
			"calls book {}", "You: yes", "book success in", "table 7", "done after", "Table 7 is booked.",
			"Assistant: You have table 7.", "You: thanks", "Assistant: Okay.", "Call ended: hang up\n")
		if len(result.Tasks) != 1 || !result.Tasks[0].Heard || r.stderr.Len() > 0 || strings.Contains(r.stdout.String(), "\x1b") {
			t.Errorf("tasks %+v, standard error %q, output %q", result.Tasks, &r.stderr, &r.stdout)
		}
	})
}

func TestEndOfInputHangsUpOnAnOpenQuestion(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, r *rig) {
		r.withBooking(false)
		result, err := r.talk(t.Context(), Options{Text: true, Stdin: strings.NewReader("book a table")})
		must(t, err)
		expectInOrder(t, r.stdout.String(), "Assistant: How many?", "Call ended: hang up")
		if result.Duration > 4*time.Second || result.Tasks[0].Status == subagent.Done {
			t.Errorf("after %v: %+v", result.Duration, result.Tasks)
		}
	})
}

func TestTextAsEditorsSaveItGivesTheSameTurns(t *testing.T) {
	for name, input := range map[string]string{
		"CRLF and BOM":     "\ufeffhé\r\n4\r\n",
		"blank lines":      "\n  hé \n\t\n4",
		"UTF-16 with BOM":  "\xff\xfeh\x00\xe9\x00\r\x00\n\x004\x00",
		"clean, of course": "hé\n4\n",
	} {
		onVirtualClock(t, func(t *testing.T, r *rig) {
			result, err := r.talk(t.Context(), Options{Text: true, Stdin: iotest.OneByteReader(strings.NewReader(input))})
			must(t, err)
			if got := userTurns(result); !slices.Equal(got, []string{"hé", "4"}) || result.Reason != realtime.EndHangUp {
				t.Errorf("%s: %q, %s", name, got, result.Reason)
			}
		})
	}
}

func TestBadLineEndsTheCallAfterTheTurnsBeforeIt(t *testing.T) {
	for want, rest := range map[string]io.Reader{
		"line 2 of the input is 8 KiB or longer": strings.NewReader(strings.Repeat("a", 1<<20)),
		"line 2 of the input is not UTF-8":       strings.NewReader("caf\xe9\n"),
		"read line 2 of the input: broken":       iotest.ErrReader(errors.New("broken")),
	} {
		onVirtualClock(t, func(t *testing.T, r *rig) {
			_, err := r.talk(t.Context(), Options{Text: true, Stdin: io.MultiReader(strings.NewReader("hi\n"), rest)})
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
			expectInOrder(t, r.stdout.String(), "You: hi", "Assistant: Okay.")
		})
	}
}

func TestCancelEndsACallThatIsBlockedOnInput(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, r *rig) {
		stdin, keyboard := io.Pipe()
		defer keyboard.Close()
		go func() { _, _ = io.WriteString(keyboard, "4\n") }()
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		result, err := r.talk(ctx, Options{Text: true, Stdin: stdin})
		must(t, err)
		expectInOrder(t, r.stdout.String(), "You: 4", "Assistant: Okay.", "Call ended: cancelled")
		if result.Duration != 10*time.Second {
			t.Errorf("ended after %v", result.Duration)
		}
	})
}

func TestCancelEndsACallThatIsBlockedOnOutput(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, r *rig) {
		pager, stdout := io.Pipe()
		defer pager.Close()
		result, err := r.talk(t.Context(), Options{Text: true, Stdin: strings.NewReader("one\ntwo\n"), Stdout: stdout})
		must(t, err)
		if got := userTurns(result); len(got) != 2 {
			t.Errorf("stalled output held up the turns: %q", got)
		}
	})
}

func TestOutputThatFailsEndsTheCall(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, r *rig) {
		stdin, keyboard := io.Pipe()
		defer keyboard.Close()
		pager, stdout := io.Pipe()
		pager.Close()
		result, err := r.talk(t.Context(), Options{Text: true, JSON: true, Stdin: stdin, Stdout: stdout})
		if !errors.Is(err, io.ErrClosedPipe) || result.Duration > time.Second {
			t.Errorf("after %v: %v", result.Duration, err)
		}
	})
}

func TestJSONIsEveryEventAndNothingElse(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, r *rig) {
		r.withBooking(false)
		_, err := r.talk(t.Context(), Options{Text: true, JSON: true, Stdin: strings.NewReader("book a table\nfour\n")})
		must(t, err)
		var e realtime.Event
		for i, line := range slices.Collect(strings.Lines(r.stdout.String())) {
			must(t, json.Unmarshal([]byte(line), &e))
			if e.Seq != uint64(i+1) {
				t.Fatalf("line %d is %s", i+1, line)
			}
		}
		if e.Type != realtime.CallEnded {
			t.Errorf("the last event is %+v", e)
		}
	})
}

func TestOptionsThatConflictAreRefused(t *testing.T) {
	for want, o := range map[string]Options{
		"add --in":                 {Out: "call.wav"},
		"use one":                  {Text: true, In: []string{"a.wav"}},
		"leave out --speaker":      {Text: true, Speaker: "1"},
		"leave out --headphones":   {Text: true, Headphones: true},
		"leave out --push-to-talk": {In: []string{"a.wav"}, PushToTalk: true},
		"leave out --standby":      {Text: true, Standby: true},
		"add --standby":            {WakeCommand: "true"},
		"two ways to open":         {Standby: true, PushToTalk: true, WakeCommand: "true"},
	} {
		if _, err := Talk(t.Context(), nil, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
