package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
)

// maxLine bounds a typed turn, in bytes. It is less than a session accepts.
const maxLine = 8 << 10

// textLine takes one turn from each line of its input.
type textLine struct {
	stdin io.Reader
	typed bool // by a person, who may interrupt
	cue   *cue

	// These are for Listen and then close.
	err    error // why the input ended early
	unsent int   // the number of a line whose turn never came
}

// typedLine is a line of input, numbered from 1 and with no space at its ends.
type typedLine struct {
	number int
	text   string
}

func (l *textLine) Formats() (in, out audio.Format) { return audio.Format{}, audio.Format{} }

// Listen lets the turns before a bad line run their course, and hangs up there.
func (l *textLine) Listen(ctx context.Context, to realtime.Input) error {
	lines, ended := make(chan typedLine), make(chan error, 1)
	go func() {
		ended <- readLines(l.stdin, func(line typedLine) bool { return line.text == "" || send(ctx, lines, line) })
	}()

	for sent := 0; ; sent++ {
		select {
		case line := <-lines:
			if !l.typed && !l.cue.await(ctx, sent) {
				l.unsent = line.number
				return nil
			}
			to.Text(line.text)
		case l.err = <-ended:
			l.cue.await(ctx, sent)
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// send returns false if ctx ends first.
func send[T any](ctx context.Context, to chan<- T, v T) bool {
	select {
	case to <- v:
		return true
	case <-ctx.Done():
		return false
	}
}

// readLines yields each line until yield returns false.
func readLines(stdin io.Reader, yield func(typedLine) bool) error {
	// The decoder waits for three bytes, which would hold up a first line of "4".
	r := bufio.NewReader(stdin)
	first, err := r.Peek(1)
	if err != nil {
		return inputError(err, 1)
	}
	if stdin = r; first[0] >= utf8.RuneSelf {
		stdin = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	}

	lines := bufio.NewScanner(stdin)
	lines.Buffer(nil, maxLine)
	n := 1
	for ; lines.Scan(); n++ {
		text := strings.TrimSpace(lines.Text())
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return fmt.Errorf("line %d of the input is not UTF-8 text: save it as UTF-8", n)
		}
		if !yield(typedLine{n, text}) {
			return nil
		}
	}
	return inputError(lines.Err(), n)
}

func inputError(err error, line int) error {
	switch {
	case err == nil, errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d of the input is %d KiB or longer: split it into shorter turns", line, maxLine>>10)
	}
	return fmt.Errorf("read line %d of the input: %w", line, err)
}

// A session neither plays to nor marks a line that has no formats.

func (l *textLine) Play(audio.Frame) error { return nil }
func (l *textLine) Mark(uint64) error      { return nil }
func (l *textLine) Flush() error           { return nil }

func (l *textLine) advice() string {
	if !l.typed {
		return ""
	}
	return "Type a message and press Enter. Ctrl-C hangs up."
}

func (l *textLine) close(reason realtime.EndReason) error {
	if l.unsent > 0 {
		return cutShort(reason, fmt.Sprintf("line %d of the input could be sent", l.unsent))
	}
	return l.err
}
