package ollama

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/tools"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var withTool = llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "Hi."}}, Tools: []tools.Spec{{Name: "wave"}}}

// ownOllama has the models "able" and "thinker", which call tools, and "plain", which does not.
func ownOllama(t *testing.T) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/show", func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Model string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		switch body.Model {
		case "able":
			fmt.Fprint(w, `{"capabilities":["completion","tools"]}`)
		case "thinker":
			fmt.Fprint(w, `{"capabilities":["completion","tools","thinking"]}`)
		case "plain":
			fmt.Fprint(w, `{"capabilities":["completion"]}`)
		default:
			http.Error(w, `{"error":"not found"}`, http.StatusNotFound)
		}
	})
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		text := string(body)
		if strings.Contains(text, `"model":"thinker"`) != strings.Contains(text, `"reasoning_effort":"low"`) {
			t.Errorf("the effort is for the model that thinks, and no other: %s", body)
		}
		if !strings.Contains(text, `"name":"wave"`) || strings.Contains(text, "response_format") {
			t.Errorf("not a native tool request: %s", body)
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c1","function":{"name":"wave","arguments":"{}"}}]},"finish_reason":"tool_calls"}]}`+"\n\ndata: [DONE]\n\n")
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

func TestANamedModelCallsToolsItselfAtOllamaHost(t *testing.T) {
	t.Setenv("OLLAMA_HOST", ownOllama(t).Listener.Addr().String())
	model := &Model{Name: "able"}
	defer model.Close()
	if err := model.Prepare(t.Context(), withTool); err != nil {
		t.Fatal(err)
	}
	reply, err := model.Generate(t.Context(), withTool, nil)
	if err != nil || len(reply.Message.Calls) != 1 || reply.Message.Calls[0].Name != "wave" {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestOnlyAModelThatThinksIsGivenAnEffort(t *testing.T) {
	req := withTool
	req.ReasoningEffort = "low"
	for _, name := range []string{"able", "thinker"} {
		model := &Model{Name: name, URL: ownOllama(t).URL}
		if reply, err := model.Generate(t.Context(), req, nil); err != nil || reply.Model != "local/"+name {
			t.Errorf("%s: got %+v, %v", name, reply, err)
		}
	}
}

func TestPreparingNamesTheFix(t *testing.T) {
	up, down := ownOllama(t), ownOllama(t)
	down.Close()
	for want, model := range map[string]*Model{
		`ollama pull "absent"`: {Name: "absent", URL: up.URL},
		"cannot call tools":    {Name: "plain", URL: up.URL},
		"check the name and":   {Name: "able", URL: up.URL + "/elsewhere"},
		"ollama serve":         {Name: "able", URL: strings.Replace(down.URL, "//", "//me:secret@", 1)},
		"write it like":        {Name: "able", URL: "ftp://127.0.0.1"},
		"no model is named":    {URL: up.URL},
	} {
		err := model.Prepare(t.Context(), withTool)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAddressesAreReadAsOllamaReadsThem(t *testing.T) {
	for address, want := range map[string]string{
		"":                        "http://127.0.0.1:11434",
		":8000":                   "http://127.0.0.1:8000",
		"localhost":               "http://localhost:11434",
		"[::1]:9\r\n":             "http://[::1]:9",
		"https://localhost/o/v1/": "https://localhost/o",
	} {
		if got, err := rootURL(address); err != nil || got.String() != want {
			t.Errorf("%q gives %v, %v; want %s", address, got, err, want)
		}
	}
}

func TestOnlyTheBuiltInModelIsKnownToLackLanguages(t *testing.T) {
	languages := []string{"en", "fr", "en-GB", "de-CH"}
	if got := new(Model).Lacks(languages); !slices.Equal(got, []string{"fr", "de-CH"}) {
		t.Errorf("the built-in model lacks %v", got)
	}
	if got := (&Model{Name: "able"}).Lacks(languages); len(got) > 0 {
		t.Errorf("a named model lacks %v", got)
	}
}

func TestAClosedModelStartsNothing(t *testing.T) {
	model := new(Model)
	model.Close()
	if _, err := model.Generate(t.Context(), withTool, nil); !errors.Is(err, errClosed) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAModelOnTheUsersHardwareIsNamedAsLocal(t *testing.T) {
	for model, want := range map[*Model]string{
		{}: "local/smollm2-1.7b", {Tiny: true}: "local/smollm2-360m", {Name: "qwen3:8b"}: "local/qwen3:8b",
		{Name: "gpt-oss:120b-cloud"}: "gpt-oss:120b-cloud", {Name: "gemma4:cloud"}: "gemma4:cloud",
	} {
		if got := model.PricedAs(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
