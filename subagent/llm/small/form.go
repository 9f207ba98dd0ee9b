package small

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/rtvoice/rtvoice/tools"
)

// form is a tool, seen as a list of fields to fill in.
type form struct {
	tools.Spec
	fields []field
	schema jsonschema.Schema
}

type field struct {
	name     string
	required bool
	schema   *jsonschema.Schema
}

// values holds the arguments that are known, by name. None is null.
type values map[string]json.RawMessage

// newForm puts the required fields first, in the order of their list, which is
// the order of the questions.
func newForm(spec tools.Spec) (*form, error) {
	f := &form{Spec: spec}
	if len(spec.Parameters) > 0 {
		if err := json.Unmarshal(spec.Parameters, &f.schema); err != nil {
			return nil, fmt.Errorf("small: the parameters of %s: %w", spec.Name, err)
		}
	}
	for _, name := range slices.Concat(f.schema.Required, slices.Sorted(maps.Keys(f.schema.Properties))) {
		if _, listed := f.field(name); !listed {
			schema := cmp.Or(f.schema.Properties[name], &jsonschema.Schema{})
			f.fields = append(f.fields, field{name, slices.Contains(f.schema.Required, name), schema})
		}
	}
	return f, nil
}

func (f *form) field(name string) (field, bool) {
	i := slices.IndexFunc(f.fields, func(x field) bool { return x.name == name })
	if i < 0 {
		return field{}, false
	}
	return f.fields[i], true
}

// isHandoff reports whether the tool takes nothing but a task in words, and
// perhaps the id of one that it follows up.
func (f *form) isHandoff() bool {
	n := len(f.fields)
	return (n == 1 || n == 2 && f.fields[1].name == "resume") && f.fields[0].name == "task" && f.fields[0].is("string")
}

// isChild reports whether the tool is another agent, to which a subagent hands work.
func (f *form) isChild() bool {
	return len(f.fields) == 2 && f.fields[0].name == "task" && f.fields[1].name == "input_files"
}

// missing returns the first required field that v lacks.
func (f *form) missing(v values) (field, bool) {
	for _, x := range f.fields {
		if x.required && v[x.name] == nil {
			return x, true
		}
	}
	return field{}, false
}

// without returns the form of the fields that v lacks.
func (f *form) without(v values) *form {
	rest := *f
	rest.fields = slices.DeleteFunc(slices.Clone(f.fields), func(x field) bool { return v[x.name] != nil })
	return &rest
}

// object writes every field in order, since a grammar made from a schema keeps its order.
func (f *form) object(value func(field) json.RawMessage) json.RawMessage {
	var members [][]byte
	for _, x := range f.fields {
		members = append(members, fmt.Appendf(nil, "%s:%s", encode(x.name), encode(value(x))))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}

// replySchema allows null for each field, so that the model need not invent it.
// Bounds and patterns are left out: they would bend what the user said to fit.
func (f *form) replySchema() json.RawMessage {
	var names []string
	for _, x := range f.fields {
		names = append(names, x.name)
	}
	properties := f.object(func(x field) json.RawMessage {
		s := *x.schema
		if x.is("string") || x.isNumber() {
			s = jsonschema.Schema{Type: s.Type, Types: s.Types, Enum: s.Enum}
		}
		return fmt.Appendf(nil, `{"anyOf":[%s,{"type":"null"}]}`, encode(&s))
	})
	return encode(struct {
		Type       string                        `json:"type"`
		Properties json.RawMessage               `json:"properties"`
		Required   []string                      `json:"required"`
		Additional bool                          `json:"additionalProperties"`
		Defs       map[string]*jsonschema.Schema `json:"$defs,omitempty"`
	}{"object", properties, names, false, f.schema.Defs})
}

func (x field) is(kind string) bool {
	return x.schema.Type == kind || slices.Contains(x.schema.Types, kind)
}

func (x field) isNumber() bool { return x.is("integer") || x.is("number") }

var camelCase = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

// spokenName turns party_size, party-size and partySize into "party size".
func spokenName(name string) string {
	return strings.ToLower(strings.NewReplacer("_", " ", "-", " ").Replace(camelCase.ReplaceAllString(name, "$1 $2")))
}

// question is the one with which the field's description begins or, failing
// that, one made from its name.
func (x field) question() string {
	if question, _, ok := strings.Cut(x.schema.Description, "?"); ok && !strings.Contains(question, ". ") {
		return question + "?"
	}
	name := spokenName(x.name)
	if x.is("boolean") {
		return "Yes or no: " + name + "?"
	}
	if n := len(x.schema.Enum); n > 1 && n <= 5 {
		var options []string
		for _, option := range x.schema.Enum {
			options = append(options, spokenName(fmt.Sprint(option)))
		}
		return fmt.Sprintf("Which %s: %s or %s?", name, strings.Join(options[:n-1], ", "), options[n-1])
	}
	return "What is the " + name + "?"
}
