package procgroup

import (
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Group is a job, which Windows kills when its handle closes. That happens
// however this process ends.
type Group struct{ job windows.Handle }

// Start starts cmd in a new group.
func Start(cmd *exec.Cmd) (*Group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &Group{job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		g.Kill()
		return nil, err
	}
	if err := g.add(cmd.Process.Pid); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		g.Kill()
		return nil, err
	}
	return g, nil
}

func (g *Group) add(pid int) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.Close(process)
	return windows.AssignProcessToJobObject(g.job, process)
}

// Kill ends all of the group. Call it once.
func (g *Group) Kill() { _ = windows.CloseHandle(g.job) }

// Terminate does nothing, since Windows has no polite signal.
func (*Group) Terminate() {}
