package browsertest

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/web"
)

// team returns an assistant whose planner keeps a list, and starts one child that
// twice needs a yes to pay and another, in the background, whose result is secret.
func team(t *testing.T, paid *atomic.Int32) *realtime.Agent {
	server, model := voice(t, func(said string) realtimetest.Reply {
		if said == request {
			return realtimetest.Reply{Calls: calling("Planner", `{"task":"Plan an evening out."}`)}
		}
		return realtimetest.Reply{Text: "All set.", Audio: 200 * time.Millisecond}
	})
	reply := server.Reply
	server.Reply = func(r realtimetest.Request) realtimetest.Reply {
		if r.Say == "Pay 90 pounds?" { // so long that only a click ends it
			return realtimetest.Reply{Audio: time.Minute}
		}
		return reply(r)
	}
	pay := tools.New("pay", "Pay.", func(_ context.Context, in struct {
		Pounds int32 `json:"pounds"`
	},
	) (string, error) {
		paid.Add(in.Pounds)
		return "Paid.", nil
	})
	pay.Confirm, pay.ConfirmTemplate = true, "Pay {pounds} pounds?"
	statement := tools.Tool{
		Name: "statement", Description: "Read the account.", Effect: tools.Read, Level: tools.Restricted,
		Handler: func(context.Context, json.RawMessage) tools.Result { return tools.Result{Text: "Overdrawn."} },
	}
	script := func(steps ...realtimetest.Step) *realtimetest.TextModel {
		return &realtimetest.TextModel{Script: steps}
	}
	payer := &subagent.Agent{Name: "Payer", Description: "Pays.", Tools: []tools.Tool{pay}, Model: script(
		realtimetest.Step{Calls: calling("pay", `{"pounds":90}`)}, realtimetest.Step{Calls: calling("pay", `{"pounds":20}`)},
		realtimetest.Step{Text: "The deposit is paid."})}
	auditor := &subagent.Agent{Name: "Auditor", Description: "Audits.", Background: true, Tools: []tools.Tool{statement}, Model: script(
		realtimetest.Step{Calls: calling("statement", "{}")}, realtimetest.Step{Text: "Overdrawn."})}
	return &realtime.Agent{Model: model, Ceiling: tools.Internal, SubAgents: []*subagent.Agent{{
		Name: "Planner", Description: "Plans.", Todo: true, ReportProgress: true, Children: []subagent.Child{{Agent: payer}, {Agent: auditor}},
		Model: script(
			realtimetest.Step{Calls: calling("write_todos", `{"todos":[{"text":"Find a <b>table</b>","status":"completed"},`+
				`{"text":"Pay the deposit","status":"in_progress"},{"text":"Check the account","status":"pending"}]}`)},
			realtimetest.Step{Calls: calling("report_progress", `{"text":"Found <b>one</b> for four."}`)},
			realtimetest.Step{Calls: calling("Payer", `{"task":"Pay the deposit."}`)},
			realtimetest.Step{Calls: calling("Auditor", `{"task":"Check the account."}`)},
			realtimetest.Step{Text: "The evening is planned."}),
	}}}
}

func TestChildrenAreNestedAndTheirApprovalsAreClicked(t *testing.T) {
	t.Parallel()
	var paid atomic.Int32
	b := chromium(t)
	b.open(listen(t, newServer(t, team(t, &paid), web.Options{})))
	b.enter("#message", request)
	b.see(".todo [data-status=completed]", "Find a <b>table</b>")
	b.see(".todo [data-status=in_progress]", "Pay the deposit")
	b.see(".todo [data-status=pending]", "Check the account")
	b.see(".progress", "Found <b>one</b> for four.")

	b.see(".task .child[data-tone=asking] .asked", "Pay 90 pounds?")
	b.until("No to be enabled", func() bool { return b.has(".no:enabled") })
	if !b.has(".yes:disabled") {
		t.Error("Yes is enabled while the question is being spoken")
	}
	b.click(".no")

	b.see(".question[data-tone=asking] .asked", "Pay 20 pounds?")
	b.until("Yes to be enabled", func() bool { return b.has(".yes:enabled") })
	b.do(chromedp.Focus(chromedp.CSS("#task-list")), chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	b.see("#cards > .task > .result", "The evening is planned.")
	b.see(".child[data-tone=good] > .result", "The deposit is paid.")
	b.see(".child:has(.tag) > header", "Withheld")
	if got := b.text(".answer"); got != "no\nyes" || paid.Load() != 20 {
		t.Errorf("paid %d after the answers %q", paid.Load(), got)
	}
	if b.has(".choice, #cards > :nth-child(2), main b") || !b.has("#task-list:focus") {
		t.Errorf("buttons, a second card or markup remain, or the focus is lost: %s", b.text("#cards"))
	}
}
