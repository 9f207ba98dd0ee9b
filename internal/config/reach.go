package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rtvoice/rtvoice/tools"
)

// defaultNesting is the depth of a subagent that sets none.
const defaultNesting = 2

// posting is a subagent in one place of the tree, with what it has from above.
type posting struct {
	*member
	runsOn *TextModel
	// depth is the levels that may be added beneath it.
	depth int
	// widest is the mode of those above it, or zero if none of them sets one.
	widest tools.Mode
}

// checkReach follows every way from the voice model to a subagent, and says which
// settings would have no effect there. It runs on a file that has no problems.
func (r *reader) checkReach() {
	seen, reached := map[posting]bool{}, map[*member]bool{}
	var visit func(p posting)
	visit = func(p posting) {
		if p.runsOn = cmp.Or(p.model, p.runsOn); seen[p] {
			return
		}
		seen[p], reached[p.member] = true, true
		r.checkPosting(p)
		if p.Mode != 0 {
			p.widest = p.Mode.Within(p.widest)
		}
		for _, l := range p.links {
			if p.depth > 0 {
				visit(posting{l.to, p.runsOn, min(p.depth-1, l.to.depthOr(maxNesting)), p.widest})
			}
		}
	}
	for _, name := range r.subagents.names {
		if m := r.subagents.byName[name]; m.handoff {
			visit(posting{m, r.models.byName[defaultModel], m.depthOr(defaultNesting), r.config.Agent.Mode})
		}
	}
	for _, name := range r.subagents.names {
		if m := r.subagents.byName[name]; !reached[m] {
			r.note(m.keys.get("handoff"), "is false, and no subagent can call %q: list it in one's children, within max_depth.", name)
		}
	}
}

func (m *member) depthOr(unset int) int { return *cmp.Or(m.MaxDepth, &unset) }

func (r *reader) checkPosting(p posting) {
	switch mode := p.keys.get("mode"); {
	case p.widest == 0 && p.Mode > tools.Default:
		mode.fail("is %s, but no subagent may do more than the assistant: set mode at the top level too", p.Mode)
	case p.widest != 0 && p.Mode > p.widest:
		r.note(mode, "is %s, but works as %s: no subagent may do more than those above it.", p.Mode, p.widest)
	}
	for _, key := range p.uses("children", "dynamic") {
		if p.depth == 0 {
			r.note(p.keys.get(key), "has no effect where max_depth allows no further level: raise max_depth to use it.")
		}
	}
	beyond := p.uses("children", "dynamic", "workspace", "mcp_servers", "fetch_url", "skills", "todo", "report_progress")
	if len(beyond) > 0 && p.runsOn.BuiltIn() {
		r.config.notef("%s:%d: the subagent %q has %s, but runs on the built-in model, %s",
			r.config.Source, p.keys.line, p.Name, strings.Join(beyond, ", "), smallModelLimit)
	}
}

const smallModelLimit = "which can only make one call of a simple tool, with arguments that the user has said: set a larger one under models."

// uses returns those of the keys that give the subagent something.
func (m *member) uses(keys ...string) []string {
	d := m.Dynamic
	has := map[string]bool{
		"children": len(m.links) > 0, "dynamic": d.Delegate || d.CreateAgent || d.LLMTask || d.AgentsList || d.Explore,
		"workspace": m.Workspace != nil, "mcp_servers": len(m.Sources) > 0, "fetch_url": m.fetches,
		"skills": len(m.Skills) > 0, "todo": m.Todo, "report_progress": m.ReportProgress,
	}
	return slices.DeleteFunc(keys, func(key string) bool { return !has[key] })
}
