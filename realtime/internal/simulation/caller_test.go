package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
)

// caller is the person, and their end of the line.
type caller struct {
	format audio.Format
	delay  time.Duration // before audio that the line is given begins to play
	line   *line
	broken bool

	level      int16         // of what they are saying now
	recorded   time.Duration // until when, on the call's clock
	clock      time.Duration // how much
	mutedUntil time.Duration
	spoilt     span // from when marks were first lost or late, until they last were
	markDelay  time.Duration

	spoken []*utterance
	typed  []*utterance
	keys   []*utterance // and clicks, whose words are yes or no
	pieces []*piece
	away   []span // when they had no line
	hungUp time.Duration
}

// utterance is something that the caller said, typed, keyed or clicked.
type utterance struct {
	span
	words    string
	options  options
	clock    time.Duration // how much the line had recorded when it began
	length   time.Duration // as recorded
	hearings []*hearing
	question string // that a click was for
}

// tagged reports whether no other turn of the scenario has these words.
func tagged(words string) bool { return strings.Contains(words, "#") }

func (w *world) pickUp() {
	w.caller = caller{
		format: formats[w.script.options.text("line")], delay: w.script.options.duration("delay", 0),
		line: w.newLine(), spoilt: span{never, 0}, hungUp: never,
	}
	var tick func()
	tick = func() {
		w.record()
		w.reviewRest()
		w.after(500*ms, "microphone", tick)
	}
	w.after(253*ms, "microphone", tick)
}

// record sends what the microphone has picked up. For speed its frames are long,
// and end wherever something happens.
func (w *world) record() {
	c := &w.caller
	d := (w.now() - c.recorded).Truncate(cell)
	if c.recorded += d; d == 0 || c.format.IsZero() || !c.line.up() || w.now() <= c.mutedUntil {
		return
	}
	if c.clock += d; c.level != 0 {
		c.spoken[len(c.spoken)-1].length += d
	}
	f := steady(c.format, c.level, d)
	c.line.report(func(to realtime.Input) { to.Audio(f) })
}

func (w *world) say(a action) {
	c := &w.caller
	if c.format.IsZero() {
		w.typeIn(a.words)
		return
	}
	if c.level != 0 || !c.line.up() || w.now() <= c.mutedUntil {
		return
	}
	w.record()
	u := &utterance{span: span{w.now(), never}, clock: c.clock, words: a.words, options: a.options}
	c.level, c.spoken = levelOf(len(c.spoken)), append(c.spoken, u)
	w.after(100*ms, "microphone", w.record)
	w.after(a.options.duration("for", 600*ms), "caller", func() {
		if u.to == never {
			w.stopSpeaking()
		}
		if pause := a.options.duration("then", 0); pause > 0 {
			w.after(pause, "caller", func() { w.say(action{words: "no wait, seven two"}) })
		}
	})
}

func (w *world) stopSpeaking() {
	if c := &w.caller; c.level != 0 {
		w.record()
		c.level, c.spoken[len(c.spoken)-1].to = 0, w.now()
		w.after(endOfSpeech+2*cell, "microphone", w.record)
	}
}

func (w *world) typeIn(words string) {
	if c := &w.caller; c.line.up() && words != "" {
		w.record()
		c.typed = append(c.typed, &utterance{span: span{w.now(), w.now()}, clock: c.clock, words: words})
		c.line.report(func(to realtime.Input) { to.Text(words) })
	}
}

func (w *world) press(a action) {
	for i, key := range strings.Split(a.words, "") {
		w.after(time.Duration(i)*310*ms, "caller", func() {
			if c := &w.caller; c.line.up() {
				w.record()
				c.keys = append(c.keys, &utterance{span: span{w.now(), w.now()}, clock: c.clock, words: key})
				c.line.report(func(to realtime.Input) { to.Digit(key) })
			}
		})
	}
}

// click answers the last approval that the page has shown or, if it is stale, the first.
func (w *world) click(a action) {
	id := ""
	for _, e := range w.events {
		if e.Type == realtime.QuestionOpened && (id == "" || !a.options.has("stale")) {
			id = e.ID
		}
	}
	if c := &w.caller; c.line.up() && id != "" {
		c.keys = append(c.keys, &utterance{span: span{w.now(), w.now()}, words: a.words, question: id})
		c.line.report(func(to realtime.Input) { to.Answer(id, a.words == "yes") })
	}
}

// mute stops the audio altogether, even in the middle of a word.
func (w *world) mute(a action) {
	if w.caller.level != 0 {
		w.saw("muted in mid-word")
	}
	w.stopSpeaking()
	w.record()
	w.caller.mutedUntil = w.now() + a.options.duration("for", 5*sec)
}

func (w *world) spoilMarks(a action) {
	c := &w.caller
	c.spoilt = span{min(c.spoilt.from, w.now()), w.now() + a.options.duration("for", never)}
	c.markDelay = a.options.duration("late", never)
}

func (w *world) loseLine(a action) {
	c := &w.caller
	if !c.line.up() {
		return
	}
	if a.options.has("broken") {
		c.broken = true
		return
	}
	w.stopSpeaking()
	c.line.cut(realtime.ErrLineLost)
	c.away = append(c.away, span{w.now(), never})
	if back := a.options.duration("back", never); back != never {
		w.after(back, "caller", w.replaceLine)
	}
}

func (w *world) replaceLine() {
	c := &w.caller
	if c.hungUp != never || !c.line.listening {
		return
	}
	w.record()
	old, l := c.line, w.newLine()
	if old.gone == never {
		w.saw("line moved")
		old.gone = w.now()
		old.silence()
	} else if i := slices.IndexFunc(c.away, func(s span) bool { return s.to == never }); i >= 0 {
		c.away[i].to = w.now()
	}
	c.line = l
	w.helpers.Go(func() { _ = w.session.ReplaceLine(l) }) // refused if the call is ending
}

func (w *world) hangUp() {
	if c := &w.caller; c.hungUp == never {
		c.hungUp = w.now()
		c.line.cut(nil)
	}
}
