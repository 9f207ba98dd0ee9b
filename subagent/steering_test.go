package subagent_test

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

const corrected = "Correction from the user: make it eight"

func correctAt(d time.Duration) *subagent.Steering {
	s := new(subagent.Steering)
	time.AfterFunc(d, func() { s.Correct("make it\neight") })
	return s
}

func lastMessage(req llm.Request) string { return req.Messages[len(req.Messages)-1].Text }

func TestACorrectionIsReadBeforeTheNextStep(t *testing.T) {
	for name, c := range map[string]struct {
		first          move
		outcomes, rest string
	}{
		"during a request":   {after(time.Minute, calls(book)), "[success success]", "[[8] 1.5s]"},
		"during a read":      {calls("lookup", book), "[cancelled cancelled success success]", "[[8] 1.5s]"},
		"during a question":  {calls(ask), "[cancelled success success]", "[[8] 1.5s]"},
		"during an approval": {calls("pay"), "[cancelled success success]", "[[8] 1.5s]"},
		"during a child":     {calls(to("Scout")), "[cancelled success success]", "[[8] 1.5s]"},
		"during a write":     {calls(book, `book_table {"n":5}`), "[success cancelled success success]", "[[4 8] 2s]"},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T) {
				s := newShop(c.first, calls(`book_table {"n":8}`), calls(finish))
				pay := writing("pay", nil)
				pay.Confirm = true
				s.Tools, s.Children = append(s.Tools, pay), []subagent.Child{{Agent: agent("Scout", calls(ask)).Agent}}
				// Like a call, this user has given no answer once a question is withdrawn.
				silent := tools.Scope{
					Ask: func(ctx context.Context, _ tools.Question) (string, error) {
						<-ctx.Done()
						return "", tools.ErrNoAnswer
					},
					Approve: func(ctx context.Context, _ tools.Approval) error { <-ctx.Done(); return tools.ErrNoAnswer },
				}
				start := time.Now()
				got := s.run(t.Context(), t, subagent.Task{Steering: correctAt(time.Second / 2), Scope: silent}, subagent.Done, "")
				prints(t, lastMessage(s.model.requests[1]), corrected)
				prints(t, outcomes(got), c.outcomes)
				prints(t, []any{s.booked, time.Since(start)}, c.rest)
			})
		})
	}
}

func TestACorrectionThatRacesWithTheEndIsReadOrRefused(t *testing.T) {
	for i := range 200 {
		synctest.Test(t, func(t *testing.T) {
			a := agent("Lead", after(time.Second, []move{calls(finish), says("Booked.")}[i%2]), says("Changed."))
			a.MaxIterations = 1
			steering, taken := new(subagent.Steering), make(chan bool, 1)
			time.AfterFunc(time.Second, func() {
				for range i / 2 {
					runtime.Gosched()
				}
				taken <- steering.Correct("make it eight")
			})
			prints(t, a.run(t, subagent.Task{Steering: steering}, subagent.Done).Text, map[bool]string{true: "Changed.", false: "Booked."}[<-taken])
		})
	}
}

func TestACorrectionBeatsADoneThatHasBeenWritten(t *testing.T) {
	virtual(t, func(t *testing.T) {
		steering := new(subagent.Steering)
		a := agent("Lead", calls(finish), says("Changed."))
		got := a.run(t, subagent.Task{Steering: steering, Observe: func(e subagent.Event) {
			if e.Kind == subagent.Replied && len(a.requests) == 1 {
				steering.Correct("make it eight")
			}
		}}, subagent.Done)
		prints(t, []any{got.Text, steering.Correct("too late")}, "[Changed. false]")
	})
}

func TestCorrectionsHaveALimit(t *testing.T) {
	var steering subagent.Steering
	taken := 0
	for steering.Correct("more") {
		taken++
	}
	a := agent("Lead", says("ok"))
	a.run(t, subagent.Task{Steering: &steering}, subagent.Done)
	prints(t, []int{taken, len(a.requests[0].Messages)}, "[20 21]")
}
