package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A scenario is text: one "agent" line, and then for each call a "call" line and
// what happens in it.
//
//	TIME [on CUE +DELAY] VERB ["WORDS"] [OPTION…]
//
// A line with a cue waits, from its time on, for that to happen. Lines that begin
// with // are comments.
type scenario struct {
	agent options
	calls []script
}

type script struct {
	options options
	actions []action
}

type action struct {
	at, delay        time.Duration
	cue, verb, words string
	options          options
}

// options are flags, and pairs such as idle=20s.
type options []string

func (o options) has(flag string) bool { return slices.Contains(o, flag) }

func (o options) text(key string) string {
	for _, option := range o {
		if k, value, _ := strings.Cut(option, "="); k == key {
			return value
		}
	}
	return ""
}

func (o options) duration(key string, otherwise time.Duration) time.Duration {
	if d, err := time.ParseDuration(o.text(key)); err == nil {
		return d
	}
	return otherwise
}

func (o options) number(key string) int {
	n, _ := strconv.Atoi(o.text(key)) // zero if it is absent
	return n
}

func parse(lines []string) (s scenario, err error) {
	for _, line := range lines {
		switch words := strings.Fields(line); {
		case len(words) == 0 || strings.HasPrefix(line, "//"):
		case words[0] == "agent":
			s.agent = words[1:]
		case words[0] == "call":
			s.calls = append(s.calls, script{options: words[1:]})
		case len(s.calls) == 0:
			return s, fmt.Errorf("%q comes before the first call", line)
		default:
			a, err := parseAction(line)
			if err != nil {
				return s, fmt.Errorf("%q: %w", line, err)
			}
			last := &s.calls[len(s.calls)-1]
			last.actions = append(last.actions, a)
		}
	}
	return s, nil
}

func parseAction(line string) (a action, err error) {
	before, rest, _ := strings.Cut(line, `"`)
	a.words, rest, _ = strings.Cut(rest, `"`)
	words := append(strings.Fields(before+rest), "")
	if a.at, err = time.ParseDuration(words[0]); err != nil {
		return a, err
	}
	if words = words[1:]; words[0] == "on" && len(words) > 3 {
		if a.delay, err = time.ParseDuration(words[2]); err != nil {
			return a, err
		}
		a.cue, words = words[1], words[3:]
		if !slices.Contains(cues, a.cue) {
			return a, fmt.Errorf("there is no cue %q", a.cue)
		}
	}
	if a.verb = words[0]; verbs[a.verb] == nil {
		return a, fmt.Errorf("there is no verb %q", a.verb)
	}
	a.options = words[1 : len(words)-1]
	return a, nil
}

// shrink drops every line, and then every option, without which fails still holds.
func shrink(lines []string, fails func([]string) bool) []string {
	for n := 0; n != len(lines); {
		n = len(lines)
		for i := len(lines) - 1; i > 0; i-- {
			if fewer := slices.Delete(slices.Clone(lines), i, i+1); fails(fewer) {
				lines = fewer
			}
		}
	}
	for i, line := range lines {
		words := strings.Fields(line)
		for j := len(words) - 1; j > 0 && (words[0] == "agent" || words[0] == "call"); j-- {
			fewer, plainer := slices.Delete(slices.Clone(words), j, j+1), slices.Clone(lines)
			if plainer[i] = strings.Join(fewer, " "); fails(plainer) {
				words, lines = fewer, plainer
			}
		}
	}
	return lines
}
