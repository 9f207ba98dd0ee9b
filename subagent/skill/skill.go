// Package skill gives an agent instructions that it reads when it needs them. A
// skill is a folder with a SKILL.md, and any files that this refers to.
package skill

import (
	"fmt"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxSkills      = 200
	maxName        = 64   // characters
	maxDescription = 1024 // characters
	maxFile        = 256 << 10
)

// Skill is instructions for one kind of work. Its text enters the system prompt,
// so it must come from the operator.
type Skill struct {
	Name string
	// Description tells the model when the skill is of use.
	Description string
	// Body is the instructions.
	Body string
	// Files holds the skill's other files. It may be nil.
	Files fs.FS
	// Preload puts Body in the system prompt. Otherwise the model loads it on demand.
	Preload bool
}

// Validate says what is wrong with one agent's skills. It reads no file.
func Validate(skills []Skill) error {
	if len(skills) > maxSkills {
		return fmt.Errorf("there are %d skills, and an agent may have %d; give it fewer", len(skills), maxSkills)
	}
	seen := map[string]bool{}
	for i, s := range skills {
		if strings.TrimSpace(s.Name) == "" {
			return fmt.Errorf("skill %d has no name; give it one", i+1)
		}
		if err := s.check(); err != nil {
			return err
		}
		if seen[s.Name] {
			return fmt.Errorf("two skills are named %q; rename one", s.Name)
		}
		seen[s.Name] = true
	}
	return nil
}

func (s Skill) check() error {
	var problem string
	switch {
	case utf8.RuneCountInString(s.Name) > maxName || strings.ContainsFunc(s.Name, unicode.IsControl):
		problem = fmt.Sprintf("needs a name of one line and at most %d characters", maxName)
	case !s.Preload && strings.TrimSpace(s.Description) == "":
		problem = "has no description; say when it is of use"
	case utf8.RuneCountInString(s.Description) > maxDescription:
		problem = fmt.Sprintf("has a description of over %d characters; shorten it", maxDescription)
	case strings.TrimSpace(s.Body) == "":
		problem = "has no instructions; write them in its body"
	case len(s.Body) > maxFile:
		problem = fmt.Sprintf("has over %d KiB of instructions; move some to other files", maxFile>>10)
	default:
		return nil
	}
	return fmt.Errorf("skill %.64q %s", s.Name, problem)
}

// Prompt returns the skills' part of a system prompt: those preloaded in full, and
// the others by name and description. It is empty if there are none.
func Prompt(skills []Skill) string {
	var parts, offers []string
	for _, s := range skills {
		if !s.Preload {
			offers = append(offers, "- "+s.Name+": "+strings.Join(strings.Fields(s.Description), " "))
			continue
		}
		part := "Skill " + s.Name + ":\n" + strings.TrimSpace(s.Body)
		if s.Files != nil {
			part += "\n(Read this skill's files with " + toolName + ".)"
		}
		parts = append(parts, part)
	}
	if len(offers) > 0 {
		parts = append(parts, "If one of these skills fits the task, first read it with "+toolName+":\n"+strings.Join(offers, "\n"))
	}
	return strings.Join(parts, "\n\n")
}
