package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"unicode"

	"github.com/rtvoice/rtvoice/realtime"
)

// printCall writes each event as it comes, and then what the call spent, unless a write fails.
func printCall(events iter.Seq[realtime.Event], ended <-chan *realtime.Result, o Options) error {
	live := isTerminal(o.Stdout)
	t := &transcript{
		live:   live,
		colour: live && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
		keys:   o.hasKeys(),
		echoed: live && isTerminal(o.Stdin),
	}
	for e := range events {
		var text string
		var err error
		if o.JSON {
			text, err = jsonLine(e)
		} else {
			text = t.render(e)
		}
		if text != "" {
			_, err = io.WriteString(o.Stdout, text)
		}
		if err != nil {
			return fmt.Errorf("print the call: %w", err)
		}
	}
	if text := spending(<-ended); text != "" && !o.JSON {
		if _, err := io.WriteString(o.Stdout, text); err != nil {
			return fmt.Errorf("print the call's cost: %w", err)
		}
	}
	return nil
}

// jsonLine also escapes the control characters that JSON allows raw, since the
// line may be shown on a terminal.
func jsonLine(e realtime.Event) (string, error) {
	data, err := json.Marshal(e)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for _, r := range string(data) {
		if isControl(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String() + "\n", nil
}

// plain makes text safe to show within one line: it cannot move the cursor,
// reorder its neighbours or pose as a line of its own.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case isControl(r):
			return -1
		}
		return r
	}, text)
}

func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
