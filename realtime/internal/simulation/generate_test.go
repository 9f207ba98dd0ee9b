package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// generate returns the scenario of a seed.
func generate(seed uint64) []string {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), tags: 100}
	lines := []string{g.some("agent", 50, "greeting", 20, "firm", 30, "fallback", 25, "idle="+g.time(6*sec, 30*sec), 25, "context=200",
		4, "duration="+g.time(sec, 40*sec), 3, "tokens=1500", 3, "cents=2")}
	line := g.some("call", 50, "delay="+g.time(20*ms, 250*ms), 50, "flush-returns-marks") + g.formats()
	for n := g.pick(80, "1", 15, "2", 5, "3")[0]; n > '0'; n-- {
		lines = append(append(lines, line), g.call()...)
	}
	return lines
}

type generator struct {
	*rand.Rand
	tags  int
	now   time.Duration
	lines []timed
}

type timed struct {
	at   time.Duration
	text string
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(g.Int64N(int64(most-least)))).Truncate(ms)
}

func (g *generator) time(least, most time.Duration) string { return g.between(least, most).String() }

// pick takes pairs of a weight and a text, and returns one of the texts.
func (g *generator) pick(pairs ...any) (text string) {
	total := 0
	for i := 0; i < len(pairs); i += 2 {
		if total += pairs[i].(int); g.IntN(total) < pairs[i].(int) {
			text = pairs[i+1].(string)
		}
	}
	return text
}

// some adds to text each option of the pairs, with its chance in a hundred.
func (g *generator) some(text string, pairs ...any) string {
	for i := 0; i < len(pairs); i += 2 {
		if g.chance(pairs[i].(int)) {
			text += " " + pairs[i+1].(string)
		}
	}
	return text
}

func (g *generator) oneOf(texts ...string) string { return texts[g.IntN(len(texts))] }

// formats keeps resampling rare, since it costs more than all the rest of a call.
func (g *generator) formats() string {
	return g.pick(7650, "", 600, " line=text", 500, " line=alaw model=alaw fallback=alaw", 500, " line=pcm8 model=pcm8", 300, " line=alaw",
		300, " model=pcm8", 100, " line=pcm24 model=pcm24 fallback=pcm24", 20, " line=pcm16", 20, " model=pcm24", 10, " line=pcm16 model=pcm24")
}

func (g *generator) add(at time.Duration, text string) { g.lines = append(g.lines, timed{at, text}) }

func (g *generator) tag(words string) string {
	g.tags++
	return fmt.Sprintf("%s #%d", words, g.tags)
}

// call mixes the caller's turns with mishaps, of which some calls have none and some many.
func (g *generator) call() (lines []string) {
	g.now, g.lines = g.between(0, 3*sec), nil
	trouble := []int{0, 25, 50, 70}[g.IntN(4)]
	for range 1 + g.IntN(7) {
		g.turn()
		for g.chance(trouble) {
			g.mishap()
		}
		for g.chance(30) {
			g.add(g.now, g.when()+g.interjection())
		}
		if g.now += g.between(500*ms, 7*sec); g.chance(6) {
			g.now += g.between(10*sec, 30*sec)
		}
	}
	if g.chance(30) {
		g.add(g.between(0, g.now+5*sec), g.when()+g.pick(12, "hang-up", 2, "app-cancel", 2, "app-end", 4, `app-end "We must close now, goodbye."`))
	}
	slices.SortStableFunc(g.lines, func(a, b timed) int { return cmp.Compare(a.at, b.at) })
	for _, l := range g.lines {
		lines = append(lines, fmt.Sprintf("%.3fs %s", l.at.Seconds(), l.text))
	}
	return lines
}

// when aims most things at a moment that matters, since few would hit one by chance.
func (g *generator) when() string {
	if g.chance(25) {
		return ""
	}
	return g.on(g.oneOf(cues...), 0, []time.Duration{50 * ms, 500 * ms, 2 * sec}[g.IntN(3)])
}

func (g *generator) on(cue string, least, most time.Duration) string {
	return "on " + cue + " +" + g.time(least, most) + " "
}

func (g *generator) utter(words string) string {
	if g.chance(10) {
		return `type "` + words + `"`
	}
	length := g.between(200*ms, 500*ms) + time.Duration(strings.Count(words, " "))*g.between(100*ms, 400*ms)
	return fmt.Sprintf(`say "%s" for=%v`, words, length) + g.pick(80, "", 6, " transcript=lost", 12, " transcript="+g.time(400*ms, 4*sec), 2, " transcript=18s")
}

func (g *generator) turn() {
	switch kind := g.pick(45, "please", 6, "meanwhile", 15, "chat", 9, "tool", 5, "goodbye", 5, "operator", 3, "keys", 1, "television", 2, order, 1, "premium"); kind {
	case "please", "meanwhile":
		g.task(kind)
	case "tool":
		words := g.oneOf("look", "book", "pay")
		if g.add(g.now, g.utter(g.tag(words))); words != "look" {
			g.consent()
		}
	case "keys":
		g.add(g.now, `press "`+g.oneOf("1", "42#", "2718", "#")+`"`)
	case "television":
		for range 3 {
			g.add(g.now, `say "`+g.tag("chat")+`" for=`+g.oneOf("19.9s", "19.9s", "35s"))
			g.now += 20 * sec
		}
	case "operator":
		if g.chance(70) {
			g.add(g.now, g.some("next-transfer unanswered", 40, "takes-line", 70, "back="+g.time(sec, 9*sec), 20, "rings="+g.oneOf("300ms", "12s", "3m")))
		}
		fallthrough
	default:
		g.add(g.now, g.utter(g.tag(kind)))
	}
}

// task asks for work, and readies the caller for what it will bring.
func (g *generator) task(verb string) {
	steps := []string{verb}
	for range 1 + g.IntN(3) {
		step := g.pick(20, "look1", 16, "book1", 8, "book2", 14, "pay1", 4, "wire1", 22, "ask", 2, "guess", 4, "child", 2, "twins", 3, "spawn", 1, "book", 1, "nothing1")
		if steps = append(steps, step); step == "ask" || step == "guess" {
			g.answer()
		} else if step == "pay1" || step == "wire1" || step == "book1" {
			g.consent()
		}
	}
	g.add(g.now, g.utter(g.tag(strings.Join(steps, " "))))
	if g.chance(25) {
		g.add(g.now, g.on(g.oneOf("task", "task", "write", "finished", "question", "holding"), 0, sec)+g.utter(g.tag(g.oneOf("cancel", "rather book3", "status"))))
	}
}

func (g *generator) answer() {
	when := g.pick(6, g.on("asked", 0, 2*sec), 2, g.on("question-ending", 0, 600*ms), 1, g.on("question", 0, 2*sec), 1, g.on("asked", 7*sec, 10*sec))
	switch kind := g.pick(50, "tuesday", 12, "chat", 12, "pieces", 6, "never mind", 8, "keys", 6, "silence", 2, order); kind {
	case "silence":
	case "keys":
		g.add(g.now, when+`press "`+g.oneOf("7#", "123")+`"`)
	case "never mind":
		g.add(g.now, when+g.utter(kind))
	case "pieces":
		g.add(g.now, when+g.utter(g.tag("four one"))+" then="+g.time(300*ms, 1500*ms))
	default:
		if g.add(g.now, when+g.utter(g.tag(kind))); kind == "chat" {
			g.answer()
		}
	}
}

func (g *generator) consent() {
	when := g.pick(6, g.on("read-back", 0, 2*sec), 2, g.on("question-ending", 0, 700*ms), 1, g.on("question", 0, sec), 1, g.on("read-back", 7*sec, 10*sec))
	g.add(g.now, when+g.pick(40, g.utter("yes"), 8, g.utter("no"), 5, g.utter(roundaboutYes), 6, g.utter(g.tag("chat")), 3, g.utter("never mind"),
		3, g.utter("yes")+" then="+g.time(300*ms, 1200*ms), 10, `press "1"`, 3, `press "2"`, 8, `click "yes"`, 2, `click "no"`, 2, `click "yes" stale`,
		3, `app-inject "yes" role=user reply`, 3, g.utter("")))
	if g.chance(25) {
		g.consent()
	}
}

func (g *generator) interjection() string {
	return g.pick(20, g.utter("mm-hm"), 6, g.utter("yes"), 20, g.utter(""), 30, g.utter(g.tag("chat")), 4, g.utter(g.tag("goodbye")),
		3, `press "`+g.oneOf("1", "5#")+`"`, 2, `click "yes"`, 6, g.some(`app-say "`+g.tag("Please note")+`"`, 40, "firm"), 5, "app-interrupt",
		5, g.some(`app-inject "`+g.tag(g.oneOf("news", order))+`" role=`+g.oneOf("user", "data", "assistant"), 50, "reply"))
}

func (g *generator) mishap() {
	at := g.now + g.between(0, 3*sec)
	switch g.pick(28, "response", 16, "tool", 5, "step", 22, "link", 8, "unasked", 7, "marks", 11, "line", 3, "mute") {
	case "response":
		fault := g.pick(6, "fails", 3, "breaks-off", 1, "stalls", 1, "stalls-midway", 3, "empty", 4, "slow="+g.time(sec, 12*sec), 3, "long="+g.time(4*sec, 12*sec),
			2, "trickles", 3, "misreads", 4, "repeats", 1, "garbles", 3, "contrary", 2, "lingers="+g.time(300*ms, 4*sec))
		for range []int{1, 1, 2, 2, 6}[g.IntN(5)] {
			g.add(max(0, at-2*sec), "next-response "+fault)
		}
	case "tool":
		g.add(g.now, "next-tool "+g.oneOf("fails", "panics", "unknown", "orders", "takes=1m", "takes="+g.time(sec, 7*sec), "takes="+g.time(sec, 7*sec)))
	case "step":
		g.add(at, g.pick(2, "next-step fails", 1, "next-step panics", 1, "next-step takes=1m", 4, "next-step takes="+g.time(2*sec, 15*sec), 1, "next-summary "+g.oneOf("fails", "empty", "stalls", "slow=5s")))
	case "link":
		if g.chance(30) {
			g.add(g.now, g.pick(2, g.some("refuse for="+g.time(300*ms, 8*sec), 40, "both"), 2, "next-dial takes="+g.time(500*ms, 6*sec), 1, "next-dial takes=1m"))
		}
		g.add(at, g.when()+g.pick(6, "drop-link", 2, "expire in="+g.time(2*sec, 40*sec), 2, "lag by="+g.time(100*ms, 2500*ms)+" for="+g.time(sec, 8*sec)))
	case "unasked":
		g.add(at, g.when()+g.some("unasked", 30, "repeats", 5, "stalls", 5, "fails"))
	case "marks":
		g.add(at, g.some("marks", 50, "late="+g.time(100*ms, 3*sec), 70, "for="+g.time(sec, 15*sec)))
	case "line":
		g.add(at, g.when()+g.pick(12, "lose-line back="+g.time(100*ms, 12*sec), 2, "lose-line", 1, "lose-line back=31s", 5, "move-line", 1, "lose-line broken"))
	case "mute":
		g.add(at, g.when()+"mute for="+g.oneOf("2s", "10s", "40s"))
	}
}
