package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/rtvoice/rtvoice/internal/consent"
	"github.com/rtvoice/rtvoice/internal/oneline"
	"github.com/rtvoice/rtvoice/tools"
)

// A form past these limits is no use in speech.
const (
	maxFields   = 8
	maxQuestion = 1500
)

// answer is an elicitation's result.
type answer struct {
	Action  string         `json:"action"`
	Content map[string]any `json:"content,omitzero"`
}

var (
	declined  = answer{Action: "decline"} // the user said no, or could not be asked
	cancelled = answer{Action: "cancel"}  // the user gave no answer that fits
)

// form is an elicitation's request.
type form struct {
	Mode            string
	Message         string
	RequestedSchema struct {
		Properties map[string]json.RawMessage
		Required   []string
	}
}

// elicit asks a form aloud, a field at a time. It sends nothing that the user did not say.
func (c *call) elicit(ctx context.Context, params any) answer {
	var f form
	if c.forms++; c.forms > maxRounds || recode(params, &f) != nil || f.Mode != "" && f.Mode != "form" {
		return declined
	}
	fields, ok := f.fields()
	if !ok {
		return declined
	}
	accepted := answer{Action: "accept", Content: map[string]any{}}
	for _, field := range fields {
		value, refusal := c.ask(ctx, field)
		if value == nil {
			return refusal
		}
		if !field.bare {
			accepted.Content[field.name] = value
		}
	}
	return accepted
}

// fields returns the required fields in the server's order or, if none is required,
// all of them by name. It reports false for a form that cannot be spoken.
func (f form) fields() ([]*field, bool) {
	properties, names := f.RequestedSchema.Properties, f.RequestedSchema.Required
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(properties))
	}
	if len(names) > maxFields {
		return nil, false
	}
	var fields []*field
	for _, name := range names {
		field, err := newField(name, properties[name], len(properties) > 1)
		if err != nil {
			return nil, false
		}
		fields = append(fields, field)
	}
	if len(fields) == 0 {
		fields = []*field{{bare: true}}
	}
	if fields[0].question != f.Message {
		fields[0].question = sentences(f.Message, fields[0].question)
	}
	// A question is never cut short, since a yes would cover the part that was not heard.
	return fields, !slices.ContainsFunc(fields, func(f *field) bool { return f.question == "" || len(f.question) > maxQuestion })
}

// sentences joins texts with no words of ours, which might be in another language.
func sentences(first, second string) string {
	first, second = strings.TrimSpace(first), strings.TrimSpace(second)
	if first != "" && second != "" && strings.TrimRight(first, ".?!:。？！") == first {
		first += "."
	}
	return strings.TrimSpace(first + " " + second)
}

// ask returns the field's value, or else nil and how the form ends.
func (c *call) ask(ctx context.Context, f *field) (any, answer) {
	text := oneline.Of(c.hide(c.scope, strings.Join(strings.Fields(f.question), " ")))
	for _, again := range []bool{false, true} {
		if ctx.Err() != nil {
			break
		}
		said, err := c.scope.Ask(ctx, tools.Question{Text: text, Again: again, Consent: f.bare || f.kind == "boolean", Level: c.scope.Taint.Level()})
		if err != nil {
			break
		}
		if f.bare {
			switch consent.Judge(said, c.scope.Languages) {
			case consent.Yes:
				return true, answer{}
			case consent.No:
				return nil, declined
			}
		} else if value := f.read(said, c.scope.Languages); value != nil {
			return value, answer{}
		} else if isPlainNo(said, c.scope.Languages) {
			return nil, declined
		}
	}
	return nil, cancelled
}
