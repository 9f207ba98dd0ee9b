package terminal

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/internal/procgroup"
)

// maxComplaint is how much is kept of what a wake command last wrote to its standard error.
const maxComplaint = 300

// watch runs a shell command until ctx ends, and calls wake for each line that it
// prints. The command ending by itself is an error. Nothing that it started is left.
func watch(ctx context.Context, command string, wake func() bool) error {
	cmd := shell(command)
	var complaint tail
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = lineEnds(wake), &complaint, time.Second
	group, err := procgroup.Start(cmd)
	if err != nil {
		return fmt.Errorf("start --wake-command: %w", err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // ProcessState says how it ended
	}()
	select {
	case <-ctx.Done():
	case <-exited:
	}
	group.Kill()
	<-exited
	return wakeEnded(cmd, complaint)
}

func wakeEnded(cmd *exec.Cmd, complaint tail) error {
	how := cmd.ProcessState.String()
	if said := strings.TrimSpace(plain(string(complaint))); said != "" {
		how += ": " + said
	}
	return fmt.Errorf("--wake-command ended (%s): it must keep running, and print a line for each wake word", how)
}

// lineEnds is told of each write that ends a line. What the line says is of no account.
type lineEnds func() bool

func (wake lineEnds) Write(p []byte) (int, error) {
	if strings.ContainsRune(string(p), '\n') && !wake() {
		return 0, context.Canceled
	}
	return len(p), nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxComplaint):]
	return len(p), nil
}
