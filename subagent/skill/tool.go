package skill

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rtvoice/rtvoice/tools"
)

const (
	toolName = "load_skill"
	// pageSize leaves room for a note within what the gate passes on uncut.
	pageSize = 30_000
	maxPath  = 1024
)

// parameters is written out because inferring it would cost more than all the rest of [Tool].
const parameters = `{"type":"object","properties":{` +
	`"name":{"type":"string"},` +
	`"file":{"type":"string","description":"one of the skill's files, to read instead"},` +
	`"offset":{"type":"integer","description":"only to continue a long text, when a result says so"}` +
	`},"required":["name"],"additionalProperties":false}`

type arguments struct {
	Name   string `json:"name"`
	File   string `json:"file"`
	Offset int    `json:"offset"`
}

// Tool returns load_skill, which reads a skill's body and the names of its files, or
// one of those files. Hidden files and symbolic links are not offered. It reports
// false if there is nothing to load: every skill is preloaded, and none has files.
// The tool keeps skills, which must not change.
func Tool(skills []Skill) (tools.Tool, bool) {
	if !slices.ContainsFunc(skills, func(s Skill) bool { return !s.Preload || s.Files != nil }) {
		return tools.Tool{}, false
	}
	return tools.Tool{
		Name:        toolName,
		Description: "Read a skill's instructions, or one of its files.",
		Parameters:  json.RawMessage(parameters),
		Effect:      tools.Read,
		Ceiling:     tools.Restricted,
		Handler: func(_ context.Context, raw json.RawMessage) tools.Result {
			text, err := serve(skills, raw)
			if err != nil {
				return tools.Result{Outcome: tools.Failure, Text: err.Error()}
			}
			return tools.Result{Outcome: tools.Success, Text: text}
		},
	}, true
}

func serve(skills []Skill, raw json.RawMessage) (string, error) {
	var in arguments
	if err := json.Unmarshal(raw, &in); err != nil {
		return "", fmt.Errorf("invalid arguments: %w", err)
	}
	var names []string
	for _, s := range skills {
		if s.Name == in.Name {
			text, err := s.read(path.Clean(in.File))
			if err != nil {
				return "", err
			}
			return pageOf(text, in.Offset)
		}
		names = append(names, s.Name)
	}
	return "", fmt.Errorf("there is no skill named %.64q; the skills are [%s]", in.Name, strings.Join(names, ", "))
}

func (s Skill) read(file string) (string, error) {
	if file == "." || file == mainFile {
		names, more := list(s.Files)
		if more {
			names = append(names, "(and more)")
		}
		if len(names) == 0 {
			return s.Body, nil
		}
		return s.Body + "\n\nThis skill's files, which " + toolName + " reads:\n" + strings.Join(names, "\n"), nil
	}
	if len(file) > maxPath || !offered(s.Files, file) {
		return "", fmt.Errorf("the skill has no file %.200q; leave out file to see which it has", file)
	}
	text, err := readText(s.Files, file)
	if err != nil {
		return "", fmt.Errorf("%q cannot be read: %w", file, err)
	}
	return text, nil
}

// pageOf returns a page of text from a byte offset, in whole characters.
func pageOf(text string, offset int) (string, error) {
	if offset < 0 || offset > len(text) {
		return "", fmt.Errorf("offset %d is outside the text, which has %d bytes", offset, len(text))
	}
	end := offset + pageSize
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end++
	}
	if end >= len(text) {
		return text[offset:], nil
	}
	return fmt.Sprintf("%s\n[There is more. Continue with offset %d.]", text[offset:end], end), nil
}
