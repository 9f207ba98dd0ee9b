package device

import (
	"bytes"
	"errors"
	"sync"
	"time"

	"github.com/rtvoice/rtvoice/audio"
)

// maxQueue is how much a Speaker holds that it has yet to play.
const maxQueue = time.Minute

// Speaker is an open playing device. Its methods never wait for playback.
//
// The device takes audio at its own pace, and is given silence when there is
// none. The count of what it has taken is the clock by which marks come due.
type Speaker struct {
	stream stream
	format audio.Format

	mu        sync.Mutex
	converter *audio.Converter
	queue     bytes.Buffer
	marks     []mark
	taken     int64 // bytes, silence included
	lastTaken time.Time
	offered   time.Duration // queued since lastTaken
	tap       canceller     // if a microphone cancels its echo
}

type mark struct {
	id  uint64
	due int64 // a value of taken
}

// OpenSpeaker opens the speaker with the given index, name or part of a name,
// or the default one if name is empty.
func OpenSpeaker(name string) (*Speaker, error) { return openSpeaker(system, name) }

func openSpeaker(sys driver, name string) (*Speaker, error) {
	s := &Speaker{lastTaken: time.Now()}
	stream, format, err := open(sys, speaker, name, s.fill)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stream, s.format, s.converter = stream, format, audio.NewConverter(format)
	return s, nil
}

// Format returns what the speaker plays with no conversion.
func (s *Speaker) Format() audio.Format { return s.format }

// Play queues audio of any format behind what is queued already, up to a minute in all.
func (s *Speaker) Play(f audio.Frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.offered > stallLimit && time.Since(s.lastTaken) > stallLimit {
		return errors.New("the speaker has stopped taking audio: check that it is still connected")
	}
	if s.format.Duration(s.queue.Len())+f.Duration() > maxQueue {
		return errors.New("more than a minute of audio is queued for the speaker: send it as it plays")
	}
	f, err := s.converter.Convert(f)
	if err != nil {
		return err
	}
	s.queue.Write(f.Data)
	s.offered += f.Duration()
	return nil
}

// Mark asks for id from Played once all that is queued now has left the speaker.
func (s *Speaker) Mark(id uint64) {
	inDevice := s.format.Bytes(s.stream.latency())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.marks = append(s.marks, mark{id, s.taken + int64(s.queue.Len()+inDevice)})
}

// Played returns, in order, the marks that have come due since it was last called.
func (s *Speaker) Played() []uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ids []uint64
	for len(s.marks) > 0 && s.marks[0].due <= s.taken {
		ids, s.marks = append(ids, s.marks[0].id), s.marks[1:]
	}
	return ids
}

// Flush silences the speaker, and drops its queue and its marks.
func (s *Speaker) Flush() error {
	s.mu.Lock()
	s.converter.Flush()
	s.queue.Reset()
	s.marks = nil
	s.mu.Unlock()
	return s.stream.discard(s.unfill) // which may call fill
}

// unfill takes back the last bytes that the device took, as it will not play them.
func (s *Speaker) unfill(bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tap != nil {
		s.tap.rewind(s.format.Duration(bytes))
	}
}

// Close releases the device, without playing what is queued.
func (s *Speaker) Close() error { return s.stream.close() }

// fill runs on the device's thread.
func (s *Speaker) fill(buf []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := s.queue.Len(); n > 0 && n <= len(buf) {
		s.queue.Write(s.converter.Flush().Data) // silence comes next, so the stream ends here
	}
	clear(buf[copy(buf, s.queue.Next(len(buf))):])
	if s.tap != nil {
		s.tap.play(audio.Frame{Format: s.format, Data: buf})
	}
	s.taken += int64(len(buf))
	s.lastTaken, s.offered = time.Now(), 0
}
