// Package phone answers calls that a carrier streams to the server.
//
// The carrier posts a signed webhook, and is told in XML to open a websocket with
// a single-use token. What differs between carriers is in a [Carrier]; the routes
// and the line are shared.
package phone

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/web/internal/host"
	"github.com/rtvoice/rtvoice/web/internal/socket"
)

// Carrier is one telephone company's dialect.
type Carrier interface {
	name() string
	// verify checks a webhook's signature. It returns the id that the call's stream
	// will have, or "" if that is not known, and a key that every replay shares.
	verify(w webhook) (call, key string, err error)
	// attributes are those of the Stream element, beside its url.
	attributes() []xml.Attr
	// start reads the message that begins a stream.
	start(message []byte) (stream, error)
}

type webhook struct {
	url    url.URL // as the carrier knows it
	header http.Header
	body   []byte
	form   url.Values
}

// stream is what a carrier's start message says, and what the line must know of the carrier.
type stream struct {
	call, token string
	muLaw8k     bool
	// address is the JSON, ending in a comma, that each message to the carrier has first.
	address string
	// minChunk is the least audio, in bytes, that a message to the carrier may hold.
	minChunk int
	// unordered is set if the caller's audio can come out of order.
	unordered bool
}

var (
	errNoCall   = host.BadRequest("The webhook is not a form with a CallSid. Use this URL as the number's voice webhook.")
	errReplayed = &host.Refusal{Status: http.StatusConflict, Code: "replayed", Message: "This call has been answered already."}
	errNoStart  = host.BadRequest("The stream did not start.")
	errFormat   = host.BadRequest("The carrier's audio is not mono μ-law at 8 kHz. Allow that codec for the number.")
)

func badSignature(message string) error {
	return &host.Refusal{Status: http.StatusForbidden, Code: host.ErrUnauthorized.Code, Message: message}
}

type routes struct {
	host    *host.Host
	carrier Carrier
	ceiling tools.Level
	base    *url.URL // the public URL of this carrier's routes
	answers answers
	lobby   lobby
}

// Mount adds a carrier's routes to mux. The function that it returns closes the
// sockets that have no call yet.
func Mount(mux *http.ServeMux, h *host.Host, public *url.URL, c Carrier, ceiling tools.Level) (release func() error) {
	path := "/phone/" + c.name()
	p := &routes{host: h, carrier: c, ceiling: ceiling, base: public.JoinPath(path)}
	mux.HandleFunc("POST "+path+"/answer", p.answer)
	mux.HandleFunc("GET "+path+"/stream", p.stream)
	return p.lobby.close
}

func (p *routes) answer(w http.ResponseWriter, r *http.Request) {
	token, err := p.expect(r)
	if err != nil {
		p.host.Refuse(w, err)
		return
	}
	var response struct {
		XMLName xml.Name `xml:"Response"`
		Stream  struct {
			URL       string     `xml:"url,attr"`
			More      []xml.Attr `xml:",any,attr"`
			Parameter struct {
				Name  string `xml:"name,attr"`
				Value string `xml:"value,attr"`
			}
		} `xml:"Connect>Stream"`
		Hangup struct{} // runs when we close the stream
	}
	s := &response.Stream
	s.URL = "ws" + strings.TrimPrefix(p.base.JoinPath("stream").String(), "http")
	s.More, s.Parameter.Name, s.Parameter.Value = p.carrier.attributes(), "token", token
	w.Header().Set("Content-Type", "text/xml; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = io.WriteString(w, xml.Header)
	_ = xml.NewEncoder(w).Encode(response) // fails only if the carrier has gone
}

// expect takes a place for the call that a webhook announces.
func (p *routes) expect(r *http.Request) (token string, err error) {
	w := webhook{url: *p.base.JoinPath("answer"), header: r.Header}
	w.url.RawQuery, w.url.ForceQuery = r.URL.RawQuery, r.URL.ForceQuery
	if w.body, err = io.ReadAll(r.Body); err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return "", err
		}
		return "", errNoCall
	}
	if w.form, err = url.ParseQuery(string(w.body)); err != nil {
		return "", errNoCall
	}
	call, key, err := p.carrier.verify(w)
	if err != nil {
		return "", err
	}
	if w.form.Get("CallSid") == "" {
		return "", errNoCall
	}
	pass := host.Pass{Ceiling: p.ceiling, Variables: map[string]string{
		"caller": address(w.form.Get("From")), "called": address(w.form.Get("To")), "carrier": p.carrier.name(),
	}}
	return p.answers.give(key, func(spend func()) (string, error) {
		return p.host.Expect(pass, p.carrier.name(), call, spend)
	})
}

const maxAddress = 64

// address keeps what a phone number or a SIP address is written with. A caller
// can choose theirs, and it goes into instructions.
func address(s string) string {
	s, _, _ = strings.Cut(s, ";") // a SIP address's parameters
	s = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("+-._:@", r) {
			return r
		}
		return -1
	}, s)
	return s[:min(len(s), maxAddress)]
}

func (p *routes) stream(w http.ResponseWriter, r *http.Request) {
	if err := socket.Check(r); err != nil {
		p.host.Refuse(w, err)
		return
	}
	conn, s, call := p.admit(w, r)
	if call == nil {
		return
	}
	defer call.Close()
	var err error
	defer func() { conn.Close(err) }()
	defer call.Recover()
	if !s.muLaw8k {
		err = errFormat
		call.Log.Error("call refused", "error", p.host.Refused(err))
		return
	}
	err = call.Run(&line{conn: conn, stream: s, log: call.Log}, nil)
	if refusal, ok := errors.AsType[*host.Refusal](err); ok {
		_ = p.host.Refused(refusal) // for the count
	}
}

// admit opens the socket and waits for its token. With no call, it has refused the peer.
func (p *routes) admit(w http.ResponseWriter, r *http.Request) (conn *socket.Conn, s stream, call *host.Call) {
	ctx, leave, err := p.lobby.enter()
	if err != nil {
		p.host.Refuse(w, err)
		return nil, s, nil
	}
	defer leave()
	if conn = socket.Upgrade(p.host, w, r); conn == nil {
		return nil, s, nil
	}
	if s, err = p.awaitStart(ctx, conn); err == nil {
		if call, err = p.host.Claim(s.token, p.carrier.name(), s.call); err != nil {
			call, err = p.host.Claim(s.token, p.carrier.name(), "") // its webhook gave no id
		}
	}
	if err != nil {
		conn.Reject(p.host.Refused(err))
	}
	return conn, s, call
}

func (p *routes) awaitStart(ctx context.Context, conn *socket.Conn) (s stream, err error) {
	var d decoder
	started := false
	err = conn.Listen(ctx, func(_ bool, data []byte) error {
		m, err := d.decode(data)
		if err != nil || m.event != "start" {
			return err
		}
		if s, err = p.carrier.start(data); err != nil {
			return errMalformed
		}
		started = true
		return socket.ErrDone
	})
	if err == nil && !started {
		err = errNoStart
	}
	return s, err
}
