package subagent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rtvoice/rtvoice/tools"
)

const maxStepText = 300 // characters of one tool's result in an account

var whyStopped = map[Status]string{
	Failed:     "The task stopped because of a technical problem.",
	Exhausted:  "The task reached its limit of steps before it was finished.",
	TimedOut:   "The task ran out of time.",
	Unanswered: "The task stopped because its question was not answered.",
	Withheld:   "The task's result is withheld.",
	Cancelled:  "The task was cancelled.",
}

// account tells the user why a task stopped and what it and its children had
// done: every write that took effect or may have, and the last thing that it read.
// Code writes it, because the model may be what failed. Of a run that was
// withheld it quotes nothing.
func account(result Result) string {
	changes, found := changesOf(result, result.Status != Withheld), ""
	if len(changes) == 0 {
		changes = []string{"No action was completed."}
	}
	for _, step := range result.Steps {
		if !step.Write && step.Result.Outcome == tools.Success && result.Status != Withheld && !slices.Contains(asides, step.Call.Name) {
			found = " Last looked up: " + describe(step)
		}
	}
	return whyStopped[result.Status] + " " + strings.Join(changes, " ") + found
}

func changesOf(r Result, quote bool) (changes []string) {
	for _, step := range r.Steps {
		if !quote {
			step.Result.Text = ""
		}
		switch outcome := step.Result.Outcome; {
		case step.Write && outcome == tools.Success:
			changes = append(changes, "Already done: "+describe(step))
		case step.Write && outcome == tools.Unknown:
			changes = append(changes, "It is not known whether "+spoken(step.Call.Name)+" took effect.")
		}
	}
	for _, child := range r.Children {
		changes = append(changes, changesOf(child, quote && child.Status != Withheld)...)
	}
	return changes
}

func describe(step Step) string {
	text := oneLine(step.Result.Text)
	if text == "" {
		return spoken(step.Call.Name) + "."
	}
	if short := fmt.Sprintf("%.*s", maxStepText, text); short != text {
		text = short + "…"
	}
	return spoken(step.Call.Name) + " (" + text + ")."
}

func spoken(toolName string) string { return strings.ReplaceAll(toolName, "_", " ") }
