//go:build unix

package mcp_test

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rtvoice/rtvoice/mcp"
	"github.com/rtvoice/rtvoice/tools"
)

// running counts a zombie as gone: an orphan's is not ours to reap.
func running(pid string) bool {
	n, _ := strconv.Atoi(pid)
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	return syscall.Kill(n, 0) == nil && !bytes.Contains(stat, []byte(") Z "))
}

func TestANoisyStubbornServerWorksAndIsReapedWithItsChildren(t *testing.T) {
	t.Parallel()
	s, j := stdioServer(t, "stubborn")
	pid := newCaller(t, s).text("pid", "")
	eventually(t, "the grandchild starts", func() bool { return j.count("started") == 2 })
	s.Close()
	equal(t, "the child runs", running(pid), false)
	eventually(t, "the grandchild ends", func() bool { return !running(j.all("started")[1]) })
}

func TestADeathIsNoticedThoughAGrandchildHoldsTheOutput(t *testing.T) {
	s, _ := stdioServer(t, "stubborn")
	expect(t, newCaller(t, s).run("crash", ""), tools.Unknown, "the server stopped")
}

func TestAnEndlessLineEndsTheConnection(t *testing.T) {
	t.Parallel()
	s, _ := stdioServer(t, "flood")
	logged := logOf(t, s)
	expect(t, newCaller(t, s).run("crash", ""), tools.Unknown, "no answer came")
	equal(t, "the reason is logged", strings.Contains(logged(), "over 16 MiB"), true)
}

func TestAChildGetsNoneOfOurKeys(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "ours")
	s, _ := stdioServer(t, "new")
	s.Env["GREETING"] = "hello there"
	env := newCaller(t, s).text("env", "")
	if strings.Contains(env, "OPENAI") || !strings.Contains(env, "PATH=") || !strings.Contains(env, "GREETING=hello there") {
		t.Errorf("the child's environment:\n%s", env)
	}
}

func TestAFailedStartQuotesTheServerButNotItsSecrets(t *testing.T) {
	s, _ := stdioServer(t, "broken")
	s.Env["API_TOKEN"] = "hunter2"
	for want, s := range map[string]*mcp.Server{
		"exit status 1": s, "cannot log in with [hidden]": s,
		"check its command": closing(t, &mcp.Server{Command: t.TempDir() + "/absent"}),
	} {
		if _, err := s.Tools(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAServerThatMustHearInitializeFirstStillStarts(t *testing.T) {
	s, _ := stdioServer(t, "strict")
	equal(t, "result", newCaller(t, s).text("book", ""), "booked")
}

func TestCallsShareOneProcessWhichIsRestartedWithBackoff(t *testing.T) {
	t.Parallel()
	s, j := stdioServer(t, "new")
	s.Configure = repeatable
	logged, c := logOf(t, s), newCaller(t, s)
	pid := c.text("pid", "")
	equal(t, "another call's process", newCaller(t, s).text("pid", ""), pid)

	j.add("break")
	c.run("crash", "")
	const tries = 50
	for range tries {
		expect(t, c.run("book", ""), tools.Failure, "Nothing was sent")
	}
	if starts := j.count("started"); starts > tries/4 {
		t.Errorf("%d starts for %d calls", starts, tries)
	}
	os.Remove(string(j))
	eventually(t, "it recovers", func() bool { return c.run("book", "").Outcome == tools.Success })
	equal(t, "the death is logged", strings.Contains(logged(), "exit status 3"), true)
}

func TestACallsOwnProcessEndsWithTheCallOrTheServer(t *testing.T) {
	s, _ := stdioServer(t, "new")
	s.Env["CUSTOMER"] = "{{user}}"
	ann, bob := newCaller(t, s), newCaller(t, s)
	ann.scope.Variables, bob.scope.Variables = map[string]string{"user": "ann"}, map[string]string{"user": "$(bob)"}
	expect(t, bob.run("env", ""), tools.Success, "CUSTOMER=$(bob)")
	anns, bobs := ann.text("pid", ""), bob.text("pid", "")
	ann.gate.Close()
	equal(t, "after Ann's call", [2]bool{running(anns), running(bobs)}, [2]bool{false, true})
	s.Close()
	equal(t, "after Close", running(bobs), false)
}
