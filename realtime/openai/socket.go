package openai

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/gorilla/websocket"
)

const (
	readLimit    = 16 << 20
	writeTimeout = 5 * time.Second
	pingInterval = 5 * time.Second
	// deadAfter is how long the service may send nothing, not even a pong.
	deadAfter    = 15 * time.Second
	closeTimeout = 100 * time.Millisecond
)

// lock is a mutex that may be held across I/O. Unlike with sync.Mutex, waiting
// for it lets the clock of testing/synctest advance.
type lock chan struct{}

func newLock() lock    { return make(lock, 1) }
func (l lock) Lock()   { l <- struct{}{} }
func (l lock) Unlock() { <-l }

// socket is a WebSocket with limits, for one reader and any number of writers.
type socket struct {
	ws *websocket.Conn
	to endpoint
	// expires is when the service will end the session, if it said so while connecting.
	expires time.Time
	// life ends with the socket. Its cause is the first reason given to fail.
	life context.Context
	end  context.CancelCauseFunc

	writing lock
	message bytes.Buffer
}

func newSocket(ws *websocket.Conn, to endpoint) *socket {
	s := &socket{ws: ws, to: to, writing: newLock()}
	s.life, s.end = context.WithCancelCause(context.Background())
	ws.SetReadLimit(readLimit)
	ws.SetPongHandler(func(string) error { return s.expectLife() })
	return s
}

func (s *socket) expectLife() error { return s.ws.SetReadDeadline(time.Now().Add(deadAfter)) }

// err returns why the socket has ended, or nil.
func (s *socket) err() error { return context.Cause(s.life) }

// fail ends the socket, and returns the first reason for which that was done.
func (s *socket) fail(reason error) error {
	s.end(reason)
	_ = s.ws.Close()
	return s.err()
}

// close says goodbye, if the link will take it, and ends the socket.
func (s *socket) close() {
	s.end(errClosed)
	goodbye := websocket.FormatCloseMessage(websocket.CloseNormalClosure, "")
	_ = s.ws.WriteControl(websocket.CloseMessage, goodbye, time.Now().Add(closeTimeout))
	_ = s.ws.Close()
}

// read returns the next message, which is valid until the next call.
func (s *socket) read() ([]byte, error) {
	_ = s.expectLife() // fails only where the read does
	_, r, err := s.ws.NextReader()
	if err == nil {
		s.message.Reset()
		_, err = s.message.ReadFrom(r)
	}
	switch {
	case err == nil:
		return s.message.Bytes(), nil
	case isTimeout(err):
		return nil, s.fail(fmt.Errorf("openai: %s has sent nothing for %v: check the network", s.to.url.Host, deadAfter))
	}
	return nil, s.fail(s.lost(err))
}

func (s *socket) send(e clientEvent) error {
	message, err := json.Marshal(e)
	if err != nil {
		return s.fail(fmt.Errorf("openai: encoding %s: %w", e.Type, err))
	}
	return s.write(message)
}

func (s *socket) write(message []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.err(); err != nil {
		return err
	}
	_ = s.ws.SetWriteDeadline(time.Now().Add(writeTimeout)) // never fails
	err := s.ws.WriteMessage(websocket.TextMessage, message)
	switch {
	case err == nil:
		return nil
	case isTimeout(err):
		return s.fail(fmt.Errorf("openai: %s has taken no data for %v: check the network", s.to.url.Host, writeTimeout))
	case s.err() != nil:
		return s.err()
	}
	// The socket stays open for the reader: the service may have said why it left.
	return s.lost(err)
}

// ping asks for a sign of life. If it cannot be sent, the reader's deadline passes.
func (s *socket) ping() {
	_ = s.ws.WriteControl(websocket.PingMessage, nil, time.Now().Add(writeTimeout))
}

func (s *socket) lost(err error) error {
	return fmt.Errorf("openai: the connection to %s was lost: %s", s.to.url.Host, s.to.quote(err.Error()))
}

func isTimeout(err error) bool {
	e, ok := errors.AsType[net.Error](err)
	return ok && e.Timeout()
}
