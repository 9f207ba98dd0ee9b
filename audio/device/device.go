// Package device records from a microphone, plays to a speaker, and keeps the
// sound of the one out of the other.
//
// It needs cgo, PortAudio, SpeexDSP and, on Linux, ALSA, so it works only in a
// build with the tag "device". In any other, List and the Open functions return
// an error that says so.
package device

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/audio"
)

const (
	// period is how much audio passes to or from a device at once.
	period = 20 * time.Millisecond
	// stallLimit is how long a device may take or give nothing before it counts as gone.
	stallLimit = 5 * time.Second
)

// Info describes a sound device.
type Info struct {
	Index int
	Name  string
	// API is the system's interface to it, such as "ALSA" or "Core Audio".
	API string
	// Rate is the rate that it prefers, in Hz.
	Rate int
	// Microphone and Speaker say whether it can record and play.
	Microphone, Speaker bool
	// DefaultMicrophone and DefaultSpeaker say whether an empty name chooses it.
	DefaultMicrophone, DefaultSpeaker bool
}

// String returns a line for a list, such as "2: pulse (microphone, default speaker; ALSA, 44100 Hz)".
func (d Info) String() string {
	var roles []string
	for _, r := range []role{microphone, speaker} {
		if can, isDefault := r.of(d); isDefault {
			roles = append(roles, "default "+string(r))
		} else if can {
			roles = append(roles, string(r))
		}
	}
	name := strconv.Quote(d.Name) // a device names itself, so it may hold anything
	return fmt.Sprintf("%d: %s (%s; %s, %d Hz)", d.Index, name[1:len(name)-1], strings.Join(roles, ", "), d.API, d.Rate)
}

// List returns the machine's sound devices.
func List() ([]Info, error) { return system.list() }

// role is what a device is opened as.
type role string

const (
	microphone role = "microphone"
	speaker    role = "speaker"
)

func (r role) of(d Info) (can, isDefault bool) {
	if r == microphone {
		return d.Microphone, d.DefaultMicrophone
	}
	return d.Speaker, d.DefaultSpeaker
}

// driver is the system's sound. Streams are mono PCM16.
type driver interface {
	list() ([]Info, error)
	// open starts a stream at the first of rates that the device takes. From then
	// until it is closed, the stream passes exchange, on any goroutine, each buffer
	// that it has recorded or needs filled.
	open(d Info, r role, rates []int, exchange func([]byte)) (stream, error)
}

// stream is an open device.
type stream interface {
	rate() int
	// latency is how long a filled buffer takes to be heard.
	latency() time.Duration
	// discard drops what it can of the buffers that are filled but unheard, from
	// the newest back. It reports how many bytes before it has any more filled.
	discard(dropped func(bytes int)) error
	close() error
}

func open(sys driver, r role, name string, exchange func([]byte)) (stream, audio.Format, error) {
	devices, err := sys.list()
	if err != nil {
		return nil, audio.Format{}, err
	}
	d, err := choose(devices, r, name)
	if err != nil {
		return nil, audio.Format{}, err
	}
	// Most hardware runs at 48 kHz, whatever the layer above it says that it prefers.
	s, err := sys.open(d, r, []int{48000, d.Rate, 44100, 32000, 16000, 8000}, exchange)
	if err != nil {
		return nil, audio.Format{}, fmt.Errorf("cannot open the %s %q (%w): close any program that holds it, or choose another", r, d.Name, err)
	}
	return s, audio.Format{Encoding: audio.PCM16, Rate: s.rate()}, nil
}

// choose finds the device that name stands for: the default if it is empty,
// else an index, a whole name or a part of one, in any case.
func choose(devices []Info, r role, name string) (Info, error) {
	devices = keep(devices, func(d Info) bool { can, _ := r.of(d); return can })
	if len(devices) == 0 {
		return Info{}, fmt.Errorf("no %s was found: connect one, and allow this program to use it", r)
	}

	var found []Info
	if index, err := strconv.Atoi(name); err == nil {
		found = keep(devices, func(d Info) bool { return d.Index == index })
	} else if name == "" {
		if found = keep(devices, func(d Info) bool { _, isDefault := r.of(d); return isDefault }); len(found) == 0 {
			return Info{}, fmt.Errorf("there is no default %s: choose one of %s", r, names(devices))
		}
	} else if found = keep(devices, func(d Info) bool { return strings.EqualFold(d.Name, name) }); len(found) == 0 {
		found = keep(devices, func(d Info) bool { return strings.Contains(strings.ToLower(d.Name), strings.ToLower(name)) })
	}

	switch len(found) {
	case 0:
		return Info{}, fmt.Errorf("no %s matches %q: choose one of %s", r, name, names(devices))
	case 1:
		return found[0], nil
	}
	return Info{}, fmt.Errorf("more than one %s matches %q: choose by number from %s", r, name, names(found))
}

func keep(devices []Info, match func(Info) bool) []Info {
	return slices.DeleteFunc(slices.Clone(devices), func(d Info) bool { return !match(d) })
}

func names(devices []Info) string {
	list := make([]string, len(devices))
	for i, d := range devices {
		list[i] = fmt.Sprintf("%d %q", d.Index, d.Name)
	}
	return strings.Join(list, ", ")
}
