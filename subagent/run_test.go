package subagent_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

const (
	book   = `book_table {"n":4}`
	ask    = `clarify {"question":"How many?"}`
	finish = `done {"result":"Booked."}`
	booked = "Already done: book table (table for 4)."
)

func TestATaskReportsItsStepsInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var events []string
		task := subagent.Task{Observe: func(e subagent.Event) {
			events = append(events, fmt.Sprintf("%s:%s:%v", e.Kind, e.Step.Call.Name, e.Duration))
		}}
		got := newShop(calls("lookup", book), calls(finish)).run(t.Context(), t, task, subagent.Done, "Booked.")
		prints(t, events, "[started::0s replied::0s tool_started:lookup:0s tool_finished:lookup:1s "+
			"tool_started:book_table:0s tool_finished:book_table:1s replied::0s ended::2s]")
		prints(t, []any{len(got.Steps), got.Steps[1].Result.Text, got.Usage.Input, got.Usage.Output}, "[2 table for 4 20 2]")
	})
}

func TestAReplyWithNoCallEndsTheTask(t *testing.T) {
	got := newShop(says(" We are closed.\n")).run(t.Context(), t, subagent.Task{}, subagent.Done, "")
	prints(t, got.Text, "We are closed.")
}

func TestAnEarlyEndTellsWhatWasAlreadyDone(t *testing.T) {
	for name, c := range map[string]struct {
		next   move
		status subagent.Status
		cause  string
		after  time.Duration
	}{
		"model error": {func(context.Context) (llm.Message, error) { return llm.Message{}, errors.New("503") }, subagent.Failed, "503", time.Second},
		"model panic": {func(context.Context) (llm.Message, error) { panic("bug") }, subagent.Failed, "panicked: bug", time.Second},
		"empty reply": {says(" "), subagent.Failed, "empty", time.Second},
		"stall":       {stalls, subagent.TimedOut, "", 2 * time.Minute},
		"no answer":   {calls(ask), subagent.Unanswered, "", time.Second},
		"endless":     {calls(book), subagent.Exhausted, "", time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newShop(append([]move{calls(book)}, slices.Repeat([]move{c.next}, 20)...)...)
				start := time.Now()
				got := s.run(t.Context(), t, subagent.Task{}, c.status, booked)
				prints(t, []any{s.booked, time.Since(start)}, fmt.Sprint([]any{[]int{4}, c.after}))
				if !strings.Contains(fmt.Sprint(got.Err), c.cause) || c.cause != "" && strings.Contains(got.Text, c.cause) {
					t.Errorf("the cause belongs in Err alone: %v, %q", got.Err, got.Text)
				}
				if c.status == subagent.Exhausted {
					prints(t, len(s.model.requests), "10")
				}
			})
		})
	}
}

func TestTheAccountNamesEveryWriteThatMayHaveHappened(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShop(calls("lookup", book, `book_table {"n":2}`, `book_table {}`, `book_table {"n":0}`))
		s.MaxIterations = 1
		prints(t, s.run(t.Context(), t, subagent.Task{}, subagent.Exhausted, "").Text,
			"The task reached its limit of steps before it was finished. "+booked+" Already done: book table (table for 2). "+
				"It is not known whether book table took effect. Last looked up: lookup (open until ten).")
	})
}

func TestCancellingBeforeAndDuringAWrite(t *testing.T) {
	for _, c := range []struct {
		at                     time.Duration
		text, booked, outcomes string
	}{
		{500 * time.Millisecond, "No action was completed.", "[]", "[cancelled cancelled cancelled]"},
		{1500 * time.Millisecond, booked, "[4]", "[success success cancelled]"},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			time.AfterFunc(c.at, cancel)
			s := newShop(calls("lookup", book, `book_table {"n":5}`), calls(finish))
			prints(t, outcomes(s.run(ctx, t, subagent.Task{}, subagent.Cancelled, c.text)), c.outcomes)
			prints(t, s.booked, c.booked)
			time.Sleep(time.Second) // lets the abandoned lookup end
		})
	}
}

func TestBrokenCallsEachGetOneOutputAndTheTaskGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShop(calls("missing", `book_table {"n":`, `book_table {"n":0}`, "lookup"),
			calls("clarify"), calls(`clarify {"question":7}`), calls("done"), calls(`done {"result":`), calls(finish))
		s.Tools[1].Timeout = time.Millisecond
		got := s.run(t.Context(), t, subagent.Task{}, subagent.Done, "Booked.")
		prints(t, outcomes(got), "[failure failure unknown failure failure failure failure failure success]")
		time.Sleep(time.Second) // lets the abandoned lookup end
	})
}

func TestDoneBesideAnotherCallDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShop(calls(finish, `book_table {"n":"x"}`), calls(`done {"result":"It failed."}`))
		prints(t, outcomes(s.run(t.Context(), t, subagent.Task{}, subagent.Done, "It failed.")), "[failure failure success]")
	})
}

func TestCallIDsAreMended(t *testing.T) {
	withIDs := func(ids ...string) move {
		return func(context.Context) (msg llm.Message, _ error) {
			for _, id := range ids {
				msg.Calls = append(msg.Calls, tools.Call{ID: id, Name: "missing"})
			}
			return msg, nil
		}
	}
	got := newShop(withIDs("a", "a", "", "call00002"), withIDs("a", "b"), says("ok")).run(t.Context(), t, subagent.Task{}, subagent.Done, "ok")
	prints(t, []any{len(got.Steps), got.Steps[0].Call.ID, got.Steps[5].Call.ID}, "[6 a b]")
}

func TestTasksThatShareAGateDoNotRepeatAWrite(t *testing.T) {
	for _, ids := range [][2]string{{"t1", "t2"}, {"", ""}} {
		synctest.Test(t, func(t *testing.T) {
			s := newShop(calls(book), calls(finish), calls(book, `book_table {"n":5}`), calls(finish))
			gate := new(tools.Gate)
			s.run(t.Context(), t, subagent.Task{Gate: gate, Scope: tools.Scope{Task: ids[0]}}, subagent.Done, "")
			got := s.run(t.Context(), t, subagent.Task{Gate: gate, Scope: tools.Scope{Task: ids[1]}}, subagent.Done, "")
			if !strings.Contains(got.Steps[0].Result.Text, "table for 4") {
				t.Errorf("the earlier outcome is missing: %s", got.Steps[0].Result.Text)
			}
			// A task with no id is heard once Run has returned.
			prints(t, s.booked, map[string]string{"t1": "[4]", "": "[4 5]"}[ids[0]])
		})
	}
}

func TestAnyRepliesStoppedAtAnyMomentLoseNothing(t *testing.T) {
	pool := []string{book, `book_table {"n":5}`, `book_table {"n":0}`, "lookup", "missing", ask, "clarify", finish}
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			var moves []move
			for range 4 {
				var reply []string
				for range 1 + random.IntN(3) {
					reply = append(reply, pool[random.IntN(len(pool))])
				}
				moves = append(moves, calls(reply...))
			}
			s := newShop(moves...)
			s.Timeout = time.Duration(1+random.IntN(10)) * time.Second / 2
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(20))*time.Second/2)
			defer cancel()
			got := s.Run(ctx, subagent.Task{Goal: "Book.", Scope: (&user{answers: []string{"four"}, takes: time.Second}).scope()})
			if err := paired(got.History); err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
			for i, n := range s.booked {
				if slices.Index(s.booked, n) != i || got.Status != subagent.Done && !strings.Contains(got.Text, fmt.Sprint("table for ", n)) {
					t.Errorf("seed %d: booked %v, and said %q", seed, s.booked, got.Text)
				}
			}
			time.Sleep(time.Second) // lets an abandoned lookup end
		})
	}
}
