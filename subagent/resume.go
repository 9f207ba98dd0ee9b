package subagent

import (
	"fmt"
	"slices"

	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

// maxResumed bounds, in messages, the history that a chain of follow-ups builds up.
const maxResumed = 1000

// resume takes over from an earlier task, which may have been saved and loaded.
func (r *run) resume(earlier *Result) error {
	if earlier.Agent != r.agent.Name {
		return fmt.Errorf("task %s was %q's, and only that agent can resume it", earlier.ID, earlier.Agent)
	}
	if len(earlier.History) > maxResumed {
		return fmt.Errorf("task %s has over %d messages, too many to resume; start a new task", earlier.ID, maxResumed)
	}
	var owed []tools.Call
	for i, m := range earlier.History {
		switch {
		case m.Role == llm.Tool && len(owed) > 0 && owed[0].ID == m.CallID:
			owed, r.callIDs[m.CallID] = owed[1:], true
		case (m.Role == llm.User || m.Role == llm.Assistant) && len(owed) == 0:
			owed = m.Calls
		default:
			return fmt.Errorf("the history of task %s is damaged: message %d is out of place", earlier.ID, i+1)
		}
	}
	if len(owed) > 0 {
		return fmt.Errorf("the history of task %s is damaged: the call %s has no result", earlier.ID, owed[0].ID)
	}
	r.result.History, r.result.Receipts = slices.Clone(earlier.History), slices.Clone(earlier.Receipts)
	r.task.Gate.Recall(earlier.Receipts)
	r.taint.Raise(earlier.Level)
	return nil
}
