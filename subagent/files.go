package subagent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/tools/workspace"
)

// workspaceSource is the Source of a workspace's tools.
const workspaceSource = "workspace"

// desk is a workspace that several runs may be using. The last to leave closes it.
type desk struct {
	*workspace.Folder
	config workspace.Config
	users  atomic.Int32
}

// newDesk returns nil for a task that has no workspace and no files to read.
func newDesk(c *workspace.Config, hasInputs bool) *desk {
	if c == nil && !hasInputs {
		return nil
	}
	if c == nil {
		c = &workspace.Config{ReadOnly: true}
	}
	d := &desk{Folder: workspace.New(*c), config: *c}
	d.users.Store(1)
	return d
}

func (d *desk) release() {
	if d != nil && d.users.Add(-1) == 0 {
		_ = d.Close() // at worst a scratch folder is left behind
	}
}

func writable(c *workspace.Config) bool { return c != nil && !c.ReadOnly }

// takeFiles brings in the application's files and those of a resumed task, and
// returns the names of all that the task was given.
func (r *run) takeFiles() (names []string, err error) {
	t := r.task
	if len(t.Files) > 0 {
		if names, err = r.desk.Import(t.Files); err != nil {
			return nil, err
		}
	}
	if t.Resume != nil && len(t.Resume.Files) > 0 && r.desk != nil && r.desk.config.Dir == "" {
		earlier, err := r.desk.Import(t.Resume.Files)
		if err != nil {
			r.warn(fmt.Errorf("the files of task %s could not be brought back: %w", t.Resume.ID, err))
		}
		names = append(names, earlier...)
	}
	return append(names, t.from.inputs...), nil
}

// equip gives a child its workspace, with its input files in place. One that
// has its parent's workspace tools works in the parent's folder.
func (r *run) equip(ctx context.Context, a assignment, child *lineage) (err error) {
	if len(a.InputFiles) > 0 {
		if r.desk == nil {
			return errors.New("you have no workspace, so you can give no input_files")
		}
		if child.inputs, err = r.desk.Check(a.InputFiles); err != nil {
			return err
		}
	}
	if r.desk != nil && a.agent.Workspace == nil && a.agent.InheritTools {
		r.desk.users.Add(1)
		child.desk, child.shared = r.desk, true
		return nil
	}
	child.desk = newDesk(a.agent.Workspace, len(child.inputs) > 0)
	if err = r.transfer(ctx, child.desk, child.inputs); err != nil {
		child.desk.release()
	}
	return err
}

// returnsFiles reports whether the task can have made files, and has somewhere to put them.
func (r *run) returnsFiles() bool {
	from := r.task.from
	switch {
	case r.desk == nil || r.desk.config.ReadOnly:
		return false
	case from.awaited:
		return from.parent != nil
	}
	return r.task.OutputDir != "" || r.desk.config.Dir != ""
}

// deliver hands back the files of a task that is ending. Its errors are for the model.
func (r *run) deliver(ctx context.Context, paths []string) (err error) {
	if len(paths) == 0 || !r.returnsFiles() || !r.task.Scope.Ceiling.Admits(r.taint.Level()) {
		return nil
	}
	if paths, err = r.desk.Check(slices.Compact(slices.Sorted(slices.Values(paths)))); err != nil {
		return err
	}
	switch {
	case r.task.from.awaited:
		err = r.transfer(ctx, r.task.from.parent, paths)
	case r.task.OutputDir != "":
		paths, err = r.desk.Export(r.task.OutputDir, paths)
	default:
		for i := range paths {
			paths[i] = filepath.Join(r.desk.config.Dir, paths[i])
		}
	}
	if err == nil {
		r.result.Files = paths
	}
	return err
}

// transfer copies files to another run's workspace. Into a lasting folder that is
// an edit like any other, and goes through the gate.
func (r *run) transfer(ctx context.Context, to *desk, paths []string) error {
	switch {
	case len(paths) == 0 || to == r.desk || to.config.Dir != "" && to.config.Dir == r.desk.config.Dir:
		return nil
	case to.config.Dir == "":
		return r.desk.CopyTo(to.Folder, paths)
	}
	save := builtin("save_files", "", `{"type":"object"}`,
		func(context.Context, struct{}) (string, error) { return "", r.desk.CopyTo(to.Folder, paths) })
	save.Effect, save.Repeatable, save.Confirm, save.Ceiling = tools.Edit, true, true, to.config.Level
	set, err := tools.NewSet(save)
	if err != nil {
		return err
	}
	arguments, _ := json.Marshal(map[string][]string{"files": paths}) // strings always can be
	result := r.task.Gate.Run(ctx, set, tools.Call{Name: save.Name, Arguments: string(arguments)})
	if result.Blocked != nil {
		r.block(sentence(result.Blocked))
	}
	if result.Outcome != tools.Success {
		return errors.New(result.Text)
	}
	return nil
}
