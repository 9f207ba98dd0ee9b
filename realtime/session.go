package realtime

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime/internal/floor"
	"github.com/rtvoice/rtvoice/realtime/internal/player"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/tools"
)

// Session is one call.
//
// One goroutine, the one in Run, owns the floor and the call's state, and never
// waits on I/O. The others, for the line, the player, the model and each task,
// hand it their news through post.
type Session struct {
	plan    *plan
	call    Call
	in, out audio.Format
	events  stream
	history history
	gate    tools.Gate
	taint   tools.Taint               // of the conversation
	offer   atomic.Pointer[tools.Set] // the voice model's tools
	player  *player.Player
	inbox   chan func()
	used    atomic.Bool   // by Run or Close
	done    chan struct{} // closed when the inbox is no longer read

	// The caller's audio goes from the line's goroutine to this link, and moves
	// this clock, with no help from the owner.
	hearing atomic.Pointer[link]
	clock   atomic.Int64

	// The rest belongs to the owner.
	ctx      context.Context // of everything that the call has started
	children sync.WaitGroup
	began    time.Time
	timer    *time.Timer
	floor    *floor.Floor
	inputs   []floor.Input // waiting for the floor
	ids      map[string]int
	result   Result
	err      error

	line     Line // the one that the call begins on
	unlisten context.CancelFunc
	link     *link     // nil while there is no model
	missed   []Message // what the next link must be told, beyond its setup
	redials  []time.Time
	trouble  error // why a response last failed

	utterances map[string]*entry // that await their words
	speeches   map[string]*speech
	quietSince time.Time
	cues       int
	news       news
	earlier    map[string]*subagent.Result // tasks of earlier calls
	calls      map[string]pendingCall
	tasks      map[string]*task // that run, or are unheard
	questions  map[string]*question
	quiet      []chan struct{} // writes that wait for the user to finish
}

// Run holds one call on line. See [Session.Run].
func (a *Agent) Run(ctx context.Context, line Line) (*Result, error) {
	s, err := a.NewSession(line, Call{})
	if err != nil {
		return nil, err
	}
	return s.Run(ctx)
}

// NewSession returns a call that has not begun. It does no I/O.
func (a *Agent) NewSession(line Line, call Call) (*Session, error) {
	if line == nil {
		return nil, errors.New("a session needs a line")
	}
	if err := call.Validate(); err != nil {
		return nil, err
	}
	if call.ID == "" {
		call.ID = rand.Text()
	}
	call.Variables, call.Secrets = maps.Clone(call.Variables), maps.Clone(call.Secrets)
	p, err := a.plan(&call)
	if err != nil {
		return nil, err
	}
	s := &Session{
		plan: p, call: call, line: line,
		inbox: make(chan func(), 64), done: make(chan struct{}),
		floor: floor.New(floor.Config{Greeting: p.Greeting != "", IdleTimeout: p.IdleTimeout}),
		ids:   map[string]int{}, utterances: map[string]*entry{}, speeches: map[string]*speech{},
		calls: map[string]pendingCall{}, tasks: map[string]*task{}, questions: map[string]*question{},
	}
	s.in, s.out = line.Formats()
	s.offer.Store(p.tools)
	s.recall(call.Earlier)
	s.gate.Hold, s.gate.Journal = s.awaitQuiet, p.Journal
	s.player = player.New(line, s.out, func(id string) {
		clock := s.lineClock()
		s.post(func() { s.tell(floor.Played{ID: id, Clock: clock}) })
	})
	return s, nil
}

// Events returns the call's events from now on, ending with CallEnded. Each
// sequence is for one reader, who is never waited for: one that falls more than
// 1,024 events behind gets EventsDropped in place of those that it missed.
func (s *Session) Events() iter.Seq[Event] { return s.events.subscribe() }

// Prepare loads and warms every model and connects to the voice model, so that
// Run can speak at once. Call Run or Close after it.
func (s *Session) Prepare(ctx context.Context) error {
	if s.used.Load() {
		return errUsed
	}
	return s.prepare(ctx)
}

var errUsed = errors.New("the session has been run or closed: make a new one for each call")

func (s *Session) prepare(ctx context.Context) error {
	if s.link != nil {
		return nil
	}
	s.refreshTools(ctx)
	if err := s.plan.Model.Prepare(ctx, s.setup()); err != nil {
		return err
	}
	if err := s.plan.prepareSubAgents(ctx, &s.gate); err != nil {
		return err
	}
	conn, err := s.dial(ctx, s.history.replay()...)
	if err == nil {
		s.link = newLink(conn)
	}
	return err
}

// Close releases a session that will not be run. After Run it does nothing.
func (s *Session) Close() {
	if s.used.Swap(true) {
		return
	}
	if s.link != nil {
		_ = s.link.conn.Close() // nothing was said on it
	}
	close(s.done)
	s.events.close()
	_ = s.gate.Close() // no tool has run
}

// Run holds the call until the caller hangs up, the idle timeout passes or ctx
// ends, none of which is an error. A failure is spoken before Run returns it,
// and there is a Result then too. Run stops the tasks and waits for them, so a
// write in flight has finished, or reached its deadline, when it returns.
func (s *Session) Run(ctx context.Context) (*Result, error) {
	if s.used.Swap(true) {
		return nil, errUsed
	}
	var stop context.CancelFunc
	s.ctx, stop = context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	s.began = s.events.start()
	s.quietSince = s.began
	s.timer = time.NewTimer(time.Hour)
	defer s.timer.Stop()

	s.events.emit(Event{Type: CallStarted, ID: s.call.ID})
	if err := s.guard("the session", func() error { s.hold(ctx); return nil }); err != nil {
		s.end(EndFailed, err)
	}
	s.shutDown(stop)
	result := s.result
	return &result, s.err
}

// hold is the owner's loop. It returns when the call has ended.
func (s *Session) hold(ctx context.Context) {
	err := s.guard("a model", func() error { return s.prepare(ctx) })
	s.listen(s.line)
	s.spawn("the line", func() error { return s.player.Run(s.ctx) }, s.lineFailed)
	switch {
	case ctx.Err() != nil:
		s.end(EndCancelled, nil)
	case err != nil:
		s.problem(err)
		s.fail(err)
	default:
		s.attach(s.link)
	}
	for s.settle(); s.result.Reason == ""; s.settle() {
		select {
		case f := <-s.inbox:
			f()
		case <-s.timer.C:
			s.tell(floor.Tick{})
		case <-ctx.Done():
			s.end(EndCancelled, nil)
		}
	}
}

// post has the owner run f. The inbox is read until every child has ended.
func (s *Session) post(f func()) {
	select {
	case s.inbox <- f:
	case <-s.done:
	}
}

// spawn runs a child that shutDown will join. A panic in it, most likely from a
// line or an adapter, becomes its error. then runs on the owner.
func (s *Session) spawn(what string, run func() error, then func(error)) {
	s.children.Go(func() {
		err := s.guard(what, run)
		s.post(func() { then(err) })
	})
}

// guard turns a panic into an error, and into an event with its stack.
func (s *Session) guard(what string, run func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = errors.New(s.hide(fmt.Sprintf("%s panicked: %v", what, p)))
			stack, _ := json.Marshal(string(debug.Stack())) // a string always can be
			s.events.emit(Event{Type: Problem, Name: "panic", Text: err.Error(), Data: stack})
		}
	}()
	return run()
}

// fail ends the call, after telling the caller.
func (s *Session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.tell(floor.Fatal{})
}

// end ends the call now. The first reason stands.
func (s *Session) end(reason EndReason, err error) {
	if s.result.Reason != "" {
		return
	}
	if s.err == nil {
		s.err = err
	}
	if s.err != nil {
		reason = EndFailed
	}
	s.result.Reason = reason
}

func (s *Session) shutDown(stop context.CancelFunc) {
	for id := range s.speeches {
		s.closeSpeech(id, true)
	}
	s.disconnect()
	stop()
	go func() {
		s.children.Wait()
		s.gate.Wait()
		s.inbox <- nil
	}()
	for f := <-s.inbox; f != nil; f = <-s.inbox {
		_ = s.guard("the session", func() error { f(); return nil }) // the event tells of it
	}
	close(s.done)
	for id := range s.questions {
		s.closeQuestion(id, unanswered)
	}
	s.result.ID, s.result.Duration, s.result.Turns = s.call.ID, time.Since(s.began), s.history.turns()
	if err := s.gate.Close(); err != nil {
		s.problem(err)
	}
	s.events.emit(Event{Type: CallEnded, Status: string(s.result.Reason)})
	s.events.close()
}

// nextID returns u1, u2 … for the prefix u. These ids outlive any connection.
func (s *Session) nextID(prefix string) string {
	s.ids[prefix]++
	return prefix + strconv.Itoa(s.ids[prefix])
}

func (s *Session) problem(err error) {
	s.events.emit(Event{Type: Problem, Text: err.Error()})
}
