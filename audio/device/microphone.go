package device

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rtvoice/rtvoice/audio"
)

// maxBacklog is how much a Microphone keeps for a listener that has fallen behind.
const maxBacklog = 10 * time.Second

// Microphone is an open recording device.
type Microphone struct {
	stream stream
	format audio.Format  // of the stream
	echo   canceller     // nil unless echo is cancelled
	ready  chan struct{} // there is something in backlog
	batch  []byte        // what Listen is passing on

	mu      sync.Mutex
	backlog []byte
	room    int // the most that backlog may hold; zero while nobody listens
}

// OpenMicrophone opens the microphone with the given index, name or part of a
// name, or the default one if name is empty.
func OpenMicrophone(name string) (*Microphone, error) { return openMicrophone(system, name) }

func openMicrophone(sys driver, name string) (*Microphone, error) {
	m := &Microphone{ready: make(chan struct{}, 1)}
	var err error
	if m.stream, m.format, err = open(sys, microphone, name, m.record); err != nil {
		return nil, err
	}
	return m, nil
}

// Format returns what Listen gives: PCM16, at a rate of the device's own or,
// after CancelEcho, at 16 kHz.
func (m *Microphone) Format() audio.Format {
	if m.echo != nil {
		return echoFormat
	}
	return m.format
}

// Listen passes on what is recorded from now until ctx ends, in frames of at
// most 20 ms, and then returns nil. It fails if the device falls silent, as an
// unplugged one does. Only one Listen may run at a time.
func (m *Microphone) Listen(ctx context.Context, hear func(audio.Frame)) error {
	m.setRoom(m.format.Bytes(maxBacklog))
	defer m.setRoom(0)

	// Counting ticks, and not time, lets a process that was suspended carry on.
	watchdog, idle := time.NewTicker(time.Second), time.Duration(0)
	defer watchdog.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-watchdog.C:
			if idle += time.Second; idle > stallLimit {
				return errors.New("the microphone has stopped sending audio: check that it is still connected")
			}
		case <-m.ready:
			idle = 0
			m.deliver(hear)
		}
	}
}

// deliver passes on the backlog.
func (m *Microphone) deliver(hear func(audio.Frame)) {
	m.mu.Lock()
	m.batch, m.backlog = m.backlog, m.batch[:0]
	m.mu.Unlock()
	f := audio.Frame{Format: m.format, Data: m.batch}
	if m.echo != nil {
		f = m.echo.clean(f)
	}
	for data := range slices.Chunk(f.Data, f.Format.Bytes(period)) {
		hear(audio.Frame{Format: f.Format, Data: data})
	}
}

// Close releases the device, once Listen has returned.
func (m *Microphone) Close() error {
	if m.echo != nil {
		m.echo.close()
	}
	return m.stream.close()
}

func (m *Microphone) setRoom(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.room, m.backlog = n, nil
}

// record runs on the device's thread, so it never waits for the listener.
func (m *Microphone) record(data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.backlog)+len(data) > m.room {
		return
	}
	m.backlog = append(m.backlog, data...)
	select {
	case m.ready <- struct{}{}:
	default:
	}
}
