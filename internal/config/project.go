package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

const (
	defaultProject = "AGENTS.md"
	// maxProjectSize is small because the text begins every request of every subagent.
	maxProjectSize = 64 << 10
)

// readProject runs once the subagents are known, since only they get the text.
func (r *reader) readProject(v value) string {
	path, named := r.beside(defaultProject), v.present()
	if named {
		word, ok := v.word("a path, or false")
		on, isBoolean := booleans[strings.ToLower(word)]
		if !isBoolean && ok {
			path = r.path(v)
		}
		if !ok || isBoolean && !on || path == "" {
			return ""
		}
	} else if len(r.subagents.names) == 0 {
		return ""
	}
	text, err := readProjectFile(path)
	switch {
	case !named && errors.Is(err, fs.ErrNotExist):
	case errors.Is(err, fs.ErrNotExist):
		v.fail("names %s, which does not exist: give a path from this file's folder", path)
	case err != nil:
		v.report(fmt.Sprintf("%s: %v, or set project_instructions to false", path, err))
	case !named && text != "":
		r.config.notef("Every subagent gets the instructions in %s. To leave them out, set project_instructions to false.", path)
	}
	return text
}

func readProjectFile(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", errors.New("it is not a file: name one")
	}
	f, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("it cannot be read (%w): make it readable", errors.Unwrap(err))
	}
	defer f.Close()
	text, problem := readText(f, maxProjectSize)
	if problem != nil {
		return "", errors.New(problem.Text)
	}
	return strings.TrimSpace(text), nil
}
