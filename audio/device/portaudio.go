//go:build device && cgo

package device

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/gordonklaus/portaudio"
)

// deviceBuffer is how much audio a device holds. It rides out a busy machine,
// and is most of the time that a flush takes to be heard.
const deviceBuffer = 60 * time.Millisecond

var system driver = native{}

// paMu guards PortAudio, which is not safe for concurrent use.
var paMu sync.Mutex

// native lists and records through PortAudio. It plays through oto or, since oto
// knows only the default speaker, through PortAudio for any other.
type native struct{}

// initialize is counted: each success needs one portaudio.Terminate.
func initialize() error {
	if err := portaudio.Initialize(); err != nil {
		return fmt.Errorf("cannot start PortAudio (%w): check that the sound system is running", err)
	}
	return nil
}

func (native) list() ([]Info, error) {
	paMu.Lock()
	defer paMu.Unlock()
	defer hush()()
	if err := initialize(); err != nil {
		return nil, err
	}
	devices, err := portaudio.Devices()
	// These fail only by finding no default, which the list then shows.
	in, _ := portaudio.DefaultInputDevice()
	out, _ := portaudio.DefaultOutputDevice()

	var list []Info
	for _, d := range devices {
		list = append(list, Info{
			Index: d.Index, Name: d.Name, API: d.HostApi.Name, Rate: int(d.DefaultSampleRate),
			Microphone: d.MaxInputChannels > 0, DefaultMicrophone: d == in,
			Speaker: d.MaxOutputChannels > 0, DefaultSpeaker: d == out,
		})
	}
	return list, errors.Join(err, portaudio.Terminate())
}

func (native) open(d Info, r role, rates []int, exchange func([]byte)) (s stream, err error) {
	paMu.Lock()
	defer paMu.Unlock()
	defer hush()()
	if err := initialize(); err != nil {
		return nil, err
	}
	defer func() {
		if _, inUse := s.(*paStream); !inUse {
			_ = portaudio.Terminate() // it fails only if not initialised
		}
	}()

	callback := func(samples []int16) {
		// Every system that PortAudio and oto share is little-endian.
		exchange(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(samples))), 2*len(samples)))
	}
	p, err := negotiate(d, r, rates, callback)
	if err != nil {
		return nil, err
	}
	if r == speaker && d.DefaultSpeaker {
		// oto needs floating-point samples, so a device that refuses it may still suit PortAudio.
		if s, err := openOto(int(p.SampleRate), exchange); err == nil {
			return s, nil
		}
	}
	pa, err := portaudio.OpenStream(p, callback)
	if err != nil {
		return nil, err
	}
	if err := pa.Start(); err != nil {
		_ = pa.Close() // the first failure is the one to report
		return nil, err
	}
	return &paStream{pa: pa, hz: int(p.SampleRate), delay: pa.Info().OutputLatency + period}, nil
}

// negotiate finds the first of rates that the device takes. oto depends on this
// too: given a rate that the device lacks, it plays at the wrong pitch.
func negotiate(d Info, r role, rates []int, callback func([]int16)) (p portaudio.StreamParameters, err error) {
	devices, err := portaudio.Devices()
	if err != nil {
		return p, err
	}
	// Indexes shift when a device comes or goes.
	i := d.Index
	if i >= len(devices) || devices[i].Name != d.Name {
		i = slices.IndexFunc(devices, func(now *portaudio.DeviceInfo) bool { return now.Name == d.Name })
	}
	if i < 0 {
		return p, portaudio.DeviceUnavailable
	}
	side := &p.Output
	if r == microphone {
		side = &p.Input
	}
	*side = portaudio.StreamDeviceParameters{Device: devices[i], Channels: 1, Latency: deviceBuffer}
	for _, rate := range rates {
		p.SampleRate, p.FramesPerBuffer = float64(rate), rate/int(time.Second/period)
		if err = portaudio.IsFormatSupported(p, callback); err == nil {
			break
		}
	}
	return p, err
}

type paStream struct {
	pa    *portaudio.Stream // nil once closed
	hz    int
	delay time.Duration
}

func (s *paStream) rate() int              { return s.hz }
func (s *paStream) latency() time.Duration { return s.delay }

// discard does nothing: PortAudio holds only what the device does.
func (s *paStream) discard(func(int)) error { return nil }

func (s *paStream) close() error {
	paMu.Lock()
	defer paMu.Unlock()
	defer hush()()
	if s.pa == nil {
		return nil
	}
	// Closing a running stream aborts it, which cancels its thread, perhaps while
	// that is running Go code. Stop joins it instead, and fails only if it has died.
	_ = s.pa.Stop()
	err := s.pa.Close()
	s.pa = nil
	return errors.Join(err, portaudio.Terminate())
}
