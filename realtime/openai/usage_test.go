package openai_test

import (
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/openai"
	"github.com/rtvoice/rtvoice/realtime/price"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent/llm"
)

func TestUsageComesUnderTheNameOfTheModelThatBillsIt(t *testing.T) {
	for _, want := range []struct {
		model              openai.Realtime
		voice, transcriber string
		transcription      llm.Usage
	}{
		{openai.Realtime{URL: realtimetest.URL}, "gpt-realtime-2.1", "gpt-transcribe", llm.Usage{Milliseconds: 1000}},
		{
			openai.Realtime{URL: realtimetest.URL + "?model=gpt-realtime-mini", Transcription: "gpt-4o-transcribe"},
			"gpt-realtime-mini", "gpt-4o-transcribe", llm.Usage{Input: 10, InputAudio: 10},
		},
	} {
		bubble(t, func(t *testing.T, c *call) {
			c.model, c.model.Dial = want.model, c.server.Dial
			c.connect()
			c.utter()
			c.respond("r1")
			wait(time.Second)
			heard, said := c.one(realtime.UtteranceText, ""), c.one(realtime.ResponseEnded, "r1")
			equal(t, "names", [3]string{said.Model, c.session().Model, heard.Model}, [3]string{want.voice, want.voice, want.transcriber})
			equal(t, "the transcriber's usage", heard.Usage, want.transcription)
			for _, s := range []realtime.Signal{heard, said} {
				if usd, known := price.Table(nil).Cost(s.Model, s.Usage); !known || usd <= 0 {
					t.Errorf("%s cost %v, known: %v", s.Model, usd, known)
				}
			}
		})
	}
}

func TestCachedAudioIsCountedApartFromCachedText(t *testing.T) {
	bubble(t, func(t *testing.T, c *call) {
		c.connect()
		c.inject(`{"type":"response.created","response":{"id":"x"}}`,
			`{"type":"response.done","response":{"id":"x","usage":{"input_tokens":900,"input_token_details":
			{"audio_tokens":500,"cached_tokens":640,"cached_tokens_details":{"text_tokens":384,"audio_tokens":256}}}}}`)
		equal(t, "usage", c.one(realtime.ResponseEnded, "").Usage, llm.Usage{Input: 900, InputAudio: 500, Cached: 640, CachedAudio: 256})
	})
}
