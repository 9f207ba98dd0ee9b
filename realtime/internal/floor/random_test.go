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
	away, closing bool
	leaving       bool // the model has asked to, and the user has not spoken since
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

	announcements map[string]bool // that have not been begun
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
	again    bool
	played   int
	excused  int // askings that the loss of the line may have voided
	playedAt time.Duration
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		t: t, seed: seed, rand: rand.New(rand.NewPCG(seed, 0)), announcements: map[string]bool{},
		unwritten: map[string]bool{}, spokenAt: map[string]time.Duration{}, speeches: map[string]*fakeSpeech{},
		calls: map[string]string{}, running: map[string]bool{}, results: map[string]*fakeResult{},
		questions: map[string]*fakeQuestion{},
	}
	c := Config{Greeting: w.chance(2), FirmGreeting: w.chance(3)}
	if w.chance(4) {
		c.IdleTimeout = 10 * time.Second
	}
	w.floor, w.offline = New(c), true
	if w.chance(3) {
		w.step(Greet{})
	}
	w.offline = false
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
	w.require(w.over || w.offline || w.away || w.state == Idle || w.onlyBackground() || w.deadline != Never, "a busy state has no deadline")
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
		w.require(!w.away, "speech resumes with nobody there")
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
	case Consent:
		q := w.questions[c.Question]
		w.require(q != nil && q.approval && (!c.Yes || q.played > 0 || q.again), "a key approves what has not been heard")
		delete(w.questions, c.Question)
	case Depart:
		w.require(w.leaving && !w.closing, "the model leaves without having asked to, or after the user spoke")
		w.require(w.playing == "" && !w.userSpeaking(), "the model leaves while somebody speaks")
		w.leaving, w.away = false, true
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
	w.require(!w.offline || c.Purpose == Notice || c.Purpose == Greeting && w.now == 0, "a lost model is asked to speak")
	w.require(!w.away, "speech begins with nobody there")
	w.require(!w.closing || c.Purpose == Farewell || c.Purpose == Announcement || c.Purpose == Notice, "a call that is ending goes on")
	w.require(!c.Firm || slices.Contains([]Purpose{Greeting, Announcement, Farewell, Notice}, c.Purpose), "ordinary speech is firm")
	since := w.now
	switch c.Purpose {
	case Result:
		r := w.results[c.Subject]
		w.require(r.submitted && !r.heard, "a result is announced unsubmitted, or again")
		since = r.since
	case Question:
		q := w.questions[c.Subject]
		w.require(q.played < maxAsks+q.excused, "a question is asked a third time")
		since = q.since
	case Announcement:
		delete(w.announcements, c.Subject)
	}
	w.require(!w.userSpeaking() || c.Firm || w.now-since >= patience, "speech begins over the user")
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
