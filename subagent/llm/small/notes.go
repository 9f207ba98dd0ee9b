package small

import (
	"slices"
	"strings"

	"github.com/rtvoice/rtvoice/subagent/llm"
)

const (
	// maxNotes bounds, in bytes, a summary of a call.
	maxNotes     = 2000
	notesPreface = "These are the last parts of it, word for word."
)

func isNotes(m llm.Message) bool {
	_, text, _ := strings.Cut(m.Text, "\n")
	return isData(m) && strings.HasPrefix(text, notesPreface)
}

// notes stands in for a summary, which such a model would make up. It is the
// call's latest records and user's words, as they stand.
func notes(messages []llm.Message) string {
	var lines []string
	room := maxNotes
	for _, m := range slices.Backward(messages) {
		var line string
		switch {
		case isSpoken(m):
			line = "The user said: " + clip(m.Text, maxWords)
		case isData(m):
			line = clip(m.Text, maxNotes/2)
		default:
			continue
		}
		if room -= len(line) + 1; room < 0 {
			break
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	return strings.Join(append([]string{notesPreface}, lines...), "\n")
}
