package openai_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/openai"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
)

// utter sends a second each of silence, speech and silence.
func (c *call) utter() {
	c.hear(time.Second, false)
	c.hear(time.Second, true)
	c.hear(time.Second, false)
}

// story returns the utterances' signals in order, with ids numbered as they appear.
func (c *call) story() string {
	wait(0)
	names := map[realtime.SignalKind]string{
		realtime.UtteranceStarted: "started", realtime.UtteranceEnded: "ended",
		realtime.UtteranceText: "text", realtime.UtteranceLost: "lost",
	}
	numbers := map[string]int{}
	var story []string
	for _, s := range c.signals {
		if numbers[s.ID] == 0 {
			numbers[s.ID] = len(numbers) + 1
		}
		story = append(story, fmt.Sprint(names[s.Kind], numbers[s.ID], s.Text))
	}
	return fmt.Sprint(story)
}

func TestUtteranceTimesLeaveOutThePadding(t *testing.T) {
	for _, format := range []audio.Format{pcm, muLaw, aLaw} {
		for _, turns := range []openai.TurnDetection{{}, {Semantic: true}, {Threshold: 0.7, Padding: 120 * ms, Silence: 800 * ms}} {
			bubble(t, func(t *testing.T, c *call) {
				c.setup.Input, c.model.TurnDetection = format, turns
				c.server.Script(realtimetest.Transcript{Text: " Four.\n"})
				c.connect()
				equal(t, "format", c.Format(), format)
				c.utter()
				equal(t, "start", c.one(realtime.UtteranceStarted, "").At, time.Second)
				equal(t, "end", c.one(realtime.UtteranceEnded, "").At, 2*time.Second)
				equal(t, "billed time", c.one(realtime.UtteranceText, "").Usage.Milliseconds, 1000)
				equal(t, "signals", c.story(), "[started1 ended1 text1Four.]")
				equal(t, "responses", len(c.session().Responses), 0)
			})
		}
	}
}

func TestSpeechAtTheVeryStartIsNotPlacedInTheFuture(t *testing.T) {
	bubble(t, func(t *testing.T, c *call) {
		c.connect()
		c.hear(20*ms, true)
		equal(t, "start", c.one(realtime.UtteranceStarted, "").At, 20*ms)
	})
}

func TestLongFrameIsSentWhole(t *testing.T) {
	bubble(t, func(t *testing.T, c *call) {
		c.connect()
		c.hear(0, false)
		c.hear(2500*ms, false)
		equal(t, "received", c.session().Received, 2500*ms)
	})
}

func TestTranscriptsAreJoinedByItem(t *testing.T) {
	bubble(t, func(t *testing.T, c *call) {
		c.server.Script(realtimetest.Transcript{Text: "slow", Delay: 2 * time.Second}, realtimetest.Transcript{Text: "quick"}, realtimetest.Transcript{})
		c.connect()
		for range 3 {
			c.utter()
		}
		wait(time.Minute)
		equal(t, "signals", c.story(), "[started1 ended1 started2 ended2 text2quick started3 ended3 text3 text1slow]")
	})
}

func TestUtteranceWithoutATranscriptIsLostOnce(t *testing.T) {
	for want, transcript := range map[string]realtimetest.Transcript{
		"transcription failed": {Fail: true},
		"no transcript came":   {Text: "late", Delay: time.Minute},
	} {
		bubble(t, func(t *testing.T, c *call) {
			c.server.Script(transcript)
			c.connect()
			c.utter()
			wait(16 * time.Second)
			mentions(t, c.one(realtime.UtteranceLost, "").Err, want)
			wait(time.Minute)
			equal(t, "signals", c.story(), "[started1 ended1 lost1]")
		})
	}
}

func TestUtteranceIsLostAtOnceWithTranscriptionOff(t *testing.T) {
	bubble(t, func(t *testing.T, c *call) {
		c.model.Transcription = openai.Off
		c.connect()
		c.utter()
		equal(t, "signals", c.story(), "[started1 ended1 lost1]")
		c.must(c.one(realtime.UtteranceLost, "").Err)
	})
}

func TestUtteranceSignalsSurviveMissingAndRepeatedEvents(t *testing.T) {
	event := func(kind, id string) string {
		return fmt.Sprintf(`{"type":"input_audio_buffer.%s","item_id":%q}`, kind, id)
	}
	text := func(id string) string {
		return fmt.Sprintf(`{"type":"conversation.item.input_audio_transcription.completed","item_id":%q,"transcript":"!","usage":{"type":"duration","seconds":1}}`, id)
	}
	for want, events := range map[string][]string{
		"[started1 ended1 text1!]":                       {event("speech_started", "a"), event("speech_started", "a"), event("committed", "a"), text("a"), text("a")},
		"[started1 ended1 text1! started2 ended2 lost2]": {event("committed", "a"), text("a"), event("speech_started", "b"), event("speech_stopped", "b")},
		"[started1 ended1 lost1 started2 ended2 text2!]": {event("speech_started", "a"), event("speech_started", "b"), text("b")},
		"[started1 ended1 started2 text1!]":              {event("speech_started", "a"), event("speech_stopped", "a"), event("speech_started", "b"), event("committed", "a"), text("a")},
		"[started1 ended1 text1! started2]":              {event("speech_started", "a"), event("speech_stopped", "a"), text("a"), event("committed", "a"), event("speech_started", "b")},
	} {
		bubble(t, func(t *testing.T, c *call) {
			c.connect()
			c.inject(events...)
			wait(time.Minute)
			equal(t, "signals", c.story(), want)
		})
	}
}
