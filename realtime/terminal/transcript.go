package terminal

import (
	"fmt"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
)

// maxDetail is how many characters of a tool's arguments or output are shown.
const maxDetail = 200

// style is a parameter of the ANSI sequence that sets how text looks.
type style string

const (
	asUser      style = "1;32"
	asAssistant style = "1;36"
	asTask      style = "33"
	asProblem   style = "1;31"
	asDetail    style = "2"
)

// transcript turns events into lines for a person to read.
type transcript struct {
	live   bool // speech is shown as it comes, and not as a whole line at its end
	colour bool
	echoed bool // the terminal has shown what the user typed
	keys   bool // the user can type

	b       strings.Builder
	now     time.Duration
	tasks   map[string]taskLabel // by id
	open    bool                 // the last line is speech that may go on
	timings []string             // that wait for it to end
}

// render returns what to print for e, which may be nothing or part of a line.
func (t *transcript) render(e realtime.Event) string {
	t.b.Reset()
	t.now = e.Time
	switch e.Type {
	case realtime.UserSaid, realtime.Keypad:
		if t.echoed {
			t.endSpeech()
		} else {
			t.line(asUser, "You:", e.Text)
		}
	case realtime.AssistantText:
		if t.live {
			t.speak(e.Text)
		}
	case realtime.AssistantSaid:
		t.said(e)
	case realtime.Timed:
		t.timings = append(t.timings, t.format(asDetail, "  "+t.tasks[e.Task].indent+e.Name+" took "+seconds(e.Duration), ""))
		if !t.open {
			t.endSpeech()
		}
	case realtime.Problem:
		if e.Task == "" {
			t.line(asProblem, "Problem:", e.Text)
		} else {
			t.line(asProblem, t.who(e)+"Problem:", e.Text)
		}
	case realtime.Reconnected:
		t.line(asDetail, "  reconnected to the voice model", "")
	case realtime.EventsDropped:
		t.line(asProblem, "Problem:", fmt.Sprintf("%d events are missing here, as the output was read too slowly", e.Count))
	case realtime.CallEnded:
		t.line(asDetail, "Call ended: "+strings.ReplaceAll(e.Status, "_", " "), "")
	default:
		t.work(e)
	}
	return t.b.String()
}

func (t *transcript) speak(piece string) {
	piece = plain(piece)
	if !t.open {
		if piece = strings.TrimLeft(piece, " "); piece == "" {
			return
		}
		t.b.WriteString(t.format(asAssistant, "Assistant:", "") + " ")
		t.open = true
	}
	t.b.WriteString(piece)
}

func (t *transcript) said(e realtime.Event) {
	t.endSpeech()
	if !t.live && e.Text != "" {
		t.line(asAssistant, "Assistant:", e.Text)
	}
	switch {
	case e.Status != "interrupted":
	case e.Unheard == "":
		t.line(asDetail, "  interrupted after "+seconds(e.Duration), "")
	default:
		t.line(asDetail, "  interrupted after "+seconds(e.Duration)+", unheard:", shorten(e.Unheard))
	}
}

// endSpeech ends an open line, and shows the timings that have waited.
func (t *transcript) endSpeech() {
	if t.open {
		t.b.WriteByte('\n')
	}
	for _, line := range t.timings {
		t.b.WriteString(line + "\n")
	}
	t.open, t.timings = false, nil
}

func (t *transcript) line(s style, label, text string) {
	t.endSpeech()
	t.b.WriteString(t.format(s, label, text) + "\n")
}

// format is the way out for all text but streamed speech. Labels hold names that
// a model chose, so they are cleaned too.
func (t *transcript) format(s style, label, text string) string {
	line := t.paint(asDetail, fmt.Sprintf("%6.1fs", t.now.Seconds())) + " " + t.paint(s, plain(label))
	if text = strings.TrimSpace(plain(text)); text != "" {
		line += " " + text
	}
	return line
}

func (t *transcript) paint(s style, text string) string {
	if !t.colour {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2fs", d.Seconds()) }

func shorten(text string) string {
	if runes := []rune(text); len(runes) > maxDetail {
		return string(runes[:maxDetail]) + "…"
	}
	return text
}
