package tools

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	maxArguments     = 256 << 10
	maxArgumentDepth = 32
)

// arguments are those of a call that fits its tool's schema.
type arguments struct {
	// text is compact and in the model's order, with 4.0 written as 4.
	text json.RawMessage
	// digest is the same for any two spellings of one value.
	digest [sha256.Size]byte
}

// validate checks a call's arguments. One that the schema allows but does not
// declare is left out of the digest, or adding any would disguise a repeat. With
// declaredOnly it is refused.
func validate(text string, schema *jsonschema.Resolved, declaredOnly bool) (arguments, error) {
	if len(text) > maxArguments {
		return arguments{}, fmt.Errorf("they are longer than %d KiB", maxArguments>>10)
	}
	v, err := parse(text, maxArgumentDepth)
	if err != nil {
		return arguments{}, err
	}
	if v == nil {
		v = object{}
	}
	members, ok := v.(object)
	if !ok {
		return arguments{}, errors.New("they must be a JSON object")
	}
	root := schema.Schema()
	undeclared := func(m member) bool { return root.Properties[m.key] == nil }
	if i := slices.IndexFunc(members, undeclared); declaredOnly && i >= 0 {
		return arguments{}, fmt.Errorf("%.64q is not one of its parameters", members[i].key)
	}
	tidy, err := marshal(wholeNumbers(v))
	if err != nil {
		return arguments{}, err
	}
	var instance any
	if err := json.Unmarshal(tidy, &instance); err != nil {
		return arguments{}, err
	}
	if err := schema.Validate(instance); err != nil {
		return arguments{}, errors.New(strings.TrimPrefix(err.Error(), "validating root: "))
	}
	if listsAll(root) {
		members = slices.DeleteFunc(members, undeclared)
	}
	sorted, err := json.Marshal(canonical(members))
	return arguments{text: tidy, digest: sha256.Sum256(sorted)}, err
}

// listsAll reports whether a schema has properties, and no other way to describe an argument.
func listsAll(s *jsonschema.Schema) bool {
	return len(s.Properties) > 0 && s.AdditionalProperties == nil && s.UnevaluatedProperties == nil && s.Ref == "" && s.If == nil &&
		len(s.PatternProperties)+len(s.AllOf)+len(s.AnyOf)+len(s.OneOf)+len(s.DependentSchemas)+len(s.DependencySchemas) == 0
}

// wholeNumbers rewrites 4.0 and 4e0 as 4, in place. JSON Schema calls them
// integers, but encoding/json and many servers do not.
func wholeNumbers(v any) any {
	switch v := v.(type) {
	case object:
		for i := range v {
			v[i].value = wholeNumbers(v[i].value)
		}
	case []any:
		for i := range v {
			v[i] = wholeNumbers(v[i])
		}
	case json.Number:
		if f, err := v.Float64(); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
			return json.Number(strconv.FormatInt(int64(f), 10))
		}
	}
	return v
}

// canonical returns v in a form that marshals with sorted keys and one spelling
// of each fraction. Integers stay exact: long ids differ in their last digits.
func canonical(v any) any {
	switch v := v.(type) {
	case object:
		members := make(map[string]any, len(v))
		for _, m := range v {
			members[m.key] = canonical(m.value)
		}
		return members
	case []any:
		items := make([]any, len(v))
		for i := range v {
			items[i] = canonical(v[i])
		}
		return items
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return f
		}
	}
	return v
}
