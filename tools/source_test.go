package tools_test

import (
	"context"
	"errors"
	"testing"

	"github.com/rtvoice/rtvoice/tools"
)

func TestToolsOfTwoSourcesMayShareANameButNotALedger(t *testing.T) {
	a, b := named("book"), named("book")
	a.Source, a.Effect, b.Source, b.Effect = "inn", tools.Write, "Café", tools.Write
	var gate tools.Gate
	call := scoped(t, &gate, tools.Scope{Task: "t1"}, a, b)
	want(t, call("inn_book", ""), tools.Success, "")
	want(t, call("Cafe_book", ""), tools.Success, "")
	want(t, scoped(t, &gate, tools.Scope{Task: "t1"}, a)("book", ""), tools.Failure, "already made")
}

func TestPatternsFitANameOrASourceAndName(t *testing.T) {
	tool := tools.Tool{Source: "crm", Name: "get.user[1]"}
	for pattern, fits := range map[string]bool{
		"get.user[1]": true, "get_user_1": true, "crm/*": true, "*": true, "c*user*": true,
		"get": false, "get?user*": false, "erp/*": false, "[": false,
	} {
		if tool.Matches([]string{pattern}) != fits {
			t.Errorf("%q: want %v", pattern, fits)
		}
	}
}

type connection struct{ closed int }

func (c *connection) Close() error { c.closed++; return errNo }

func TestWhatIsKeptLastsAsLongAsItsConversation(t *testing.T) {
	open := func() *connection { return new(connection) }
	var gate tools.Gate
	ctx := gate.Context(t.Context())
	first, _ := tools.Keep(ctx, "key", open)
	second, kept := tools.Keep(ctx, "key", open)
	if !kept || first != second || !errors.Is(gate.Close(), errNo) || gate.Close() != nil || first.closed != 1 {
		t.Errorf("kept %v and %v", first, second)
	}
	for _, ctx := range []context.Context{ctx, t.Context()} {
		if _, kept := tools.Keep(ctx, "key", open); kept {
			t.Error("something was kept that nobody would close")
		}
	}
}
