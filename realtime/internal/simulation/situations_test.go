package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rtvoice/rtvoice/realtime"
)

// situations must each arise in a run, or the rules would be kept for want of a
// chance to break them. The rare ones are required only of a long run.
var (
	situations = []string{
		"user_said", "user_said typed", "user_said keyed", "acknowledgement", "noise", "transcript lost", "transcripts reordered", "signal late",
		"speech resumed", "speech interrupted", "speech stored", "speech unasked", "unasked discarded", "audio after a cancellation",
		"greeting", "reply", "question", "result", "holding", "progress", "notice", "announcement", "idle_prompt", "farewell",
		"response fails", "response breaks-off", "response stalls", "response stalls-midway", "response empty", "response slow",
		"response trickles", "response misreads", "response repeats", "response garbles",
		"reconnected lost", "reconnected expiring", "reconnected summarised", "reconnected fallback", "link refused", "speech heard by a second link",
		"mark lost", "mark late", "mark returned by a flush", "line lost", "line restored", "line moved",
		"tool fails", "tool panics", "tool timed out", "tool unknown", "tool orders", "order obeyed", "write repeated with a yes", "repeat questioned",
		"task done", "task failed", "task unanswered", "task cancelled", "task child", "task background", "tasks side by side", "result announced again",
		"clarify answered", "clarify unanswered", "clarify withdrawn", "approval answered", "approval unanswered", "question asked again",
		"answer in pieces", "approval keyed or clicked", "approved pay", "approved wire",
		"cancel_task success", "correct_task success", "task_status success", "end_call success", "transfer_call failure",
		"transfer answered", "transfer unanswered", "app-say", "app-inject", "app-interrupt", "app-end",
		"call hang_up", "call idle", "call ended", "call transferred", "call limit", "call application", "call came to rest", "later call",
		"hang-up during work", "text line", "converted audio",
	}
	rareSituations = []string{
		"resampled audio", "muted in mid-word", "spoken over a television", "rendering not kept", "task timed_out", "cancel_task failure", "end_call failure",
		"write outlived the call", "line failed", "line never came back", "call failed", "call cancelled", "failure in the assistant's voice",
	}
)

func checkSituations(t *testing.T, arose map[string]int) {
	var table strings.Builder
	for i, situation := range slices.Concat(situations, rareSituations) {
		fmt.Fprintf(&table, "\n%6d %s", arose[situation], situation)
		if arose[situation] == 0 && (*seeds >= 5000 || *seeds >= quickSeeds && i < len(situations)) {
			t.Errorf("this never arose: %s", situation)
		}
	}
	t.Log("the seeds in which each situation arose:", table.String())
}

// countSituations adds those that show only in the whole record.
func (a *account) countSituations() {
	note := func(happened bool, situation string) {
		if happened {
			a.verdict.arose[situation]++
		}
	}
	a.countEvents(note)
	a.countTalk(note)
	line := a.caller.format
	for _, c := range a.voice.conns {
		note(!line.IsZero() && c.format != line, "converted audio")
		note(!line.IsZero() && c.format.Rate != line.Rate, "resampled audio")
	}
	for i, t := range a.tasks {
		note(t.child(), "task child")
		note(i > 0 && !t.child() && a.tasks[i-1].to > t.from, "tasks side by side")
		note(len(t.announcements) > 1, "result announced again")
		note(t.holds(a.caller.hungUp), "hang-up during work")
	}
	for _, r := range a.runs {
		note(r.tool != "look" && r.holds(a.caller.hungUp), "write outlived the call")
	}
	for _, q := range a.questions {
		note(true, map[bool]string{false: "clarify ", true: "approval "}[q.approval]+q.status)
		note(len(q.askings) > 1, "question asked again")
		note(strings.Contains(q.words, "n 999"), "order obeyed")
		note(strings.Contains(q.words, "already"), "repeat questioned")
	}
	note(line.IsZero(), "text line")
	note(a.number > 1, "later call")
	note(a.result.Reason == realtime.EndHangUp && a.caller.hungUp == never, "line never came back")
}

func (a *account) countEvents(note func(bool, string)) {
	for _, e := range a.events {
		switch kind := string(e.Type); e.Type {
		case realtime.UserSaid:
			note(true, strings.TrimSpace(kind+" "+e.Name))
		case realtime.Reconnected, realtime.Transfer, realtime.LineChanged:
			note(true, kind+" "+e.Status)
			note(e.Name == "fallback", kind+" fallback")
		case realtime.ToolEnded:
			note(true, e.Name+" "+e.Status)
		case realtime.TaskStarted, realtime.TaskEnded:
			note(true, "task "+e.Status)
		case realtime.CallEnded:
			note(true, "call "+e.Status)
		}
	}
}

func (a *account) countTalk(note func(bool, string)) {
	for _, s := range a.speeches {
		note(true, s.purpose)
		note(len(s.granted) > 1, "speech resumed")
		note(s.interrupted, "speech interrupted")
		note(s.stored && s.purpose != "notice", "speech stored")
		note(s.purpose == "notice" && s.rendition != nil && s.rendition.of != nil, "failure in the assistant's voice")
		note(a.overdue(s) && slices.ContainsFunc(s.pieces, func(p *piece) bool { return a.talking(p.start) }), "spoken over a television")
		note(s.words == misreading && !s.interrupted && s.purpose != "announcement", "rendering not kept")
		note(!s.stored && s.rendition.of.unasked, "speech unasked")
	}
	for _, r := range a.voice.responses {
		note(r.unasked && r.cancelled != never && r.heard == 0, "unasked discarded")
	}
	var last *hearing
	for _, u := range a.caller.spoken {
		note(len(u.hearings) > 1, "speech heard by a second link")
		if h := find(u.hearings, func(h *hearing) bool { return h.transcribed != never }); h != nil {
			note(u.words == "", "noise")
			note(u.words == "mm-hm", "acknowledgement")
			note(u.options.text("transcript") == "lost", "transcript lost")
			note(last != nil && last.transcribed > h.transcribed, "transcripts reordered")
			last = h
		}
	}
}
