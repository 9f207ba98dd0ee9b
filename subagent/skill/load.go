package skill

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

const (
	mainFile       = "SKILL.md"
	maxFrontMatter = 8 << 10
)

// Load reads skills, none of them preloaded. Each path is a skill's folder, which
// has a SKILL.md, or a folder of such folders.
//
// SKILL.md begins with YAML between two lines of three dashes. Of that, Load reads
// description and name, which defaults to the folder's.
func Load(paths ...string) ([]Skill, error) {
	var skills []Skill
	from := map[string]string{}
	for _, p := range paths {
		dirs, err := foldersAt(p)
		if err != nil {
			return nil, err
		}
		for _, dir := range dirs {
			s, err := load(dir)
			if err != nil {
				return nil, err
			}
			if other, taken := from[s.Name]; taken {
				return nil, fmt.Errorf("the skills in %s and %s are both named %q; rename or leave out one", other, dir, s.Name)
			}
			from[s.Name], skills = dir, append(skills, s)
			if len(skills) > maxSkills {
				return nil, fmt.Errorf("%s: an agent may have %d skills; give it fewer", p, maxSkills)
			}
		}
	}
	return skills, nil
}

func isSkill(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, mainFile))
	return err == nil || errors.Is(err, fs.ErrPermission) // which load reports
}

func foldersAt(dir string) ([]string, error) {
	if dir != "" && isSkill(dir) {
		return []string{dir}, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; name a folder that has a %s, or a folder of such folders", dir, reason(err), mainFile)
	}
	var dirs []string
	for _, e := range entries {
		if sub := filepath.Join(dir, e.Name()); !hidden(e.Name()) && isSkill(sub) {
			dirs = append(dirs, sub)
		}
	}
	if len(dirs) == 0 {
		return nil, fmt.Errorf("%s: there is no %s here or in the folders directly beneath; name a skill's folder", dir, mainFile)
	}
	return dirs, nil
}

func load(dir string) (Skill, error) {
	file := filepath.Join(dir, mainFile)
	dir, err := filepath.Abs(dir) // files are read later, from whatever working directory
	if err != nil {
		return Skill{}, err
	}
	text, err := readText(folder(dir), mainFile)
	if err != nil {
		return Skill{}, fmt.Errorf("%s: %w", file, err)
	}
	s, line, err := parse(text)
	if err != nil {
		return Skill{}, fmt.Errorf("%s:%d: %w", file, line, err)
	}
	s.Name = cmp.Or(s.Name, filepath.Base(dir))
	if err := s.check(); err != nil {
		return Skill{}, fmt.Errorf("%s: %w", file, err)
	}
	if names, _ := list(folder(dir)); len(names) > 0 {
		s.Files = folder(dir)
	}
	return s, nil
}

var (
	opening = regexp.MustCompile(`\A\s*---[ \t]*\n`)
	closing = regexp.MustCompile(`(?m)^---[ \t]*$`)
)

// parse splits a SKILL.md. With an error it returns the line at fault.
func parse(text string) (s Skill, line int, err error) {
	start := opening.FindString(text)
	if start == "" {
		return s, 1, errors.New("the front matter is missing; begin with a line of ---, then name: and description:, then another ---")
	}
	text, line = text[len(start):], strings.Count(start, "\n")
	end := closing.FindStringIndex(text)
	switch {
	case end == nil:
		return s, line, errors.New("the front matter never ends; close it with a line of ---")
	case end[0] > maxFrontMatter:
		return s, line, fmt.Errorf("the front matter is larger than %d KiB; move text to the body", maxFrontMatter>>10)
	}
	s, at, err := frontMatter(text[:end[0]])
	s.Body = strings.TrimSpace(text[end[1]:])
	return s, line + at, err
}

// frontMatter takes the name and description from the syntax tree. Decoding would
// expand aliases, with which a few lines can take for ever.
func frontMatter(text string) (s Skill, line int, err error) {
	file, err := parser.ParseBytes([]byte(text), 0)
	if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
		return s, e.GetToken().Position.Line, fmt.Errorf("%s; write each key once, and put quotes round a value that has a colon or a bracket", e.GetMessage())
	}
	if err != nil || len(file.Docs) == 0 || file.Docs[0].Body == nil {
		return s, 1, err
	}
	mapping, ok := file.Docs[0].Body.(*ast.MappingNode)
	if !ok {
		return s, 1, errors.New("the front matter must be lines of key: value")
	}
	fields := map[string]*string{"name": &s.Name, "description": &s.Description}
	for _, pair := range mapping.Values {
		key := pair.Key.GetToken()
		field := fields[key.Value]
		if field == nil {
			continue
		}
		switch value := pair.Value.(type) {
		case *ast.NullNode:
		case *ast.LiteralNode:
			*field = strings.TrimSpace(value.Value.Value)
		case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
			*field = strings.TrimSpace(value.GetToken().Value)
		default:
			return s, key.Position.Line, fmt.Errorf("%s must be text; put quotes round it", key.Value)
		}
	}
	return s, 0, nil
}
