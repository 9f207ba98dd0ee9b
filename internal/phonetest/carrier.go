// Package phonetest is a simulated telephone carrier. It shares no code with the
// server, and refuses what the real carrier's documents rule out.
package phonetest

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/audio"
)

// The carriers.
const (
	Twilio = "twilio"
	Telnyx = "telnyx"
)

// What a server must be given to know the carriers, and the numbers that they call with.
const (
	TwilioAuthToken = "test-token"
	From            = "+15550100"
	To              = "+15550199"
)

var (
	telnyxKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	// TelnyxPublicKey goes with the simulated Telnyx's signatures.
	TelnyxPublicKey = base64.StdEncoding.EncodeToString(telnyxKey.Public().(ed25519.PublicKey))
	// Format is that of a call, both ways.
	Format = audio.Format{Encoding: audio.MuLaw, Rate: 8000}
)

// Dialer opens a connection to the server under test.
type Dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// Carrier calls one server.
type Carrier struct {
	// Name is Twilio or Telnyx.
	Name string
	// PublicURL is the server's.
	PublicURL string
	// Dial makes every connection, and stands for TLS too. It is required.
	Dial Dialer
	// MarkDelay is how long after it has played a mark comes back.
	MarkDelay time.Duration
	// Parties are those whom a [Call] may ring, by number. Any other answers and leaves at once.
	Parties map[string]Party
}

// NewCall returns the form with which a new call is announced.
func (c Carrier) NewCall() url.Values {
	form := url.Values{"CallSid": {"CA" + rand.Text()}, "From": {From}, "To": {To}, "CallStatus": {"ringing"}}
	if c.Name == Telnyx {
		form.Set("CallControlId", "v3:"+rand.Text())
	}
	return form
}

// Webhook returns a form's signed request. The query, if any, begins with a question mark.
func (c Carrier) Webhook(form url.Values, query string) *http.Request {
	return c.Signed(c.PublicURL+"/phone/"+c.Name+"/answer"+query, form)
}

// Signed returns a form's signed request to any address.
func (c Carrier) Signed(address string, form url.Values) *http.Request {
	body := form.Encode()
	r, err := http.NewRequest(http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if c.Name == Telnyx {
		now := fmt.Sprint(time.Now().Unix())
		r.Header.Set("telnyx-timestamp", now)
		r.Header.Set("telnyx-signature-ed25519", base64.StdEncoding.EncodeToString(ed25519.Sign(telnyxKey, []byte(now+"|"+body))))
		return r
	}
	mac := hmac.New(sha1.New, []byte(TwilioAuthToken))
	fmt.Fprint(mac, address)
	for _, name := range slices.Sorted(maps.Keys(form)) {
		fmt.Fprint(mac, name+form.Get(name))
	}
	r.Header.Set("X-Twilio-Signature", base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return r
}

// Refused is a webhook's answer other than 200 or 204.
type Refused struct {
	Status int
	Body   string
}

func (r *Refused) Error() string { return fmt.Sprintf("the webhook got %d: %s", r.Status, r.Body) }

// Answer is the stream that a server asked for.
type Answer struct {
	URL        string
	Parameters map[string]string
	// Call is the id that the stream will give.
	Call string
}

// Ring announces a call.
func (c Carrier) Ring(form url.Values) (Answer, error) {
	a, err := c.Post(c.Webhook(form, ""))
	if a.Call = form.Get("CallSid"); form.Has("CallControlId") {
		a.Call = form.Get("CallControlId")
	}
	return a, err
}

// Post sends a webhook, and reads the instructions that come back.
func (c Carrier) Post(r *http.Request) (Answer, error) {
	body, err := c.Send(r)
	if err != nil {
		return Answer{}, err
	}
	return c.interpret(body)
}

// Send sends a webhook, and returns the document that comes back, if one does.
func (c Carrier) Send(r *http.Request) ([]byte, error) {
	if c.Dial == nil {
		panic("phonetest: a Carrier needs Dial")
	}
	response, err := Transport(c.Dial).RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil || response.StatusCode == http.StatusNoContent:
		return nil, err
	case response.StatusCode != http.StatusOK:
		return nil, &Refused{response.StatusCode, string(body)}
	case !strings.Contains(response.Header.Get("Content-Type"), "/xml"):
		return nil, fmt.Errorf("the answer is %s, not XML", response.Header.Get("Content-Type"))
	}
	return body, nil
}

func (c Carrier) interpret(body []byte) (Answer, error) {
	var doc struct {
		XMLName xml.Name `xml:"Response"`
		Stream  struct {
			URL       string `xml:"url,attr"`
			Mode      string `xml:"bidirectionalMode,attr"`
			Reconnect string `xml:"enableReconnect,attr"`
			Parameter []struct {
				Name  string `xml:"name,attr"`
				Value string `xml:"value,attr"`
			}
		} `xml:"Connect>Stream"`
		Hangup, Redirect *struct{}
	}
	if err := xml.Unmarshal(body, &doc); err != nil {
		return Answer{}, err
	}
	s, rtp := doc.Stream, c.Name == Telnyx
	scheme, _, _ := strings.Cut(strings.Replace(c.PublicURL, "http", "ws", 1), ":")
	switch {
	case !strings.HasPrefix(s.URL, scheme+"://") || strings.Contains(s.URL, "?"):
		return Answer{}, fmt.Errorf("the stream's URL is not %s with no query: %s", scheme, body)
	case rtp != (s.Mode == "rtp"):
		return Answer{}, fmt.Errorf("the stream's mode does not suit %s: %s", c.Name, body)
	case doc.Hangup == nil && doc.Redirect == nil || rtp && s.Reconnect != "false":
		return Answer{}, fmt.Errorf("the call would outlive its stream: %s", body)
	}
	a := Answer{URL: s.URL, Parameters: map[string]string{}}
	for _, p := range s.Parameter {
		a.Parameters[p.Name] = p.Value
	}
	return a, nil
}
