package subagent

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

const (
	modelProperty    = `"model":{"type":"string","description":"A model's name. Leave it out for your own."}`
	recipeProperties = `"instructions":{"type":"string","maxLength":8000,"description":"Its role, and how to work."},` + modelProperty +
		`,"tools":{"type":"array","items":{"type":"string"},"description":"Names of your tools. Leave it out for all that only read."}`
	delegateParameters = `{"type":"object","properties":{` + taskProperties + `,` + recipeProperties + `},"required":["task"],` + closed
	llmTaskParameters  = `{"type":"object","properties":{"prompt":{"type":"string"},"system":{"type":"string"},` + modelProperty + `},"required":["prompt"]}`
)

// recipe is a model's description of a new agent. It holds only names, which are
// looked up among the tools and models of whoever uses it, so that no agent gains by one.
type recipe struct {
	Instructions string
	Model        string
	Tools        []string
}

// dynamicTools returns the tools that run agents which no configuration describes.
func (r *run) dynamicTools(o *offer, made []madeAgent) (list []delegator) {
	d, models := r.agent.Dynamic, ""
	if len(d.Models) > 0 {
		models = " Models: " + strings.Join(slices.Sorted(maps.Keys(d.Models)), ", ") + "."
	}
	if d.Delegate {
		t := listed("delegate", "Hand one task to a new agent, and get its result."+models, delegateParameters)
		list = append(list, delegator{t, func(arguments []byte) ([]assignment, error) {
			var how recipe
			if err := json.Unmarshal(arguments, &how); err != nil {
				return nil, err
			}
			return r.improvise(o, t.Name, how, arguments)
		}})
	}
	if d.LLMTask {
		t := listed("llm_task", "Get a model's answer to one prompt. It has no tools, and knows nothing of this task."+models, llmTaskParameters)
		list = append(list, delegator{t, r.llmTask})
	}
	if d.Explore && r.desk != nil {
		list = append(list, r.exploreTool(o))
	}
	for _, m := range made {
		if r.mayOffer(o, m.Name) {
			list = append(list, delegator{listed(m.Name, m.Description, childParameters), func(arguments []byte) ([]assignment, error) {
				return r.improvise(o, m.Name, m.recipe, arguments)
			}})
		}
	}
	return list
}

// improvise builds an agent from a recipe. A model wrote its instructions, so they
// go in the task and not in the system prompt.
func (r *run) improvise(o *offer, name string, how recipe, arguments []byte) ([]assignment, error) {
	a := assignment{agent: r.offspring(name)}
	err := json.Unmarshal(arguments, &a)
	if err == nil {
		a.agent.Model, err = r.modelNamed(how.Model)
	}
	if err == nil {
		a.given, err = r.grant(o, how.Tools)
	}
	if role := strings.TrimSpace(how.Instructions); role != "" && strings.TrimSpace(a.Task) != "" {
		a.Task += "\n\nYour role: " + role
	}
	return []assignment{a}, err
}

// offspring returns an agent with its maker's limits, and no tools of its own.
func (r *run) offspring(name string) *Agent {
	a := r.agent
	return &Agent{Name: name, InheritTools: true, Ceiling: r.ceiling, MaxIterations: a.MaxIterations, Timeout: a.Timeout}
}

// modelNamed returns nil for no name, which inherits.
func (r *run) modelNamed(name string) (llm.Model, error) {
	models := r.agent.Dynamic.Models
	if m := models[name]; m != nil || name == "" {
		return m, nil
	}
	return nil, fmt.Errorf("the model %.64q is not allowed; leave it out, or choose from [%s]", name, strings.Join(slices.Sorted(maps.Keys(models)), ", "))
}

// grantable returns the tools that a new agent may have, by the names that its maker knows.
func (r *run) grantable(o *offer) map[string]tools.Tool {
	all := map[string]tools.Tool{}
	for _, spec := range o.set.Specs()[:len(o.ordinary)] {
		if t, _ := o.set.Lookup(spec.Name); t.Effect == tools.Read || t.Matches(r.agent.Dynamic.Grant) {
			all[spec.Name] = t
		}
	}
	return all
}

// grant returns the named tools or, for nil, every read. The result is never nil.
func (r *run) grant(o *offer, names []string) ([]tools.Tool, error) {
	all, given := r.grantable(o), []tools.Tool{}
	allowed := slices.Sorted(maps.Keys(all))
	for _, name := range names {
		if _, ok := all[name]; !ok {
			return nil, fmt.Errorf("a new agent may not have the tool %.64q; choose from [%s]", name, strings.Join(allowed, ", "))
		}
	}
	for _, name := range allowed {
		if t := all[name]; names == nil && t.Effect == tools.Read || slices.Contains(names, name) {
			given = append(given, t)
		}
	}
	return given, nil
}

func (r *run) llmTask(arguments []byte) ([]assignment, error) {
	var in struct{ Prompt, System, Model string }
	if err := json.Unmarshal(arguments, &in); err != nil {
		return nil, err
	}
	model, err := r.modelNamed(in.Model)
	agent := &Agent{
		Name: "llm_task", Instructions: in.System, Model: model, bare: true, NoTranscript: true,
		Ceiling: r.ceiling, Timeout: r.agent.Timeout,
	}
	return []assignment{{agent: agent, Task: in.Prompt}}, err
}
