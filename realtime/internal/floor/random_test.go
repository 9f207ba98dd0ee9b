package floor

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestRandomCalls throws events at the machine in random orders, checks the
// rules on every command, and then lets the call run down: nothing may be left owed.
func TestRandomCalls(t *testing.T) {
	for seed := range uint64(1500) {
		w := newWorld(t, seed)
		for i := 0; i < 150 && !w.over; i++ {
			w.wait(time.Duration(w.rand.ExpFloat64() * float64(700*time.Millisecond)))
			w.meddle()
		}
		w.runDown()
	}
}

// world plays the session's part, and keeps its own account of the call.
type world struct {
	t     *testing.T
	seed  uint64
	rand  *rand.Rand
	floor *Floor
	log   []string
	ids   int

	now, deadline time.Duration
	over, offline bool
	state         State

	speaking     string
	speakingFrom time.Duration
	unwritten    map[string]bool // utterances without a transcript yet
	spokenAt     map[string]time.Duration

	speeches  map[string]*fakeSpeech
	playing   string
	calls     map[string]string // "made" or "accepted"
	running   map[string]bool   // true in the background
	results   map[string]*fakeResult
	questions map[string]*fakeQuestion
}

type fakeSpeech struct {
	Respond
	sounded, ended bool
}

type fakeResult struct {
	since            time.Duration
	submitted, heard bool
}

type fakeQuestion struct {
	approval bool
	since    time.Duration
	sounded  bool
	played   int
	playedAt time.Duration
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		t: t, seed: seed, rand: rand.New(rand.NewPCG(seed, 0)), floor: New(Config{Greeting: seed%2 == 0}),
		unwritten: map[string]bool{}, spokenAt: map[string]time.Duration{}, speeches: map[string]*fakeSpeech{},
		calls: map[string]string{}, running: map[string]bool{}, results: map[string]*fakeResult{},
		questions: map[string]*fakeQuestion{},
	}
	w.step(Connected{})
	return w
}

func (w *world) require(ok bool, rule string) {
	if !ok {
		w.t.Fatalf("seed %d: %s\n%s", w.seed, rule, strings.Join(w.log[max(0, len(w.log)-40):], "\n"))
	}
}

func (w *world) id(prefix string) string {
	w.ids++
	return fmt.Sprint(prefix, w.ids)
}

func (w *world) chance(n int) bool { return w.rand.IntN(n) == 0 }

func pick[V any](w *world, m map[string]V) string {
	if len(m) == 0 {
		return ""
	}
	return slices.Sorted(maps.Keys(m))[w.rand.IntN(len(m))]
}

func (w *world) wait(d time.Duration) {
	until := w.now + d
	for w.deadline <= until {
		w.now = w.deadline
		w.step(Tick{})
	}
	w.now = until
}

func (w *world) step(in Input) {
	var out []Command
	out, w.deadline = w.floor.Step(w.now, in)
	w.log = append(w.log, fmt.Sprintf("%v %T%v => %s", w.now, in, in, render(out, true)))
	for _, c := range out {
		w.require(!w.over, "a command follows the hang-up")
		w.check(c)
	}
	w.require(w.deadline > w.now, "the deadline is not in the future")
	w.require(w.over || w.offline || w.state == Idle || w.onlyBackground() || w.deadline != Never, "a busy state has no deadline")
}

// onlyBackground reports whether the call is busy only with tasks that nobody waits
// for. Their own timeouts are the deadline.
func (w *world) onlyBackground() bool {
	return len(w.running) > 0 && len(w.speeches) == 0 && !slices.Contains(slices.Collect(maps.Values(w.running)), false)
}

func (w *world) check(command Command) {
	switch c := command.(type) {
	case Respond:
		w.checkRespond(c)
		w.speeches[c.ID], w.playing = &fakeSpeech{Respond: c}, c.ID
	case Play:
		w.require(w.speeches[c.ID] != nil && w.playing == "", "two speeches play at once")
		w.require(!w.userSpeaking(), "speech resumes over the user")
		w.playing = c.ID
	case Pause:
		w.require(w.playing == c.ID, "what is paused is not playing")
		w.playing = ""
	case Cancel:
		w.close(c.ID)
	case Release:
		w.close(c.ID)
	case Accept:
		w.require(w.calls[c.Call] == "made", "a call is decided twice")
		w.calls[c.Call] = "accepted"
	case Refuse:
		w.require(w.calls[c.Call] == "made", "a call is decided twice")
		delete(w.calls, c.Call)
	case Submit:
		w.require(!w.results[c.Task].submitted, "a result is submitted twice")
		w.results[c.Task].submitted = true
	case Heard:
		r := w.results[c.Task]
		w.require(r.submitted && !r.heard, "a result is heard twice, or unsubmitted")
		r.heard = true
	case Answer:
		q := w.questions[c.Question]
		w.require(q != nil && q.sounded && c.Text != "", "an answer has no heard question")
		for _, u := range strings.Fields(c.Text) {
			w.require(!q.approval || q.played > 0 && w.spokenAt[u] >= q.playedAt, "consent began before its question ended")
		}
		delete(w.questions, c.Question)
	case NoAnswer:
		w.require(w.questions[c.Question] != nil, "a question is closed twice")
		delete(w.questions, c.Question)
	case State:
		w.state = c
	case HangUp:
		w.over = true
	}
}

func (w *world) checkRespond(c Respond) {
	w.require(w.playing == "", "two speeches play at once")
	w.require(!w.offline || c.Purpose == Notice, "a lost model is asked to speak")
	since := w.now
	switch c.Purpose {
	case Result:
		r := w.results[c.Subject]
		w.require(r.submitted && !r.heard, "a result is announced unsubmitted, or again")
		since = r.since
	case Question:
		q := w.questions[c.Subject]
		w.require(q.played < maxAsks, "a question is asked a third time")
		since = q.since
	}
	w.require(!w.userSpeaking() || w.now-since >= patience, "speech begins over the user")
}

func (w *world) userSpeaking() bool {
	return w.speaking != "" && w.now-w.speakingFrom < longestUtterance
}

func (w *world) close(id string) {
	w.require(w.speeches[id] != nil, "a speech ends twice")
	delete(w.speeches, id)
	if w.playing == id {
		w.playing = ""
	}
}

func (w *world) meddle() {
	switch w.rand.IntN(16) {
	case 0, 1:
		w.userTalks()
	case 2:
		if u := pick(w, w.unwritten); u != "" {
			delete(w.unwritten, u)
			w.step([]Transcribed{{ID: u, Text: u}, {ID: u, Text: u}, {ID: u}, {ID: u, Lost: true}}[w.rand.IntN(4)])
		}
	case 3:
		if id := pick(w, w.speeches); id != "" && !w.speeches[id].ended {
			call := w.id("c")
			w.calls[call] = "made"
			w.step(Called{id, call})
		}
	case 4, 5:
		w.endCall(pick(w, w.calls))
	case 6:
		if t := pick(w, w.running); t != "" {
			q := Asked{ID: w.id("q"), Task: t, Approval: w.chance(2), Again: w.chance(4)}
			w.questions[q.ID] = &fakeQuestion{approval: q.Approval, since: w.now, sounded: q.Again}
			w.step(q)
		}
	case 7:
		if w.chance(3) {
			w.finish(pick(w, w.running))
		}
	case 8:
		w.mishap()
	default:
		w.advance(pick(w, w.speeches), w.chance(12))
	}
}

func (w *world) userTalks() {
	if u := w.speaking; u != "" {
		w.speaking, w.unwritten[u] = "", true
		w.step(UserEnded{u, 500 * time.Millisecond})
		return
	}
	in := UserStarted{
		ID: w.id("u"), Clock: w.now - time.Duration(w.rand.IntN(600))*time.Millisecond,
		Played: 2 * time.Second, Left: time.Duration(w.rand.IntN(3)) * time.Second,
	}
	w.spokenAt[in.ID] = in.Clock
	if w.offline || w.chance(4) {
		w.step(Typed{in, in.ID})
		return
	}
	w.speaking, w.speakingFrom = in.ID, w.now
	w.step(in)
}

func (w *world) mishap() {
	switch n := w.rand.IntN(6); {
	case w.offline:
		w.offline = false
		w.step(Connected{})
	case n == 0:
		w.offline, w.speaking = true, ""
		clear(w.unwritten)
		w.step(Disconnected{})
	case n == 1:
		w.step(Withdrawn{pick(w, w.questions)})
	case n == 2:
		w.wait(20 * time.Second)
	default:
		id := w.id("x")
		w.speeches[id] = &fakeSpeech{}
		w.step(Unasked{id})
	}
}

func (w *world) endCall(call string) {
	if w.calls[call] != "accepted" {
		return
	}
	delete(w.calls, call)
	if w.chance(4) {
		w.step(Returned{call})
		return
	}
	task := w.id("t")
	w.running[task] = w.chance(5)
	w.step(HandedOff{Call: call, Task: task, Background: w.running[task]})
}

func (w *world) finish(task string) {
	if task != "" {
		delete(w.running, task)
		w.results[task] = &fakeResult{since: w.now}
		w.step(Finished{task})
	}
}

// advance takes a speech one stage on.
func (w *world) advance(id string, fail bool) {
	switch s := w.speeches[id]; {
	case s == nil:
	case !s.ended && (s.sounded || fail):
		s.ended = true
		w.step(Ended{ID: id, Length: time.Minute, Failed: fail})
	case !s.ended:
		s.sounded = true
		if q := w.questions[s.Subject]; q != nil {
			q.sounded = true
		}
		w.step(Sounded{id})
	case w.playing == id:
		if q := w.questions[s.Subject]; q != nil && !w.floor.speech.failed {
			q.played, q.playedAt = q.played+1, w.now
		}
		w.step(Played{id, w.now})
	}
}

func (w *world) runDown() {
	w.offline = false
	w.step(Connected{})
	if w.speaking != "" {
		w.userTalks()
	}
	for i := 0; !w.over && (w.state != Idle || len(w.running) > 0); i++ {
		w.require(i < 2000, "the call never comes to rest")
		w.advance(pick(w, w.speeches), false)
		w.endCall(pick(w, w.calls))
		w.finish(pick(w, w.running))
		w.wait(200 * time.Millisecond)
	}
	if w.over {
		return
	}
	w.require(len(w.speeches)+len(w.calls)+len(w.questions) == 0, "a speech, call or question is left open")
	for _, r := range w.results {
		w.require(r.submitted, "a result was never announced")
	}
}
