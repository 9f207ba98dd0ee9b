package terminal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
)

// fileFormat is what a call from files records and plays.
var fileFormat = audio.Format{Encoding: audio.PCM16, Rate: 24000}

const (
	frameLength = 20 * time.Millisecond
	// maxFileCall bounds both the input and the recording, which are held in memory.
	maxFileCall = time.Hour

	// breath is how long the assistant has waited when a file begins.
	breath = 300 * time.Millisecond
	// lateSpeech is how long after a file its last words may still be noticed,
	// and noSpeech how long a file of which nothing was noticed is given.
	lateSpeech = time.Second
	noSpeech   = 5 * time.Second
)

// fileLine speaks WAV files at their real pace, with silence between them.
type fileLine struct {
	*tape
	cue   *cue
	out   *output // nil for no recording
	turns []turn  // that have not begun

	// The rest belongs to Listen, and then to close.
	current *turn
	noticed int           // the cue's count as the current turn began
	after   time.Duration // silence sent since its end
	silent  []turn        // in which no speech was noticed
}

type turn struct {
	path string
	data []byte // yet to be spoken
}

func openFiles(ctx context.Context, in []string, out string, cue *cue) (line, error) {
	l := &fileLine{tape: &tape{keep: out != ""}, cue: cue}
	room := maxFileCall
	for _, path := range in {
		clip, err := readTurn(ctx, path, room)
		if err != nil {
			return nil, fmt.Errorf("--in %q: %w", path, err)
		}
		room -= clip.Duration()
		l.turns = append(l.turns, turn{path, clip.Data})
	}
	if out != "" {
		var err error
		if l.out, err = openOutput(out, in); err != nil {
			return nil, fmt.Errorf("--out %q: %w", out, err)
		}
	}
	return l, nil
}

func readTurn(ctx context.Context, path string, room time.Duration) (audio.Frame, error) {
	f, err := os.Open(path)
	if err != nil {
		return audio.Frame{}, fileError(err, "give the path of a WAV file that you can read")
	}
	defer f.Close()
	defer context.AfterFunc(ctx, func() { f.Close() })() // it may be a pipe that has stalled

	clip, err := audio.ReadWAV(f)
	switch {
	case err != nil:
		return clip, fileError(err, "give the path of a WAV file that you can read")
	case len(clip.Data) == 0:
		return clip, errors.New("the WAV file holds no audio: record it again")
	case clip.Duration() > room:
		return clip, errors.New("the files last more than an hour in all: use fewer or shorter ones")
	}
	return audio.Convert(clip, fileFormat)
}

// fileError puts a fix in place of the path in an error from the file system.
func fileError(err error, fix string) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%w: %s", pathErr.Err, fix)
	}
	return err
}

func (l *fileLine) Formats() (in, out audio.Format) { return fileFormat, fileFormat }

// Listen sends each frame when a microphone would have finished recording it.
// After a delay it catches up, so the line's clock never drifts from the wall's.
func (l *fileLine) Listen(ctx context.Context, to realtime.Input) error {
	began := l.start()
	defer l.stop()
	frame := audio.Silence(fileFormat, frameLength)
	timer := time.NewTimer(0)
	defer timer.Stop()

	for sent := frameLength; l.advance(); sent += frameLength {
		if l.keep && sent > maxFileCall {
			return errors.New("the recording has reached its limit of an hour: use fewer files, or leave out --out")
		}
		timer.Reset(time.Until(began.Add(sent)))
		select {
		case <-timer.C:
		case <-ctx.Done():
			return nil
		}
		l.fill(frame.Data)
		l.recordCaller(frame.Data)
		to.Audio(frame)
		for _, id := range l.played() {
			to.Played(id)
		}
	}
	return nil
}

// advance ends and begins turns as they come due. It returns false when it is time to hang up.
func (l *fileLine) advance() bool {
	noticed, waiting := l.cue.look(breath)
	if t := l.current; t != nil {
		heard := noticed > l.noticed
		if len(t.data) > 0 || l.after < lateSpeech || !heard && l.after < noSpeech {
			return true
		}
		if !heard {
			l.silent = append(l.silent, *t)
		}
		l.current = nil
	}
	if !waiting {
		return true
	}
	if len(l.turns) == 0 {
		return false
	}
	l.current, l.turns = &l.turns[0], l.turns[1:]
	l.noticed, l.after = noticed, 0
	return true
}

func (l *fileLine) fill(frame []byte) {
	clear(frame)
	switch t := l.current; {
	case t == nil:
	case len(t.data) == 0:
		l.after += frameLength
	default:
		t.data = t.data[copy(frame, t.data):]
	}
}

func (l *fileLine) advice() string { return "" }

func (l *fileLine) close(reason realtime.EndReason) error {
	if l.out != nil {
		if err := l.out.finish(l.channels()); err != nil {
			return err
		}
	}
	if reason == realtime.EndIdle && l.current != nil {
		if noticed, _ := l.cue.look(0); noticed == l.noticed {
			l.silent = append(l.silent, *l.current)
		}
	}
	unspoken := l.turns
	if l.current != nil && len(l.current.data) > 0 {
		unspoken = append([]turn{*l.current}, unspoken...)
	}
	switch {
	case reason == realtime.EndCancelled, reason == realtime.EndFailed:
	case len(l.silent) > 0:
		return fmt.Errorf("no speech was detected in %s: check that it holds speech, loud enough and with no long silence first", paths(l.silent))
	case len(unspoken) > 0:
		return cutShort(reason, paths(unspoken)+" could be spoken")
	}
	return nil
}

func paths(turns []turn) string {
	list := make([]string, len(turns))
	for i, t := range turns {
		list[i] = strconv.Quote(t.path)
	}
	return strings.Join(list, ", ")
}
