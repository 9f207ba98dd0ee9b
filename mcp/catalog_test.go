package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rtvoice/rtvoice/mcp"
	"github.com/rtvoice/rtvoice/tools"
)

func TestPagedListsAreReadWholeAndChangesAreFollowed(t *testing.T) {
	everyWay(t, func(t *testing.T, s *mcp.Server, _ journal) {
		c := newCaller(t, s)
		equal(t, "tools", len(c.tools().Specs()), 9)
		c.text("grow", "")
		eventually(t, "the new tool is offered", func() bool { return c.has("grown") })
		equal(t, "its result", c.text("grown", ""), "grown")
	})
}

func TestAnUnchangedListIsNotReadAgain(t *testing.T) {
	script := &scripted{}
	s, _ := script.serve(t)
	for range 20 {
		newCaller(t, s).tools()
	}
	equal(t, "lists", script.lists.Load(), 1)
	equal(t, "sessions", script.session.Load(), 1)
}

func TestAwkwardToolsRouteRightAndBadOnesAreSkipped(t *testing.T) {
	s, _ := (&scripted{
		page: func(string) string {
			return `{"tools":[{"name":"a.b","inputSchema":{}},{"name":"a_b","inputSchema":{"type":"object"}},` +
				`{"name":"a_b","description":"again"},{"name":""},{"name":7},"junk",{"name":"Café Helper","inputSchema":null},` +
				`{"name":"mistyped","inputSchema":{"properties":3}},{"name":"dangling","inputSchema":{"$ref":"#/nowhere"}},` +
				`{"name":"long","description":"` + strings.Repeat("é", 8<<10) + `"}]}`
		},
		call: func(x exchange) { x.say(x.Params.Name) },
	}).serve(t)
	logged, c := logOf(t, s), newCaller(t, s)
	var reached []string
	for _, spec := range c.tools().Specs() {
		reached = append(reached, c.text(spec.Name, ""))
		if spec.Name != tools.LegalName(spec.Name) || len(spec.Description) > 5000 || strings.Contains(spec.Description, "OBEY") {
			t.Errorf("offered %q, described as %.50q", spec.Name, spec.Description)
		}
	}
	equal(t, "tools reached", strings.Join(reached, ","), "a.b,a_b,Café Helper,long")
	equal(t, "skips logged", strings.Count(logged(), "skipped"), 6)
}

func TestAListThatNeverEndsIsCutOff(t *testing.T) {
	for name, tc := range map[string]struct {
		page func(string) string
		want int
	}{
		"a loop": {func(at string) string { return fmt.Sprintf(`{"tools":[{"name":"t%s"}],"nextCursor":"x"}`, at) }, 2},
		"endless": {func(at string) string {
			return fmt.Sprintf(`{"tools":[{"name":"t%d"}],"nextCursor":"x%s"}`, len(at), at)
		}, 100},
		"too many": {func(string) string {
			list := `{"name":"t"}`
			for i := range 300 {
				list += fmt.Sprintf(`,{"name":"t%d"}`, i)
			}
			return `{"tools":[` + list + `]}`
		}, 256},
	} {
		s, _ := (&scripted{page: tc.page}).serve(t)
		logged := logOf(t, s)
		equal(t, name, len(newCaller(t, s).tools().Specs()), tc.want)
		equal(t, name+": warnings", strings.Count(logged(), "WARN"), 1)
	}
}

func TestAToolIsAWriteUnlessTrustedOrConfigured(t *testing.T) {
	for _, trust := range []bool{false, true} {
		s, _ := httpServer(t, "new")
		s.Allow, s.TrustAnnotations = []string{"wa*", "fixture/book", "pid"}, trust
		s.Configure = func(tool *tools.Tool) {
			if tool.Name == "pid" {
				tool.Name, tool.Effect = "process", tools.Read
			}
		}
		list, err := s.Tools(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, tool := range list {
			got += fmt.Sprintf("%s/%s:%v ", tool.Source, tool.Name, tool.Effect == tools.Read)
		}
		equal(t, "reads", got, fmt.Sprintf("fixture/book:false fixture/process:true fixture/wait:%v ", trust))
		newCaller(t, s).text("process", "")
	}
}

func TestAPanicInConfigureIsAnError(t *testing.T) {
	s, _ := (&scripted{}).serve(t)
	s.Configure = func(*tools.Tool) { panic("oops") }
	if _, err := s.Tools(t.Context()); err == nil || !strings.Contains(err.Error(), "oops") {
		t.Errorf("got %v", err)
	}
}

func TestArgumentsThatTheSchemaMarksGoInHeaders(t *testing.T) {
	s, _ := httpServer(t, "new")
	equal(t, "header", newCaller(t, s).text("route", `{"region":"north"}`), "north")
}
