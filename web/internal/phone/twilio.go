package phone

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/rtvoice/rtvoice/web/internal/host"
)

// TwilioAccount is the web package's Twilio.
type TwilioAccount struct{ AuthToken, AccountSID, BaseURL string }

type twilio struct{ TwilioAccount }

// Twilio returns the carrier for an account.
func Twilio(a TwilioAccount) (Carrier, error) {
	a.AuthToken, a.AccountSID = strings.TrimSpace(a.AuthToken), strings.TrimSpace(a.AccountSID)
	switch {
	case a.AuthToken == "":
		return nil, errors.New("the Twilio auth token is empty: copy it from the account's console")
	case a.AccountSID != "" && (!strings.HasPrefix(a.AccountSID, "AC") || !isID(a.AccountSID)):
		return nil, errors.New("the Twilio account SID is not AC and then letters and digits: copy it from the account's console")
	}
	return twilio{a}, nil
}

func (twilio) Name() string           { return "twilio" }
func (twilio) attributes() []xml.Attr { return nil }

func (t twilio) request(ctx context.Context, o order) (*http.Request, error) {
	if t.AccountSID == "" {
		return nil, host.BadRequest("Placing a call with Twilio needs the account's SID. Give it to the server.")
	}
	form := url.Values{
		"To": {o.To}, "From": {o.From}, "Timeout": {strconv.Itoa(ringSeconds)},
		"Url": {o.connect}, "Method": {http.MethodPost}, "StatusCallback": {o.status}, "StatusCallbackMethod": {http.MethodPost},
	}
	r, err := post(ctx, cmp.Or(t.BaseURL, "https://api.twilio.com"), "/2010-04-01/Accounts/"+t.AccountSID+"/Calls.json",
		"application/x-www-form-urlencoded", []byte(form.Encode()))
	if err == nil {
		r.SetBasicAuth(t.AccountSID, t.AuthToken)
	}
	return r, err
}

// verify takes the signature as the key. Fields are signed with nothing between
// them, so a replay could move the end of its CallSid and still be valid.
func (t twilio) verify(w webhook) (call, key string, err error) {
	given := w.header.Get("X-Twilio-Signature")
	for _, w.url.Host = range withAndWithoutPort(w.url) {
		if hmac.Equal([]byte(given), []byte(t.sign(w.url.String(), w.form))) {
			return w.form.Get("CallSid"), given, nil
		}
	}
	return "", "", badSignature("The signature is not Twilio's. Check the auth token, and that the webhook's URL begins with the server's public URL.")
}

// withAndWithoutPort returns u's host in both the ways that Twilio signs it.
func withAndWithoutPort(u url.URL) []string {
	switch {
	case u.Port() != "":
		return []string{u.Host, strings.TrimSuffix(u.Host, ":"+u.Port())}
	case u.Scheme == "https":
		return []string{u.Host, u.Host + ":443"}
	}
	return []string{u.Host, u.Host + ":80"}
}

func (t twilio) sign(address string, form url.Values) string {
	mac := hmac.New(sha1.New, []byte(t.AuthToken))
	_, _ = io.WriteString(mac, address) // a hash never fails
	for _, name := range slices.Sorted(maps.Keys(form)) {
		for _, value := range slices.Compact(slices.Sorted(slices.Values(form[name]))) {
			_, _ = io.WriteString(mac, name+value)
		}
	}
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func (twilio) start(message []byte) (stream, error) {
	var m struct {
		Start struct {
			StreamSid, CallSid string
			CustomParameters   struct{ Token string }
			MediaFormat        struct {
				Encoding             string
				SampleRate, Channels int
			}
		}
	}
	if err := json.Unmarshal(message, &m); err != nil {
		return stream{}, err
	}
	sid, err := json.Marshal(m.Start.StreamSid)
	f := m.Start.MediaFormat
	return stream{
		call: m.Start.CallSid, token: m.Start.CustomParameters.Token, address: `"streamSid":` + string(sid) + ",",
		muLaw8k: f.Encoding == "audio/x-mulaw" && f.SampleRate == muLaw.Rate && f.Channels <= 1,
	}, err
}
