package terminal

import (
	"os/exec"
	"syscall"
)

// shell writes the command line itself, since cmd.exe does not read Go's quoting.
func shell(command string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + command + `"`}
	return cmd
}
