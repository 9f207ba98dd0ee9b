package check

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/rtvoice/rtvoice/tools"
)

func TestWhatIsSaidOfAToolIsWhatTheGateDoes(t *testing.T) {
	for mode := tools.Mode(0); mode <= tools.Bypass; mode++ {
		for effect := range effects {
			for _, confirm := range []bool{false, true} {
				does := "refused"
				tool := tools.Tool{Name: "t", Effect: effect, Confirm: confirm, Handler: func(context.Context, json.RawMessage) tools.Result {
					does = "runs unasked"
					return tools.Result{}
				}}
				set, err := tools.NewSet(tool)
				if err != nil {
					t.Fatal(err)
				}
				scope := tools.Scope{Mode: mode, Approve: func(context.Context, tools.Approval) error {
					does = "needs a yes"
					return context.Canceled
				}}
				new(tools.Gate).Run(tools.WithScope(t.Context(), scope), set, tools.Call{Name: "t"})
				if said := consent(tool, mode); !strings.HasPrefix(said, does) {
					t.Errorf("%s mode, %s, confirm %v: said %q, but the gate's answer is %q", mode, effects[effect], confirm, said, does)
				}
			}
		}
	}
}
