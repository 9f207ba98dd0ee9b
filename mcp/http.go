package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
)

const (
	maxHeaders = 64 << 10
	// dialTimeout lets a write that cannot connect fail before the gate calls it unknown.
	dialTimeout = 5 * time.Second
)

// httpCarrier is mcp-go's streamable HTTP transport, and the RoundTripper beneath it.
type httpCarrier struct {
	*transport.StreamableHTTP
	conn   *conn
	client *http.Client
	// net/http sends a request again by itself when a reused connection or an
	// HTTP/2 stream fails. Writes take a fresh HTTP/1 connection, where it never does.
	pooled, fresh *http.Transport

	protocol  atomic.Pointer[string]
	status    atomic.Int64 // of the last POST
	listening atomic.Bool  // the stream of notifications has been open
}

func openHTTP(c *conn) (carrier, error) {
	h := &httpCarrier{conn: c, pooled: newTransport(), fresh: newTransport()}
	h.fresh.DisableKeepAlives, h.fresh.Protocols = true, new(http.Protocols)
	h.fresh.Protocols.SetHTTP1(true)
	h.client = &http.Client{Transport: h, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	var err error
	//nolint:staticcheck // deprecated with the older protocol, whose servers have no other way to tell of changes
	h.StreamableHTTP, err = transport.NewStreamableHTTP(c.link.server.URL,
		transport.WithContinuousListening(), transport.WithContinuousListeningBackoff(firstPause, maxPause),
		transport.WithHTTPBasicClient(h.client), transport.WithHTTPMaxMessageBytes(maxMessage),
		transport.WithHTTPLogger(slog.New(slog.DiscardHandler))) // it would log the URL
	return h, err
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSHandshakeTimeout: dialTimeout,
		IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 16, MaxResponseHeaderBytes: maxHeaders,
	}
}

// RequiresLegacyProtocol overrides mcp-go, which would rule out the newer protocol
// because we listen. On that protocol its listener merely ends.
func (*httpCarrier) RequiresLegacyProtocol() bool { return false }

func (h *httpCarrier) SetProtocolVersion(version string) {
	h.protocol.Store(&version)
	h.StreamableHTTP.SetProtocolVersion(version)
}

// RoundTrip adds the headers, which mcp-go would leave off the DELETE that ends a session.
func (h *httpCarrier) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, via := r.Context(), h.pooled
	d, _ := ctx.Value(deliveryKey{}).(*delivery)
	if d == nil || r.Method != http.MethodPost {
		d = new(delivery)
	}
	if d.write {
		via = h.fresh
	}
	r = r.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { d.connected.Store(true) }}))
	for name, values := range h.conn.link.header {
		if r.Header[name] == nil {
			r.Header[name] = values
		}
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)

	response, err := via.RoundTrip(r)
	status := 0
	if err == nil {
		status = response.StatusCode
	}
	switch {
	case r.Method == http.MethodPost:
		d.status.Store(int64(status))
		h.status.Store(int64(status))
	case r.Method != http.MethodGet || r.Header.Get("Last-Event-ID") != "":
	case status == http.StatusOK:
		h.listening.Store(true)
		h.conn.stale.Store(true) // a change while no stream was open was never announced
	case h.listening.Load() && (status == http.StatusNotFound || status == http.StatusBadRequest):
		h.conn.end(nil) // the session is gone
	}
	return response, err
}

// reply posts the answer itself: mcp-go would give up on one that took 30 seconds, as speech may.
func (h *httpCarrier) reply(answer *transport.JSONRPCResponse) *transport.JSONRPCResponse {
	ctx, cancel := context.WithTimeout(h.conn.link.ctx, noticeTimeout)
	defer cancel()
	body, _ := json.Marshal(answer) // it holds only JSON and text
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, h.conn.link.server.URL, bytes.NewReader(body))
	if err != nil {
		return answer
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	if session := h.GetSessionId(); session != "" {
		r.Header.Set(transport.HeaderKeySessionID, session)
	}
	if version := h.protocol.Load(); version != nil && *version != "" {
		r.Header.Set(transport.HeaderKeyProtocolVersion, *version)
	}
	if response, err := h.client.Do(r); err == nil { // otherwise the call runs out of time
		response.Body.Close()
	}
	return nil
}

func (h *httpCarrier) Close() error {
	defer h.pooled.CloseIdleConnections()
	return h.StreamableHTTP.Close()
}

func (h *httpCarrier) diagnose(err error) error {
	if status := h.status.Load(); status >= http.StatusMultipleChoices {
		return statusError(status)
	}
	return err
}

func statusError(status int64) error {
	text := fmt.Sprintf("HTTP %d %s", status, http.StatusText(int(status)))
	switch {
	case status < http.StatusBadRequest:
		text += "; redirects are not followed, so give the final url"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		text += "; check the credentials in its headers"
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		text += "; check that the url is a streamable HTTP endpoint, which often ends in /mcp"
	}
	return errors.New(text)
}
