package realtime

import (
	"github.com/rtvoice/rtvoice/internal/vars"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/tools"
)

// Call is what the application knows of a call before it begins.
type Call struct {
	// ID names the call. The default is random.
	ID string
	// Variables say who the user is. They fill each {{name}} or {{name|fallback}} in
	// the instructions, greeting and holding phrases of the agent and its subagents,
	// and tools read them from their scope. No model can set one.
	Variables map[string]string
	// Secrets are variables for tools alone. They fill no prompt, and are hidden
	// wherever a tool's words would show them.
	Secrets map[string]string
	// Ceiling is this line's, and holds where it is lower than the agent's.
	Ceiling tools.Level
	// Earlier are results from this user's earlier calls, which the voice model is
	// told of and can resume. The last 20 are used.
	Earlier []subagent.Result
}

// Validate says what is wrong with the variables and secrets. There may be 64 in
// all, each of at most 8 KiB, with names of letters, digits and _. A secret has
// at least 4 bytes.
func (c Call) Validate() error { return vars.Check(c.Variables, c.Secrets) }
