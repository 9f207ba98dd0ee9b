package simulation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
)

const (
	ms    = time.Millisecond
	sec   = time.Second
	never = time.Duration(1 << 60)
	// cueWait is how long after a script's last line its cues still count, and
	// restWait how long the call then has to come to rest.
	cueWait  = 20 * sec
	restWait = 10 * time.Minute
)

// stage is what the calls of one scenario share. They follow one another.
type stage struct {
	options    options
	agent      *realtime.Agent
	renditions []*rendition

	// mu guards all of the stage and its worlds. It is never held over a call into the session.
	mu      sync.Mutex
	world   *world
	verdict verdict
}

// verdict is what came of a scenario.
type verdict struct {
	breaches []breach
	arose    map[string]int
	calls    int
	trace    []entry // only if it was asked for
	tracing  bool
}

type breach struct {
	rule, call  int
	check, what string
}

type entry struct {
	call int
	at   time.Duration
	text string
}

// world is all that surrounds one session, and its record of the call.
//
// One goroutine, in direct, makes everything happen: one thing at each instant, and
// only once the session has come to rest. So a scenario runs the same way each time,
// but for races within the session, which no rule may depend on.
type world struct {
	*stage
	script  script
	number  int
	began   time.Time
	agenda  []appointment // in order
	wake    chan struct{}
	over    chan struct{}
	helpers sync.WaitGroup
	armed   []action
	next    map[string][]options // what is wrong with the next response, tool, dial…

	session *realtime.Session
	cancel  context.CancelFunc
	caller  caller
	voice   voice

	events    []realtime.Event
	state     string
	runs      []*toolRun
	journal   int
	replies   []string        // that clarify has given to a text model
	firm      []string        // the application's uninterruptible words
	silenced  []time.Duration // when it interrupted
	ordered   time.Duration   // when it ended the call
	transfers []span
	resting   bool          // the script is over
	restless  bool          // and the call did not come to rest
	rested    time.Duration // when the session then said that it was idle
	returned  time.Duration // from Run
	result    *realtime.Result
	err       error
}

type appointment struct {
	at time.Duration
	by string // orders those that racing goroutines make for one instant
	do func()
}

type span struct{ from, to time.Duration }

func (s span) holds(t time.Duration) bool { return s.from <= t && t <= s.to }

func (w *world) now() time.Duration { return time.Since(w.began) }

func (w *world) after(d time.Duration, by string, do func()) {
	a := appointment{w.now() + d, by, do}
	i, _ := slices.BinarySearchFunc(w.agenda, a, func(other, a appointment) int {
		return cmp.Or(cmp.Compare(other.at, a.at), cmp.Compare(other.by, a.by), -1)
	})
	w.agenda = slices.Insert(w.agenda, i, a)
	poke(w.wake)
}

func poke(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// require is how every rule is checked.
func (w *world) require(ok bool, rule int, format string, args ...any) {
	if !ok {
		w.verdict.breaches = append(w.verdict.breaches, breach{rule, w.number, format, fmt.Sprintf(format, args...)})
	}
}

// saw counts a situation that has really arisen.
func (w *world) saw(situation string) {
	w.verdict.arose[situation]++
	w.log("(%s)", situation)
}

func (w *world) log(format string, args ...any) {
	if w.verdict.tracing {
		w.verdict.trace = append(w.verdict.trace, entry{w.number, w.now(), fmt.Sprintf(format, args...)})
	}
}

// fault takes what the scenario has in store for the next thing of a kind.
func (w *world) fault(kind string) (o options) {
	if list := w.next[kind]; len(list) > 0 {
		o, w.next[kind] = list[0], list[1:]
	}
	return o
}

// await parks one of the session's goroutines. It takes the next fault of a kind, and
// waits for as long as takes says.
func (w *world) await(ctx context.Context, kind, by string, takes func(options) time.Duration) (options, error) {
	done := make(chan options, 1)
	w.mu.Lock()
	w.after(0, by, func() {
		if ctx.Err() == nil {
			o := w.fault(kind)
			w.after(takes(o), by, func() { done <- o })
		}
	})
	w.mu.Unlock()
	select {
	case o := <-done:
		return o, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-w.over:
		return nil, context.Canceled
	}
}

// hold runs one call and judges it.
func (s *stage) hold(sc script) {
	s.mu.Lock()
	s.verdict.calls++
	w := &world{
		stage: s, script: sc, number: s.verdict.calls, began: time.Now(), wake: make(chan struct{}, 1), over: make(chan struct{}),
		next: map[string][]options{}, ordered: never, rested: never, returned: never,
	}
	s.world = w
	w.pickUp()
	w.schedule()
	s.mu.Unlock()

	var err error
	if w.session, err = s.agent.NewSession(w.caller.line, w.call()); err != nil {
		panic(err)
	}
	var ctx context.Context
	ctx, w.cancel = context.WithCancel(context.Background())
	defer w.cancel()
	events := w.session.Events()
	w.helpers.Go(func() {
		for e := range events {
			w.observe(e)
		}
	})
	w.helpers.Go(func() {
		result, err := w.session.Run(ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		w.result, w.err, w.returned = result, err, w.now()
		w.caller.line.silence()
		poke(w.wake)
	})
	w.direct()
	close(w.over)
	if w.result != nil {
		w.helpers.Wait()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w.judge()
}

// schedule enters the script. After it the caller waits until the call is at rest, and hangs up.
func (w *world) schedule() {
	var last time.Duration
	for _, a := range w.script.actions {
		last = max(last, a.at)
		w.after(a.at, "script", func() {
			if a.cue == "" {
				w.perform(a)
			} else {
				w.armed = append(w.armed, a)
			}
		})
	}
	w.after(last+cueWait, "script", func() { w.armed, w.resting = nil, true })
	w.after(last+cueWait+restWait, "script", func() {
		w.restless = true
		w.hangUp()
	})
	w.after(last+cueWait+2*restWait, "script", func() { w.returned = w.now() })
}

func (w *world) direct() {
	timer := time.NewTimer(never)
	defer timer.Stop()
	for last := -never; ; {
		synctest.Wait()
		w.mu.Lock()
		if w.returned != never {
			w.mu.Unlock()
			return
		}
		now := w.now()
		if a := w.agenda[0]; a.at <= now && now > last {
			w.agenda, last = w.agenda[1:], now
			a.do()
			w.mu.Unlock()
			continue
		}
		timer.Reset(max(w.agenda[0].at-now, time.Microsecond))
		select {
		case <-w.wake:
		default:
		}
		w.mu.Unlock()
		select {
		case <-timer.C:
		case <-w.wake:
		}
	}
}

// reviewRest ends a call whose script is over, once all has been still for a while.
func (w *world) reviewRest() {
	const still = 3 * sec
	if !w.resting || w.rested != never || w.state != realtime.StateIdle || w.now() < w.events[len(w.events)-1].Time+still {
		return
	}
	c := &w.caller
	if quiet := len(c.spoken) == 0 || c.spoken[len(c.spoken)-1].to < w.now()-still; quiet && c.line.up() && w.now() > c.mutedUntil+still && w.voice.owed == 0 {
		w.rested = w.now()
		w.saw("call came to rest")
		w.hangUp()
	}
}
