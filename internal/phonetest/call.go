package phonetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// Party is whoever has a number that the carrier rings.
type Party struct {
	// Status is how the ringing ends: busy, failed or no-answer, or empty for an answer.
	Status string
	// Rings is how long that takes, and Talks how long they stay after answering.
	Rings, Talks time.Duration
	// Unreported loses the status callbacks about them.
	Unreported bool
}

// Call is a whole call, on which the carrier obeys each document that the server gives it.
type Call struct {
	carrier Carrier
	form    url.Values
	life    context.Context
	hangUp  context.CancelFunc
	ended   chan struct{} // closed when err is set
	err     error

	mu      sync.Mutex
	answers []Answer
	streams []*Stream
	dialled []string
	hooks   []Hook
}

// Hook is a webhook that was sent.
type Hook struct {
	URL  string
	Form url.Values
}

// Incoming rings the server. End the call with HangUp, or Wait for it.
func (c Carrier) Incoming() *Call {
	call := c.newCall(c.NewCall())
	go call.live(func() error { return call.fetch(c.PublicURL+"/phone/"+c.Name+"/answer", nil) })
	return call
}

func (c Carrier) newCall(form url.Values) *Call {
	call := &Call{carrier: c, form: form, ended: make(chan struct{})}
	call.life, call.hangUp = context.WithCancel(context.Background())
	return call
}

func (c *Call) live(run func() error) {
	defer close(c.ended)
	defer c.hangUp()
	c.err = run()
}

// Ended is closed when the caller has been disconnected.
func (c *Call) Ended() <-chan struct{} { return c.ended }

// Wait waits for the call to end, and returns the server's mistake or refusal.
func (c *Call) Wait() error {
	<-c.ended
	return c.err
}

// HangUp ends the call as its caller does, whatever it is doing.
func (c *Call) HangUp() error {
	c.hangUp()
	return c.Wait()
}

func snapshot[T any](c *Call, list *[]T) []T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(*list)
}

func note[T any](c *Call, list *[]T, item T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	*list = append(*list, item)
}

// Answers returns the streams that the server has asked for.
func (c *Call) Answers() []Answer { return snapshot(c, &c.answers) }

// Streams returns those that have been started.
func (c *Call) Streams() []*Stream { return snapshot(c, &c.streams) }

// Dialled returns the numbers that the server's documents have rung.
func (c *Call) Dialled() []string { return snapshot(c, &c.dialled) }

// Hooks returns the webhooks that have been sent.
func (c *Call) Hooks() []Hook { return snapshot(c, &c.hooks) }

// post sends a webhook with the call's fields and more.
func (c *Call) post(address string, more url.Values) ([]byte, error) {
	if !strings.HasPrefix(address, c.carrier.PublicURL+"/") {
		return nil, fmt.Errorf("the webhook %q is not the server's", address)
	}
	form := maps.Clone(c.form)
	maps.Copy(form, more)
	note(c, &c.hooks, Hook{address, form})
	return c.carrier.Send(c.carrier.Signed(address, form))
}

// fetch asks for a document, and obeys it.
func (c *Call) fetch(address string, more url.Values) error {
	body, err := c.post(address, more)
	if err != nil {
		return err
	}
	var doc element
	if err := xml.Unmarshal(body, &doc); err != nil {
		return err
	}
	if err := doc.check("Response"); err != nil {
		return fmt.Errorf("%w: %s", err, body)
	}
	c.form.Set("CallStatus", "in-progress")
	return c.obey(doc, body)
}

func (c *Call) obey(doc element, body []byte) error {
	present := func() bool { return c.life.Err() == nil }
	for _, verb := range doc.Children {
		switch name := verb.XMLName.Local; {
		case name == "Hangup" || !present():
			return nil
		case name == "Redirect":
			return c.fetch(verb.Text, nil)
		case name == "Connect":
			if err := c.connect(body); err != nil {
				return err
			}
		default:
			outcome, err := c.dial(verb)
			if err != nil {
				return err
			}
			// That the action follows a hang-up is unconfirmed, so one carrier sends it and the other does not.
			if action := verb.attr("action"); action != "" && (present() || c.carrier.Name == Twilio) {
				return c.fetch(action, outcome)
			}
		}
	}
	return nil
}

// connect holds a stream. However that ends, the document goes on.
func (c *Call) connect(doc []byte) error {
	a, err := c.carrier.interpret(doc)
	if err != nil {
		return err
	}
	a.Call = cmp.Or(c.form.Get("CallControlId"), c.form.Get("CallSid"))
	note(c, &c.answers, a)
	s, err := c.carrier.Open(a.URL)
	if errors.Is(err, websocket.ErrBadHandshake) {
		return nil
	} else if err != nil {
		return err
	}
	s.Start(a)
	note(c, &c.streams, s)
	defer context.AfterFunc(c.life, s.Caller.HangUp)()
	if err := s.Wait(); errors.Is(err, errMistake) {
		return err
	}
	return nil
}

// dial rings a party, and returns the fields that the Dial's action is told.
func (c *Call) dial(verb element) (url.Values, error) {
	if len(verb.Children) != 1 {
		return nil, errors.New("a Dial has no party, or several")
	}
	noun := verb.Children[0]
	if (noun.XMLName.Local == "Sip") != strings.HasPrefix(noun.Text, "sip:") {
		return nil, fmt.Errorf("%s is not for %q", noun.XMLName.Local, noun.Text)
	}
	timeout, err := ringTime(cmp.Or(verb.attr("timeout"), "30"))
	if err != nil {
		return nil, err
	}
	note(c, &c.dialled, noun.Text)
	party, sid := c.carrier.Parties[noun.Text], "CA"+rand.Text()
	report := func(event, status string) {
		if to := noun.attr("statusCallback"); to != "" && !party.Unreported && strings.Contains(cmp.Or(noun.attr("statusCallbackEvent"), "completed"), event) {
			_, failed := c.post(to, url.Values{"CallSid": {sid}, "ParentCallSid": c.form["CallSid"], "To": {noun.Text}, "CallStatus": {status}})
			err = cmp.Or(err, failed)
		}
	}
	status := c.ring(party, timeout)
	if status == "" {
		report("answered", "in-progress")
		c.pause(party.Talks)
		status = "completed"
	}
	report("completed", status)
	outcome := url.Values{"DialCallSid": {sid}, "DialCallStatus": {status}}
	if c.life.Err() != nil {
		outcome.Set("CallStatus", "completed")
	}
	return outcome, err
}

func ringTime(seconds string) (time.Duration, error) {
	n, err := strconv.Atoi(seconds)
	if err != nil || n < 5 || n > 120 {
		return 0, fmt.Errorf("the timeout %q is not 5 to 120 seconds", seconds)
	}
	return time.Duration(n) * time.Second, nil
}

// ring returns how the ringing ended, which is empty for an answer.
func (c *Call) ring(p Party, timeout time.Duration) string {
	switch {
	case !c.pause(min(p.Rings, timeout)):
		return "canceled"
	case p.Rings > timeout:
		return "no-answer"
	}
	return p.Status
}

// pause reports whether the caller has stayed for d.
func (c *Call) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-c.life.Done():
		return false
	}
}
