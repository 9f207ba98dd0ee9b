package openai

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/rtvoice/rtvoice/realtime"
)

const (
	connectTimeout = 15 * time.Second
	// replayAllowance extends connectTimeout for each message of history.
	replayAllowance = 100 * time.Millisecond
)

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// connect returns a socket whose session has accepted config and history.
func connect(parent context.Context, to endpoint, dial dialFunc, config sessionConfig, history []realtime.Message) (*socket, error) {
	limit := connectTimeout + time.Duration(len(history))*replayAllowance
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	defer time.AfterFunc(limit, cancel).Stop()

	// The library stops watching ctx once it has dialled, so the connection is closed under it.
	keep := func() bool { return true }
	dialer := websocket.Dialer{ReadBufferSize: 16 << 10}
	if dial == nil {
		dial, dialer.Proxy = new(net.Dialer).DialContext, http.ProxyFromEnvironment
	}
	dialer.NetDialContext = func(_ context.Context, network, address string) (net.Conn, error) {
		c, err := dial(ctx, network, address)
		if err == nil {
			keep = context.AfterFunc(ctx, func() { _ = c.Close() })
		}
		return c, err
	}

	sock, err := upgrade(ctx, &dialer, to)
	if err == nil {
		err = sock.configure(config, history)
	}
	if keep() && err == nil {
		return sock, nil
	}
	if sock != nil {
		sock.close()
	}
	switch {
	case parent.Err() != nil:
		return nil, fmt.Errorf("openai: connecting to %s: %w", to.url.Host, parent.Err())
	case ctx.Err() != nil:
		return nil, fmt.Errorf("openai: %s did not open a session within %v: check the URL and the network", to.url.Host, limit)
	}
	return nil, err
}

func upgrade(ctx context.Context, dialer *websocket.Dialer, to endpoint) (*socket, error) {
	header := http.Header{}
	if to.key != "" {
		header.Set("Authorization", "Bearer "+to.key)
	}
	ws, resp, err := dialer.DialContext(ctx, to.url.String(), header)
	if resp == nil {
		return nil, fmt.Errorf("openai: cannot reach %s (%s): check the URL and the network", to.url.Host, to.quote(err.Error()))
	}
	defer resp.Body.Close()
	if err != nil {
		var body serverEvent
		_ = json.NewDecoder(resp.Body).Decode(&body) // the status is enough
		return nil, to.refusedUpgrade(resp.StatusCode, body.Error)
	}
	return newSocket(ws, to), nil
}

func (s *socket) configure(config sessionConfig, history []realtime.Message) error {
	update := []clientEvent{{Type: "session.update", Session: &config}}
	if err := s.exchange("the voice model's settings were refused", update); err != nil || len(history) == 0 {
		return err
	}
	var replay []clientEvent
	for _, m := range history {
		replay = append(replay, addMessage(m))
	}
	return s.exchange("the conversation so far was refused", append(replay, echo))
}

// exchange sends events, the last of which is a session.update, and waits for
// its answer. It reads while it writes, since the service repeats each item and
// a long history would fill the buffers in both directions.
func (s *socket) exchange(refused string, events []clientEvent) error {
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for _, e := range events {
			if s.send(e) != nil {
				return // the reader learns why
			}
		}
	})
	var d decoder
	for {
		message, err := s.read()
		if err != nil {
			return err
		}
		e, err := d.decode(message)
		if err == nil && e.Session.ExpiresAt > 0 {
			s.expires = time.Unix(e.Session.ExpiresAt, 0)
		}
		switch {
		case err != nil:
			return s.fail(fmt.Errorf("openai: %s does not speak the Realtime protocol: check the URL", s.to.url.Host))
		case e.Type == "error":
			return s.fail(s.to.explain(refused, e.Error))
		case e.Type == "session.updated":
			return nil
		}
	}
}
