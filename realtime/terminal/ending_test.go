package terminal

import (
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent/llm"
)

func TestAssistantHangingUpEndsAScriptedCallAndNamesWhatIsLeft(t *testing.T) {
	for _, goodbye := range []string{"Goodbye.", ""} {
		for _, turns := range []int{1, 2} {
			for _, text := range []bool{true, false} {
				onVirtualClock(t, func(t *testing.T, r *rig) {
					r.withGoodbye(goodbye)
					r.server.Script(realtimetest.Transcript{Text: "bye"})
					o, want := Options{Text: true, Stdin: strings.NewReader(strings.Repeat("bye\n\n", turns))}, "line 3 of the input could be sent"
					if !text {
						files := []string{wav(t, time.Second), wav(t, time.Second)}
						o, want = Options{In: files[:turns]}, paths([]turn{{path: files[1]}})+" could be spoken"
					}
					result, err := r.talk(t.Context(), o)
					if result.Reason != realtime.EndAssistant || len(userTurns(result)) != 1 {
						t.Errorf("%+v:\n%s", o, &r.stdout)
					}
					if turns == 1 {
						must(t, err)
					} else if err == nil || !strings.Contains(err.Error(), "the assistant ended the call before "+want) {
						t.Errorf("%+v: got %v", o, err)
					}
				})
			}
		}
	}
}

func TestLimitInTheMiddleOfAFileIsReported(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, r *rig) {
		r.agent.Limits.Duration = 2 * time.Second
		_, err := r.talk(t.Context(), Options{In: []string{wav(t, 20*time.Second)}})
		if err == nil || !strings.Contains(err.Error(), "reached a limit before") {
			t.Errorf("got %v", err)
		}
		expectInOrder(t, r.stdout.String(), "Assistant (farewell):", "Call ended: a limit was reached")
	})
}

func TestTranscriptEndsWithWhatEachModelUsed(t *testing.T) {
	onVirtualClock(t, func(t *testing.T, r *rig) {
		r.withBooking(false)
		result, err := r.talk(t.Context(), Options{Text: true, Stdin: strings.NewReader("book a table\nfour\n")})
		must(t, err)
		expectInOrder(t, r.stdout.String(), "Call ended", used(result.VoiceUsage)+", $0.", "test: "+used(result.TextUsage)+", cost unknown\n", "total: unknown, of which $0.")
	})
}

func TestUnknownOrTinyCostIsNeverShownAsZero(t *testing.T) {
	priced := realtime.Spending{Model: "a", Usage: llm.Usage{Input: 1200, Output: 30}, Cost: new(0.0125)}
	tiny := realtime.Spending{Model: "b\n", Usage: llm.Usage{Milliseconds: 1500}, Cost: new(0.00001)}
	free := realtime.Spending{Model: "c", Usage: llm.Usage{Input: 5}, Cost: new(0.0)}
	unknown := realtime.Spending{Model: "d", Usage: llm.Usage{Output: 7}}
	for want, models := range map[string][]realtime.Spending{
		"":                                    nil,
		"d: 0 tokens in, 7 out, cost unknown": {unknown},
		"a: 1200 tokens in, 30 out, $0.0125 b : 1.50s of audio, under $0.0001 total: $0.0125":                               {priced, tiny},
		"c: 5 tokens in, 0 out, $0.0000 d: 0 tokens in, 7 out, cost unknown total: unknown":                                 {free, unknown},
		"a: 1200 tokens in, 30 out, $0.0125 d: 0 tokens in, 7 out, cost unknown total: unknown, of which $0.0125 is priced": {priced, unknown},
	} {
		if got := strings.Join(strings.Fields(spending(&realtime.Result{Spending: models})), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
