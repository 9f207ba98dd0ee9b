package small

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

// catchUp brings p up to date with the result of its last call, and then with
// each of the user's messages: a task, a follow-up or a correction.
func (t *turn) catchUp(ctx context.Context, p *progress, result llm.Message, news []string) (err error) {
	ran := p.Tool != "" && !p.waits() && (!failed(result) || result.Outcome == tools.Unknown)
	switch {
	case ran:
		p.Untold += "Before your correction: " + tell(result) + " Since then: "
	case failed(result):
	case p.Unclear:
		err = t.correct(ctx, p, clip(result.Text, maxWords))
	case p.Asked != "":
		err = t.answer(ctx, p, clip(result.Text, maxWords))
	}
	for _, text := range news {
		if err != nil {
			break
		}
		if words, ok := strings.CutPrefix(text, correctionPrefix); ok && p.Tool != "" {
			err = t.correct(ctx, p, clip(words, maxWords))
		} else {
			err = t.begin(ctx, p, taskOf(text), ran)
		}
	}
	return err
}

func (t *turn) answer(ctx context.Context, p *progress, words string) error {
	f, err := t.form(p.Tool)
	if err == nil {
		p.Values, err = t.fill(ctx, f, []said{{p.Asked, words}}, p.Values)
	}
	return err
}

// begin starts on a goal, with those arguments of the task before it that its tool
// takes. A follow-up that changes nothing does not make the same call again if it ran.
func (t *turn) begin(ctx context.Context, p *progress, goal string, ran bool) error {
	earlier := *p
	tool, err := t.choose(ctx, ownTools(t.req), goal, earlier)
	if err != nil {
		return err
	}
	*p = progress{Goal: goal, Tool: tool, Values: earlier.Values}
	understood, err := t.revise(ctx, p, goal)
	p.Unclear = !understood && ran && tool == earlier.Tool
	return err
}

// correct never lets a correction pass unheeded: one that gives no value is asked about.
func (t *turn) correct(ctx context.Context, p *progress, words string) error {
	understood, err := t.revise(ctx, p, words)
	p.Unclear = !understood
	return err
}

// revise lays the values that words give over those that p has. It reports false
// if the tool takes some, and words give none.
func (t *turn) revise(ctx context.Context, p *progress, words string) (understood bool, err error) {
	f, err := t.form(p.Tool)
	if err != nil {
		return false, err
	}
	if f.isChild() { // which has no memory of the earlier words
		var task string
		_ = json.Unmarshal(p.Values["task"], &task) // there may be none
		p.Values = values{"task": encode(strings.TrimSpace(task + " " + words))}
		return true, nil
	}
	fresh, err := t.fill(ctx, f, []said{{Text: words}}, nil)
	if err != nil {
		return false, err
	}
	p.Values = f.overlay(p.Values, fresh)
	return len(fresh) > 0 || len(f.fields) == 0, nil
}

// overlay returns those known values that f takes, with the fresh ones over them.
// If that would change several, each of those is left to be asked for: the model
// fills a spare field with a spare word, such as a time with "instead".
func (f *form) overlay(known, fresh values) values {
	merged := values{}
	var changed []string
	for _, x := range f.fields {
		old, value := known[x.name], fresh[x.name]
		switch {
		case value != nil:
			merged[x.name] = value
			if old != nil && !slices.Equal(wordsOf(old), wordsOf(value)) {
				changed = append(changed, x.name)
			}
		case old != nil:
			merged[x.name] = old
		}
	}
	if len(changed) > 1 {
		maps.DeleteFunc(merged, func(name string, _ json.RawMessage) bool { return slices.Contains(changed, name) })
	}
	return merged
}
