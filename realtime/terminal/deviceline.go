package terminal

import (
	"context"
	"errors"
	"fmt"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/audio/device"
	"github.com/rtvoice/rtvoice/realtime"
)

// deviceLine is a microphone and a speaker.
type deviceLine struct {
	microphone *device.Microphone
	speaker    *device.Speaker
}

func openDevices(o Options) (*deviceLine, error) {
	m, err := device.OpenMicrophone(o.Microphone)
	if err != nil {
		return nil, fmt.Errorf("%w; to type instead, use --text", err)
	}
	s, err := device.OpenSpeaker(o.Speaker)
	if err != nil {
		_ = m.Close() // the speaker's fault is the one to report
		return nil, err
	}
	l := &deviceLine{m, s}
	if !o.Headphones {
		if err := m.CancelEcho(s); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

func (l *deviceLine) Formats() (in, out audio.Format) {
	return l.microphone.Format(), l.speaker.Format()
}

// Listen collects marks with each frame, so nothing reaches the session from a
// device's own thread, or after Listen has returned.
func (l *deviceLine) Listen(ctx context.Context, to realtime.Input) error {
	return l.microphone.Listen(ctx, func(f audio.Frame) {
		to.Audio(f)
		for _, id := range l.speaker.Played() {
			to.Played(id)
		}
	})
}

func (l *deviceLine) Play(f audio.Frame) error { return l.speaker.Play(f) }

func (l *deviceLine) Mark(id uint64) error {
	l.speaker.Mark(id)
	return nil
}

func (l *deviceLine) Flush() error { return l.speaker.Flush() }

func (l *deviceLine) Close() error { return errors.Join(l.speaker.Close(), l.microphone.Close()) }
