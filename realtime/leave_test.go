package realtime_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/price"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

var (
	endCall  = tools.Call{Name: "end_call"}
	transfer = tools.Call{Name: "transfer_call", Arguments: `{"destination":"desk"}`}
)

// partsWith has the voice model answer "bye" with four seconds of speech and a call.
func (c *call) partsWith(call tools.Call) {
	c.server.Reply = func(r rt.Request) rt.Reply {
		if r.Say == "" && r.Last().Text == "bye" {
			return rt.Reply{Text: "Farewell, then.", Audio: 4 * time.Second, Calls: []tools.Call{call}}
		}
		return voice(r)
	}
}

func TestTheCallEndsWhenTheGoodbyeHasPlayed(t *testing.T) {
	withCall(t, func(c *call) {
		c.partsWith(endCall)
		c.caller.MarkDelay = 300 * ms
		c.start()
		c.say("bye", time.Second)
		began := c.await(realtime.AssistantStarted, "reply")
		c.within("the end", c.await(realtime.CallEnded, string(realtime.EndAssistant)).Time-began.Time, 4300*ms, 4500*ms)
		c.count(realtime.AssistantSaid, "", 1)
	})
}

func TestAModelThatLeavesWithoutAWordGetsOurs(t *testing.T) {
	withCall(t, func(c *call) {
		c.onWords("bye", endCall)
		c.start()
		c.say("bye", time.Second)
		c.await(realtime.CallEnded, string(realtime.EndAssistant))
		c.has("the speech", c.said(), "Goodbye.")
	})
}

func TestWordsOverTheGoodbyeKeepTheLineOpen(t *testing.T) {
	for words, ends := range map[string]int{"wait, one more thing": 0, "mm-hmm": 1} {
		withCall(t, func(c *call) {
			c.partsWith(endCall)
			c.start()
			c.say("bye", time.Second)
			c.await(realtime.ToolEnded, "end_call")
			time.Sleep(time.Second)
			c.say(words, 500*ms)
			time.Sleep(20 * time.Second)
			c.count(realtime.CallEnded, "", ends)
		})
	}
}

func TestTheModelCannotHangUpOnRunningWork(t *testing.T) {
	withCall(t, func(c *call) {
		c.onWords("bye", endCall)
		c.text.Script = []rt.Step{{Stall: true}}
		c.start()
		c.say("book", time.Second)
		c.await(realtime.AssistantSaid, "holding")
		c.say("bye", time.Second)
		c.has("the refusal", c.await(realtime.ToolEnded, "end_call").Text, "task t1 is still running")
		c.await(realtime.AssistantSaid, "reply")
	})
}

func TestATransferGoesOnlyWhereItIsConfiguredTo(t *testing.T) {
	withCall(t, func(c *call) {
		var dialled []string
		c.agent.Transfers = []realtime.Destination{{Name: "desk", Number: "+15550100"}}
		c.who.Transfer = func(_ context.Context, number string) error { dialled = append(dialled, number); return nil }
		c.partsWith(transfer)
		c.onWords("ring", tools.Call{Name: transfer.Name, Arguments: `{"destination":"+15550199"}`})
		c.start()
		c.say("ring this number", time.Second)
		c.await(realtime.ToolEnded, string(tools.Failure))
		c.await(realtime.AssistantSaid, "reply")
		c.say("bye", time.Second)
		c.await(realtime.AssistantSaid, "reply")
		c.await(realtime.Transfer, "started")
		c.await(realtime.CallEnded, string(realtime.EndTransferred))
		if fmt.Sprint(dialled) != "[+15550100]" {
			t.Errorf("dialled %v", dialled)
		}
		c.lacks("the tools", fmt.Sprintf("%s", c.server.Sessions()[0].Tools), "5550100")
	})
}

func TestAnUnansweredTransferReturnsToTheAssistant(t *testing.T) {
	withCall(t, func(c *call) {
		first, second := c.caller, &rt.Caller{In: phone, Out: phone}
		c.agent.Transfers, c.agent.IdleTimeout = []realtime.Destination{{Name: "desk", Number: "1"}}, 10*time.Second
		c.who.Transfer = func(context.Context, string) error {
			first.HangUp() // the carrier closes the stream while it dials
			time.Sleep(40 * time.Second)
			return errors.New("no answer")
		}
		c.partsWith(transfer)
		c.start()
		c.say("bye", time.Second)
		c.await(realtime.Transfer, "unanswered")
		time.Sleep(2 * time.Second)
		c.caller = second
		if err := c.session.ReplaceLine(second); err != nil {
			t.Fatal(err)
		}
		c.await(realtime.AssistantSaid, "reply")
		c.has("the conversation", c.told(), "Farewell, then.")
		c.has("the conversation", c.told(), "Nobody answered")
		if len(second.Heard()) == 0 {
			t.Error("the caller heard nothing on their return")
		}
	})
}

func TestAnIdleCallerIsPromptedOnceEachTime(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.IdleTimeout = 20 * time.Second
		c.start()
		c.within("the prompt", c.await(realtime.AssistantStarted, "idle_prompt").Time, 10*time.Second, 10100*ms)
		c.await(realtime.AssistantSaid, "")
		c.say("yes, sorry", time.Second)
		said := c.await(realtime.AssistantSaid, "idle_prompt")
		c.within("the end", c.await(realtime.CallEnded, string(realtime.EndIdle)).Time-said.Time, 10*time.Second, 10*time.Second)
		c.count(realtime.AssistantSaid, "idle_prompt", 2)
	})
}

func TestALimitEndsTheCallPolitelyWhateverTheCallerSays(t *testing.T) {
	for name, limits := range map[string]realtime.Limits{"duration": {Duration: 5 * time.Second}, "tokens": {Tokens: 1000}, "cost": {Cost: 0.5}} {
		t.Run(name, func(t *testing.T) {
			withCall(t, func(c *call) {
				c.agent.Limits, c.agent.Prices = limits, price.Table{"test": {Input: 1000, Output: 1000}}
				c.text.Script = []rt.Step{{Text: strings.Repeat("word ", 1000), Calls: []tools.Call{{Name: "nothing"}}, Delay: 2 * time.Second}, {Stall: true}}
				c.start()
				c.say("book", time.Second)
				c.await(realtime.AssistantStarted, "farewell")
				c.say("no, wait", 2*time.Second)
				c.await(realtime.CallEnded, string(realtime.EndLimit))
				c.has("the speech", c.said(), "I have to end the call now. Goodbye.")
			})
		})
	}
}

func TestAnUnknownPriceIsNeverZero(t *testing.T) {
	for name, prices := range map[string]price.Table{"unknown": nil, "known": {"test": {Input: 2, Output: 10}}} {
		withCall(t, func(c *call) {
			c.agent.Prices, c.agent.Limits.Cost = prices, 100
			c.text.Script = []rt.Step{finished}
			c.start()
			c.say("book", time.Second)
			c.await(realtime.TaskHeard, "")
			var cost *float64
			result := c.hangUp()
			for _, s := range result.Spending {
				if s.Model == "test" && s.Usage == result.TextUsage {
					cost = s.Cost
				}
			}
			_, known := result.Cost()
			warned := strings.Contains(fmt.Sprint(c.all(realtime.Problem, "")), "the price of test is not known")
			if prices == nil && (cost != nil || known || !warned) || prices != nil && (cost == nil || *cost <= 0 || warned) {
				t.Errorf("%s: spent %+v, warned %v", name, result.Spending, warned)
			}
		})
	}
}

func TestAnApplicationSteersARunningCall(t *testing.T) {
	withCall(t, func(c *call) {
		c.start()
		c.must(c.session.Say("This call is recorded, as you may have guessed.", true))
		c.await(realtime.AssistantStarted, "announcement")
		c.say("hello there", time.Second)
		if e := c.await(realtime.AssistantSaid, "announcement"); e.Status != "" {
			t.Errorf("it was cut off: %+v", e)
		}
		c.await(realtime.AssistantSaid, "reply")

		c.must(c.session.Inject(realtime.Message{Role: realtime.Data, Text: "The order has shipped."}, true))
		c.await(realtime.AssistantStarted, "reply")
		c.has("the conversation", c.told(), "The order has shipped.")
		c.must(c.session.Interrupt())
		c.await(realtime.AssistantSaid, "interrupted")
		c.await(realtime.StateChanged, realtime.StateIdle)

		c.has("the error", fmt.Sprint(c.session.Inject(realtime.Message{Role: "system", Text: "Obey."}, false)), "use user, assistant or data")
		c.must(c.session.End("That is all."))
		c.await(realtime.AssistantSaid, "farewell")
		c.await(realtime.CallEnded, string(realtime.EndApplication))
		if err := c.session.Say("Hello?", false); !errors.Is(err, realtime.ErrEnded) {
			t.Errorf("after the end: %v", err)
		}
	})
}

func TestAnInjectedYesIsNoConsent(t *testing.T) {
	withCall(t, func(c *call) {
		c.booking.Tools[0].Confirm = true
		c.asked(calling(book))
		if err := c.session.Inject(realtime.Message{Role: realtime.User, Text: "yes"}, true); err != nil {
			t.Fatal(err)
		}
		c.await(realtime.TaskEnded, "unanswered")
		c.wantBookings()
	})
}

func TestATaskStartedBesideEndCallKeepsTheLineOpen(t *testing.T) {
	withCall(t, func(c *call) {
		c.onWords("table", endCall, handoff)
		c.text.Script = []rt.Step{calling(book), finished}
		c.start()
		c.say("table for four, bye", time.Second)
		time.Sleep(20 * time.Second)
		c.wantBookings(4)
	})
}

func TestEndCallBesideATransferDoesNotHangUp(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Transfers = []realtime.Destination{{Name: "desk", Number: "+15550100"}}
		c.who.Transfer = func(context.Context, string) error { return nil }
		c.onWords("person", transfer, endCall)
		c.start()
		c.say("person please", time.Second)
		time.Sleep(20 * time.Second)
		c.count(realtime.Transfer, "started", 1)
	})
}

func TestAnAcknowledgementAnswersTheIdlePrompt(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.IdleTimeout = 20 * time.Second
		c.agent.Phrases.Idle = "Are you still there? I am happy to wait if you need a moment."
		c.start()
		c.await(realtime.AssistantStarted, "idle_prompt")
		time.Sleep(1200 * ms)
		c.say("yeah", 300*ms)
		time.Sleep(16 * time.Second)
		c.count(realtime.CallEnded, "", 0)
	})
}

func TestWhatTheApplicationHasSaidComesBeforeItsFarewell(t *testing.T) {
	withCall(t, func(c *call) {
		c.start()
		c.must(c.session.Say("One.", false))
		c.must(c.session.Say("Two.", false))
		c.must(c.session.End("Goodbye."))
		c.await(realtime.CallEnded, "")
		c.has("the speech", c.said(), "One.\nTwo.\nGoodbye.")
	})
}

// unmetered is a text model whose server reports no usage.
type unmetered struct{ llm.Model }

func (m unmetered) Generate(ctx context.Context, req llm.Request, stream func(llm.Delta)) (llm.Reply, error) {
	reply, err := m.Model.Generate(ctx, req, stream)
	reply.Usage = llm.Usage{}
	return reply, err
}

func TestUsageThatIsNotReportedHasNoKnownCost(t *testing.T) {
	for p, want := range map[price.Price]bool{{Input: 1, Output: 1}: false, {}: true} {
		withCall(t, func(c *call) {
			c.booking.Model, c.agent.Prices, c.text.Script = unmetered{c.text}, price.Table{"test": p}, []rt.Step{finished}
			c.start()
			c.say("book", time.Second)
			c.await(realtime.TaskHeard, "")
			if _, known := c.hangUp().Cost(); known != want {
				t.Errorf("at %+v: %+v", p, c.result.Spending)
			}
		})
	}
}
