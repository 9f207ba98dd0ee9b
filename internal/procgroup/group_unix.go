//go:build unix

package procgroup

import (
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// Group is a process group, led by a shell that kills all of it when its input
// closes. The kernel closes that input however this process ends.
type Group struct {
	leader *exec.Cmd
	input  io.Closer

	mu     sync.Mutex
	killed bool // after which its number may be another's
}

// Start starts cmd in a new group.
func Start(cmd *exec.Cmd) (*Group, error) {
	leader := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := leader.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, err
	}
	g := &Group{leader: leader, input: input}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
	if err := cmd.Start(); err != nil {
		g.Kill()
		return nil, err
	}
	return g, nil
}

// Kill ends all of the group. Call it once.
func (g *Group) Kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.killed = true
	g.input.Close()
	_ = g.leader.Wait() // it has killed itself too
}

// Terminate asks all of the group to end.
func (g *Group) Terminate() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.killed {
		_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGTERM) // Kill follows
	}
}
