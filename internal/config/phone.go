package config

import (
	"crypto/ed25519"
	"encoding/base64"

	"github.com/rtvoice/rtvoice/web"
)

var (
	phoneKeys  = []string{"twilio", "telnyx", "ceiling"}
	twilioKeys = []string{"auth_token"}
	telnyxKeys = []string{"public_key"}
)

// readPhone reports whether there is a carrier.
func readPhone(v value, o *web.Options) bool {
	s := v.section(phoneKeys...)
	o.PhoneCeiling = s.get("ceiling").level()
	if twilio := s.get("twilio"); twilio.present() {
		token := twilio.section(twilioKeys...).need("auth_token", "Twilio signs its requests with it")
		o.Twilio = &web.Twilio{AuthToken: readCarrierKey(token)}
	}
	if telnyx := s.get("telnyx"); telnyx.present() {
		key := telnyx.section(telnyxKeys...).need("public_key", "it verifies Telnyx's requests")
		o.Telnyx = &web.Telnyx{PublicKey: readCarrierKey(key)}
		raw, err := base64.StdEncoding.DecodeString(o.Telnyx.PublicKey)
		if o.Telnyx.PublicKey != "" && (err != nil || len(raw) != ed25519.PublicKeySize) {
			key.fail("must be the account's public key, 44 characters of base64, and not an API key")
		}
	}
	return o.Twilio != nil || o.Telnyx != nil
}

// readCarrierKey refuses a variable that holds nothing, with which anyone could sign.
func readCarrierKey(v value) (key string) {
	if v.file.sound(func() { key = v.secret() }) && key == "" && v.present() && v.node.text != "" {
		v.fail("is set but empty: copy it from the carrier's console")
	}
	return key
}
