package tools

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// maxExpansion bounds the schemas that references make apply to one value.
const maxExpansion = 10000

// checkRefs refuses a schema whose references come back to themselves without
// entering a property or an item: validating against it overflows the stack, from
// which no process recovers. So that this can be known, every reference must be
// a pointer from the root.
func checkRefs(schema *jsonschema.Schema) error {
	// What is checked is the validator's own reading, in which $REF may be $ref.
	text, err := marshal(schema)
	if err != nil {
		return err
	}
	tree, err := parse(string(text), 2*maxSchemaDepth)
	if err != nil {
		return err
	}
	root, _ := tree.(object)
	var refers, rebased bool
	walk(root, func(o object) {
		ref, isRef := o.get("$ref").(string)
		_, isDynamic := o.get("$dynamicRef").(string)
		_, hasID := o.get("$id").(string)
		refers, rebased = refers || isRef, rebased || hasID && &o[0] != &root[0]
		left := maxExpansion
		switch {
		case err != nil:
		case isDynamic || isRef && ref != "#" && !strings.HasPrefix(ref, "#/") || refers && rebased:
			err = errors.New(`a $ref must be a pointer such as "#/$defs/name", in a schema with no inner $id`)
		case isRef && !expands(root, o, &left):
			err = errors.New("a $ref leads back to itself, or to too many others")
		}
	})
	return err
}

func walk(v any, visit func(object)) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			walk(item, visit)
		}
	case object:
		visit(v)
		for _, m := range v {
			walk(m.value, visit)
		}
	}
}

// expands follows all that applies to the same value as v, and reports whether
// that came to an end within so many schemas.
func expands(root object, v any, left *int) bool {
	switch v := v.(type) {
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !expands(root, item, left) })
	case object:
		if *left--; *left < 0 {
			return false
		}
		var next []any
		for _, m := range v {
			switch m.key {
			case "$ref":
				ref, _ := m.value.(string)
				next = append(next, pointee(root, ref))
			case "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
				next = append(next, m.value)
			case "dependentSchemas", "dependencies":
				named, _ := m.value.(object)
				for _, d := range named {
					next = append(next, d.value)
				}
			}
		}
		return expands(root, next, left)
	}
	return true
}

var unescapeStep = strings.NewReplacer("~1", "/", "~0", "~")

// pointee returns what a JSON Pointer within the schema refers to, or nil.
func pointee(v any, ref string) any {
	ref, _ = url.PathUnescape(ref)
	for _, step := range strings.Split(ref, "/")[1:] {
		v = descend(v, unescapeStep.Replace(step))
	}
	return v
}
