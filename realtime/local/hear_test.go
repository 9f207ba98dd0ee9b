package local

import (
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/internal/speech/speechtest"
)

func TestRealSpeechThroughAGuardedSpeakerphone(t *testing.T) {
	say := func(text string) audio.Frame { return speechtest.AtLevel(speechtest.Say(t, text), speechLevel) }
	ears := realEars(t)
	tr := trial{
		format: telephone, guarded: true, after: 2 * time.Second,
		room:    speechtest.Acoustics{Echo: -15, Delay: 120 * time.Millisecond, Speakerphone: true, Noise: roomNoise},
		replies: []audio.Frame{say("We open at six on weekdays and the kitchen closes at ten but the bar stays open until well after midnight.")},
	}
	if o := tr.run(t, ears)[0]; o.paused {
		t.Errorf("echo paused the reply: %+v", o)
	}
	for text, stops := range map[string]bool{"Okay.": false, "Wait.": true} {
		tr.sound = say(text)
		if o := tr.run(t, ears)[0]; !o.paused || o.stopped != stops || o.flush > 100*time.Millisecond {
			t.Errorf("%q: %+v", text, o)
		}
	}
	tr.sound, tr.guarded = audio.Frame{}, false
	if o := tr.run(t, ears)[0]; !o.paused {
		t.Errorf("with no guard the echo went unnoticed: %+v", o)
	}
}
