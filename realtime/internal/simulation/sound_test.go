package simulation

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime/internal/phrase"
	"github.com/zaf/g711"
)

var formats = map[string]audio.Format{
	"":      {Encoding: audio.MuLaw, Rate: 8000},
	"alaw":  {Encoding: audio.ALaw, Rate: 8000},
	"pcm8":  {Encoding: audio.PCM16, Rate: 8000},
	"pcm16": {Encoding: audio.PCM16, Rate: 16000},
	"pcm24": {Encoding: audio.PCM16, Rate: 24000},
	"text":  {},
}

// rendition is the audio of one response. It is noise that no other has, so that
// the line can tell from any frame what it is playing, and from where.
type rendition struct {
	words  string
	sound  audio.Frame
	format audio.Format // the line's
	want   []byte       // the sound in that format, converted in one piece
	of     *response    // nil for the failure clip
}

func (r *rendition) length() time.Duration { return r.format.Duration(len(r.want)) }

func (w *world) render(of *response, words string, length time.Duration) *rendition {
	r := &rendition{words: words, of: of, format: w.caller.format, sound: audio.Frame{Format: of.conn.format}}
	if r.format.IsZero() {
		return r
	}
	n, noise := r.sound.Format.Bytes(length), rand.NewPCG(uint64(len(w.renditions)), 1)
	data := make([]byte, n+8)
	for i := 0; i < n; i += 8 {
		binary.LittleEndian.PutUint64(data[i:], noise.Uint64())
	}
	r.sound.Data = data[:n]
	r.want = convert(r.sound, r.format)
	w.require((r.length()-length).Abs() < ms, 8, "%v of %v became %v of %v", length, r.sound.Format, r.length(), r.format)
	w.renditions = append(w.renditions, r)
	return r
}

func convert(f audio.Frame, to audio.Format) []byte {
	f, err := audio.Convert(f, to)
	if err != nil {
		panic(err)
	}
	return f.Data
}

var clips sync.Map // of *rendition, by format

func failureClip(f audio.Format) *rendition {
	if r, ok := clips.Load(f); ok {
		return r.(*rendition)
	}
	english, _ := phrase.For("en")
	sound, err := english.Clip()
	if err != nil {
		panic(err)
	}
	r, _ := clips.LoadOrStore(f, &rendition{words: english.Trouble, format: f, want: convert(sound, f)})
	return r.(*rendition)
}

// identify finds a frame in what has been rendered. A few samples, or the silence
// in the clip, could be from many places, so it looks first near the last piece.
func (w *world) identify(data []byte, last *piece) (*rendition, int) {
	if last != nil {
		r, f := last.of, last.of.format
		if at := f.Bytes(last.from + last.sent); bytes.HasPrefix(r.want[at:], data) {
			return r, at
		}
		if at := max(0, f.Bytes(last.from)-len(data)); len(data) < 8 && bytes.HasSuffix(r.want[at:], data) {
			return r, len(r.want) - len(data)
		}
	}
	all := append([]*rendition{failureClip(w.caller.format)}, w.renditions...)
	for _, r := range slices.Backward(all) {
		if bytes.HasPrefix(r.want, data) {
			return r, 0
		}
	}
	for _, r := range slices.Backward(all) {
		if at := bytes.LastIndex(r.want, data); at >= 0 && r.format == w.caller.format {
			return r, at
		}
	}
	return nil, 0
}

// The caller's speech is a steady level that numbers the utterance, and survives any
// conversion. It changes only between cells.
const (
	cell   = 10 * ms
	levels = 24
	step   = 1.15
)

func levelOf(utterance int) int16 { return int16(1000 * math.Pow(step, float64(utterance%levels))) }

// numberOf undoes levelOf. It returns -1 for silence.
func numberOf(level int16) int {
	if level < 500 {
		return -1
	}
	return int(math.Round(math.Log(float64(level)/1000) / math.Log(step)))
}

func steady(f audio.Format, level int16, d time.Duration) audio.Frame {
	sample := binary.LittleEndian.AppendUint16(nil, uint16(level))
	switch f.Encoding {
	case audio.MuLaw:
		sample = []byte{g711.EncodeUlawFrame(level)}
	case audio.ALaw:
		sample = []byte{g711.EncodeAlawFrame(level)}
	}
	return audio.Frame{Format: f, Data: bytes.Repeat(sample, f.Bytes(d)/len(sample))}
}

func sampleAt(f audio.Frame, i int) int16 {
	switch f.Format.Encoding {
	case audio.MuLaw:
		return g711.DecodeUlawFrame(f.Data[i])
	case audio.ALaw:
		return g711.DecodeAlawFrame(f.Data[i])
	}
	return int16(binary.LittleEndian.Uint16(f.Data[i:]))
}
