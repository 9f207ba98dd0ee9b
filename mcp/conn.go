package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	wire "github.com/mark3labs/mcp-go/mcp"
)

var (
	identity     = wire.Implementation{Name: "rtvoice", Version: "1"}
	capabilities = wire.ClientCapabilities{Elicitation: &wire.ElicitationCapability{Form: &struct{}{}}}
)

// carrier is stdio or HTTP.
type carrier interface {
	transport.BidirectionalInterface
	// reply answers a request of the server's, or returns the answer for the transport to send.
	reply(*transport.JSONRPCResponse) *transport.JSONRPCResponse
	// diagnose returns the best account of a failure, once the carrier is closed.
	diagnose(error) error
}

// conn is one process or one HTTP session. Once it has ended it takes no new
// calls, and closes when those in flight are over.
type conn struct {
	link    *link
	carrier carrier
	// These are fixed by the handshake.
	version      string
	capabilities wire.ServerCapabilities

	turns       turns
	ids         atomic.Int64
	stale       atomic.Bool // the tools may have changed since they were listed
	established atomic.Bool // the link has taken it, so its loss counts as a failure
	opened      time.Time

	ctx    context.Context // ends with the connection
	cancel context.CancelFunc
	ending sync.Once
	closed chan struct{}
}

func (c *conn) alive() bool  { return c != nil && c.ctx.Err() == nil }
func (c *conn) modern() bool { return wire.IsModernProtocol(c.version) }
func (c *conn) stdio() bool  { return c.link.server.Command != "" }

// end retires the connection. A cause makes that a failure of the server's.
func (c *conn) end(cause error) {
	c.ending.Do(func() {
		if cause != nil && c.alive() && c.established.Load() {
			c.link.failed(errors.New(c.link.explain(cause)), time.Since(c.opened) > steady)
		}
		c.cancel()
	})
}

// abort closes a connection that could not be set up, and says why.
func (c *conn) abort(err error) error {
	c.end(nil)
	<-c.closed
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("it did not answer within %v", connectTimeout)
	}
	return c.carrier.diagnose(err)
}

func (l *link) dial(ctx context.Context) (*conn, error) {
	c, err := l.dialOnce(ctx, l.legacyOnly)
	if _, exited := errors.AsType[*exitError](err); exited && !l.legacyOnly && ctx.Err() == nil {
		// Some older servers exit if the first message is not initialize.
		c, err = l.dialOnce(ctx, true)
		l.legacyOnly = err == nil
	}
	return c, err
}

func (l *link) dialOnce(ctx context.Context, legacyOnly bool) (*conn, error) {
	c := &conn{link: l, opened: time.Now(), closed: make(chan struct{})}
	c.turns.asksBlindly = &l.asksBlindly
	c.ctx, c.cancel = context.WithCancel(l.ctx)
	open := openHTTP
	if c.stdio() {
		open = openStdio
	}
	var err error
	if c.carrier, err = open(c); err != nil {
		c.cancel()
		return nil, err
	}
	l.owned.Go(func() {
		defer close(c.closed)
		<-c.ctx.Done()
		c.turns.drain(l.ctx)
		c.carrier.Close()
	})
	if err := c.handshake(ctx, legacyOnly); err != nil {
		return nil, c.abort(err)
	}
	if announced := c.capabilities.Tools; c.modern() && announced != nil && announced.ListChanged {
		l.owned.Go(c.subscribe)
	}
	return c, nil
}

// handshake is all that mcp-go's client does for us. It would decode a page of
// tools as a whole, so that one bad tool spoils the rest, and reorder their schemas.
func (c *conn) handshake(ctx context.Context, legacyOnly bool) error {
	c.carrier.SetNotificationHandler(c.notified)
	c.carrier.SetRequestHandler(c.requested)
	if err := c.carrier.Start(c.link.ctx); err != nil {
		return err
	}
	var hello wire.InitializeRequest
	hello.Params.ClientInfo, hello.Params.Capabilities = identity, capabilities
	if legacyOnly {
		hello.Params.ProtocolVersion = wire.LATEST_LEGACY_PROTOCOL_VERSION
	}
	answer, err := client.NewClient(c.carrier).Initialize(ctx, hello)
	if err != nil {
		return err
	}
	c.version, c.capabilities = answer.ProtocolVersion, answer.Capabilities
	c.turns.blind = c.stdio() && !c.modern()
	return nil
}

// subscribe asks for changes of the list, which the newer protocol sends only on request.
func (c *conn) subscribe() {
	for failures := 1; ; failures++ {
		began := time.Now()
		_, err := c.request(c.ctx, request{
			method: wire.MethodSubscriptionsListen,
			params: params{Notifications: &wire.SubscriptionFilter{ToolsListChanged: true}},
		})
		if errors.Is(err, wire.ErrMethodNotFound) {
			return
		}
		if time.Since(began) > steady {
			failures = 1
		}
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(pause(failures)):
		}
	}
}

// notified runs on the transport's reader, and so never waits.
func (c *conn) notified(n wire.JSONRPCNotification) {
	switch n.Method {
	case wire.MethodNotificationToolsListChanged, string(wire.MethodNotificationSubscriptionsAcknowledged):
		c.stale.Store(true) // a change before the subscription began was never announced
	case string(wire.MethodNotificationProgress):
		var p progress
		if recode(n.Params.AdditionalFields, &p) == nil {
			c.turns.report(p)
		}
	}
}

// requested answers the server's own requests, which only the older protocol has.
func (c *conn) requested(ctx context.Context, r transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	var result any = struct{}{}
	switch wire.MCPMethod(r.Method) {
	case wire.MethodPing:
	case wire.MethodElicitationCreate:
		to, _ := ctx.Value(callKey{}).(*call) // there if it came on the stream of that call's request
		if to == nil {
			to = c.turns.asker()
		}
		result = to.relay(r.Params)
	default:
		return c.carrier.reply(transport.NewJSONRPCErrorResponse(r.ID, wire.METHOD_NOT_FOUND, "this client has no such method", nil)), nil
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return nil, err
	}
	return c.carrier.reply(transport.NewJSONRPCResultResponse(r.ID, encoded)), nil
}

// recode turns what mcp-go has decoded loosely into a type of ours.
func recode(from, to any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, to)
}
