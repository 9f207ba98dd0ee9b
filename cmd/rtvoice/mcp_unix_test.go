//go:build unix

package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rtvoice/rtvoice/internal/mcptest"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/tools"
)

// withNotes gives the voice model the reference filesystem server, with the given
// further keys. Its process outlives the end of its input, and so has to be stopped.
func (m *machine) withNotes(keys ...string) {
	node, args := mcptest.Filesystem(m.t, ".")
	m.write("rtvoice.yaml", strings.Replace(m.read("rtvoice.yaml"), "voice:\n", "voice:\n  mcp_servers: [notes]\n", 1)+fmt.Sprintf(`mcp_servers:
  notes:
    command: /bin/sh
    args: [-c, 'echo $$ > pid; "$@"; exec /bin/sleep 100', sh, %q, %q, %q]
    trust_annotations: true
    %s
`, node, args[0], args[1], strings.Join(keys, "\n    ")))
}

func (m *machine) notesProcess() error {
	m.t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(m.read("pid")))
	if err != nil {
		m.t.Fatal(err)
	}
	return syscall.Kill(pid, 0)
}

func (m *machine) expectNotesGone() {
	m.t.Helper()
	if err := m.notesProcess(); !errors.Is(err, syscall.ESRCH) {
		m.t.Errorf("the MCP server has outlived the command (%v)", err)
	}
}

func TestCheckListsAServersToolsAndStopsIt(t *testing.T) {
	m := newMachine(t)
	m.withServices()
	m.withNotes(`allow: [read_text_file, write_file, edit_file, create_directory, move_file, "delete_*"]`, "tools:",
		"  write_file: {effect: edit, confirm: true}",
		"  edit_file: {confirm: key, requires: [customer], level: internal}",
		"  move_file: {confirm_template: 'Move {nothing}'}",
		"  read_txt_file: {confirm: true}",
		"  search_files: {confirm: true}")
	report := m.run("", "check").exits(0).stdout
	inOrder(t, report, "ok    MCP server notes (sh): connected, with 4 tools\n",
		"      read_text_file: read, runs unasked\n",
		"      write_file: edit, needs a yes\n",
		"      edit_file: write, needs a keyed or clicked yes, requires customer, returns internal data\n",
		"      create_directory: write, runs unasked\n",
		"note  MCP server notes", "skipped", "move_file", "{nothing}",
		`note  rtvoice.yaml:35: mcp_servers.notes.allow[5] is "delete_*", which matches no tool`,
		"note  rtvoice.yaml:40:", `did you mean "read_text_file"?`,
		"note  rtvoice.yaml:41:", "allow leaves that tool out",
		"ok    voice")
	m.expectNotesGone()
}

func TestTalkUsesAServerAndStopsIt(t *testing.T) {
	m := newMachine(t)
	s := m.withServices()
	s.voice.Reply = func(r realtimetest.Request) realtimetest.Reply {
		if r.Say == "" && r.Last().Text == "Note milk." {
			return realtimetest.Reply{Calls: []tools.Call{{Name: "write_file", Arguments: `{"path":"list.txt","content":"milk"}`}}}
		}
		return realtimetest.Reply{}
	}
	m.withNotes("tools: {write_file: {confirm: true, confirm_template: 'Save {content}'}, wrote_file: {}}")
	o := m.run("Note milk.\nYes.\n", "talk", "--text").exits(0)
	inOrder(t, o.stdout, "Note milk.", "Save milk", "Yes.")
	inOrder(t, o.stderr, "wrote_file has no effect")
	if got := m.read("list.txt"); got != "milk" {
		t.Errorf("the note is %q", got)
	}
	m.expectNotesGone()
}

func TestServeKeepsAServerUntilItEnds(t *testing.T) {
	m := newMachine(t)
	services := m.withServices()
	m.withNotes()
	m.withServer()
	s := m.start()
	c, _ := s.call("")
	c.hangUp()
	inOrder(t, services.prompted(), "read_text_file")
	if err := m.notesProcess(); err != nil {
		t.Errorf("the MCP server ended with the call: %v", err)
	}
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	s.exits(0)
	m.expectNotesGone()
}

func TestAServerThatFailsIsExplainedWithoutItsSecrets(t *testing.T) {
	m := newMachine(t)
	m.withServices()
	m.env = append(m.env, "ARGUMENT=hidden-argument", "PASSED=hidden-variable")
	m.write("rtvoice.yaml", m.read("rtvoice.yaml")+`    mcp_servers: [dies]
mcp_servers:
  dies:
    command: /bin/sh
    args: [-c, 'echo "no licence for $1 $A $B" >&2; exit 3', sh, "${ARGUMENT}"]
    env: {A: "${PASSED}", B: hidden-literal}
  absent: {command: no-such-server}
  down: {url: "http://`+closedPort()+`/mcp?key=hidden-query", headers: {X-Team: hidden-header}}
  personal: {url: "http://`+closedPort()+`", headers: {Authorization: "Bearer {{token}}"}}
`)
	m.withServer()
	check := m.run("", "check").exits(1)
	inOrder(t, check.stdout, "mcp_servers.absent is offered to no model",
		"FAIL  MCP server dies (sh)", "exit status 3", "no licence",
		"FAIL  MCP server absent", "not found",
		"FAIL  MCP server down", "refused",
		"note  MCP server personal", "cannot be reached without a call",
		"ok    voice")
	talk := m.run("", "talk", "--text").exits(1).inOneLine(`MCP server "dies"`, "no licence")
	serve := m.run("", "serve", "--addr", "127.0.0.1:0").exits(1)
	inOrder(t, serve.stderr, `rtvoice: `, `MCP server "dies"`, "no licence")
	lacks(t, check.stdout+check.stderr+talk.stderr+serve.stderr, "hidden-")
}

func TestCheckSaysThatCommandsLackTheirSandbox(t *testing.T) {
	m := newMachine(t)
	m.withServices()
	m.write("rtvoice.yaml", m.read("rtvoice.yaml")+"    workspace: {commands: true}\n")
	inOrder(t, m.run("", "check").exits(1).stdout, "FAIL  sandbox", "install bubblewrap")
}
