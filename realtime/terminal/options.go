package terminal

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/term"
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
	// Headphones turns off the cancelling of the speaker's echo in the microphone.
	Headphones bool
	// PushToTalk keeps the microphone shut until a blank line of Stdin, which is the
	// Enter key, opens it and interrupts the assistant. The next shuts it again.
	PushToTalk bool
	// Standby holds a call each time it is woken, and connects to no model between
	// them. Any line of Stdin wakes it.
	Standby bool
	// WakeCommand is run by the system's shell for as long as Talk is, and each line
	// that it prints wakes Standby too.
	WakeCommand string
	// Stdin, Stdout and Stderr default to the process's own. Stdout gets the
	// transcript or the events, and Stderr advice for the user. If Stdin is a
	// terminal, lines can be typed beside the microphone.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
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
	case o.WakeCommand != "" && !o.Standby:
		return errors.New("--wake-command ends a standby: add --standby")
	case o.WakeCommand != "" && o.PushToTalk:
		return errors.New("--wake-command and --push-to-talk are two ways to open the microphone: use one")
	case (o.Text || files) && o.deviceFlag() != "":
		return errors.New("--text and --in use no sound device: leave out " + o.deviceFlag())
	}
	return nil
}

// deviceFlag names an option that is set and needs a microphone, if there is one.
func (o Options) deviceFlag() string {
	switch {
	case o.Microphone != "":
		return "--mic"
	case o.Speaker != "":
		return "--speaker"
	case o.Headphones:
		return "--headphones"
	case o.PushToTalk:
		return "--push-to-talk"
	case o.Standby:
		return "--standby"
	}
	return ""
}

func (o Options) open(ctx context.Context, cue *cue) (line, error) {
	switch {
	case o.Text:
		return &textLine{stdin: o.Stdin, typed: isTerminal(o.Stdin), cue: cue}, nil
	case len(o.In) > 0:
		return openFiles(ctx, o.In, o.Out, cue)
	}
	d, err := openDevices(o)
	if err != nil {
		return nil, err
	}
	return newConsole(d, o, o.hasKeys()), nil
}

// hasKeys reports whether the user can answer an approval with 1 or 2.
func (o Options) hasKeys() bool { return o.Text || len(o.In) == 0 && isTerminal(o.Stdin) }

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
