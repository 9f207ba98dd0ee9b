package skill

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxListed = 100
	maxWalked = 2000
)

// folder is a directory that nothing leads out of. Unlike a root's own file system,
// it holds nothing open, so a skill needs no closing.
type folder string

func inRoot[T any](dir folder, name string, do func(*os.Root, string) (T, error)) (none T, err error) {
	if !fs.ValidPath(name) {
		return none, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	root, err := os.OpenRoot(string(dir))
	if err != nil {
		return none, err
	}
	defer root.Close()
	return do(root, name)
}

func (f folder) Open(name string) (fs.File, error) {
	return inRoot(f, name, func(root *os.Root, name string) (fs.File, error) {
		file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe would block
		if err != nil {
			return nil, err
		}
		return file, nil
	})
}

func (f folder) Lstat(name string) (fs.FileInfo, error) { return inRoot(f, name, (*os.Root).Lstat) }
func (f folder) ReadLink(name string) (string, error)   { return inRoot(f, name, (*os.Root).Readlink) }

func hidden(name string) bool { return strings.HasPrefix(path.Base(name), ".") }

// list returns the files that a model is offered, and whether there may be more.
func list(files fs.FS) (names []string, more bool) {
	if files == nil {
		return nil, false
	}
	walked := 0
	_ = fs.WalkDir(files, ".", func(name string, d fs.DirEntry, _ error) error {
		walked++
		switch {
		case name == "." || name == mainFile:
		case hidden(name) && d.IsDir():
			return fs.SkipDir
		case len(names) == maxListed || walked > maxWalked:
			more = true
			return fs.SkipAll
		case !hidden(name) && d.Type().IsRegular():
			names = append(names, name)
		}
		return nil
	})
	return names, more
}

// offered reports whether a clean path is a regular file, with nothing hidden and no
// symbolic link on the way to it. That confines even an [os.DirFS].
func offered(files fs.FS, name string) bool {
	if files == nil || !fs.ValidPath(name) {
		return false
	}
	for part := name; part != "."; part = path.Dir(part) {
		info, err := fs.Lstat(files, part)
		if err != nil || hidden(part) || !info.IsDir() && !info.Mode().IsRegular() {
			return false
		}
	}
	return true
}

var toLF = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readText returns a file's text, without a byte order mark and with LF line ends.
func readText(files fs.FS, name string) (string, error) {
	file, err := files.Open(name)
	if err != nil {
		return "", reason(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if err != nil {
		return "", reason(err)
	}
	if len(data) > maxFile {
		return "", fmt.Errorf("it is larger than the limit of %d KiB", maxFile>>10)
	}
	text, _, err := transform.String(unicode.BOMOverride(encoding.UTF8Validator), string(data))
	if err != nil || strings.Contains(text, "\x00") {
		return "", errors.New("it is binary, or text that must be saved as UTF-8")
	}
	return toLF.Replace(text), nil
}

// reason drops the path and the system call from an error.
func reason(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
