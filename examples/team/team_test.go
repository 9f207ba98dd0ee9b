package team_test

import (
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rtvoice/rtvoice/internal/config"
	"github.com/rtvoice/rtvoice/internal/testenv"
	"github.com/rtvoice/rtvoice/realtime/openai"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/realtime/terminal"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

//go:embed rtvoice.yaml AGENTS.md
var files embed.FS

const (
	request = "Write me a script that turns furlongs into metres."
	// Only the wiki knows the figure in this script.
	script = `awk "BEGIN { print $1 * 201.168 }"`
)

func TestTheTeamResearchesCodesReviewsAndReturnsAFile(t *testing.T) {
	testenv.Program(t, "bwrap", "apt install bubblewrap")
	wiki := httptest.NewServer(http.HandlerFunc(search))
	defer wiki.Close()
	t.Setenv("WIKI", wiki.URL)
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(filepath.Join(dir, config.DefaultFile), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer cfg.Close()

	voice := &realtimetest.Server{Reply: speak}
	defer voice.Close()
	text := &realtimetest.TextModel{Reply: work}
	agent := cfg.Agent
	agent.Model, agent.TextModel, agent.SubAgents[0].Model = openai.Realtime{URL: realtimetest.URL, Dial: voice.Dial}, text, text
	var out strings.Builder
	result, err := terminal.Talk(t.Context(), agent, terminal.Options{Text: true, Stdin: strings.NewReader(request + "\n"), Stdout: &out, Stderr: io.Discard})
	if err != nil || len(result.Tasks) != 1 {
		t.Fatalf("%v:\n%s", err, &out)
	}

	if got := result.Tasks[0].Text; !strings.Contains(got, "Ten furlongs gave 2011.68") || !strings.Contains(got, "I have read: ") || !strings.Contains(got, script) {
		t.Errorf("the result lacks the sandbox's output, or what the reviewer read: %s", got)
	}
	returned, _ := filepath.Glob(filepath.Join(dir, "output", "*", "*", "*"))
	if len(returned) != 1 || filepath.Base(returned[0]) != "furlongs.sh" {
		t.Fatalf("the output folder has %q:\n%s", returned, &out)
	}
	if got, err := os.ReadFile(returned[0]); string(got) != script {
		t.Errorf("the file holds %q (%v)", got, err)
	}
	for _, r := range text.Requests() {
		if !strings.HasPrefix(r.Instructions, "A script is one file of POSIX shell") {
			t.Fatalf("AGENTS.md is not in %q", r.Instructions)
		}
	}
	for _, spec := range voice.Sessions()[0].Tools {
		if spec.Name == "Coder" {
			t.Error("the voice model is offered a child")
		}
	}
}

func search(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/w/rest.php/v1/search/page" || r.FormValue("q") != "furlong" {
		http.NotFound(w, r)
		return
	}
	fmt.Fprint(w, `{"pages":[{"title":"Furlong","excerpt":"A furlong is 201.168 metres."}]}`)
}

func speak(r realtimetest.Request) realtimetest.Reply {
	if r.Say == "" && r.Last().Text == request {
		return realtimetest.Reply{Calls: []tools.Call{{Name: "Lead", Arguments: `{"task":"Furlongs to metres."}`}}}
	}
	return realtimetest.Reply{}
}

var figure = regexp.MustCompile(`\d+\.\d+`)

type arguments map[string]any

// work plays all four parts. Each step is built from the results before it.
func work(r llm.Request) realtimetest.Step {
	task, results := r.Messages[0].Text, make([]string, len(r.Messages)+3)
	for i := range len(r.Messages) / 2 {
		results[i] = r.Messages[2*i+2].Text
	}
	file := []string{"furlongs.sh"}
	for role, steps := range map[string][]realtimetest.Step{
		"Get the facts from the Researcher": {
			use("Researcher", arguments{"task": "How long is a furlong?"}),
			use("Coder", arguments{"task": "Convert furlongs. " + results[0]}),
			use("Reviewer", arguments{"task": "Review it.", "input_files": file}),
			use("done", arguments{"result": results[1] + "\n" + results[2], "files": file}),
		},
		"Use search": {
			use("search", arguments{"words": "furlong"}),
			use("done", arguments{"result": results[0]}),
		},
		"try it with run_command": {
			use("write_file", arguments{"path": file[0], "content": `awk "BEGIN { print $1 * ` + figure.FindString(task) + ` }"`}),
			use("run_command", arguments{"command": "sh furlongs.sh 10"}),
			use("done", arguments{"result": "Ten furlongs gave " + results[1], "files": file}),
		},
		"Read each file": {
			use("read_file", arguments{"path": file[0]}),
			use("done", arguments{"result": "I have read: " + results[0]}),
		},
	} {
		if step := len(r.Messages) / 2; strings.Contains(r.Instructions, role) && step < len(steps) {
			return steps[step]
		}
	}
	return realtimetest.Step{Err: fmt.Errorf("the script has no step after %q", r.Messages[len(r.Messages)-1].Text)}
}

func use(name string, a arguments) realtimetest.Step {
	text, _ := json.Marshal(a) // strings always can be
	return realtimetest.Step{Calls: []tools.Call{{Name: name, Arguments: string(text)}}}
}
