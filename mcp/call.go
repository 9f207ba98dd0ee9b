package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	wire "github.com/mark3labs/mcp-go/mcp"

	"github.com/rtvoice/rtvoice/internal/oneline"
	"github.com/rtvoice/rtvoice/internal/vars"
	"github.com/rtvoice/rtvoice/tools"
)

const (
	defaultTimeout = 30 * time.Second // the gate's
	// maxConnections bounds how many connections one unsent call is offered to.
	maxConnections = 3
	// maxRounds bounds the requests, and the forms, of one call.
	maxRounds    = 10
	maxProgress  = 200
	progressRoom = 16
)

// remote is a tool as its server knows it, with our configuration of it.
type remote struct {
	link *link
	wire wire.Tool
	tool *tools.Tool
}

// call is one tool call on one connection. The handler's own goroutine asks its
// questions and reports its progress, so that neither outlives it.
type call struct {
	remote
	conn  *conn
	scope tools.Scope
	party party
	token string
	forms int

	admitted  chan struct{}
	progress  chan progress
	questions chan question
	over      chan struct{}
}

type callKey struct{}

// question is an elicitation on its way from the transport to its call.
type question struct {
	params any
	answer chan answer
}

type progress struct {
	Token    string `json:"progressToken"`
	Message  string
	Progress float64
	Total    float64
}

// handle is the tool's Handler.
func (r remote) handle(ctx context.Context, arguments json.RawMessage) tools.Result {
	// Stop waiting well before the gate does, which cannot tell a write that was
	// never sent from one that may have happened.
	waiting, cancel := context.WithTimeout(ctx, cmp.Or(r.tool.Timeout, defaultTimeout)/4*3)
	defer cancel()
	scope := tools.ScopeOf(ctx)
	who, ok := tools.Keep(ctx, callKey{}, func() *conversation { return new(conversation) })
	if !ok {
		who = new(conversation)
	}
	for range maxConnections {
		conn, err := r.link.connection(waiting)
		if err != nil {
			return r.unsent(err)
		}
		c := &call{
			remote: r, conn: conn, scope: scope, party: party{who, scope.Task}, token: conn.nextID(),
			admitted: make(chan struct{}), progress: make(chan progress, progressRoom),
			questions: make(chan question), over: make(chan struct{}),
		}
		result, err := c.run(ctx, waiting, arguments)
		if !errors.Is(err, errUnsent) {
			return r.conclude(ctx, result, err)
		}
	}
	return r.unsent(errUnsent)
}

func (r remote) unsent(err error) tools.Result {
	return tools.Result{Outcome: tools.Failure, Text: "Nothing was sent: " + r.link.explain(err)}
}

func (r remote) conclude(ctx context.Context, result *callResult, err error) tools.Result {
	_, refused := errors.AsType[refusal](err)
	switch {
	case err == nil:
		r.link.worked()
		return result.convert(len(r.tool.Sets) > 0, func(text string) string { return r.hide(tools.ScopeOf(ctx), text) })
	case errors.Is(err, errBusy):
		return r.unsent(err)
	case refused:
		return tools.Result{Outcome: tools.Failure, Text: "The call failed: " + r.link.explain(err)}
	case r.tool.Effect != tools.Read:
		return tools.Result{Outcome: tools.Unknown, Text: "The call was sent and may have taken effect, but no answer came: " + r.link.explain(err)}
	case ctx.Err() != nil:
		return tools.Result{Outcome: tools.Cancelled, Text: "The call was cancelled."}
	}
	return tools.Result{Outcome: tools.Failure, Text: "No answer came: " + r.link.explain(err)}
}

func (r remote) hide(scope tools.Scope, text string) string {
	return vars.Hide(vars.Hide(text, r.link.credentials), scope.Secrets)
}

// run waits for the call's turn, for as long as waiting allows, and then makes it.
func (c *call) run(ctx, waiting context.Context, arguments json.RawMessage) (*callResult, error) {
	unanswered := false
	defer func() {
		close(c.over)
		c.conn.turns.leave(c, unanswered)
	}()
	if err := c.conn.turns.enter(waiting, c.conn.ctx, c); err != nil {
		return nil, err
	}
	if c.conn.turns.haunted(c.party) {
		c.conn.end(nil)
		return nil, errUnsent
	}
	unanswered = true // and so it stays after a panic
	result, err := c.converse(ctx, arguments)
	_, refused := errors.AsType[refusal](err)
	unanswered = err != nil && !refused && !errors.Is(err, errUnsent)
	return result, err
}

// converse sends the call. On the newer protocol the server may answer with
// questions, and then the call goes again with their answers.
func (c *call) converse(ctx context.Context, arguments json.RawMessage) (*callResult, error) {
	r := request{
		method: wire.MethodToolsCall, tool: &c.wire, write: c.tool.Effect != tools.Read,
		params: params{Name: c.wire.Name, Arguments: arguments, Meta: meta{ProgressToken: c.token}},
	}
	for round := range maxRounds {
		raw, err := c.exchange(ctx, r)
		if round > 0 && errors.Is(err, errUnsent) { // starting over would ask the user twice
			return nil, refusal{errors.New("the connection was lost before the user's answer was sent")}
		} else if err != nil {
			return nil, err
		}
		var result callResult
		if err := json.Unmarshal(raw, &result); err != nil {
			return nil, fmt.Errorf("the server's result is malformed: %w", err)
		}
		if result.ResultType != wire.ResultTypeInputRequired {
			return &result, nil
		}
		r.params.RequestState, r.params.InputResponses = result.RequestState, map[string]answer{}
		for _, id := range slices.Sorted(maps.Keys(result.InputRequests)) {
			input := result.InputRequests[id]
			if input.Method != wire.MethodElicitationCreate {
				return nil, refusal{fmt.Errorf("the server needs %.40q, which this client does not offer", input.Method)}
			}
			r.params.InputResponses[id] = c.elicit(ctx, input.Params)
		}
	}
	return nil, refusal{fmt.Errorf("the server still wanted more after %d rounds", maxRounds)}
}

// exchange sends one request, and serves the call until it is answered.
func (c *call) exchange(ctx context.Context, r request) (json.RawMessage, error) {
	var raw json.RawMessage
	var err error
	inFlight, answered := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer answered() // which withdraws an open question
		raw, err = c.conn.request(context.WithValue(inFlight, callKey{}, c), r)
	}()
	defer func() {
		answered()
		<-done
	}()
	for {
		select {
		case q := <-c.questions:
			q.answer <- c.elicit(inFlight, q.params)
		case p := <-c.progress:
			c.report(p)
		case <-done:
			for range len(c.progress) {
				c.report(<-c.progress)
			}
			return raw, err
		}
	}
}

func (c *call) report(p progress) {
	text := clip(oneline.Of(c.hide(c.scope, p.Message)), maxProgress)
	switch {
	case text != "":
	case p.Total > 0:
		text = strconv.FormatFloat(100*min(max(p.Progress/p.Total, 0), 1), 'f', 0, 64) + "%"
	default:
		return // a bare count tells the user nothing
	}
	c.scope.Progress(text)
}

// relay has c put a question to its user. With no call, it is declined.
func (c *call) relay(params any) answer {
	if c == nil {
		return declined
	}
	q := question{params, make(chan answer, 1)}
	select {
	case c.questions <- q:
	case <-c.over:
		return cancelled
	}
	select {
	case a := <-q.answer:
		return a
	case <-c.over:
		return cancelled
	}
}
