package realtimetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

// TextModel is a scripted [llm.Model] with the name "test". Like a real server, it
// refuses a request in which a tool call lacks its result, or a result its call.
type TextModel struct {
	// Script answers the first requests, in order.
	Script []Step
	// Reply answers the rest, perhaps several at once. If it is nil they are refused.
	Reply func(llm.Request) Step

	mu       sync.Mutex
	next     int
	requests []llm.Request
	refusals []error
}

// Step is a [TextModel]'s answer to one request.
type Step struct {
	Text string
	// Reasoning is streamed before Text, and is no part of the reply.
	Reasoning string
	// Calls have an empty ID filled in, and empty Arguments become {}.
	Calls []tools.Call
	// Delay comes before the answer, or before Err.
	Delay time.Duration
	// Stall gives no answer until the request's context ends.
	Stall bool
	// Err fails the request.
	Err error
}

// Generate implements [llm.Model].
func (m *TextModel) Generate(ctx context.Context, req llm.Request, stream func(llm.Delta)) (llm.Reply, error) {
	number, scripted, err := m.admit(req)
	if err != nil {
		return llm.Reply{}, err
	}
	var step Step
	if scripted != nil {
		step = *scripted
	} else {
		step = m.Reply(req)
	}
	if step.Stall {
		<-ctx.Done()
	}
	if !pause(ctx, step.Delay) || step.Err != nil {
		return llm.Reply{}, cmp.Or(ctx.Err(), step.Err)
	}

	reply := llm.Reply{
		Message: llm.Message{Role: llm.Assistant, Text: step.Text},
		Model:   "test",
		Usage:   llm.Usage{Input: textTokens(req.Instructions + req.Situation), Output: textTokens(step.Text)},
	}
	for _, message := range req.Messages {
		reply.Usage.Input += textTokens(message.Text)
	}
	for i, call := range step.Calls {
		call.ID = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", number, i+1))
		call.Arguments = cmp.Or(call.Arguments, "{}")
		reply.Message.Calls = append(reply.Message.Calls, call)
		reply.Usage.Output += textTokens(call.Arguments)
	}
	if stream != nil {
		eachWord(step.Reasoning, func(word string) { stream(llm.Delta{Reasoning: word}) })
		eachWord(step.Text, func(word string) { stream(llm.Delta{Text: word}) })
	}
	return reply, nil
}

func eachWord(text string, send func(string)) {
	for word := range strings.SplitAfterSeq(text, " ") {
		if word != "" {
			send(word)
		}
	}
}

// admit records a request, and returns its number and its step of the script, if any.
func (m *TextModel) admit(req llm.Request) (int, *Step, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	req.Messages, req.Tools = slices.Clone(req.Messages), slices.Clone(req.Tools)
	m.requests = append(m.requests, req)
	number := len(m.requests)
	err := checkRequest(req)
	switch {
	case err != nil:
	case m.next < len(m.Script):
		m.next++
		return number, &m.Script[m.next-1], nil
	case m.Reply != nil:
		return number, nil, nil
	default:
		err = errors.New("the script has run out")
	}
	err = fmt.Errorf("realtimetest: request %d: %w", number, err)
	m.refusals = append(m.refusals, err)
	return number, nil, err
}

func checkRequest(req llm.Request) error {
	for _, t := range req.Tools {
		if !toolName.MatchString(t.Name) {
			return fmt.Errorf("%q is not a legal tool name", t.Name)
		}
	}
	var open []tools.Call
	for _, message := range req.Messages {
		if message.Role == llm.Tool {
			i := slices.IndexFunc(open, func(c tools.Call) bool { return c.ID == message.CallID })
			if i < 0 {
				return fmt.Errorf("the result for %q answers no open tool call", message.CallID)
			}
			open = slices.Delete(open, i, i+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		open = slices.Clone(message.Calls)
	}
	if len(open) > 0 {
		return fmt.Errorf("the tool call %q is not followed by its result", open[0].ID)
	}
	return nil
}

// Requests returns every request so far, refused ones included.
func (m *TextModel) Requests() []llm.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Refusals returns why requests were refused.
func (m *TextModel) Refusals() []error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.refusals)
}
