package phone

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/web/internal/host"
)

// telnyxWindow is how far a webhook's signed time may be from ours.
const telnyxWindow = 5 * time.Minute

// TelnyxAccount is the web package's Telnyx.
type TelnyxAccount struct{ PublicKey, APIKey, AccountSID, ApplicationSID, BaseURL string }

type telnyx struct {
	TelnyxAccount
	key ed25519.PublicKey
}

// Telnyx returns the carrier for an account.
func Telnyx(a TelnyxAccount) (Carrier, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(a.PublicKey))
	if err != nil || len(key) != ed25519.PublicKeySize {
		return nil, errors.New("the Telnyx public key is not 32 bytes in base64: copy the account's public key, not an API key")
	}
	a.APIKey, a.AccountSID, a.ApplicationSID = strings.TrimSpace(a.APIKey), strings.TrimSpace(a.AccountSID), strings.TrimSpace(a.ApplicationSID)
	if a.APIKey+a.AccountSID+a.ApplicationSID != "" && (a.APIKey == "" || !isID(a.AccountSID) || !isID(a.ApplicationSID)) {
		return nil, errors.New("placing calls with Telnyx takes an API key, the account's SID and a TeXML application's: copy all three from the portal, or give none")
	}
	return telnyx{a, key}, nil
}

func (telnyx) Name() string { return "telnyx" }

func (t telnyx) request(ctx context.Context, o order) (*http.Request, error) {
	if t.APIKey == "" {
		return nil, host.BadRequest("Placing a call with Telnyx needs an API key, the account's SID and a TeXML application's. Give them to the server.")
	}
	body, err := json.Marshal(struct {
		ApplicationSid, To, From                                  string
		URL                                                       string `json:"Url"`
		URLMethod                                                 string `json:"UrlMethod"`
		StatusCallback, StatusCallbackMethod, StatusCallbackEvent string
		Timeout                                                   int
	}{t.ApplicationSID, o.To, o.From, o.connect, http.MethodPost, o.status, http.MethodPost, "completed", ringSeconds})
	if err != nil {
		return nil, err
	}
	r, err := post(ctx, cmp.Or(t.BaseURL, "https://api.telnyx.com/v2"), "/texml/Accounts/"+t.AccountSID+"/Calls", "application/json", body)
	if err == nil {
		r.Header.Set("Authorization", "Bearer "+t.APIKey)
	}
	return r, err
}

func (telnyx) attributes() []xml.Attr {
	attr := func(name, value string) xml.Attr { return xml.Attr{Name: xml.Name{Local: name}, Value: value} }
	return []xml.Attr{
		attr("codec", "PCMU"), attr("bidirectionalMode", "rtp"), attr("bidirectionalCodec", "PCMU"),
		attr("enableReconnect", "false"), // or closing the stream would not end the call
	}
}

// verify binds the call by CallControlId, where the webhook has one. A CallSid
// is not always the id that the stream gives.
func (t telnyx) verify(w webhook) (call, key string, err error) {
	stamp := w.header.Get("Telnyx-Timestamp")
	signature, err := base64.StdEncoding.DecodeString(w.header.Get("Telnyx-Signature-Ed25519"))
	if err != nil || !ed25519.Verify(t.key, slices.Concat([]byte(stamp+"|"), w.body), signature) {
		return "", "", badSignature("The signature is not Telnyx's. Check the account's public key.")
	}
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	if err != nil || time.Since(time.Unix(seconds, 0)).Abs() > telnyxWindow {
		return "", "", badSignature("The webhook was signed over five minutes from now. Check the server's clock.")
	}
	return w.form.Get("CallControlId"), w.form.Get("CallSid"), nil
}

func (telnyx) start(message []byte) (stream, error) {
	var m struct {
		Start struct {
			Call       string                 `json:"call_control_id"`
			Parameters struct{ Token string } `json:"custom_parameters"`
			Format     struct {
				Encoding string
				Rate     int `json:"sample_rate"`
				Channels int
			} `json:"media_format"`
		}
	}
	err := json.Unmarshal(message, &m)
	f := m.Start.Format
	return stream{
		call: m.Start.Call, token: m.Start.Parameters.Token,
		muLaw8k:  f.Encoding == "PCMU" && f.Rate == muLaw.Rate && f.Channels <= 1,
		minChunk: muLaw.Bytes(20 * time.Millisecond), unordered: true,
	}, err
}
