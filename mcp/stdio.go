package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/rtvoice/rtvoice/internal/procgroup"
	"github.com/rtvoice/rtvoice/internal/vars"
)

const (
	// grace is how long a child has to obey the end of its input, and then SIGTERM.
	grace = time.Second
	// linger bounds the wait for output that an orphan holds open.
	linger = 200 * time.Millisecond
	// stallTimeout is how long a child may leave its input unread, once the pipe is full.
	stallTimeout = 30 * time.Second
	maxTail      = 16 << 10 // room for a whole secret, which is hidden before the tail is cut
	shownTail    = 400
)

// inherited is all that a child gets of our environment.
var inherited = strings.Fields(`PATH HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LC_ALL LC_CTYPE SSL_CERT_FILE SSL_CERT_DIR
	APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE`)

// child is a server's process, with mcp-go's transport on its pipes. It owns the
// process itself, since mcp-go would hand on our environment and stop no grandchild.
type child struct {
	*transport.Stdio
	conn          *conn
	cmd           *exec.Cmd
	group         *procgroup.Group
	input, output *os.File
	line          int // bytes read since a newline

	// exited is closed once the whole group is gone. Only then may stderr be read.
	exited chan struct{}
	stderr tail
	eof    chan struct{} // closed once its output has been read to the end
	atEOF  sync.Once
}

// exitError says how a child ended.
type exitError struct{ error }

func openStdio(c *conn) (carrier, error) {
	s := c.link.server
	p := &child{conn: c, cmd: exec.Command(s.Command, s.Args...), exited: make(chan struct{}), eof: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = s.Dir, append(baseEnvironment(), c.link.env...)
	p.cmd.Stderr, p.cmd.WaitDelay = &p.stderr, linger
	if err := p.start(); err != nil {
		return nil, fmt.Errorf("%w; check its command and dir", err)
	}
	p.Stdio = transport.NewIO(childOutput{p}, childInput{p}, nil)
	transport.WithCommandLogger(slog.New(slog.DiscardHandler))(p.Stdio)
	c.link.owned.Go(p.reap)
	return p, nil
}

func baseEnvironment() []string {
	env := []string{} // nil would mean all of ours
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// start makes pipes of its own, since Wait would close exec's with a last answer unread.
func (p *child) start() error {
	stdin, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	output, stdout, err := os.Pipe()
	if err != nil {
		input.Close()
		return err
	}
	defer stdout.Close()
	p.cmd.Stdin, p.cmd.Stdout, p.input, p.output = stdin, stdout, input, output
	if p.group, err = procgroup.Start(p.cmd); err != nil {
		input.Close()
		output.Close()
	}
	return err
}

func (p *child) reap() {
	_ = p.cmd.Wait() // cmd.ProcessState says how it ended
	p.group.Kill()
	close(p.exited)
	p.conn.end(p.exit())
	closedWithin(p.eof, linger)
	p.input.Close()
	p.output.Close()
}

// Close asks the child to stop, and then makes it.
func (p *child) Close() error {
	p.Stdio.Close() // and with it the child's input
	if !closedWithin(p.exited, grace) {
		p.group.Terminate()
		if !closedWithin(p.exited, grace) {
			_ = p.cmd.Process.Kill() // it may just have ended
		}
	}
	<-p.exited
	return nil
}

func closedWithin(c <-chan struct{}, limit time.Duration) bool {
	select {
	case <-c:
		return true
	case <-time.After(limit):
		return false
	}
}

func (*child) reply(answer *transport.JSONRPCResponse) *transport.JSONRPCResponse { return answer }

func (p *child) exit() error {
	return &exitError{fmt.Errorf("it stopped (%v)%s", p.cmd.ProcessState, p.lastWords())}
}

func (p *child) diagnose(err error) error {
	if errors.Is(err, transport.ErrTransportClosed) || errors.Is(err, errUnsent) || errors.Is(err, errStopped) {
		return p.exit()
	}
	return fmt.Errorf("%w%s", err, p.lastWords())
}

func (p *child) lastWords() string {
	text := strings.TrimSpace(vars.Hide(string(p.stderr), p.conn.link.literals))
	if text == "" {
		return ""
	}
	return ": " + strings.ToValidUTF8(text[max(0, len(text)-shownTail):], "")
}

// lost ends a connection whose pipe has failed. If the child is ending, how it did says more.
func (p *child) lost(err error) {
	if closedWithin(p.exited, 2*linger) {
		err = p.exit()
	}
	p.conn.end(err)
}

// childOutput bounds a line, which mcp-go does not.
type childOutput struct{ *child }

func (p childOutput) Read(b []byte) (int, error) {
	n, err := p.output.Read(b)
	if i := bytes.LastIndexByte(b[:n], '\n'); i >= 0 {
		p.line = n - i
	} else if p.line += n; p.line > maxMessage {
		err = fmt.Errorf("it sent a message of over %d MiB", maxMessage>>20)
	}
	if err != nil {
		p.atEOF.Do(func() { close(p.eof) })
		p.lost(fmt.Errorf("its output ended: %w", err))
	}
	return n, err
}

// childInput bounds a write, which mcp-go does not.
type childInput struct{ *child }

func (p childInput) Write(b []byte) (int, error) {
	defer time.AfterFunc(stallTimeout, func() { p.input.Close() }).Stop()
	n, err := p.input.Write(b)
	if err != nil {
		p.lost(errors.New("it has stopped reading its input"))
		if n == 0 {
			err = errUnsent
		}
	}
	return n, err
}

func (p childInput) Close() error { return p.input.Close() }

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxTail):]
	return len(p), nil
}
