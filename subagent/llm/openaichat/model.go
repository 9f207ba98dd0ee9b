// Package openaichat is a text model on any Chat Completions server: OpenAI,
// Ollama, llama.cpp, vLLM and the like.
package openaichat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/subagent/llm"
)

const (
	defaultName  = "gpt-6-luna"
	defaultURL   = "https://api.openai.com/v1"
	defaultStall = time.Minute
)

// ErrTruncated says that a reply reached the token limit. Only plain text that
// was cut at the request's own MaxTokens is returned as a reply instead.
var ErrTruncated = errors.New("the reply was cut off at the token limit")

// Model is an [llm.Model] and an [llm.Preparer]. The zero Model is gpt-6-luna at
// OpenAI, with the key in OPENAI_API_KEY.
type Model struct {
	// Name is the server's name for the model.
	Name string
	// BaseURL is what precedes /chat/completions, such as http://127.0.0.1:11434/v1.
	BaseURL string
	// APIKey is sent as a bearer token. OPENAI_API_KEY stands in for it at
	// OpenAI's own URL, and nowhere else.
	APIKey string
	// ReasoningEffort is left to the server if empty, except that it is "none"
	// for the OpenAI models that call tools only so. A request's own overrides it.
	ReasoningEffort string
	// Headers are added to each request.
	Headers http.Header
	// HTTPClient is nil for the default. Redirects are never followed.
	HTTPClient *http.Client
	// StallTimeout bounds the wait for each piece of a reply, the first
	// included. The default is one minute.
	StallTimeout time.Duration
}

// Generate streams one reply. It tries up to three times when the failure may
// pass, and tells stream before each new try. Once stream has been given a piece,
// only a request that is Revocable is tried again.
func (m Model) Generate(ctx context.Context, req llm.Request, stream func(llm.Delta)) (llm.Reply, error) {
	m, err := m.resolve(req)
	if err != nil {
		return llm.Reply{}, err
	}
	for tries := 1; ; tries++ {
		a := attempt{model: m, stream: stream, revocable: req.Revocable}
		reply, err := a.run(ctx, req)
		if err == nil {
			reply.Model = m.PricedAs()
			return reply, nil
		}
		if ctx.Err() != nil {
			return llm.Reply{}, ctx.Err()
		}
		wait, again := a.retryAfter(err, tries)
		if !again {
			return llm.Reply{}, a.explain(err)
		}
		if stream != nil {
			stream(llm.Delta{Retry: a.explain(err)})
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return llm.Reply{}, ctx.Err()
		}
	}
}

// PricedAs returns the name under which the model's usage is priced.
func (m Model) PricedAs() string { return cmp.Or(m.Name, defaultName) }

// Prepare reports a missing key, a bad URL or a reasoning effort that rules out
// req's tools, before the first call. It sends nothing.
func (m Model) Prepare(_ context.Context, req llm.Request) error {
	_, err := m.resolve(req)
	return err
}

// resolve fills in the defaults, and refuses what req could not survive.
func (m Model) resolve(req llm.Request) (Model, error) {
	m.Name = cmp.Or(m.Name, defaultName)
	m.BaseURL = strings.TrimRight(cmp.Or(m.BaseURL, defaultURL), "/")
	m.StallTimeout = cmp.Or(m.StallTimeout, defaultStall)
	u, err := url.Parse(m.BaseURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(m.BaseURL, "?#") {
		return m, errors.New("chat model: the base URL is not usable; write it like http://127.0.0.1:11434/v1, with no query")
	}
	if m.BaseURL == defaultURL {
		m.APIKey = cmp.Or(m.APIKey, os.Getenv("OPENAI_API_KEY"))
	}
	m.APIKey = strings.TrimSpace(m.APIKey) // a key read from a file ends in a newline
	if m.BaseURL == defaultURL && m.APIKey == "" && m.Headers.Get("Authorization") == "" {
		return m, errors.New("chat model: OpenAI needs an API key; set OPENAI_API_KEY, or give the base URL of another server")
	}
	if m.reasons() || m.BaseURL != defaultURL { // OpenAI's other models refuse any effort
		m.ReasoningEffort = cmp.Or(req.ReasoningEffort, m.ReasoningEffort)
	}
	if m.named("gpt-6-luna", "gpt-6-sol", "gpt-5.6") {
		if len(req.Tools) > 0 && cmp.Or(req.ReasoningEffort, "none") != "none" {
			return m, fmt.Errorf("chat model: %s calls tools through Chat Completions only with reasoning effort none, not %q; "+
				"leave the effort out, or choose another model", m.Name, req.ReasoningEffort)
		}
		m.ReasoningEffort = cmp.Or(m.ReasoningEffort, "none")
	}
	return m, nil
}

func (m Model) named(prefixes ...string) bool {
	for _, p := range prefixes {
		if strings.HasPrefix(m.Name, p) {
			return true
		}
	}
	return false
}
