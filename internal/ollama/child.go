package ollama

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/internal/procgroup"
)

// child is a process that, with all that it starts, cannot outlive this one.
type child struct {
	cmd   *exec.Cmd
	group *procgroup.Group
	// done is closed once the process has ended and its group has been killed.
	// Only then may output be read.
	done   chan struct{}
	output tail
}

func start(cmd *exec.Cmd) (*child, error) {
	c := &child{cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &c.output, &c.output
	cmd.WaitDelay = 100 * time.Millisecond // an orphan may hold the output open
	var err error
	if c.group, err = procgroup.Start(cmd); err != nil {
		return nil, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	go func() {
		defer close(c.done)
		_ = cmd.Wait() // cmd.ProcessState says how it ended
		c.group.Kill()
	}()
	return c, nil
}

// run runs cmd, which ctx bounds, to its end.
func run(ctx context.Context, cmd *exec.Cmd) error {
	c, err := start(cmd)
	if err != nil {
		return err
	}
	<-c.done
	if cmd.ProcessState.Success() {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return c.failure()
}

func (c *child) stop() {
	_ = c.cmd.Process.Kill() // it may have ended already
	<-c.done
}

func (c *child) ended() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// failure says in one line how a child ended.
func (c *child) failure() error {
	return fmt.Errorf("%s ended (%v): %q", filepath.Base(c.cmd.Path), c.cmd.ProcessState, c.output.lastLine())
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-1024):]
	return len(p), nil
}

var terminalControl = regexp.MustCompile(`\x1b\[[?\d;]*[A-Za-z]`)

func (t *tail) lastLine() string {
	text := strings.TrimSpace(terminalControl.ReplaceAllString(string(*t), ""))
	return text[strings.LastIndexAny(text, "\r\n")+1:]
}
