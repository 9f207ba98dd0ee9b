package skill_test

import (
	"context"
	"fmt"

	"github.com/rtvoice/rtvoice/subagent/skill"
)

func Example() {
	skills := []skill.Skill{
		{Name: "tone", Body: "Be brief.", Preload: true},
		{Name: "refunds", Description: "When a guest wants money back.", Body: "Ask for the receipt."},
	}
	fmt.Println(skill.Prompt(skills))
	if tool, ok := skill.Tool(skills); ok {
		fmt.Println(tool.Handler(context.Background(), []byte(`{"name": "refunds"}`)).Text)
	}
	// Output:
	// Skill tone:
	// Be brief.
	//
	// If one of these skills fits the task, first read it with load_skill:
	// - refunds: When a guest wants money back.
	// Ask for the receipt.
}
