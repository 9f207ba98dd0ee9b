package workspace_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/tools/workspace"
)

func Example() {
	folder := workspace.New(workspace.Config{})
	set, err := tools.NewSet(folder.Tools()...)
	if err != nil {
		log.Fatal(err)
	}
	defer folder.Close()

	var gate tools.Gate
	for _, call := range []tools.Call{
		{Name: "write_file", Arguments: `{"path": "notes/plan.md", "content": "Dinner at eight."}`},
		{Name: "search_files", Arguments: `{"pattern": "eight"}`},
		{Name: "read_file", Arguments: `{"path": "../plan.md"}`},
	} {
		fmt.Println(gate.Run(context.Background(), set, call).Text)
	}
	// Output:
	// Wrote 16 bytes to notes/plan.md.
	// notes/plan.md:1: Dinner at eight.
	// ../plan.md is outside the workspace; give a relative path such as notes/plan.md
}
