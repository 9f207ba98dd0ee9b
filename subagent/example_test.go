package subagent_test

import (
	"context"
	"fmt"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/tools"
)

// A subagent needs no voice: its questions go to any function.
func Example() {
	type Booking struct {
		PartySize int `json:"party_size"`
	}
	agent := &subagent.Agent{
		Name:         "Booking Assistant",
		Instructions: "Book tables with book_table.",
		// A script stands in for a real model, such as openaichat.Model{}.
		Model: scripted(
			calls(`clarify {"question": "For how many people?"}`),
			calls(`book_table {"party_size": 4}`),
			calls(`done {"result": "Your table for four is booked."}`),
		),
		Tools: []tools.Tool{tools.New("book_table", "Book a table.", func(_ context.Context, in Booking) (string, error) {
			return fmt.Sprintf("booked for %d", in.PartySize), nil
		})},
	}
	result := agent.Run(context.Background(), subagent.Task{
		Goal: "Book a table for tonight.",
		Scope: tools.Scope{Ask: func(_ context.Context, q tools.Question) (string, error) {
			fmt.Println(q.Text)
			return "four", nil
		}},
	})
	fmt.Println(result.Status, "-", result.Text)
	// Output:
	// For how many people?
	// done - Your table for four is booked.
}

// A parent reads only its child's result. The application gets the whole run.
func Example_children() {
	search := tools.New("search", "Search the guide.", func(context.Context, struct{}) (string, error) {
		return "Luigi's, 4.8 stars. Mario's, 3.1 stars.", nil
	})
	search.Effect = tools.Read
	researcher := &subagent.Agent{
		Name: "Researcher", Description: "Looks things up.", Tools: []tools.Tool{search},
		Model: scripted(calls("search"), says("Luigi's is the best.")),
	}
	planner := &subagent.Agent{
		Name:     "Planner",
		Children: []subagent.Child{{Agent: researcher, Instructions: "Name one place."}},
		Model:    scripted(calls(`Researcher {"task": "Find a restaurant."}`), says("Go to Luigi's.")),
	}
	result := planner.Run(context.Background(), subagent.Task{Goal: "Plan my evening."})
	for run := range result.Runs() {
		fmt.Printf("%s read %q\n", run.Agent, run.Steps[0].Result.Text)
	}
	// Output:
	// Planner read "Luigi's is the best."
	// Researcher read "Luigi's, 4.8 stars. Mario's, 3.1 stars."
}

// What a task has read cannot go to a tool with a lower ceiling, and the user is told.
func Example_permissions() {
	type Query struct {
		Text string `json:"text"`
	}
	payroll := tools.New("payroll", "Read the payroll.", func(context.Context, struct{}) (string, error) { return "90,000", nil })
	payroll.Effect, payroll.Level = tools.Read, tools.Confidential
	search := tools.New("search", "Search the web.", func(_ context.Context, q Query) (string, error) { return "Sent: " + q.Text, nil })
	search.Effect = tools.Read

	agent := &subagent.Agent{
		Name: "Analyst", Tools: []tools.Tool{payroll, search},
		Model: scripted(calls("payroll"), calls(`search {"text": "Is 90,000 a lot?"}`), says("I could not compare it.")),
	}
	result := agent.Run(context.Background(), subagent.Task{Goal: "Am I paid well?"})
	fmt.Println(result.Level)
	fmt.Println(result.Text)
	// Output:
	// confidential
	// I could not compare it. Confidential information cannot go to the tool search, which is cleared only for public information.
}
