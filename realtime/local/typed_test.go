package local_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/local"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/realtime/terminal"
	"github.com/rtvoice/rtvoice/subagent/llm"
)

func TestALongCallIsSummarisedFromItsFirstTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		text := &realtimetest.TextModel{Reply: func(r llm.Request) realtimetest.Step {
			if strings.Contains(r.Messages[len(r.Messages)-1].Text, "Write a summary") {
				return realtimetest.Step{Text: "They began with " + r.Messages[0].Text}
			}
			return realtimetest.Step{Text: "I see."}
		}}
		var turns strings.Builder
		for i := range 55 {
			fmt.Fprintf(&turns, "turn %d.\n", i)
		}
		agent := &realtime.Agent{Model: &local.Model{Text: text, MaxHistory: 300}}
		result, err := terminal.Talk(t.Context(), agent, terminal.Options{Text: true, Stdin: strings.NewReader(turns.String()), Stdout: io.Discard})
		if err != nil {
			t.Fatal(err)
		}
		requests := text.Requests()
		if got := requests[len(requests)-1].Messages[0].Text; !strings.HasSuffix(got, "They began with turn 0.") {
			t.Errorf("the last reply began from %q", got)
		}
		if len(result.Spending) != 1 || result.Spending[0].Model == "unknown" {
			t.Errorf("the call spent %+v", result.Spending)
		}
	})
}
