//go:build unix

package terminal

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestWakeCommandStartsACallAndItsChildrenEndWithTalk(t *testing.T) {
	// The pipe reads as ended only when every process that holds it has gone.
	fifo := filepath.Join(t.TempDir(), "held")
	must(t, syscall.Mkfifo(fifo, 0o600))
	t.Setenv("HELD", fifo)
	r := newRig(t)
	d := r.sit(t, Options{Standby: true, WakeCommand: `exec 3>"$HELD"; sleep 600 & echo jarvis; wait`}, false)
	d.stdin.Close() // as under a service manager
	held, err := os.Open(fifo)
	must(t, err)
	defer held.Close()

	for start := time.Now(); len(r.server.Sessions()) == 0 || r.server.Sessions()[0].Received == 0; time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("no call began")
		}
	}
	_, err = d.finish(true)
	must(t, err)
	_, err = io.ReadAll(held)
	must(t, err)
}

func TestWakeCommandThatEndsIsReportedWithItsLastWords(t *testing.T) {
	for command, want := range map[string]string{
		`printf 'no \033[2Jmodel\n' >&2; exit 3`: "(exit status 3: no [2Jmodel)",
		"true":                                   "(exit status 0): it must keep running",
	} {
		r := newRig(t)
		_, err := r.sit(t, Options{Standby: true, WakeCommand: command}, true).finish(false)
		if err == nil || !strings.Contains(err.Error(), want) || len(r.server.Sessions()) > 0 {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
