package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	wire "github.com/mark3labs/mcp-go/mcp"
)

const (
	maxMessage = 16 << 20
	// noticeTimeout bounds a message that gets no answer.
	noticeTimeout = 5 * time.Second
)

// errUnsent marks a request that never reached a live session, and so may go on another.
var errUnsent = errors.New("the connection was lost")

var errStopped = errors.New("the server stopped")

// request is one request of ours.
type request struct {
	method wire.MCPMethod
	params params
	tool   *wire.Tool // of a call, since its schema may put arguments in headers
	write  bool
}

// params has the parameters of every method that we use.
type params struct {
	Meta           meta                     `json:"_meta,omitzero"`
	Cursor         string                   `json:"cursor,omitempty"`
	Notifications  *wire.SubscriptionFilter `json:"notifications,omitempty"`
	Name           string                   `json:"name,omitempty"`
	Arguments      json.RawMessage          `json:"arguments,omitempty"`
	InputResponses map[string]answer        `json:"inputResponses,omitempty"`
	RequestState   string                   `json:"requestState,omitempty"`
}

type meta struct {
	ProgressToken string `json:"progressToken,omitempty"`
	// The newer protocol has no session, and repeats these in each request.
	Version      string                   `json:"io.modelcontextprotocol/protocolVersion,omitempty"`
	Client       *wire.Implementation     `json:"io.modelcontextprotocol/clientInfo,omitempty"`
	Capabilities *wire.ClientCapabilities `json:"io.modelcontextprotocol/clientCapabilities,omitempty"`
}

// refusal is an error after which the server is known not to be at work.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// delivery is what HTTP learns of one request's fate.
type delivery struct {
	write     bool
	connected atomic.Bool
	status    atomic.Int64
}

type deliveryKey struct{}

// request sends r once. An error is [errUnsent], a [refusal], or else leaves open what the server did.
func (c *conn) request(ctx context.Context, r request) (json.RawMessage, error) {
	if !c.alive() {
		return nil, errUnsent
	}
	message, err := c.encode(r)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, refusal{err}
	}
	d := &delivery{write: r.write}
	response, err := c.carrier.SendRequest(context.WithValue(ctx, deliveryKey{}, d), message)
	status := d.status.Load()
	if status == http.StatusBadRequest && c.carrier.GetSessionId() != "" {
		c.end(nil) // many servers say this, not 404, of a session that they have forgotten
	}
	switch {
	case err == nil && response.Error != nil:
		return nil, refusal{response.Error.AsError()}
	case err == nil:
		return response.Result, nil
	case ctx.Err() != nil:
		c.withdraw(message.ID)
	case errors.Is(err, errUnsent):
	case c.stdio():
		err = errStopped
	case status == http.StatusNotFound, !d.connected.Load():
		c.end(nil)
		return nil, errUnsent
	case status/100 == 4, status == http.StatusTemporaryRedirect, status == http.StatusPermanentRedirect:
		return nil, refusal{statusError(status)}
	}
	return nil, err
}

func (c *conn) encode(r request) (transport.JSONRPCRequest, error) {
	if c.modern() {
		r.params.Meta.Version, r.params.Meta.Client, r.params.Meta.Capabilities = c.version, &identity, &capabilities
	}
	encoded, err := json.Marshal(r.params)
	message := transport.JSONRPCRequest{
		JSONRPC: wire.JSONRPC_VERSION,
		ID:      wire.NewRequestId(c.nextID()),
		Method:  string(r.method),
		Params:  json.RawMessage(encoded),
		Header:  http.Header{},
	}
	if c.modern() && !c.stdio() {
		for name, value := range wire.StandardHeaders(c.version, r.method, encoded) {
			message.Header.Set(name, value)
		}
		if r.tool != nil {
			for name, value := range wire.GenerateParamHeaders(r.tool, encoded) {
				message.Header.Set(name, value)
			}
		}
	}
	return message, err
}

// nextID is a text, and so never one of the numbers that the handshake has used.
func (c *conn) nextID() string { return "r" + strconv.FormatInt(c.ids.Add(1), 10) }

// withdraw cancels a request. On the newer protocol over HTTP, closing its stream has done so.
func (c *conn) withdraw(id wire.RequestId) {
	if c.modern() && !c.stdio() {
		return
	}
	ctx, cancel := context.WithTimeout(c.link.ctx, noticeTimeout)
	defer cancel()
	n := wire.JSONRPCNotification{JSONRPC: wire.JSONRPC_VERSION}
	n.Method, n.Params.AdditionalFields = string(wire.MethodNotificationCancelled), map[string]any{"requestId": id}
	_ = c.carrier.SendNotification(ctx, n) // the call has its result either way
}
