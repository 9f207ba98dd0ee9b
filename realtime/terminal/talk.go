// Package terminal holds a call from a terminal: through the microphone and
// speaker, by typing, or from WAV files.
package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/subagent"
)

// Options says how to talk. The zero value uses the default microphone and
// speaker, which need a build with the tag "device", and prints a transcript.
type Options struct {
	// Text takes turns from Stdin, one a line. A terminal's are sent at once. A
	// pipe's are each sent when the assistant is idle or waits for an answer.
	Text bool
	// JSON prints the events as JSON lines, in place of the transcript.
	JSON bool
	// In names WAV files, each one turn, which are spoken when a pipe's lines would be.
	In []string
	// Out names a WAV file for a call made with In: caller left, assistant right.
	// It is written however the call ends, and left alone if the call never begins.
	Out string
	// Microphone and Speaker choose devices by index, name or part of a name.
	Microphone, Speaker string
	// Stdin, Stdout and Stderr default to the process's own. Stdout gets the
	// transcript or the events, and Stderr advice for the user. If Stdin is a
	// terminal, lines can be typed beside the microphone.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// line is a realtime.Line that Talk has opened.
type line interface {
	realtime.Line
	// advice is what to tell the user as the call begins, if anything.
	advice() string
	// close releases the line after the call, and reports what it left undone.
	close(realtime.EndReason) error
}

// Talk holds one call, until its input runs out, it is idle for too long or ctx
// ends, none of which is an error. Devices and files are opened first, so that
// their faults show before the models are loaded. There is a Result unless an
// error kept the call from beginning. A call goes on after a model has failed a
// task or a reply, and Talk returns the last such failure when it ends.
//
// A Read of Stdin or a Write to Stdout cannot be interrupted. Talk does not wait
// for one that is blocked when ctx ends, and leaves its goroutine to finish.
func Talk(ctx context.Context, agent *realtime.Agent, o Options) (*realtime.Result, error) {
	o = o.withDefaults()
	if err := o.check(); err != nil {
		return nil, err
	}
	cue := newCue(o.Text)
	l, err := o.open(ctx, cue)
	if err != nil {
		return notBegun(ctx, err)
	}
	result, err := call(ctx, agent, l, cue, o)

	reason := realtime.EndFailed
	if err == nil {
		reason = result.Reason
	}
	switch closeErr := l.close(reason); {
	case err == nil:
		err = closeErr
	case closeErr != nil:
		err = fmt.Errorf("%w; also, %w", err, closeErr)
	}
	return result, err
}

func call(ctx context.Context, agent *realtime.Agent, l line, cue *cue, o Options) (*realtime.Result, error) {
	session, err := agent.NewSession(l, realtime.Call{})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if err := session.Prepare(ctx); err != nil {
		return notBegun(ctx, err)
	}
	if advice := l.advice(); advice != "" {
		fmt.Fprintln(o.Stderr, advice)
	}

	// The cue reads apart from the printer, so that slow output never delays a turn.
	forCue, forFailure, forPrinter := session.Events(), session.Events(), session.Events()
	failure := make(chan error, 1)
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { cue.follow(forCue) })
	following.Go(func() { failure <- lastFailure(forFailure) })

	running, stop := context.WithCancel(ctx)
	defer stop()
	printed := make(chan error, 1)
	go func() {
		defer stop() // a call that cannot be shown does not go on
		printed <- printEvents(forPrinter, o)
	}()

	result, err := session.Run(running)
	return result, cmp.Or(err, awaitPrinter(ctx, printed), <-failure)
}

const noAnswer = "a model gave no answer"

// lastFailure returns the problem behind the last failed task or spoken apology.
// A child's failure is for its parent to deal with.
func lastFailure(events iter.Seq[realtime.Event]) (err error) {
	problems := map[string]string{} // the last of each task, and of the call itself
	for e := range events {
		switch {
		case e.ParentTask != "":
		case e.Type == realtime.Problem:
			problems[e.Task] = e.Text
		case e.Type == realtime.TaskEnded && e.Status == string(subagent.Failed):
			err = errors.New(cmp.Or(problems[e.Task], noAnswer))
		case e.Type == realtime.AssistantStarted && e.Name == "notice":
			err = errors.New(cmp.Or(problems[""], noAnswer))
		}
	}
	return err
}

// awaitPrinter waits for as long as the reader of the output takes, but only
// briefly once ctx has ended.
func awaitPrinter(ctx context.Context, printed <-chan error) error {
	select {
	case err := <-printed:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-printed:
		return err
	case <-time.After(2 * time.Second):
		return nil
	}
}

// notBegun makes Ctrl-C before the call as clean an end as Ctrl-C during it.
func notBegun(ctx context.Context, err error) (*realtime.Result, error) {
	select {
	case <-ctx.Done():
		return &realtime.Result{Reason: realtime.EndCancelled}, nil
	default:
		return nil, err
	}
}

func (o Options) withDefaults() Options {
	if o.Stdin == nil {
		o.Stdin = os.Stdin
	}
	if o.Stdout == nil {
		o.Stdout = os.Stdout
	}
	if o.Stderr == nil {
		o.Stderr = os.Stderr
	}
	return o
}

func (o Options) check() error {
	switch files := len(o.In) > 0; {
	case o.Text && files:
		return errors.New("--text and --in are two ways to give the same turns: use one")
	case o.Out != "" && !files:
		return errors.New("--out records a call made from files: add --in FILE.wav")
	case (o.Microphone != "" || o.Speaker != "") && (o.Text || files):
		return errors.New("--text and --in use no sound device: leave out --mic and --speaker")
	}
	return nil
}

func (o Options) open(ctx context.Context, cue *cue) (line, error) {
	switch {
	case o.Text:
		return &textLine{stdin: o.Stdin, typed: isTerminal(o.Stdin), cue: cue}, nil
	case len(o.In) > 0:
		return openFiles(ctx, o.In, o.Out, cue)
	}
	l, err := openDevices(o.Microphone, o.Speaker)
	if err == nil && o.hasKeys() {
		l = &keyboardLine{line: l, stdin: o.Stdin}
	}
	return l, err
}

// hasKeys reports whether the user can answer an approval with 1 or 2.
func (o Options) hasKeys() bool { return o.Text || len(o.In) == 0 && isTerminal(o.Stdin) }

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
