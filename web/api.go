package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/web/internal/host"
)

const (
	defaultTokenLife = time.Minute
	longestTokenLife = time.Hour
)

// NewToken returns a token that starts one call with that caller, by browser or
// websocket, and opens nothing else. It expires after life: by default a minute,
// and an hour at most.
func (s *Server) NewToken(c Caller, life time.Duration) (string, error) {
	if life < 0 || life > longestTokenLife {
		return "", host.BadRequest("A token can live for an hour at most.")
	}
	pass, err := c.pass()
	if err != nil {
		return "", err
	}
	return s.host.NewToken(pass, time.Now().Add(cmp.Or(life, defaultTokenLife)))
}

// pass checks a caller, and copies it for a call that begins later.
func (c Caller) pass() (host.Pass, error) {
	if err := (realtime.Call{Variables: c.Variables, Secrets: c.Secrets, History: c.History}).Validate(); err != nil {
		return host.Pass{}, host.BadRequest(err.Error())
	}
	if c.Ceiling > tools.Restricted {
		return host.Pass{}, host.BadRequest("The ceiling is not a level. Use one from tools.Public to tools.Restricted.")
	}
	c.Variables, c.Secrets = maps.Clone(c.Variables), maps.Clone(c.Secrets)
	c.History, c.Earlier = slices.Clone(c.History), slices.Clone(c.Earlier)
	return host.Pass(c), nil
}

// callerFields are what a request may say of who a call is with.
type callerFields struct {
	Variables map[string]string  `json:"variables"`
	Secrets   map[string]string  `json:"secrets"`
	Ceiling   tools.Level        `json:"ceiling"`
	History   []realtime.Message `json:"history"`
}

func (f callerFields) caller(operator bool) Caller {
	return Caller{Variables: f.Variables, Secrets: f.Secrets, Ceiling: f.Ceiling, History: f.History, Operator: operator}
}

func (s *Server) postToken(w http.ResponseWriter, r *http.Request) {
	var request struct {
		callerFields
		Operator bool  `json:"operator"`
		Seconds  int32 `json:"ttl_seconds"`
	}
	if err := readJSON(r, &request); err != nil {
		s.host.Refuse(w, err)
		return
	}
	life := cmp.Or(time.Duration(request.Seconds)*time.Second, defaultTokenLife)
	token, err := s.NewToken(request.caller(request.Operator), life)
	if err != nil {
		s.host.Refuse(w, err)
		return
	}
	host.WriteJSON(w, http.StatusCreated, struct {
		Token   string    `json:"token"`
		Expires time.Time `json:"expires_at"`
	}{token, time.Now().Add(life).UTC().Truncate(time.Second)})
}

// readJSON takes an empty body as an empty object.
func readJSON(r *http.Request, into any) error {
	d := json.NewDecoder(r.Body)
	d.DisallowUnknownFields()
	err := d.Decode(into)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return err
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return host.BadRequest("The body is not what this route takes: " + err.Error())
	}
	return nil
}

func (s *Server) getReady(w http.ResponseWriter, _ *http.Request) {
	if refusal, ok := errors.AsType[*host.Refusal](s.host.Ready()); ok && refusal != host.ErrFull {
		// A full server stays in rotation: the streams of calls that it has answered must reach it.
		refusal.Write(w)
		return
	}
	getHealth(w, nil)
}

func getHealth(w http.ResponseWriter, _ *http.Request) {
	host.WriteJSON(w, http.StatusOK, struct {
		Status string `json:"status"`
	}{"ok"})
}
