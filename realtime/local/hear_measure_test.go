//go:build localmodels

package local

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/internal/speech"
	"github.com/rtvoice/rtvoice/internal/speech/pcm"
	"github.com/rtvoice/rtvoice/internal/speech/speechtest"
)

// material is who speaks. Constants and word lists are fitted to the tuning set, and
// docs/interruptions.md has the figures of the reported one.
type material struct {
	name      string
	assistant string
	callers   []string
	passages  []string
	seed      uint64
}

var materials = []material{
	{"tuning", speech.DefaultVoice, []string{speech.John, "espeak:en-us"}, []string{
		"We open at six on weekdays and at noon on Saturdays. The kitchen closes at ten, but the bar stays open until midnight.",
		"There is a car park behind the building, which is free after five. Otherwise the number twelve bus stops just outside.",
		"Sure. The set menu has three courses, and the soup changes each week. Children can have half portions of most dishes.",
	}, 1},
	{"reported", speech.John, []string{speech.Cori, speech.DefaultVoice, "espeak:en-gb", "espeak:en-us+f3"}, []string{
		"Your parcel left the warehouse on Tuesday morning. It should reach the depot tonight, and a driver will bring it before lunch.",
		"Of course. To change the password, open the settings page and choose security. We will then send a short code to your phone.",
		"The first train leaves at a quarter past seven, from platform two. You change once, and the whole journey takes three hours.",
	}, 2},
}

// The labels are model-labelled. Piper spells "mm-hmm" out, so it is given "um-hum".
var (
	acknowledgements = []string{
		"Um-hum.", "Uh-huh.", "Hmm.", "Aha.", "Yeah.", "Yes.", "Yep.", "Okay.", "Right.", "I see.", "Sure.", "Got it.", "All right.", "Oh, okay.", "Go on.",
	}
	interruptions = []string{
		"Stop.", "Wait.", "No.", "Hold on.", "Hang on.", "What?", "Sorry?", "Pardon?", "Cancel.", "Wrong.", "Not that.", "Enough.", "Repeat.", "Hello?", "No, no.",
	}
)

func say(t *testing.T, voice, text string) audio.Frame {
	if name, ok := strings.CutPrefix(voice, "espeak:"); ok {
		return speechtest.AtLevel(speechtest.Espeak(t, name, strings.Replace(text, "Um-hum.", "[[m-h'm-]]", 1)), speechLevel)
	}
	return speechtest.AtLevel(speechtest.SayAs(t, voice, text), speechLevel)
}

func (m material) replies(t *testing.T) (replies []audio.Frame) {
	for _, passage := range m.passages {
		replies = append(replies, say(t, m.assistant, passage))
	}
	return replies
}

// noise returns one to three decaying bursts through a resonance. With a buzz in
// them they are like coughs, and without, like knocks and rustles.
func noise(random *rand.Rand, buzz float64) audio.Frame {
	var samples []float32
	for range 1 + random.IntN(3) {
		length, period := 1000+random.IntN(4000), 60+random.IntN(80)
		pull := 2 * 0.96 * math.Cos(2*math.Pi*(300+1500*random.Float64())/pcm.Rate)
		var y1, y2 float64
		for i := range length {
			x := random.NormFloat64()
			if i%period == 0 {
				x += buzz
			}
			y1, y2 = x+pull*y1-0.96*0.96*y2, y1
			samples = append(samples, float32(0.005*y1*math.Exp(-3*float64(i)/float64(length))))
		}
	}
	return speechtest.AtLevel(audio.Frame{Format: pcm.Heard, Data: pcm.Bytes(samples)}, speechLevel)
}

type tally struct {
	all, unnoticed, resumed, stopped int
	detection, flush, gap            []time.Duration
}

func (c *tally) add(o outcome) {
	switch c.all++; {
	case o.stopped:
		c.stopped++
	case o.paused:
		c.resumed, c.gap = c.resumed+1, append(c.gap, o.gap)
	default:
		c.unnoticed++
	}
	if o.paused {
		c.detection, c.flush = append(c.detection, o.detection), append(c.flush, o.flush)
	}
}

func quantiles(times []time.Duration) string {
	if len(times) == 0 {
		return "none"
	}
	slices.Sort(times)
	return fmt.Sprint("median ", times[len(times)/2], ", 95% ", times[len(times)*95/100], ", most ", times[len(times)-1])
}

func (c *tally) String() string {
	return fmt.Sprintf("%d: %d unnoticed, %d resumed, %d stopped; detection %s; flush %s; pause %s",
		c.all, c.unnoticed, c.resumed, c.stopped, quantiles(c.detection), quantiles(c.flush), quantiles(c.gap))
}

func TestMeasureShortSoundsOverAReply(t *testing.T) {
	for _, m := range materials {
		t.Run(m.name, func(t *testing.T) {
			ears, replies, random := realEars(t), m.replies(t), rand.New(rand.NewPCG(m.seed, 0))
			tallies := map[string]*tally{}
			try := func(kind, source, label string, sound audio.Frame) {
				for _, format := range []audio.Format{telephone, wideband} {
					o := trial{
						format: format, room: speechtest.Acoustics{Noise: roomNoise}, replies: replies[random.IntN(len(replies)):][:1],
						sound: sound, after: time.Duration(50+random.IntN(100)) * 20 * time.Millisecond,
					}.run(t, ears)[0]
					if o.stopped != (kind == "interruption") {
						t.Logf("%s, %v, %q was heard as %q; paused: %v", source, format, label, o.heard, o.paused)
					}
					engine, _, isEspeak := strings.Cut(source, ":")
					if !isEspeak && kind != "noise" {
						engine = "piper"
					}
					for _, key := range []string{kind, fmt.Sprint(kind, ", ", engine, ", ", format)} {
						if tallies[key] == nil {
							tallies[key] = new(tally)
						}
						tallies[key].add(o)
					}
				}
			}
			for _, caller := range m.callers {
				for _, text := range acknowledgements {
					try("acknowledgement", caller, text, say(t, caller, text))
				}
				for _, text := range interruptions {
					try("interruption", caller, text, say(t, caller, text))
				}
			}
			for i := range 16 {
				try("noise", "bursts", fmt.Sprint(i), noise(random, float64(i%2*30)))
			}
			for _, key := range slices.Sorted(maps.Keys(tallies)) {
				t.Log(key, tallies[key])
			}
			// These bounds catch a regression. They are not the figures.
			if c := tallies["interruption"]; c.stopped < c.all*3/4 || slices.Max(c.flush) > 100*time.Millisecond {
				t.Errorf("interruptions: %v", c)
			}
			if c := tallies["acknowledgement"]; c.stopped > c.all/2 {
				t.Errorf("acknowledgements: %v", c)
			}
		})
	}
}

func TestMeasureEcho(t *testing.T) {
	const ms = time.Millisecond
	conditions := []struct{ echo, delay, late int }{
		{0, 0, 0}, {-25, 120, 0}, {-15, 40, 0}, {-15, 120, 0}, {-15, 600, 0}, {-15, 120, 1000}, {-6, 250, 0},
	}
	for _, m := range materials {
		t.Run(m.name, func(t *testing.T) {
			ears, replies := realEars(t), m.replies(t)
			var sounds []audio.Frame
			for i := range 8 {
				sounds = append(sounds, say(t, m.callers[i%len(m.callers)], []string{"Stop.", "Wait.", "Hold on."}[i%3]))
			}
			for _, c := range conditions {
				random := rand.New(rand.NewPCG(m.seed, 0))
				var off, on, usual, quiet, aside tally
				for i, sound := range sounds {
					tr := trial{
						format: []audio.Format{telephone, wideband}[i/4], late: time.Duration(c.late) * ms,
						room:    speechtest.Acoustics{Echo: float64(c.echo), Noise: roomNoise, Speakerphone: true},
						replies: slices.Concat(replies[i%3:], replies[:i%3]),
					}
					if c.delay > 0 { // each delay has its own reflections
						tr.room.Delay = time.Duration(c.delay+i-4) * ms
					}
					off.add(tr.run(t, ears)[0])
					tr.guarded = true
					for _, o := range tr.run(t, ears) {
						on.add(o)
					}
					// The sounds are made over the first reply, or over the second.
					tr.replies, tr.after = tr.replies[:1+(i+i/4)%2], time.Duration(100+random.IntN(100))*20*ms
					try := func(into *tally, sound audio.Frame) {
						tr.sound = sound
						outcomes := tr.run(t, ears)
						into.add(outcomes[len(outcomes)-1])
					}
					try(&usual, sound)
					try(&quiet, speechtest.AtLevel(sound, speechLevel-12))
					try(&aside, say(t, m.callers[i%len(m.callers)], "Okay."))
				}
				t.Logf("%+v\nsilent, no guard %v\nsilent %v\ninterruption %v\nquiet interruption %v\nokay %v", c, &off, &on, &usual, &quiet, &aside)
				if on.stopped > 1 || c.echo <= -15 && usual.stopped < usual.all/2 {
					t.Errorf("%+v: the guard lets echo through, or keeps the caller out", c)
				}
			}
		})
	}
}
