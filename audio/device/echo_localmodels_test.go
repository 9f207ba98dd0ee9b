//go:build device && cgo && localmodels

package device

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/internal/speech/speechtest"
)

// Replies is exported for the tests in package device_test.
var Replies = []string{
	"Good morning, you have reached the station hotel. What can I do for you?",
	"There is a double room free on the third floor, facing the garden.",
	"Bear with me while I look at next week.",
	"Breakfast is served from half past six until ten.",
	"Do you need a parking space as well?",
	"I am afraid the pool is closed for repairs until March.",
	"That would be ninety five pounds a night, with tax.",
	"Could you spell your surname for me, please?",
	"The airport bus stops just outside, every twenty minutes.",
	"Yes, dogs are welcome, though not in the restaurant.",
	"I have moved your booking to Thursday the twelfth.",
	"Check out is at eleven, but we can keep your luggage.",
	"Should I charge the card that we have on file?",
	"No, there is no fee if you cancel a day ahead.",
	"A cot can be put in the room at no extra cost.",
	"Let me read that back to you, to be sure.",
	"The quietest rooms are at the back, away from the lifts.",
	"Your confirmation number is four, eight, two, nine.",
	"I will send the details by email in a few minutes.",
	"Thank you for calling, and have a pleasant journey.",
}

// TestEchoInRooms prints the figures that docs/talk.md quotes.
func TestEchoInRooms(t *testing.T) {
	var replies []audio.Frame
	for _, text := range Replies {
		replies = append(replies, speechtest.SayAs(t, "", text))
	}
	for _, c := range []struct {
		name string
		acoustics
		skip    time.Duration // before every fourth reply, back and forth
		allowed int
	}{
		{name: "quiet", acoustics: acoustics{gain: -15, delay: 120 * time.Millisecond}},
		{name: "laptop", acoustics: laptop},
		{name: "loud", acoustics: acoustics{gain: 6, delay: 180 * time.Millisecond}},
		{name: "skipping", acoustics: laptop, skip: 30 * time.Millisecond},
		{name: "late", acoustics: acoustics{gain: -6, delay: 500 * time.Millisecond}},
		{name: "drifting", acoustics: acoustics{gain: -6, delay: 180 * time.Millisecond, drift: 50e-6}, allowed: 5},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := listen(t, c.acoustics)
			var interrupted, uncancelled int
			var first float64
			var settled []float64
			for i, reply := range replies {
				if i%4 == 3 {
					l.delay, c.skip = l.delay+c.skip, -c.skip
				}
				from := l.now()
				must(t, l.speaker.Play(reply))
				interrupted += min(1, len(l.wait(reply.Duration()+time.Second)))
				if start := from + l.delay; i == 0 {
					first = l.removed(start, start+2*time.Second)
				} else {
					settled = append(settled, l.removed(start, start+reply.Duration()))
				}
				boundaries, err := l.detector.NewStream().Feed(l.raw[echoFormat.Bytes(from):])
				must(t, err)
				uncancelled += min(1, len(boundaries))
			}
			slices.Sort(settled)
			t.Logf("false interruptions %d, uncancelled %d; removed %.0f dB in the first 2 s, and then a median of %.0f, at least %.0f",
				interrupted, uncancelled, first, settled[len(settled)/2], settled[0])
			if interrupted > c.allowed || uncancelled != len(replies) {
				t.Fail()
			}
			for _, above := range []float64{6, -6} {
				delays, recognised := l.bargeIns(replies, c.gain+above)
				t.Logf("a person at %+.0f dB: detected after %v, %d recognised", above, delays, recognised)
				if above > 0 && (len(delays) < len(bargeIns) || c.drift == 0 && recognised < len(bargeIns)) {
					t.Fail()
				}
			}
		})
	}
}

var bargeIns = []string{"Wait, make that six people.", "No, I meant on Friday.", "Stop, that is too expensive.", "Can you say that again?", "Sorry, I have to go now."}

// bargeIns has a person speak a second into replies, at a gain in dB over their level.
func (l *listener) bargeIns(replies []audio.Frame, gain float64) (delays []time.Duration, recognised int) {
	for i, text := range bargeIns {
		person := speechtest.Say(l.t, text)
		must(l.t, l.speaker.Play(replies[i]))
		if l.wait(time.Second) != nil {
			l.t.Errorf("the echo was detected before %q was said", text)
		}
		from := len(l.clean)
		l.say(person, Level(replies[i].Data)+gain-Level(person.Data))
		if detected := l.wait(4 * time.Second); detected != nil {
			delays = append(delays, detected[0])
		}
		if heard := speechtest.Transcribe(l.t, audio.Frame{Format: echoFormat, Data: l.clean[from:]}); speechtest.Contains(heard, text) {
			recognised++
		} else {
			l.t.Logf("%q was heard as %q", text, heard)
		}
	}
	return delays, recognised
}

// TestEchoSettles prints how far into the first reply a person can interrupt it.
func TestEchoSettles(t *testing.T) {
	reply, person := speechtest.SayAs(t, "", Replies[0]+" "+Replies[1]), speechtest.Say(t, bargeIns[0])
	for name, a := range map[string]acoustics{"laptop": laptop, "no echo": {gain: -200, delay: laptop.delay}} {
		var report []string
		for at := time.Second / 2; at <= 3*time.Second; at += time.Second / 2 {
			l := listen(t, a)
			must(t, l.speaker.Play(reply))
			l.wait(at)
			l.say(person, Level(reply.Data)-Level(person.Data))
			detected := l.wait(2 * time.Second)
			if report = append(report, fmt.Sprintf("from %v: %v", at, detected)); at >= 2*time.Second && detected == nil {
				t.Errorf("%s: a person went unheard %v in", name, at)
			}
		}
		t.Logf("%s: %v", name, report)
	}
}
