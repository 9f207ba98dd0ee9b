package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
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
	if err := (realtime.Call{Variables: c.Variables, Secrets: c.Secrets}).Validate(); err != nil {
		return "", host.BadRequest(err.Error())
	}
	if c.Ceiling > tools.Restricted {
		return "", host.BadRequest("The ceiling is not a level. Use one from tools.Public to tools.Restricted.")
	}
	c.Variables, c.Secrets = maps.Clone(c.Variables), maps.Clone(c.Secrets)
	return s.host.NewToken(host.Pass(c), time.Now().Add(cmp.Or(life, defaultTokenLife)))
}

func (s *Server) postToken(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Variables map[string]string `json:"variables"`
		Secrets   map[string]string `json:"secrets"`
		Operator  bool              `json:"operator"`
		Ceiling   tools.Level       `json:"ceiling"`
		Seconds   int32             `json:"ttl_seconds"`
	}
	if err := readJSON(r, &request); err != nil {
		s.host.Refuse(w, err)
		return
	}
	life := cmp.Or(time.Duration(request.Seconds)*time.Second, defaultTokenLife)
	token, err := s.NewToken(Caller{Variables: request.Variables, Secrets: request.Secrets, Operator: request.Operator, Ceiling: request.Ceiling}, life)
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
