package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	wire "github.com/mark3labs/mcp-go/mcp"

	"github.com/rtvoice/rtvoice/tools"
)

const (
	// maxText is far more than the gate shows a model, since Sets reads the whole.
	maxText     = 1 << 20
	maxMetadata = 32 << 10
	// maxCompared bounds the search of a text for structured content's values.
	maxCompared = 64 << 10
)

// callResult is a server's answer to tools/call.
type callResult struct {
	Content           []content
	StructuredContent json.RawMessage
	IsError           bool
	Meta              json.RawMessage `json:"_meta"`

	ResultType    wire.ResultType
	RequestState  string
	InputRequests map[string]struct {
		Method wire.MCPMethod
		Params json.RawMessage
	}
}

// content is one part of a result, of whichever type.
type content struct {
	attachment
	Text     string
	Data     string
	Resource struct{ URI, MimeType, Text, Blob string }
}

// attachment is what the application is told of a part that is not text.
type attachment struct {
	Type     string `json:"type"`
	MimeType string `json:"mimeType,omitempty"`
	URI      string `json:"uri,omitempty"`
	Name     string `json:"name,omitempty"`
}

type metadata struct {
	StructuredContent json.RawMessage `json:"structuredContent,omitempty"`
	Attachments       []attachment    `json:"attachments,omitempty"`
	Meta              json.RawMessage `json:"_meta,omitempty"`
}

// convert makes the result that the gate gets. With onlyJSON, structured content is its whole text.
func (r *callResult) convert(onlyJSON bool, hide func(string) string) tools.Result {
	m := metadata{Meta: r.Meta}
	var parts []string
	for _, c := range r.Content {
		parts = append(parts, c.describe())
		if c.Type != "text" {
			c.URI, c.MimeType = cmp.Or(c.URI, c.Resource.URI), cmp.Or(c.MimeType, c.Resource.MimeType)
			m.Attachments = append(m.Attachments, c.attachment)
		}
	}
	text := strings.Join(parts, "\n")
	var structured bytes.Buffer
	if json.Compact(&structured, r.StructuredContent) == nil && structured.String() != "null" {
		m.StructuredContent = structured.Bytes()
		switch {
		case text == "", onlyJSON && !r.IsError:
			text = structured.String()
		case len(text)+structured.Len() > maxCompared || !repeats(text, m.StructuredContent):
			text += "\n" + structured.String()
		}
	}
	result := tools.Result{Outcome: tools.Success, Text: hide(clip(text, maxText)), Metadata: m.encode(hide)}
	if r.IsError {
		result.Outcome, result.Text = tools.Failure, cmp.Or(result.Text, "The tool failed, and gave no reason.")
	}
	return result
}

func (c content) describe() string {
	switch {
	case c.Type == "text":
		return c.Text
	case c.Resource.Text != "":
		return c.Resource.Text
	case c.Type == "resource_link":
		return fmt.Sprintf("[link: %.100s %.500s]", c.Name, c.URI)
	}
	about := strings.Fields(c.Type + " " + c.MimeType + " " + c.Resource.MimeType + " " + c.Resource.URI)
	size := len(strings.TrimRight(c.Data+c.Resource.Blob, "=")) * 3 / 4
	return fmt.Sprintf("[%.500s, %d bytes, not shown]", strings.Join(about, " "), size)
}

// repeats reports whether text already tells all that structured does, as most servers' does.
func repeats(text string, structured json.RawMessage) bool {
	var value, written any
	_ = json.Unmarshal(structured, &value) // it is valid
	if json.Unmarshal([]byte(text), &written) == nil && reflect.DeepEqual(value, written) {
		return true
	}
	members, _ := value.(map[string]any) // some wrap the text, as in {"result": text}
	return len(members) == 1 && slices.Collect(maps.Values(members))[0] == any(text)
}

// encode leaves out what makes the metadata too large, and all of it if hiding a secret breaks it.
func (m metadata) encode(hide func(string) string) json.RawMessage {
	for _, m := range []metadata{m, {Attachments: m.Attachments, Meta: m.Meta}, {Attachments: m.Attachments}} {
		encoded, err := json.Marshal(m)
		if err != nil || len(encoded) > maxMetadata {
			continue
		}
		if hidden := json.RawMessage(hide(string(encoded))); len(hidden) > len("{}") && json.Valid(hidden) {
			return hidden
		}
	}
	return nil
}
