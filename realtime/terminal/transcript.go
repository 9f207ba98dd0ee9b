package terminal

import (
	"cmp"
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
	echoed bool // the terminal shows what the user types
	keys   bool // the user can type

	b       strings.Builder
	now     time.Duration
	tasks   map[string]taskLabel // by id
	purpose string               // of the speech that is playing
	open    bool                 // the last line is speech that may go on
	timings []string             // that wait for it to end
}

// render returns what to print for e, which may be nothing or part of a line.
func (t *transcript) render(e realtime.Event) string {
	t.b.Reset()
	t.now = e.Time
	switch e.Type {
	case realtime.UserSaid, realtime.Keypad:
		t.user(e)
	case realtime.AssistantStarted:
		t.endSpeech()
		t.purpose = e.Name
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
		t.reconnected(e)
	case realtime.EventsDropped:
		t.line(asProblem, "Problem:", fmt.Sprintf("%d events are missing here, as the output was read too slowly", e.Count))
	case realtime.CallEnded:
		t.line(asDetail, "Call ended: "+cmp.Or(endings[realtime.EndReason(e.Status)], e.Status), "")
	default:
		t.work(e)
	}
	return t.b.String()
}

// user shows a turn. The only keys that a terminal has are a yes and a no, which
// are no part of one.
func (t *transcript) user(e realtime.Event) {
	switch {
	case t.echoed && (e.Name == realtime.Typed || e.Type == realtime.Keypad):
		t.endSpeech()
	case e.Name == realtime.Keyed:
		t.line(asUser, "You (keyed):", e.Text)
	default:
		t.line(asUser, "You:", e.Text)
	}
}

// assistant labels speech, with its purpose if the conversation does not show that.
func assistant(purpose string) string {
	switch purpose {
	case "notice", "announcement", "idle_prompt", "farewell":
		return "Assistant (" + strings.ReplaceAll(purpose, "_", " ") + "):"
	}
	return "Assistant:"
}

var reconnections = map[string]string{
	"lost":       "the connection was lost",
	"expiring":   "the connection was about to expire",
	"summarised": "the start of the call was summarised",
	"tools":      "the tools have changed",
}

func (t *transcript) reconnected(e realtime.Event) {
	model := strings.TrimSpace(e.Name + " voice model")
	t.line(asDetail, "  reconnected to the "+model+":", cmp.Or(reconnections[e.Status], e.Status))
}

func (t *transcript) speak(piece string) {
	piece = plain(piece)
	if !t.open {
		if piece = strings.TrimLeft(piece, " "); piece == "" {
			return
		}
		t.b.WriteString(t.format(asAssistant, assistant(t.purpose), "") + " ")
		t.open = true
	}
	t.b.WriteString(piece)
}

func (t *transcript) said(e realtime.Event) {
	t.endSpeech()
	if !t.live && e.Text != "" {
		t.line(asAssistant, assistant(e.Name), e.Text)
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
