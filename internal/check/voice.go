package check

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/internal/config"
	"github.com/rtvoice/rtvoice/internal/speech"
	"github.com/rtvoice/rtvoice/realtime"
)

const connectLimit = 30 * time.Second

var wideband = audio.Format{Encoding: audio.PCM16, Rate: 24000}

func (c *checker) voice(ctx context.Context, v *config.Voice) {
	subject := fmt.Sprintf("voice (%s)", v.Label)
	if v == c.config.Fallback {
		subject = "fallback " + subject
	}
	if v.Local != nil {
		c.localVoice(subject, v.Local)
		return
	}
	setup, err := c.config.Agent.Setup(wideband, wideband)
	if err != nil {
		// The file's problems have been reported, and need not hide the model's.
		setup = realtime.Setup{Input: wideband, Output: wideband, Languages: c.languages()}
	}
	if lacking := lackedBy(ctx, v.Model, setup); len(lacking) > 0 {
		c.report(failed, fmt.Sprintf("%s: lacks %s: change languages, or the model", subject, config.NameLanguages(lacking)))
		setup.Languages = []string{"en"}
	}
	c.conclude(subject, "connected, and the settings were accepted", connect(ctx, v.Model, setup))
}

// lackedBy returns the languages that a hosted model refuses where it accepts English.
func lackedBy(ctx context.Context, m realtime.Model, setup realtime.Setup) []string {
	languages := slices.Clone(setup.Languages)
	accepts := func(tag string) bool {
		setup.Languages = []string{tag}
		return m.Prepare(ctx, setup) == nil
	}
	if !accepts("en") {
		return nil
	}
	return slices.DeleteFunc(languages, accepts)
}

func connect(ctx context.Context, m realtime.Model, setup realtime.Setup) error {
	ctx, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	conn, err := m.Connect(ctx, setup)
	if err != nil {
		return err
	}
	return conn.Close()
}

// localVoice leaves out the voice's text model, which has a line of its own.
func (c *checker) localVoice(subject string, v *config.LocalVoice) {
	if err := v.CheckLanguages(c.languages()); err != nil {
		c.report(failed, subject+": "+err.Error())
	} else if unspoken := v.Unspoken(c.languages()); len(unspoken) > 0 {
		c.report(noted, fmt.Sprintf("%s: understands %s, but replies only in the first language", subject, config.NameLanguages(unspoken)))
	}
	parts, err := v.Parts()
	if err == nil {
		err = speech.CheckStore(c.store)
	}
	if err != nil {
		c.report(failed, subject+": "+err.Error())
	} else if c.installed(subject, parts) {
		c.conclude(subject, "the speech models load", c.loadSpeech(v.Name))
	}
}

func (c *checker) loadSpeech(voice string) error {
	engine, err := speech.Open(c.store)
	if err != nil {
		return err
	}
	detector, err := engine.Detector()
	if err != nil {
		return err
	}
	defer detector.Close()
	recogniser, err := engine.Recogniser()
	if err != nil {
		return err
	}
	defer recogniser.Close()
	speaker, err := engine.Voice(voice, speech.Manner{})
	if err != nil {
		return err
	}
	speaker.Close()
	return nil
}
