package subagent_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/tools/workspace"
)

func (m member) atDesk() member {
	m.Workspace = new(workspace.Config)
	return m
}

func write(path, content string) string {
	return fmt.Sprintf(`write_file {"path":%q,"content":%q}`, path, content)
}

func read(path string) string { return fmt.Sprintf(`read_file {"path":%q}`, path) }

func returns(path string) move { return calls(fmt.Sprintf(`done {"result":"ok","files":[%q]}`, path)) }

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, tree := t.TempDir(), fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestFilesGoDownAndComeBackToTheOutputFolder(t *testing.T) {
	virtual(t, func(t *testing.T) {
		in, out := folderOf(t, map[string]string{"brief.txt": "the brief", "diary.txt": "private"}), t.TempDir()
		coder := agent("Coder", calls(read("brief.txt"), read("diary.txt"), write("src/a.go", "code"), write("draft", "x")), returns("src")).atDesk()
		reviewer := agent("Reviewer", calls(read("src/a.go")), says("fine"))
		lead := agent("Lead", calls(`Coder {"task":"x","input_files":["brief.txt"]}`), calls(`Reviewer {"task":"x","input_files":["src/a.go"]}`),
			calls(`done {"result":"ok"}`)).over(coder, reviewer).atDesk()
		got := lead.run(t, subagent.Task{Files: []string{filepath.Join(in, "brief.txt"), filepath.Join(in, "diary.txt")}, OutputDir: out}, subagent.Done)

		has(t, coder.seen(), "Files in your workspace: brief.txt", "the brief")
		lacks(t, coder.seen(), "private")
		has(t, got.Steps[0].Result.Text, "Files now in your workspace: src/a.go")
		has(t, got.Children[1].Steps[0].Result.Text, "code")
		prints(t, reviewer.offered(0), "[read_file list_files search_files clarify done]")
		prints(t, []any{contents(t, out), got.Files}, "[map[src/a.go:code] ["+filepath.Join(out, "src", "a.go")+"]]")
	})
}

func TestAPathThatIsMissingOrOutsideIsRefusedAndCanBeMended(t *testing.T) {
	virtual(t, func(t *testing.T) {
		out, child := t.TempDir(), agent("Scout")
		lead := agent("Lead", calls(write("a", "1"), `Scout {"task":"x","input_files":["../a"]}`), returns("b"), returns("../a"), returns("a")).over(child).atDesk()
		got := lead.run(t, subagent.Task{OutputDir: out}, subagent.Done)
		prints(t, []any{outcomes(got), len(child.requests), contents(t, out)}, "[[success failure failure failure success] 0 map[a:1]]")
	})
}

func TestAChildThatMakesFilesNeedsAParentThatCanTakeThem(t *testing.T) {
	lead := agent("Lead").over(agent("Coder").atDesk())
	has(t, lead.Validate(), `"Lead": its child "Coder" makes files, and it has no workspace`)
	lead.Workspace = &workspace.Config{ReadOnly: true}
	has(t, lead.Validate(), "not read-only")
	prints(t, lead.atDesk().Validate(), "<nil>")
}

func TestFilesEnterALastingFolderOnlyAsAnEditWould(t *testing.T) {
	for mode, c := range map[tools.Mode]struct{ asked, files string }{
		tools.Default:     {`[save_files {"files":["a"]}]`, "map[a:old]"},
		tools.DontAsk:     {"[]", "map[a:old]"},
		tools.AcceptEdits: {"[]", "map[a:new]"},
	} {
		virtual(t, func(t *testing.T) {
			lead := agent("Lead", calls(to("Coder")), says("ok")).over(agent("Coder", calls(write("a", "new")), returns("a"), says("not saved")).atDesk())
			lead.Workspace, lead.Mode = &workspace.Config{Dir: folderOf(t, map[string]string{"a": "old"})}, mode
			var asked journal[string]
			lead.run(t, subagent.Task{Scope: refusing(&asked)}, subagent.Done)
			prints(t, []any{asked.all(), contents(t, lead.Workspace.Dir)}, "["+c.asked+" "+c.files+"]")
		})
	}
}

func TestAChildWritesNoFileForAParentThatMayNot(t *testing.T) {
	virtual(t, func(t *testing.T) {
		coder := agent("Coder", calls(write("a", "new")), returns("a"), says("not saved")).atDesk()
		lead := agent("Lead", calls(to("Coder")), says("ok")).over(coder)
		lead.Workspace, lead.Mode = &workspace.Config{Dir: folderOf(t, map[string]string{"a": "old"})}, tools.Bypass
		lead.AllowedTools = []string{"read_file"}
		lead.run(t, subagent.Task{}, subagent.Done)
		prints(t, contents(t, lead.Workspace.Dir), "map[a:old]")
		has(t, coder.seen(), "may not write files")
	})
}

func TestAReturnedFileTaintsWhoeverReadsItFirst(t *testing.T) {
	virtual(t, func(t *testing.T) {
		coder := agent("Coder", calls("salary"), calls(write("a", "91000")), returns("a")).with(reading("salary", "91000", tools.Confidential)).atDesk()
		reader := agent("Reader", after(time.Minute, calls(read("a"))), says("ok"))
		reader.InheritTools, reader.Ceiling = true, tools.Public
		agent("Lead", calls(to("Coder"), to("Reader")), says("ok")).over(coder, reader).atDesk().run(t, subagent.Task{}, subagent.Done)
		lacks(t, reader.seen(), "91000")
	})
}

func TestASharedWorkspaceLastsUntilItsBackgroundChildEnds(t *testing.T) {
	virtual(t, func(t *testing.T) {
		child := agent("Coder", after(time.Minute, calls(read("a"), write("b", "2"))), returns("b"))
		child.Background, child.InheritTools = true, true
		var b background
		out := t.TempDir()
		agent("Lead", calls(write("a", "one"), to("Coder")), says("ok")).over(child).atDesk().run(t, subagent.Task{Detach: b.detach, OutputDir: out}, subagent.Done)
		has(t, b.wait()[0].Steps[0].Result.Text, "one")
		prints(t, contents(t, out), "map[b:2]")
	})
}

func TestScratchFoldersGoHoweverATaskEnds(t *testing.T) {
	virtual(t, func(t *testing.T) {
		child := agent("Coder", calls(write("b", "2")), stalls).atDesk()
		out := t.TempDir()
		child.Timeout = time.Hour
		agent("Lead", calls(write("a", "1"), to("Coder"))).over(child).atDesk().run(t, subagent.Task{OutputDir: out}, subagent.TimedOut)
		agent("Lead").run(t, subagent.Task{Files: []string{filepath.Join(out, "missing")}}, subagent.Failed)
		prints(t, contents(t, out), "map[]")
	})
}
