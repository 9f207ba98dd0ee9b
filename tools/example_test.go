package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/rtvoice/rtvoice/tools"
)

func Example() {
	type Booking struct {
		Restaurant string `json:"restaurant"`
		PartySize  int    `json:"party_size" jsonschema:"how many people"`
	}
	set, err := tools.NewSet(tools.New("book table", "Book a restaurant table.",
		func(_ context.Context, in Booking) (string, error) {
			return fmt.Sprintf("Booked %s for %d.", in.Restaurant, in.PartySize), nil
		}))
	if err != nil {
		log.Fatal(err)
	}

	var gate tools.Gate
	ctx := tools.WithScope(context.Background(), tools.Scope{Task: "t1"})
	call := tools.Call{Name: "book_table", Arguments: `{"restaurant": "Luigi's", "party_size": 4}`}
	fmt.Println(gate.Run(ctx, set, call).Text)
	fmt.Println(gate.Run(ctx, set, call).Text)
	// Output:
	// Booked Luigi's for 4.
	// Not run: this task has already made the same call. Its outcome was success: Booked Luigi's for 4.
}

// Code identifies the caller, and the user agrees to the real arguments.
func Example_permissions() {
	type PIN struct {
		PIN string `json:"pin"`
	}
	type Payment struct {
		Pounds int `json:"pounds"`
	}
	verify := tools.New("verify", "Check the caller's PIN.", func(_ context.Context, in PIN) (map[string]string, error) {
		return map[string]string{"id": map[string]string{"4172": "c42"}[in.PIN]}, nil
	})
	verify.Effect, verify.Sets = tools.Read, map[string]string{"customer": "id"}
	pay := tools.New("pay", "Pay the bill.", func(ctx context.Context, in Payment) (string, error) {
		return fmt.Sprintf("%s paid %d pounds.", tools.ScopeOf(ctx).Variables["customer"], in.Pounds), nil
	})
	pay.Requires, pay.Confirm, pay.ConfirmTemplate = []string{"customer"}, true, "Pay {pounds} pounds?"
	set, err := tools.NewSet(verify, pay)
	if err != nil {
		log.Fatal(err)
	}

	var gate tools.Gate
	ctx := tools.WithScope(context.Background(), tools.Scope{Approve: func(_ context.Context, a tools.Approval) error {
		fmt.Println(a.Filled(func(value json.RawMessage) string { return string(value) }))
		return nil // a yes
	}})
	payment := tools.Call{Name: "pay", Arguments: `{"pounds": 40}`}
	fmt.Println(gate.Run(ctx, set, payment).Text)
	gate.Run(ctx, set, tools.Call{Name: "verify", Arguments: `{"pin": "4172"}`})
	fmt.Println(gate.Run(ctx, set, payment).Text)
	// Output:
	// Not run: it requires customer, which has not been established in this call
	// Pay 40 pounds?
	// c42 paid 40 pounds.
}
