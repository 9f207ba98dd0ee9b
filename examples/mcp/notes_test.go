package mcp_test

import (
	_ "embed"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rtvoice/rtvoice/internal/config"
	"github.com/rtvoice/rtvoice/internal/mcptest"
	"github.com/rtvoice/rtvoice/realtime/openai"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/realtime/terminal"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

//go:embed rtvoice.yaml
var file []byte

const request = "Add eggs to my shopping list."

func TestANoteChangesOnlyOnAYes(t *testing.T) {
	for answer, want := range map[string]string{"Yes.": "Bread, eggs", "No.": "Bread"} {
		t.Run(answer, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.CopyFS(dir, fstest.MapFS{config.DefaultFile: {Data: file}, "notes/shopping.md": {Data: []byte("Bread")}}); err != nil {
				t.Fatal(err)
			}
			note := filepath.Join(dir, "notes", "shopping.md")
			transcript := call(t, dir, request+"\n"+answer+"\n")
			if !strings.Contains(transcript, "Save shopping.md as: Bread, eggs") {
				t.Errorf("the write was not read back:\n%s", transcript)
			}
			if got, err := os.ReadFile(note); string(got) != want {
				t.Errorf("the note is %q (%v), want %q:\n%s", got, err, want, transcript)
			}
		})
	}
}

// call runs the file in dir with scripted models, and with the installed server
// in place of the one that npx would fetch.
func call(t *testing.T, dir, turns string) string {
	cfg, err := config.Load(filepath.Join(dir, config.DefaultFile), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer cfg.Close()
	notes := cfg.MCPServers[0]
	notes.Command, notes.Args = mcptest.Filesystem(t, notes.Args[len(notes.Args)-1])
	offered, err := notes.Tools(t.Context())
	if unmatched := cfg.Unmatched(notes, offered); err != nil || len(unmatched) > 0 {
		t.Fatal(err, unmatched)
	}

	voice := &realtimetest.Server{Reply: func(r realtimetest.Request) realtimetest.Reply {
		if r.Say == "" && r.Last().Text == request {
			return realtimetest.Reply{Calls: []tools.Call{{Name: "Note_Keeper", Arguments: `{"task":"Add eggs."}`}}}
		}
		return realtimetest.Reply{}
	}}
	defer voice.Close()
	text := &realtimetest.TextModel{Reply: keepNotes}
	agent := cfg.Agent
	agent.Model, agent.TextModel, agent.SubAgents[0].Model = openai.Realtime{URL: realtimetest.URL, Dial: voice.Dial}, text, text

	var out strings.Builder
	if _, err := terminal.Talk(t.Context(), agent, terminal.Options{Text: true, Stdin: strings.NewReader(turns), Stdout: &out, Stderr: io.Discard}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// keepNotes builds each step on the server's answer to the one before.
func keepNotes(r llm.Request) realtimetest.Step {
	use := func(name, arguments string) realtimetest.Step {
		return realtimetest.Step{Calls: []tools.Call{{Name: name, Arguments: arguments}}}
	}
	switch last := r.Messages[len(r.Messages)-1].Text; len(r.Messages) / 2 {
	case 0:
		return use("list_directory", `{"path":"."}`)
	case 1:
		return use("read_text_file", `{"path":"`+strings.TrimPrefix(last, "[FILE] ")+`"}`)
	case 2:
		return use("write_file", `{"path":"shopping.md","content":"`+last+`, eggs"}`)
	default:
		return realtimetest.Step{Text: last}
	}
}
