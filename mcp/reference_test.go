package mcp_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rtvoice/rtvoice/internal/mcptest"
	"github.com/rtvoice/rtvoice/mcp"
	"github.com/rtvoice/rtvoice/tools"
)

func TestTheReferenceServerEverything(t *testing.T) {
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			s := &mcp.Server{}
			if transport == "stdio" {
				s.Command, s.Args = mcptest.Everything(t)
			} else {
				s.URL = mcptest.EverythingURL(t)
			}
			logged, c := logOf(t, closing(t, s)), newCaller(t, s)

			expect(t, c.run("get-sum", `{"a":2,"b":3}`), tools.Success, "is 5")
			expect(t, c.run("get-tiny-image", ""), tools.Success, "[image image/png, ")
			expect(t, c.run("get-resource-links", `{"count":1}`), tools.Success, "[link: ")
			if text := c.text("get-structured-content", `{"location":"Chicago"}`); !json.Valid([]byte(text)) {
				t.Errorf("structured content: %s", text)
			}
			c.text("trigger-long-running-operation", `{"duration":0.1,"steps":2}`)
			equal(t, "progress", c.reported(), "50%|100%")

			eventually(t, "the tool for clients that can be asked", func() bool { return c.has("trigger-elicitation-request") })
			names := []string{"Ann Lee", "Bob Roy", "Cy Fox"}
			var results []<-chan tools.Result
			for _, name := range names {
				c = newCaller(t, s, name+".")
				results = append(results, c.start(t.Context(), "trigger-elicitation-request", ""))
			}
			for i, name := range names {
				expect(t, <-results[i], tools.Success, "Name: "+name)
			}
			equal(t, "question", c.heard(), "Please provide inputs for the following fields: Your full, legal name")
			for line := range strings.Lines(logged()) {
				if !strings.Contains(line, "only as an MCP task") {
					t.Errorf("logged %s", line)
				}
			}
		})
	}
}

func TestTheReferenceServerFilesystem(t *testing.T) {
	t.Parallel()
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	s := closing(t, &mcp.Server{TrustAnnotations: true})
	s.Command, s.Args = mcptest.Filesystem(t, dir)
	logged, c := logOf(t, s), newCaller(t, s)
	for name, effect := range map[string]tools.Effect{"read_text_file": tools.Read, "write_file": tools.Write} {
		tool, _ := c.tools().Lookup(name)
		equal(t, name, tool.Effect, effect)
	}
	path := filepath.Join(dir, "note.txt")
	c.text("write_file", fmt.Sprintf(`{"path":%q,"content":"Café\n"}`, path))
	written, _ := os.ReadFile(path)
	equal(t, "on disk", string(written), "Café\n")
	equal(t, "read back", c.text("read_text_file", fmt.Sprintf(`{"path":%q}`, path)), "Café\n")
	expect(t, c.run("read_text_file", fmt.Sprintf(`{"path":%q}`, path+".absent")), tools.Failure, "ENOENT")
	equal(t, "log", logged(), "")
}
