package mcp_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/rtvoice/rtvoice/mcp"
	"github.com/rtvoice/rtvoice/tools"
)

// An agent does the listing and calling itself, for each server in its Sources.
func Example() {
	remote := server.NewMCPServer("calendar", "1")
	remote.AddTool(wire.NewTool("next_event", wire.WithReadOnlyHintAnnotation(true)),
		func(context.Context, wire.CallToolRequest) (*wire.CallToolResult, error) {
			return wire.NewToolResultText("Dentist at three."), nil
		})
	endpoint := httptest.NewServer(server.NewStreamableHTTPServer(remote))
	defer endpoint.Close()

	calendar := &mcp.Server{Name: "calendar", URL: endpoint.URL, TrustAnnotations: true}
	defer calendar.Close()

	ctx := context.Background()
	list, err := calendar.Tools(ctx)
	if err != nil {
		log.Print(err)
		return
	}
	set, _ := tools.NewSet(list...) // a server's tools have been checked
	var gate tools.Gate
	fmt.Println(gate.Run(ctx, set, tools.Call{Name: "next_event"}).Text)
	// Output: Dentist at three.
}
