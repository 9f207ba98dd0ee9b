package small

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

const choiceTokens = 48

// choose returns the tool that suits a task. One that follows up another is shown
// after it, since "make it eight" suits no tool by itself.
func (t *turn) choose(ctx context.Context, offered []tools.Spec, task string, earlier progress) (string, error) {
	if len(offered) == 1 {
		return offered[0].Name, nil
	}
	req := t.choicePrefix(offered)
	if _, ok := find(offered, earlier.Tool); ok {
		req.Messages = append(req.Messages, user(earlier.Goal), picks(earlier.Tool))
	}
	return t.pick(ctx, req, offered, task)
}

// pick adds words to req, and returns the one of offered that the model names.
func (t *turn) pick(ctx context.Context, req llm.Request, offered []tools.Spec, words string) (string, error) {
	req.Messages = append(req.Messages, user(words))
	req.Schema, req.MaxTokens = toolSchema(offered), choiceTokens
	reply, err := t.ask(ctx, req, func(text string) bool { return chosen(text, offered) != "" })
	if err != nil {
		return "", err
	}
	if name := chosen(reply, offered); name != "" {
		return name, nil
	}
	return "", fmt.Errorf("small: the model chose no tool: %q", reply)
}

func (m Model) choicePrefix(offered []tools.Spec) llm.Request {
	req := llm.Request{Instructions: "Choose the tool for the user's request.\n" + toolList(offered)}
	for _, spec := range offered {
		req.Messages = append(req.Messages, m.choices(spec)...)
	}
	return req
}

// choices shows spec being chosen. Without examples, its description stands for
// what a user would say.
func (m Model) choices(spec tools.Spec) []llm.Message {
	examples := m.examplesFor(spec.Name)
	if len(examples) == 0 && spec.Description != "" {
		examples = []Example{{User: "I need this: " + firstSentence(spec.Description)}}
	}
	var messages []llm.Message
	for _, e := range examples {
		messages = append(messages, user(e.User), picks(spec.Name))
	}
	return messages
}

func picks(tool string) llm.Message {
	return assistant(string(encode(map[string]string{"tool": tool})))
}

func toolList(offered []tools.Spec) string {
	list := "Tools:"
	for _, spec := range offered {
		list += "\n- " + spec.Name + ": " + firstSentence(spec.Description)
	}
	return list
}

func toolSchema(offered []tools.Spec) json.RawMessage {
	var names []string
	for _, spec := range offered {
		names = append(names, spec.Name)
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{"tool":{"enum":%s}},"required":["tool"],"additionalProperties":false}`, encode(names))
}

// chosen returns the only tool that a reply which begins with text can name.
func chosen(text string, offered []tools.Spec) string {
	const key = `{"tool`
	text = strings.Join(strings.Fields(text), "")
	if !strings.HasPrefix(text, key) {
		return ""
	}
	var only string
	for _, spec := range offered {
		whole := key + `":"` + spec.Name + `"`
		if strings.HasPrefix(whole, text) || strings.HasPrefix(text, whole) {
			if only != "" {
				return ""
			}
			only = spec.Name
		}
	}
	return only
}
