package tools_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/rtvoice/rtvoice/tools"
)

// results runs the calls of one task, whose user agrees to everything, and returns what each says.
func results(t *testing.T, list []tools.Tool, calls ...string) (texts []string) {
	t.Helper()
	set, err := tools.NewSet(list...)
	if err != nil {
		t.Fatal(err)
	}
	var gate tools.Gate
	ctx := tools.WithScope(t.Context(), tools.Scope{Task: "t1", Approve: func(context.Context, tools.Approval) error { return nil }})
	for _, call := range calls {
		name, arguments, _ := strings.Cut(call, " ")
		texts = append(texts, gate.Run(ctx, set, tools.Call{Name: name, Arguments: arguments}).Text)
	}
	return texts
}

func echoing(name, schema string) tools.Tool {
	return tools.Tool{Name: name, Parameters: json.RawMessage(schema), Handler: func(_ context.Context, in json.RawMessage) tools.Result {
		return tools.Result{Text: string(in)}
	}}
}

func TestAnUndeclaredArgumentDisguisesNoRepeat(t *testing.T) {
	for schema, repeat := range map[string]bool{
		`{"properties":{"item":{}}}`:                             true,
		`{"properties":{"item":{}},"additionalProperties":true}`: false,
		`{"type":"object"}`:                                      false,
	} {
		got := results(t, []tools.Tool{echoing("order", schema)}, `order {"item":"tv"}`, `order {"item":"tv","retry":true}`)
		if strings.Contains(got[1], "already made the same call") != repeat {
			t.Errorf("with %s: %s", schema, got[1])
		}
	}
}

func TestATemplateLetsNoUndeclaredArgumentPassUnheard(t *testing.T) {
	pay := echoing("pay", `{"properties":{"pounds":{}}}`)
	pay.Confirm, pay.ConfirmTemplate = true, "Pay {pounds}?"
	if got := results(t, []tools.Tool{pay}, `pay {"pounds":5,"Pounds":5000}`); !strings.Contains(got[0], `"Pounds" is not one of its parameters`) {
		t.Error(got[0])
	}
}

func TestAServicesNoSetsNoVariable(t *testing.T) {
	verify, guarded := echoing("verify", `{"type":"object"}`), echoing("guarded", "")
	verify.Sets, guarded.Requires = map[string]string{"verified": "ok"}, []string{"verified"}
	for value, opens := range map[string]bool{`0`: false, `"False"`: false, `false`: false, `1`: true} {
		if got := results(t, []tools.Tool{verify, guarded}, `verify {"ok":`+value+`}`, "guarded"); (got[1] == "{}") != opens {
			t.Errorf("after %s: %s", value, got[1])
		}
	}
}

func TestAPatternFitsEachNameThatAToolGoesBy(t *testing.T) {
	tool := tools.Tool{Source: "one", Name: "a.b"}
	for pattern, want := range map[string]bool{"a.b": true, "a_b": true, "one/a_b": true, "one_a_b": true, "one/*": true, "two/*": false, "one*x": false} {
		if tool.Matches([]string{pattern}) != want {
			t.Errorf("%q: want %v", pattern, want)
		}
	}
}
