package device

import (
	"errors"
	"time"

	"github.com/rtvoice/rtvoice/audio"
)

// echoRate is the rate at which echo is cancelled. It holds all that speech
// models use, and a filter of a given length learns faster than at 48 kHz.
const echoRate = 16000

var echoFormat = audio.Format{Encoding: audio.PCM16, Rate: echoRate}

// canceller takes a speaker's sound out of a microphone's.
type canceller interface {
	// play and rewind follow what the speaker's device takes, silence included,
	// and what it drops unplayed. They may run beside the other methods.
	play(audio.Frame)
	rewind(time.Duration)
	// clean takes all that has been recorded up to now, and returns as much as is
	// ready, in echoFormat. That is valid until the next call.
	clean(audio.Frame) audio.Frame
	close()
}

// CancelEcho takes the sound of s out of what m records. Call it once, before
// Listen and Format. It delays the microphone by 20 to 40 ms, and lowers steady noise.
//
// The echo may come up to 600 ms after the speaker took the sound. During the first
// moments of playback, while the room is being learnt, the microphone is silenced.
func (m *Microphone) CancelEcho(s *Speaker) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m.echo != nil || s.tap != nil {
		return errors.New("the echo of this speaker, or in this microphone, is cancelled already")
	}
	c, err := newCanceller()
	m.echo, s.tap = c, c
	return err
}
