package openaichat

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"github.com/rtvoice/rtvoice/subagent/llm"
)

// maxBody bounds a whole stream, in which each token costs some 300 bytes.
const maxBody = 32 << 20

// attempt is one HTTP request for a reply.
type attempt struct {
	model     Model
	stream    func(llm.Delta)
	revocable bool // the caller can discard what it has been given

	temperature *float64
	status      int         // zero until the server has answered
	header      http.Header // of that answer
	streamed    bool        // the caller has been given a piece
}

func (a *attempt) run(ctx context.Context, req llm.Request) (llm.Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(a.model.StallTimeout, func() { cancel(errStalled) })
	defer stall.Stop()

	config := openai.DefaultConfig(a.model.APIKey)
	config.BaseURL, config.HTTPClient = a.model.BaseURL, a
	a.temperature = a.model.temperature(req)
	chunks, err := openai.NewClientWithConfig(config).CreateChatCompletionStream(ctx, a.model.request(req))
	if err != nil {
		return llm.Reply{}, cmp.Or(context.Cause(ctx), err)
	}
	defer chunks.Close()

	var reply assembly
	for {
		raw, err := chunks.RecvRaw()
		switch {
		case err != nil && reply.finish != "":
			return reply.whole(req) // at worst, the usage is missing
		case err != nil:
			return llm.Reply{}, cmp.Or(context.Cause(ctx), a.unfinished(err, reply.chunks))
		}
		delta, err := reply.add(raw)
		if err != nil {
			return llm.Reply{}, err
		}
		stall.Stop() // the caller's time is not the server's
		if a.stream != nil && delta != (llm.Delta{}) {
			a.streamed = true
			a.stream(delta)
		}
		stall.Reset(a.model.StallTimeout)
	}
}

// unfinished names the end of a stream that gave no finish reason, which
// go-openai reports as if it were a normal one.
func (a *attempt) unfinished(err error, chunks int) error {
	var (
		api     *openai.APIError
		tooLong *http.MaxBytesError
	)
	switch {
	case errors.As(err, &api):
		return api
	case errors.As(err, &tooLong):
		return fmt.Errorf("the reply is longer than %d MiB; set a token limit", maxBody>>20)
	case chunks == 0 && !strings.HasPrefix(a.header.Get("Content-Type"), "text/event-stream"):
		return errNoStream
	}
	return errCutShort
}

// Do is go-openai's HTTP client. It supplies what that library lacks: a
// temperature of zero, extra headers, a bounded body and the response's headers.
func (a *attempt) Do(req *http.Request) (*http.Response, error) {
	for name, values := range a.model.Headers {
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	if a.temperature != nil {
		if err := setTemperature(req, *a.temperature); err != nil {
			return nil, err
		}
	}
	client := *cmp.Or(a.model.HTTPClient, http.DefaultClient)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	a.status, a.header = resp.StatusCode, resp.Header
	if resp.StatusCode/100 == 3 {
		resp.Body.Close()
		return nil, errRedirected
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, maxBody)
	return resp, nil
}

func setTemperature(req *http.Request, temperature float64) error {
	var fields map[string]json.RawMessage // raw, so that schemas keep their order
	err := json.NewDecoder(req.Body).Decode(&fields)
	if err != nil {
		return err
	}
	if fields["temperature"], err = json.Marshal(temperature); err != nil {
		return fmt.Errorf("temperature: %w", err)
	}
	body, err := json.Marshal(fields)
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return err
}
