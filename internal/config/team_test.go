package config

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/tools/workspace"
)

const oneAgent = "voice: {provider: openai}\nmodels: {default: {}}\nsubagents: [{name: A, description: Works.}]\n"

// loadAmong reads conf/rtvoice.yaml from the folder above it, with other files beside it.
func loadAmong(t *testing.T, text string, others map[string]string) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	files := fstest.MapFS{DefaultFile: {Data: []byte(text)}}
	for name, content := range others {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	if err := os.CopyFS("conf", files); err != nil {
		t.Fatal(err)
	}
	return LoadServer(filepath.Join("conf", DefaultFile), io.Discard)
}

func loadTeam(t *testing.T) *Config {
	t.Helper()
	const skill = "---\ndescription: Helps.\n---\nDo it well.\n"
	c, err := loadAmong(t, readFile(t, "testdata/team.yaml"),
		map[string]string{"rules.md": "Be exact.\n", "skills/tone/SKILL.md": skill, "skills/units/SKILL.md": skill})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "notes", c.Notes, nil)
	return c
}

func TestEveryKeyOfATeamTakesEffect(t *testing.T) {
	c := loadTeam(t)
	a, big, fast := c.Agent, c.Models[0].Model, c.Models[1].Model
	notes, shop := c.MCPServers[0].Server, c.MCPServers[1].Server
	equal(t, "top level", []any{a.Mode, a.Ceiling, a.OutputDir, a.Project, a.TextModel, a.Sources, len(a.SubAgents), c.Server.Options.PhoneCeiling},
		[]any{tools.AcceptEdits, tools.Confidential, filepath.Join("conf", "results"), "Be exact.", big, []tools.Source{shop}, 1, tools.Public})
	if made, _ := filepath.Glob("conf/[dw]*"); len(made) > 0 || exists(a.OutputDir) {
		t.Errorf("reading the file made folders: %q", made)
	}

	lead := *a.SubAgents[0]
	verify := lead.Tools[0]
	verify.Handler, verify.Parameters = nil, nil
	equal(t, "tool", verify, tools.Tool{
		Name: "verify", Description: "Check a PIN.", Effect: tools.Edit, Repeatable: true, Confirm: true, KeyOnly: true,
		ConfirmTemplate: "Try {pin}", Requires: []string{"account"}, Sets: map[string]string{"customer": "customer.id"},
		MaxAttempts: 2, Level: tools.Internal, Ceiling: tools.Restricted, Timeout: 5 * time.Second,
	})
	equal(t, "fetch_url and skills", []any{lead.Tools[1].Name, lead.Skills[0].Name, lead.Skills[0].Preload, lead.Skills[1].Name, lead.Skills[1].Preload},
		[]any{"fetch_url", "tone", false, "units", true})
	lead.Tools, lead.Skills = nil, nil
	coder := &subagent.Agent{Name: "Coder", Description: "Codes.", MaxDepth: new(0), Workspace: &workspace.Config{}}
	equal(t, "lead", lead, subagent.Agent{
		Name: "Lead", Description: "Leads.", Model: big, ReasoningEffort: "high", MaxRequests: 50, MaxTokens: 9000, MaxDepth: new(3),
		Background: true, NoTranscript: true, Mode: tools.Default, Ceiling: tools.Internal,
		Sources: []tools.Source{notes, shop}, InheritTools: true, AllowedTools: []string{"*"}, DisallowedTools: []string{"notes/write_file"},
		Todo: true, ReportProgress: true,
		Workspace: &workspace.Config{
			Dir: filepath.Join("conf", "work"), Commands: true, Unsandboxed: true, CommandTimeout: 20 * time.Second, MaxOutput: 500, Level: tools.Internal,
		},
		Children: []subagent.Child{{Agent: coder}, {Agent: coder, Name: "Tester", Description: "Tests.", Instructions: "Write only tests."}},
		Dynamic: subagent.Dynamic{
			Delegate: true, CreateAgent: true, LLMTask: true, AgentsList: true, Explore: true,
			Models: map[string]llm.Model{"fast": fast}, Grant: []string{"verify"},
		},
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestEveryKeyOfAnMCPServerTakesEffect(t *testing.T) {
	c := loadTeam(t)
	notes, shop := c.MCPServers[0], c.MCPServers[1]
	equal(t, "command", []any{notes.Command, notes.Args, notes.Env, notes.Dir, notes.Allow, notes.TrustAnnotations}, []any{
		absolute("conf/bin/notes"), []string{"--port", "007", " padded "}, map[string]string{"NOTES_KEY": "written-in-the-file"},
		absolute("conf/data"), []string{"read_*", "write_file"}, true,
	})
	equal(t, "url", []any{shop.URL, shop.Headers}, []any{"http://127.0.0.1:9002/mcp", map[string]string{"Authorization": "Bearer " + testKey}})
	equal(t, "hidden", c.Hide("written-in-the-file "+testKey), "[secret] ${TEST_KEY}")

	shared := tools.Tool{Effect: tools.Edit, Confirm: true, Level: tools.Internal, Ceiling: tools.Confidential, Requires: []string{"customer"}, Timeout: 9 * time.Second}
	annotated, own := shared, shared
	annotated.Effect = tools.Read
	own.Name, own.Effect, own.Confirm, own.Requires, own.ConfirmTemplate = "write_file", tools.Write, false, nil, "Save {path}"
	for _, c := range []struct{ listed, want tools.Tool }{
		{tools.Tool{}, shared}, {tools.Tool{Effect: tools.Read}, annotated}, {tools.Tool{Name: "write_file", Effect: tools.Read}, own},
	} {
		notes.Configure(&c.listed)
		equal(t, "configured tool", c.listed, c.want)
	}
}

func TestFetchReachesPrivateAddressesOnlyIfAllowed(t *testing.T) {
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Inside.") }))
	defer page.Close()
	for setting, want := range map[string]bool{"true": false, "{allow_private: true}": true} {
		fetch := mustLoad(t, "subagents: [{name: A, description: x, fetch_url: "+setting+"}]").Agent.SubAgents[0].Tools[0]
		got := fetch.Handler(t.Context(), fmt.Appendf(nil, `{"url":%q}`, page.URL)).Text
		equal(t, setting+" gave "+got, strings.Contains(got, "Inside."), want)
	}
}

func TestProjectInstructions(t *testing.T) {
	const plain, saved = "Café rules.\nBe exact.", "Café rules.\r\nBe exact.\r\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved)
	for _, c := range []struct {
		name, key, content, want, problem string
		noted                             bool
	}{
		{name: "by default", content: plain, want: plain, noted: true},
		{name: "BOM and CRLF", content: "\ufeff" + saved, want: plain, noted: true},
		{name: "UTF-16", content: utf16, want: plain, noted: true},
		{name: "blank", content: "\n"},
		{name: "named", key: "AGENTS.md", content: plain, want: plain},
		{name: "off", key: "false", content: "caf\xe9"},
		{name: "Latin-1", content: "caf\xe9", problem: "AGENTS.md: the file is not UTF-8 text: save it as UTF-8, or set project_instructions to false"},
		{name: "too long", content: strings.Repeat("a", maxProjectSize+1), problem: "64 KiB"},
		{name: "missing", key: "RULES.md", problem: ":4: project_instructions names " + filepath.Join("conf", "RULES.md") + ", which does not exist"},
		{name: "a folder", key: ".", problem: "not a file"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cfg, err := loadAmong(t, oneAgent+"project_instructions: "+c.key, map[string]string{"AGENTS.md": c.content})
			if got := fmt.Sprint(err); !strings.Contains(got, cmp.Or(c.problem, "<nil>")) {
				t.Fatalf("got %s, want %q", got, c.problem)
			}
			equal(t, "text", cfg.Agent.Project, c.want)
			equal(t, "noted", strings.Contains(fmt.Sprint(cfg.Notes), "AGENTS.md"), c.noted)
		})
	}
	equal(t, "without the file", mustLoad(t, oneAgent).Notes, nil)
}

func TestABuiltInDefaultThatNothingRunsOnIsLeftAlone(t *testing.T) {
	const models = "voice: {provider: openai}\nmodels: {default: {provider: local}, big: {}}\n"
	for subagents, used := range map[string]bool{
		"[]": false,
		"[{name: A, description: x, model: big}]": false,
		"[{name: A, description: x, model: big, children: [B]}, {name: B, description: x, model: inherit, handoff: false}]": false,
		"[{name: A, description: x, model: inherit}]":                                           true,
		"[{name: A, description: x, model: big, dynamic: {llm_task: true, models: [default]}}]": true,
	} {
		c := mustLoad(t, models+"subagents: "+subagents)
		equal(t, "downloaded with "+subagents, c.Models[0].Used, used)
		equal(t, "shared with "+subagents, c.Agent.TextModel != nil, strings.HasSuffix(subagents, "model: inherit}]"))
	}
}

// team returns a file whose subagents, named A, B, C…, begin on line 2, one a line.
func team(keys ...string) string {
	text := "subagents:\n"
	for i, k := range keys {
		text += fmt.Sprintf("  - {name: %c, description: x, %s}\n", 'A'+i, k)
	}
	return text
}

func TestAMistakeInATeamIsFoundOnItsLine(t *testing.T) {
	const (
		agent  = "subagents:\n  - name: A\n    description: x\n    "
		server = "mcp_servers:\n  s:\n    command: x\n    "
		tool   = "tools:\n  t:\n    description: x\n    http: {url: 'http://127.0.0.1:1'}\n    "
	)
	for _, c := range []struct{ name, text, want string }{
		{"unknown mode", "mode: acceptEdits", `1|did you mean "accept_edits"`},
		{"unknown level", "phone: {ceiling: secret}", "1|public, internal, confidential or restricted"},
		{"output into a file", "output_dir: rtvoice.yaml", "1|name a folder"},
		{"tilde", agent + "workspace: {dir: ~/notes}", "4|${HOME}"},
		{"unknown confirm", tool + "confirm: click", "5|true, false or key"},
		{"template of no parameter", tool + "confirm_template: Do {it}\n    max_attempts: 2", "5|{it}"},
		{"ceiling under level", tool + "ceiling: public\n    level: internal", "5|below its own level"},
		{"variable without a path", tool + "timeout: 1s\n    sets: {customer: }", "6|customer.id"},
		{"servers as another program has them", "mcpServers: {s: {command: x}}\nvoice: {mcp_servers: [s]}", `1|did you mean "mcp_servers"`},
		{"server with no address", "mcp_servers:\n  s: {allow: [a]}", "2|needs command|url"},
		{"misspelt url", "mcp_servers:\n  s: {uri: 'http://127.0.0.1:1'}", `2|did you mean "url"`},
		{"command and url", server + "url: http://127.0.0.1:1", "3|has a url"},
		{"headers for a command", server + "headers: {A: b}", "4|in env"},
		{"a whole command line", "mcp_servers:\n  s:\n    command: npx -y @scope/server", "3|in args"},
		{"variable in arguments", server + "args: ['{{user}}']", "2|only in env or headers"},
		{"env with no value", server + "env: {TOKEN: }", `4|"${NAME}"`},
		{"nothing allowed", server + "allow: []", "4|is empty"},
		{"one tool's key for all", server + "sets: {a: b}", "4|belongs in a tool"},
		{"tool above the server's ceiling", server + "ceiling: internal\n    tools:\n      t: {level: restricted}", "6|below its own level"},
		{"bad default, told once", server + "requires: [a-b]\n    tools: {t: {}, u: {}}", "4|a-b"},
		{"dangling server", server + "\n" + agent + "mcp_servers: [z]", "8|not under mcp_servers"},
		{"server without transcripts", server + "\nvoice: {provider: openai, transcription: off, mcp_servers: [s]}", "5|MCP server's questions"},
		{"dangling child", agent + "children: [Codr]\n  - {name: Coder, description: x}", `4|did you mean "Coder"`},
		{"child with no agent", agent + "children: [{name: B}]", "4|needs agent"},
		{"own child", agent + "children: [A]", "4|cycle (A → A)"},
		{"cycle", team("children: [B]", "children: [C]", "children: [B]"), "4|cycle (B → C → B)"},
		{"child twice", agent + "children: [B, B]\n  - {name: B, description: x}", "4|two tools"},
		{"child named as a built-in", agent + "children:\n      - {agent: B, name: done}\n  - {name: B, description: x}", `5|"done"`},
		{"files with nowhere to go", team("children: [B]", "children: [C]", "workspace: true"), `3|child "C" makes files`},
		{"exploring nothing", agent + "dynamic: {explore: true}", "4|workspace"},
		{"dangling dynamic model", agent + "dynamic: {delegate: true, models: [fast]}", "4|not under models"},
		{"workspace as a path", agent + "workspace: notes", "4|{dir: …}"},
		{"unsandboxed alone", agent + "workspace: {unsandboxed: true}", "4|without commands"},
		{"workspace key too high", agent + "commands: true", "4|under a subagent's workspace"},
		{"missing skill", agent + "skills:\n      - path: nowhere", "5|nowhere"},
		{"no tool allowed", agent + "allowed_tools: []", "4|disallowed_tools"},
		{"wider than the default", team("children: [B]", "handoff: false, mode: bypass"), "3|top level too"},
		{"nothing to inherit", "voice: {provider: openai}\nmodels: {big: {}}\n" + team("model: inherit"), "4|models.default"},
		{"model named inherit", "voice: {provider: openai}\nmodels: {inherit: {}}", "2|rename"},
		{"too many", "subagents: [" + strings.Repeat("{name: A},", maxSubagents+1) + "]", "1|256"},
	} {
		t.Run(c.name, func(t *testing.T) { expectOne(t, c.text, c.want) })
	}
}

func TestSettingsThatWillNotDoWhatTheySayAreNoted(t *testing.T) {
	const (
		hosted = "voice: {provider: openai}\nmodels: {default: {}, tiny: {provider: local}}\n"
		server = "mcp_servers: {s: {command: x}}\n"
	)
	for _, c := range []struct{ name, text, want string }{
		{"unused server", server + hosted, ":1: mcp_servers.s is offered to no model"},
		{"child of nobody", team("handoff: false") + hosted, `:2: subagents[0].handoff is false, and no subagent can call "A"`},
		{"too deep", team("children: [B]", "children: [C]", "todo: true") + hosted + "max_depth: 1", ":3: subagents[1].children has no effect"},
		{"narrowed mode", team("mode: bypass") + hosted + "mode: plan", ":2: subagents[0].mode is bypass, but works as plan"},
		{"misspelt denial", team("disallowed_tools: [run_comand]") + hosted, `did you mean "run_command"`},
		{"grant to nobody", team("dynamic: {grant: ['*']}") + hosted, "without delegate or create_agent"},
		{"small model", team("model: tiny, workspace: true, mcp_servers: [s], todo: false") + server + hosted, `:2: the subagent "A" has workspace, mcp_servers, but runs on the built-in model`},
		{"inherited small model", team("model: tiny, children: [B]", "model: inherit, handoff: false, fetch_url: true") + hosted, `"B" has fetch_url, but`},
		{"small voice", server + "voice: {provider: local, mcp_servers: [s]}", ":2: voice.mcp_servers is offered to the built-in model"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if notes := strings.Join(mustLoad(t, c.text).Notes, "\n"); !strings.Contains(notes, c.want) {
				t.Errorf("got %q, want %q", notes, c.want)
			}
		})
	}
	equal(t, "a simple tool on the small model", mustLoad(t, goodTool+team("model: tiny, tools: [book]")+hosted).Notes, nil)
}
