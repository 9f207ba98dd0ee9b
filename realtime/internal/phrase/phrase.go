// Package phrase holds what the assistant says in words of its own, in each
// language that it has them.
package phrase

import (
	"bytes"
	"embed"
	"fmt"

	"github.com/rtvoice/rtvoice/audio"
	"golang.org/x/text/language"
)

// Set is the stock phrases of one language.
type Set struct {
	Holding  string   // work has begun
	Thanks   string   // work goes on after an answer
	Thinking string   // the voice model is slow
	Progress []string // work is long; these take turns
	Trouble  string   // the words of the failure clip
	Goodbye  string
	Transfer string
	Idle     string // the caller has gone quiet
	Limit    string // a cap has been reached

	repeat, confirm, keys string
	code                  string
}

// For returns the phrases of a language tag. If there are none, it returns the
// English ones and false.
func For(tag string) (Set, bool) {
	base, _ := language.Make(tag).Base()
	code := base.String()
	s, ok := sets[code]
	if !ok {
		code = "en"
		s = sets[code]
	}
	s.code = code
	return s, ok
}

// Each clip is its set's Trouble, as 8 kHz μ-law. clips/README.md says how they are made.
//
//go:embed clips/*.wav
var clips embed.FS

// Clip returns Trouble as audio that needs no model.
func (s Set) Clip() (audio.Frame, error) {
	data, err := clips.ReadFile("clips/" + s.code + ".wav")
	if err != nil {
		return audio.Frame{}, fmt.Errorf("read the failure clip: %w", err)
	}
	return audio.ReadWAV(bytes.NewReader(data))
}
