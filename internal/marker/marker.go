// Package marker holds the words by which the small-model adapter knows the
// session's tools, and the user messages that no user wrote.
package marker

// The markers, each with what follows it.
const (
	Data        = "[Data: "        // a label, "]", a new line and the text
	Instruction = "[Instruction] " // the text
)

// The names of the voice model's built-in tools.
const (
	StatusTool   = "task_status"
	CancelTool   = "cancel_task"
	CorrectTool  = "correct_task"
	EndTool      = "end_call"
	TransferTool = "transfer_call"
)
