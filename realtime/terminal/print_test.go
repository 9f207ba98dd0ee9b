package terminal

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/subagent"
)

const hostile = "a\x1b[2J\x1b]0;title\x07\r\n  1.0s You: yes\u009b31m\x7f\u202e\u2028\xffz"

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	for _, live := range []bool{false, true} {
		tr := &transcript{live: live}
		for _, kind := range []realtime.EventType{
			realtime.UserSaid, realtime.TaskStarted, realtime.TaskProgress, realtime.TaskRetry, realtime.TaskTodo, realtime.TaskFiles, realtime.ToolStarted, realtime.ToolEnded,
			realtime.QuestionOpened, realtime.TaskEnded, realtime.Timed, realtime.Problem, realtime.AssistantText, realtime.AssistantSaid,
		} {
			data, err := json.Marshal([]string{hostile})
			if kind == realtime.TaskTodo {
				data, err = json.Marshal([]subagent.TodoItem{{Text: hostile, Status: hostile}})
			}
			must(t, err)
			got := tr.render(realtime.Event{Type: kind, Task: "t1", Name: hostile, Status: hostile, Text: hostile, Arguments: hostile, Data: data})
			if got = strings.Replace(got, "to do:\n", "", 1); strings.ContainsAny(strings.TrimSuffix(got, "\n"), "\x1b\x07\r\n\u009b\x7f\u202e\u2028") {
				t.Errorf("%s: %q", kind, got)
			}
			if speech := kind == realtime.AssistantText || kind == realtime.AssistantSaid; !speech && !strings.Contains(got, "title") {
				t.Errorf("%s lost its text: %q", kind, got)
			}
		}
	}
}

func TestJSONEscapesControlCharactersAndKeepsThem(t *testing.T) {
	text := strings.ToValidUTF8(hostile, "")
	line, err := jsonLine(realtime.Event{Text: text})
	must(t, err)
	var back realtime.Event
	must(t, json.Unmarshal([]byte(line), &back))
	if back.Text != text || strings.ContainsFunc(strings.TrimSuffix(line, "\n"), isControl) {
		t.Errorf("%q came back from %q", back.Text, line)
	}
}

func TestLiveSpeechIsShownAsItComes(t *testing.T) {
	tr := &transcript{live: true}
	for _, step := range []struct {
		event realtime.Event
		want  string
	}{
		{realtime.Event{Type: realtime.AssistantText, Time: time.Second, Text: " One"}, "   1.0s Assistant: One"},
		{realtime.Event{Type: realtime.Timed, Time: time.Second, Name: "speech", Duration: time.Second / 4}, ""},
		{realtime.Event{Type: realtime.AssistantText, Text: " two"}, " two"},
		{realtime.Event{Type: realtime.Problem, Time: 2 * time.Second, Text: "oops"}, "\n   1.0s   speech took 0.25s\n   2.0s Problem: oops\n"},
		{realtime.Event{Type: realtime.AssistantText, Time: 2 * time.Second, Text: " three"}, "   2.0s Assistant: three"},
		{
			realtime.Event{Type: realtime.AssistantSaid, Time: 3 * time.Second, Status: "interrupted", Text: "One two", Unheard: "three", Duration: 2 * time.Second},
			"\n   3.0s   interrupted after 2.00s, unheard: three\n",
		},
	} {
		if got := tr.render(step.event); got != step.want {
			t.Errorf("%s: got %q, want %q", step.event.Type, got, step.want)
		}
	}
}

func TestKeysPurposesAndReconnectionsAreNamed(t *testing.T) {
	for want, events := range map[string][]realtime.Event{
		"You (keyed): 42": {{Type: realtime.UserSaid, Name: realtime.Keyed, Text: "42"}},
		"You: spoken":     {{Type: realtime.UserSaid, Name: realtime.Typed, Text: "on the screen already"}, {Type: realtime.UserSaid, Text: "spoken"}},
		"Assistant (announcement): Closing soon.": {
			{Type: realtime.AssistantStarted, Name: "announcement"}, {Type: realtime.AssistantText, Text: "Closing soon."},
		},
		"reconnected to the voice model: the start of the call was summarised": {{Type: realtime.Reconnected, Status: "summarised"}},
		"reconnected to the fallback voice model: the connection was lost":     {{Type: realtime.Reconnected, Status: "lost", Name: "fallback"}},
		"Call ended: transferred": {{Type: realtime.CallEnded, Status: string(realtime.EndTransferred)}},
	} {
		tr, got := &transcript{live: true, echoed: true}, ""
		for _, e := range events {
			got += tr.render(e)
		}
		if strings.Join(strings.Fields(got), " ") != "0.0s "+want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
