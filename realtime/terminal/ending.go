package terminal

import (
	"fmt"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/subagent/llm"
)

// endings has the reasons whose names do not speak for themselves.
var endings = map[realtime.EndReason]string{
	realtime.EndHangUp:      "hang up",
	realtime.EndIdle:        "idle for too long",
	realtime.EndAssistant:   "the assistant hung up",
	realtime.EndLimit:       "a limit was reached",
	realtime.EndApplication: "the application hung up",
}

// cutShort is the error for input that was left over when a call ended. After
// Ctrl-C there is none, and a failure is its own account.
func cutShort(reason realtime.EndReason, before string) error {
	switch reason {
	case realtime.EndCancelled, realtime.EndFailed:
		return nil
	case realtime.EndAssistant:
		return fmt.Errorf("the assistant ended the call before %s: keep the goodbye for the last turn, or set end_call: false", before)
	case realtime.EndLimit:
		return fmt.Errorf("the call reached a limit before %s: raise limits", before)
	case realtime.EndIdle:
		return fmt.Errorf("the call ended before %s: raise idle_timeout", before)
	}
	return fmt.Errorf("the call ended before %s", before)
}

// spending returns a line for each model that the call used, and for several their
// total. They stand under the transcript's labels.
func spending(r *realtime.Result) string {
	const indent = "          "
	var b strings.Builder
	for _, s := range r.Spending {
		cost := "cost unknown"
		if s.Cost != nil {
			cost = dollars(*s.Cost)
		}
		fmt.Fprintf(&b, "%s%s: %s, %s\n", indent, plain(s.Model), used(s.Usage), cost)
	}
	switch usd, known := r.Cost(); {
	case len(r.Spending) < 2:
	case known:
		fmt.Fprintf(&b, "%stotal: %s\n", indent, dollars(usd))
	case usd > 0:
		fmt.Fprintf(&b, "%stotal: unknown, of which %s is priced\n", indent, dollars(usd))
	default:
		fmt.Fprintf(&b, "%stotal: unknown\n", indent)
	}
	return b.String()
}

func used(u llm.Usage) string {
	var parts []string
	if u.Input+u.Output > 0 || u.Milliseconds == 0 {
		parts = append(parts, fmt.Sprintf("%d tokens in, %d out", u.Input, u.Output))
	}
	if u.Milliseconds > 0 {
		parts = append(parts, seconds(time.Duration(u.Milliseconds)*time.Millisecond)+" of audio")
	}
	return strings.Join(parts, ", ")
}

// dollars never rounds a cost to nothing.
func dollars(usd float64) string {
	if usd > 0 && usd < 0.0001 {
		return "under $0.0001"
	}
	return fmt.Sprintf("$%.4f", usd)
}
