package phonetest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// What a server must be given to place calls. The account's one number is To.
const (
	TwilioAccountSID     = "AC0123"
	TelnyxAPIKey         = "KEY0123_secret"
	TelnyxAccountSID     = "0123-abcd"
	TelnyxApplicationSID = "4567"
)

// API is a carrier's REST API for placing calls, at the root of its base URL. Close it when done.
type API struct {
	// Carrier makes the calls. It must be complete by the first request.
	Carrier *Carrier

	mu       sync.Mutex
	requests []string
	calls    []*Call
}

// Requests returns the body of each request so far.
func (a *API) Requests() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

// Calls returns those that have been placed.
func (a *API) Calls() []*Call {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.calls)
}

// Close hangs up every call.
func (a *API) Close() {
	for _, c := range a.Calls() {
		_ = c.HangUp()
	}
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.requests = append(a.requests, string(body))
	read, refusal := readTwilio, `{"code":21210,"message":%q}`
	if a.Carrier.Name == Telnyx {
		read, refusal = readTelnyx, `{"errors":[{"code":"10015","detail":%q}]}`
	}
	order, err := read(r, body)
	if err == nil {
		err = checkOrder(order)
	}
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, refusal, fmt.Sprint(err, "; sent with ", r.Header.Get("Authorization"))) // as a careless service might
		return
	}
	form := a.Carrier.NewCall()
	form["From"], form["To"] = order["From"], order["To"]
	call := a.Carrier.newCall(form)
	a.calls = append(a.calls, call)
	go call.live(func() error { return call.outgoing(order) })
	if a.Carrier.Name == Twilio {
		w.WriteHeader(http.StatusCreated)
	}
	fmt.Fprint(w, `{"status":"queued"}`)
}

var errRequest = errors.New("the route, credentials or content type are wrong")

func readTwilio(r *http.Request, body []byte) (url.Values, error) {
	if user, password, _ := r.BasicAuth(); user != TwilioAccountSID || password != TwilioAuthToken || r.Method != http.MethodPost ||
		r.URL.Path != "/2010-04-01/Accounts/"+TwilioAccountSID+"/Calls.json" || r.Header.Get("Content-Type") != "application/x-www-form-urlencoded" {
		return nil, errRequest
	}
	return url.ParseQuery(string(body))
}

func readTelnyx(r *http.Request, body []byte) (url.Values, error) {
	if r.Header.Get("Authorization") != "Bearer "+TelnyxAPIKey || r.Method != http.MethodPost ||
		r.URL.Path != "/texml/Accounts/"+TelnyxAccountSID+"/Calls" || r.Header.Get("Content-Type") != "application/json" {
		return nil, errRequest
	}
	var fields map[string]json.RawMessage // whose names, unlike a struct's, keep their case
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, err
	}
	order := url.Values{}
	for name, raw := range fields {
		text := string(raw)
		if name != "Timeout" && json.Unmarshal(raw, &text) != nil {
			return nil, fmt.Errorf("%s is not a string", name)
		}
		order.Set(name, text)
	}
	if order.Get("ApplicationSid") != TelnyxApplicationSID || order.Get("StatusCallbackEvent") != "completed" || order.Has("Method") {
		return nil, errors.New("the application or its events are wrong")
	}
	order.Set("Method", order.Get("UrlMethod"))
	for _, name := range []string{"ApplicationSid", "StatusCallbackEvent", "UrlMethod"} {
		order.Del(name)
	}
	return order, nil
}

func checkOrder(order url.Values) error {
	for name := range order {
		if !slices.Contains(strings.Fields("To From Url Method StatusCallback StatusCallbackMethod Timeout"), name) {
			return fmt.Errorf("%q is not a parameter", name)
		}
	}
	_, err := ringTime(order.Get("Timeout"))
	switch {
	case order.Get("From") != To:
		return errors.New("the account does not have the number to call from")
	case order.Get("To") == "" || order.Get("Method") != http.MethodPost || order.Get("StatusCallbackMethod") != http.MethodPost:
		return errors.New("a number or a method is missing")
	}
	return err
}

// outgoing rings the party that an order names, who is then this call's caller.
func (c *Call) outgoing(order url.Values) (err error) {
	party := c.carrier.Parties[order.Get("To")]
	timeout, _ := ringTime(order.Get("Timeout")) // checked with the order
	status := c.ring(party, timeout)
	if status == "" {
		err = c.fetch(order.Get("Url"), url.Values{"CallStatus": {"in-progress"}})
	}
	if party.Unreported {
		return err
	}
	_, failed := c.post(order.Get("StatusCallback"), url.Values{"CallStatus": {cmp.Or(status, "completed")}})
	return cmp.Or(err, failed)
}
