package realtimetest_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

func TestTextModelFollowsItsScript(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &realtimetest.TextModel{Script: []realtimetest.Step{
			{Text: "Let me look.", Reasoning: "I do not know.", Calls: []tools.Call{{Name: "lookup"}}, Delay: time.Second},
			{Err: io.ErrUnexpectedEOF},
			{Stall: true},
		}}
		began, streamed := time.Now(), ""
		reply, err := m.Generate(t.Context(), llm.Request{}, func(d llm.Delta) { streamed += strings.ToUpper(d.Reasoning) + d.Text })
		equal(t, "error", err, nil)
		equal(t, "delay", time.Since(began), time.Second)
		equal(t, "streamed", streamed, "I DO NOT KNOW.Let me look.")
		equal(t, "text", reply.Message.Text, "Let me look.")
		equal(t, "model", reply.Model, "test")
		equal(t, "call", reply.Message.Calls[0], tools.Call{ID: "call_1_1", Name: "lookup", Arguments: "{}"})

		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		for _, want := range []error{io.ErrUnexpectedEOF, context.DeadlineExceeded} {
			if _, err := m.Generate(ctx, llm.Request{}, nil); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		if _, err := m.Generate(t.Context(), llm.Request{}, nil); err == nil {
			t.Error("a request past the script was answered")
		}
		equal(t, "requests", len(m.Requests()), 4)
		equal(t, "refusals", len(m.Refusals()), 1)
	})
}

func TestTextModelRefusesUnpairedCalls(t *testing.T) {
	calls := llm.Message{Role: llm.Assistant, Calls: []tools.Call{{ID: "a"}, {ID: "b"}}}
	a, b, user := llm.Message{Role: llm.Tool, CallID: "a"}, llm.Message{Role: llm.Tool, CallID: "b"}, llm.Message{Role: llm.User}
	for name, messages := range map[string][]llm.Message{
		"paired":      {user, calls, b, a, user},
		"unanswered":  {user, calls, a},
		"interrupted": {user, calls, a, user, b},
		"repeated":    {user, calls, a, b, a},
		"uncalled":    {user, a},
	} {
		m := &realtimetest.TextModel{Reply: func(llm.Request) realtimetest.Step { return realtimetest.Step{Text: "Done."} }}
		_, err := m.Generate(t.Context(), llm.Request{Messages: messages}, nil)
		equal(t, name+" accepted", err == nil, name == "paired")
		equal(t, name+" recorded", len(m.Refusals()) == 0, name == "paired")
	}
}
