package config

import (
	"slices"

	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/tools/httptool"
)

var (
	toolKeys = append([]string{"description", "parameters", "http"}, permissionKeys...)
	httpKeys = []string{"method", "url", "headers", "query", "bind"}
)

// tool is an entry of tools. One that has problems has no Handler.
type tool struct {
	tools.Tool
	line int
	used bool
}

func (r *reader) readTools(v value) {
	for _, p := range v.pairs() {
		r.tools.add(p.key, &tool{Tool: r.readTool(p), line: p.line})
	}
}

func (r *reader) readTool(p pair) tools.Tool {
	var s section
	var request httptool.Request
	var allowed permissions
	t := tools.Tool{Name: p.key}
	if !r.sound(func() {
		s = p.section(toolKeys...)
		t.Description = s.need("description", "it tells the model when to call the tool").text()
		if parameters := s.get("parameters"); parameters.is(mapping, "a JSON Schema, written as keys with values") {
			t.Parameters = parameters.json()
		}
		allowed = readPermissions(s)
		if http := s.need("http", "the request that it makes"); http.present() {
			request = readRequest(http)
		}
	}) {
		return t
	}
	plain := t
	allowed.apply(&t)
	built, err := httptool.New(t, request)
	if err != nil {
		s.get("http").check(err)
		return t
	}
	plain.Handler = built.Handler
	if err := checkTool(plain); err != nil {
		s.get("parameters").check(err)
		return t
	}
	if culprit, err := allowed.blame(plain, checkTool); err != nil {
		culprit.check(err)
		return t
	}
	return built
}

func readRequest(v value) httptool.Request {
	s := v.section(httpKeys...)
	request := httptool.Request{
		Method:  s.get("method").text(),
		URL:     s.need("url", "the address to call").url("http", "https"),
		Headers: s.get("headers").headers(),
		Query:   map[string]string{},
		Bind:    map[string]string{},
	}
	for _, p := range s.get("query").pairs() {
		request.Query[p.key] = p.text()
	}
	for _, p := range s.get("bind").pairs() {
		if !p.present() {
			p.fail(`has no value: give it one, such as "{{%s}}"`, shownKey(p.key))
		}
		request.Bind[p.key] = p.text()
	}
	return request
}

// toolList returns the tools that v names, leaving out those with problems.
func (r *reader) toolList(v value) []tools.Tool {
	var chosen []tools.Tool
	for _, item := range v.items("a list of names, such as [book_table]") {
		t, found := r.tools.find(item)
		switch {
		case !found || t.Handler == nil:
		case slices.ContainsFunc(chosen, func(other tools.Tool) bool { return other.Name == t.Name }):
			item.fail("names %s a second time: remove one", item.written())
		default:
			chosen, t.used = append(chosen, t.Tool), true
		}
	}
	return chosen
}

func (r *reader) noteUnusedTools() {
	for _, name := range r.tools.names {
		if t := r.tools.byName[name]; !t.used {
			r.config.notef("%s:%d: no model can call the tool %q: list it in a subagent's tools, or in voice.tools.", r.config.Source, t.line, name)
		}
	}
}
