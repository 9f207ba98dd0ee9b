//go:build device && cgo

package device

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ebitengine/oto/v3"

	"github.com/rtvoice/rtvoice/audio"
)

// playerBuffer is what oto reads ahead of the device. It must cover all that the
// device can ask for at once, or oto makes up the rest with silence.
const playerBuffer = deviceBuffer

// otoContext is guarded by paMu. oto allows a process one context and cannot
// close it, so it outlives its speakers, suspended.
var otoContext struct {
	*oto.Context
	rate, players int
}

type otoStream struct {
	player *oto.Player
	hz     int
	closed bool // guarded by paMu
}

// openOto is called with paMu held.
func openOto(rate int, fill func([]byte)) (*otoStream, error) {
	c := &otoContext
	if c.Context == nil {
		ctx, ready, err := oto.NewContext(&oto.NewContextOptions{
			SampleRate: rate, ChannelCount: 1, Format: oto.FormatSignedInt16LE, BufferSize: deviceBuffer,
		})
		if err != nil {
			return nil, err
		}
		select {
		case <-ready:
		case <-time.After(stallLimit):
			return nil, errors.New("the device did not answer")
		}
		c.Context, c.rate = ctx, rate
	}
	if err := errors.Join(c.Err(), c.Resume()); err != nil {
		return nil, err
	}
	format := audio.Format{Encoding: audio.PCM16, Rate: c.rate}
	player := c.NewPlayer(otoSource{fill: fill, step: format.Bytes(period / 2)})
	player.SetBufferSize(format.Bytes(playerBuffer))
	player.Play()
	c.players++
	return &otoStream{player: player, hz: c.rate}, nil
}

func (s *otoStream) rate() int { return s.hz }

// latency counts the half buffer that oto holds while it waits to write it.
func (s *otoStream) latency() time.Duration { return playerBuffer + deviceBuffer*3/2 }

// discard seeks, which is how a player is made to drop its buffer.
func (s *otoStream) discard(dropped func(int)) error {
	dropped(s.player.BufferedSize())
	if _, err := s.player.Seek(0, io.SeekCurrent); err != nil {
		return fmt.Errorf("flush the speaker: %w", err)
	}
	return nil
}

func (s *otoStream) close() error {
	paMu.Lock()
	defer paMu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	s.player.Pause()
	if otoContext.players--; otoContext.players > 0 {
		return nil
	}
	return otoContext.Suspend()
}

// otoSource is an endless stream. It gives a step at a time, since a player
// that is short of one byte asks for a whole buffer more.
type otoSource struct {
	fill func([]byte)
	step int
}

func (s otoSource) Read(p []byte) (int, error) {
	p = p[:min(len(p), s.step)]
	s.fill(p)
	return len(p), nil
}

func (otoSource) Seek(int64, int) (int64, error) { return 0, nil }
