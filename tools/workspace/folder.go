// Package workspace gives a task a folder, and tools that work in it and
// nowhere else: read_file, list_files, search_files, write_file, edit_file and,
// in a sandbox, run_command.
//
// Every path is relative to the folder and is opened through an [os.Root].
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/rtvoice/rtvoice/tools"
)

const (
	defaultCommandTimeout = time.Minute
	maxCommandTimeout     = 24 * time.Hour
	defaultOutput         = 16_000
	// maxPage leaves room for a note within what the gate passes on uncut.
	maxPage = 30_000
)

// Config describes a workspace. The zero Config is a scratch folder with the five file tools.
type Config struct {
	// Dir is a lasting folder that tasks share, in which a change needs the user's
	// yes. If it is empty, each [Folder] is a fresh scratch folder.
	Dir string
	// ReadOnly leaves out write_file and edit_file, and keeps commands from writing.
	ReadOnly bool
	// Commands adds run_command, which runs in bubblewrap.
	Commands bool
	// Unsandboxed lets run_command run, with all the rights of this process, where
	// bubblewrap is missing or does not work. Every command then needs the user's yes.
	Unsandboxed bool
	// CommandTimeout bounds one command. The default is a minute.
	CommandTimeout time.Duration
	// MaxOutput is how many bytes of a command's output are kept, from its two ends.
	// The default is 16,000, and the most 30,000.
	MaxOutput int
	// Level is that of what a lasting folder holds.
	Level tools.Level
}

// Validate says what is wrong with c. It does not look at the disk.
func (c Config) Validate() error {
	switch {
	case c.Unsandboxed && !c.Commands:
		return errors.New("unsandboxed has no effect without commands; turn commands on or leave it out")
	case c.Unsandboxed && c.ReadOnly:
		return errors.New("only the sandbox can keep a command from writing; leave out either unsandboxed or read-only")
	case c.CommandTimeout < 0 || c.CommandTimeout > maxCommandTimeout:
		return fmt.Errorf("the command timeout, %s, is negative or over 24 hours; leave it out for the default", c.CommandTimeout)
	case c.MaxOutput < 0 || c.MaxOutput > maxPage:
		return fmt.Errorf("the limit on output, %d, is negative or over %d bytes; leave it out for the default", c.MaxOutput, maxPage)
	case c.Level > tools.Restricted:
		return errors.New("the level is not public, internal, confidential or restricted")
	case c.Level > tools.Public && c.Dir == "":
		return errors.New("a level describes a lasting folder; name one with dir or leave the level out")
	case c.Dir != "" && strings.TrimSpace(c.Dir) == "":
		return errors.New("the folder's name is blank; leave it out for a scratch folder")
	}
	return nil
}

// Folder is one task's workspace. It is safe for concurrent use, and the errors
// of its methods are written for a model to read.
type Folder struct {
	config Config
	life   context.Context // ends with Close, and stops commands and searches
	end    context.CancelFunc

	inUse sync.RWMutex // read-locked by each operation, so that Close waits for them
	mu    sync.Mutex   // guards the opening of root
	root  *os.Root
}

// New returns a folder that is made or opened on first use. The caller must close it.
func New(c Config) *Folder {
	f := &Folder{config: c}
	f.life, f.end = context.WithCancel(context.Background())
	return f
}

func (f *Folder) lasting() bool { return f.config.Dir != "" }

// use returns the root, which stays open until release is called.
func (f *Folder) use() (root *os.Root, release func(), err error) {
	errClosed := errors.New("the workspace is closed")
	if !f.inUse.TryRLock() { // only Close stands in the way
		return nil, nil, errClosed
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.life.Err() != nil:
		err = errClosed
	case f.root == nil:
		if f.root, err = f.open(); err != nil {
			err = fmt.Errorf("the workspace cannot be opened: %w", err)
		}
	}
	if err != nil {
		f.inUse.RUnlock()
		return nil, nil, err
	}
	return f.root, f.inUse.RUnlock, nil
}

// open returns a root whose name is absolute.
func (f *Folder) open() (*os.Root, error) {
	if err := f.config.Validate(); err != nil {
		return nil, err
	}
	dir := f.config.Dir
	var err error
	switch {
	case dir == "":
		dir, err = os.MkdirTemp("", "rtvoice-task-")
	case !f.config.ReadOnly:
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil && !f.lasting() {
		_ = os.Remove(dir)
	}
	return root, err
}

// Close stops any command, waits for the operations in progress, and removes a
// scratch folder with all that it holds. Closing again does nothing.
func (f *Folder) Close() error {
	f.end()
	f.inUse.Lock()
	defer f.inUse.Unlock()
	root := f.root
	if f.root = nil; root == nil {
		return nil
	}
	if err := root.Close(); err != nil || f.lasting() {
		return err
	}
	if os.RemoveAll(root.Name()) == nil {
		return nil
	}
	// A command may have left folders without write permission, as Go's module cache does.
	_ = filepath.WalkDir(root.Name(), func(name string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(root.Name())
}
