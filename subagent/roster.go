package subagent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

const (
	maxMade = 10

	createParameters = `{"type":"object","properties":{"name":{"type":"string","minLength":1,"maxLength":64},` +
		`"description":{"type":"string","maxLength":500,"description":"What to hand to it."},` + recipeProperties +
		`},"required":["name","description","instructions"],` + closed
)

var (
	// asides are the built-in tools that are only an agent's own bookkeeping.
	asides        = []string{"write_todos", "report_progress", "load_skill", "create_agent", "agents_list"}
	reservedNames = append([]string{llm.ClarifyTool, llm.DoneTool, "delegate", "llm_task", "explore"}, asides...)
)

// madeAgent is one that create_agent has made.
type madeAgent struct {
	Name, Description string
	recipe
	level tools.Level // of the task that described it
}

// roster holds those of one conversation.
type roster struct {
	mu     sync.Mutex
	agents []madeAgent
}

type rosterKey struct{}

func (*roster) Close() error { return nil }

func rosterOf(ctx context.Context) (*roster, bool) {
	return tools.Keep(ctx, rosterKey{}, func() *roster { return new(roster) })
}

// roster returns the made agents that tell the task nothing above its taint.
func (r *run) roster(ctx context.Context) []madeAgent {
	if !r.agent.Dynamic.CreateAgent {
		return nil
	}
	all, ok := rosterOf(r.task.Gate.Context(ctx))
	if !ok {
		return nil
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(all.agents), func(m madeAgent) bool { return m.level > r.taint.Level() })
}

// mayOffer reports whether a made agent's name is free among this agent's tools.
func (r *run) mayOffer(o *offer, name string) bool {
	return !slices.Contains(reservedNames, name) &&
		!slices.ContainsFunc(o.ordinary, func(t tools.Tool) bool { return tools.LegalName(t.Name) == name }) &&
		!slices.ContainsFunc(r.agent.Children, func(c Child) bool { return tools.LegalName(c.tool().Name) == name })
}

func (r *run) rosterTools(o *offer) (list []tools.Tool) {
	if r.agent.Dynamic.CreateAgent {
		list = append(list, builtin("create_agent", "Make an agent that becomes one of your tools for the rest of the call.", createParameters,
			func(ctx context.Context, m madeAgent) (string, error) { return r.create(ctx, o, m) }))
	}
	if r.agent.Dynamic.AgentsList {
		list = append(list, builtin("agents_list", "List the agents that you can hand work to, and the models and tools that a new one may have.", "",
			func(context.Context, struct{}) (string, error) { return r.listAgents(o) }))
	}
	return list
}

func (r *run) create(ctx context.Context, o *offer, m madeAgent) (string, error) {
	m.Name, m.level = tools.LegalName(m.Name), r.taint.Level()
	_, noModel := r.modelNamed(m.Model)
	_, noTools := r.grant(o, m.Tools)
	if err := cmp.Or(noModel, noTools); err != nil {
		return "", err
	}
	all, ok := rosterOf(ctx)
	if !ok {
		return "", errors.New("the call has ended")
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	switch {
	case !r.mayOffer(o, m.Name) || slices.ContainsFunc(all.agents, func(other madeAgent) bool { return other.Name == m.Name }):
		return "", fmt.Errorf("the name %s is taken; choose another", m.Name)
	case len(all.agents) == maxMade:
		return "", fmt.Errorf("one call may make %d agents at most", maxMade)
	}
	all.agents = append(all.agents, m)
	return "From your next reply on, " + m.Name + " is one of your tools.", nil
}

func (r *run) listAgents(o *offer) (string, error) {
	list := struct {
		Agents map[string]string `json:"agents"`
		Models []string          `json:"models,omitempty"`
		Tools  []string          `json:"tools_for_new_agents,omitempty"`
	}{map[string]string{}, slices.Sorted(maps.Keys(r.agent.Dynamic.Models)), slices.Sorted(maps.Keys(r.grantable(o)))}
	for _, spec := range o.set.Specs() {
		if _, ok := o.delegator(tools.Call{Name: spec.Name}); ok && !slices.Contains(reservedNames, spec.Name) {
			list.Agents[spec.Name] = spec.Description
		}
	}
	text, err := json.Marshal(list)
	return string(text), err
}
