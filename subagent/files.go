package subagent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/rtvoice/rtvoice/tools"
)

// takeFiles brings in the application's files and those of a resumed task, and
// returns the names of all that the task was given.
func (r *run) takeFiles() (names []string, err error) {
	t := r.task
	if len(t.Files) > 0 {
		if names, err = r.desk.Import(t.Files); err != nil {
			return nil, err
		}
	}
	if t.Resume != nil && r.desk != nil && !r.desk.lasting() {
		// A child's paths are a model's names in a workspace, and mean nothing on this machine.
		paths := slices.DeleteFunc(slices.Clone(t.Resume.Files), func(p string) bool { return !filepath.IsAbs(p) })
		earlier, err := r.desk.Import(paths)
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
		if child.inputs, err = r.desk.check(child.level, a.InputFiles); err != nil {
			return err
		}
	}
	if r.desk != nil && a.agent.Workspace == nil && a.agent.InheritTools {
		r.desk.users.Add(1)
		child.desk, child.shared = r.desk, true
		return nil
	}
	child.desk = newDesk(a.agent, r.disallowed, len(child.inputs) > 0)
	if err = r.transfer(ctx, child.desk, child.inputs, child.level); err != nil {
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
	return r.task.OutputDir != "" || r.desk.lasting()
}

// deliver hands back the files of a task that is ending. Its errors are for the model.
func (r *run) deliver(ctx context.Context, paths []string) (err error) {
	if len(paths) == 0 || !r.returnsFiles() {
		return nil
	}
	if err := r.seeDesk(); err != nil {
		return err
	}
	level := r.taint.Level()
	if !r.task.Scope.Ceiling.Admits(level) {
		return nil // the whole result will be withheld
	}
	if paths, err = r.desk.check(level, slices.Sorted(slices.Values(paths))); err != nil {
		return err
	}
	if r.task.from.awaited {
		err = r.transfer(ctx, r.task.from.parent, paths, level)
	} else {
		paths, err = r.export(paths, level)
	}
	if err == nil {
		r.result.Files = paths
	}
	return err
}

// export returns where the files are on this machine, once they are in the output folder.
func (r *run) export(paths []string, level tools.Level) (exported []string, err error) {
	dir, err := filepath.Abs(cmp.Or(r.task.OutputDir, r.desk.config.Dir))
	if err != nil {
		return nil, err
	}
	if r.task.OutputDir == "" {
		for _, path := range paths {
			exported = append(exported, filepath.Join(dir, path))
		}
		return exported, nil
	}
	err = r.desk.upTo(level, func() (err error) {
		exported, err = r.desk.Export(dir, paths)
		return err
	})
	return exported, err
}

// transfer copies files of that level to another run's workspace. Into a lasting
// folder that is an edit like any other, and goes through the gate.
func (r *run) transfer(ctx context.Context, to *desk, paths []string, level tools.Level) error {
	copyFiles := func() error { return r.desk.upTo(level, func() error { return r.desk.CopyTo(to.Folder, paths) }) }
	switch {
	case len(paths) == 0 || to == r.desk || to.lasting() && to.config.Dir == r.desk.config.Dir:
		return nil
	case !to.lasting():
		to.raise(level)
		return copyFiles()
	case to.sealed:
		return errors.New("the agent that would get them may not write files in its workspace")
	}
	save := builtin("save_files", "", `{"type":"object"}`, func(context.Context, struct{}) (string, error) { return "", copyFiles() })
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
