package tools

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	maxSchemaDepth = 64
	noParameters   = `{"type":"object","properties":{},"additionalProperties":false}`
	draft7         = "http://json-schema.org/draft-07/schema#"
)

// schemas spares each call and task the compiling of the same few schemas. It is
// emptied when their text passes maxCached bytes.
var schemas struct {
	sync.Mutex
	byText map[string]compilation
	size   int
}

const maxCached = 4 << 20

type compilation struct {
	shown    json.RawMessage
	resolved *jsonschema.Resolved
}

func compiled(raw json.RawMessage) (shown json.RawMessage, resolved *jsonschema.Resolved, err error) {
	schemas.Lock()
	c, ok := schemas.byText[string(raw)]
	schemas.Unlock()
	if ok {
		return c.shown, c.resolved, nil
	}
	if shown, resolved, err = compile(raw); err != nil {
		return nil, nil, err
	}
	schemas.Lock()
	defer schemas.Unlock()
	if schemas.size += len(raw); schemas.byText == nil || schemas.size > maxCached {
		schemas.byText, schemas.size = map[string]compilation{}, len(raw)
	}
	schemas.byText[string(raw)] = compilation{slices.Clip(shown), resolved}
	return slices.Clip(shown), resolved, nil
}

// compile returns a schema as models should see it, and its validator.
func compile(raw json.RawMessage) (json.RawMessage, *jsonschema.Resolved, error) {
	v, err := parse(string(raw), maxSchemaDepth)
	switch {
	case err != nil:
		return nil, nil, err
	case v == nil:
		return compile(json.RawMessage(noParameters))
	case v == true:
		v = object{}
	}
	root, ok := v.(object)
	if !ok || root.get("type") != nil && !hasType(root, "object") {
		return nil, nil, errors.New("the schema must be of type object (in Go, a struct)")
	}
	root = root.with("type", "object")
	if root.get("properties") == nil {
		root = root.with("properties", object{})
	}
	shown, err := marshal(fillItems(root))
	if err != nil {
		return nil, nil, err
	}

	var schema jsonschema.Schema
	if err := json.Unmarshal(shown, &schema); err != nil {
		return nil, nil, err
	}
	if err := checkRefs(&schema); err != nil {
		return nil, nil, err
	}
	// The validator knows two drafts, and fails every instance of any other.
	if strings.Contains(schema.Schema, "/draft-0") {
		schema.Schema = draft7
	} else {
		schema.Schema = ""
	}
	resolved, err := schema.Resolve(nil)
	return shown, resolved, err
}

func hasType(schema object, name string) bool {
	list, _ := schema.get("type").([]any)
	return schema.get("type") == name || slices.Contains(list, any(name))
}

// fillItems gives every bare array an "items" that allows anything. OpenAI
// refuses a whole request for one array without it.
func fillItems(v any) any {
	switch v := v.(type) {
	case []any:
		for i := range v {
			v[i] = fillItems(v[i])
		}
	case object:
		for i, m := range v {
			switch m.key {
			case "items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf":
				v[i].value = fillItems(m.value)
			case "properties", "$defs", "definitions":
				named, _ := m.value.(object)
				for j := range named {
					named[j].value = fillItems(named[j].value)
				}
			}
		}
		if hasType(v, "array") && v.get("items") == nil {
			return v.with("items", object{})
		}
	}
	return v
}
