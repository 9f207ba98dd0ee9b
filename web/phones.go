package web

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/web/internal/host"
	"github.com/rtvoice/rtvoice/web/internal/phone"
)

// Outbound is a phone call to place.
type Outbound struct {
	// To is an E.164 number or a sip: URI, and From one of the account's numbers.
	To, From string
	// Carrier is twilio or telnyx. It is needed only by a server that has both.
	Carrier string
	// Caller is the person who is called. None of it is sent to the carrier.
	Caller Caller
}

// Dial places a call, and returns its id once the carrier has taken the request,
// which is never repeated. The call has a place while it rings. If nobody answers,
// Options.OnEvent gets a [realtime.CallEnded] with the status "unanswered".
//
// An error that comes with an id means that the carrier may have taken the request.
// That call is held if it is answered, so do not place it again before its end.
func (s *Server) Dial(ctx context.Context, o Outbound) (id string, err error) {
	names := slices.Sorted(maps.Keys(s.phones))
	if o.Carrier == "" && len(names) == 1 {
		o.Carrier = names[0]
	}
	switch {
	case len(names) == 0:
		return "", host.BadRequest("The server has no carrier to place a call with. Give it one.")
	case s.phones[o.Carrier] == nil:
		return "", host.BadRequest("Name the carrier as " + strings.Join(names, " or ") + ".")
	}
	pass, err := o.Caller.pass()
	if err != nil {
		return "", err
	}
	return s.phones[o.Carrier].Dial(ctx, o.To, o.From, pass)
}

func (s *Server) mountPhones(o Options, public *url.URL, transfers []realtime.Destination) error {
	var errs []error
	config := phone.Config{
		Public: public, Ceiling: o.PhoneCeiling, Transfers: len(transfers) > 0, Fallback: o.FallbackNumber,
		// On a connection of its own, a request that fails is not sent again.
		REST: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
	}
	s.phones = map[string]*phone.Routes{}
	mount := func(name, baseURL string, c phone.Carrier, err error) {
		if _, ok := parseBase(baseURL); !ok && baseURL != "" {
			errs = append(errs, fmt.Errorf("the %s base URL is not usable: write it like https://api.example.com, with no password or query", name))
		}
		if errs = append(errs, err); err == nil {
			config.Carrier = c
			routes := phone.Mount(s.mux, s.host, config)
			s.phones[c.Name()], s.closers = routes, append(s.closers, routes.Close)
		}
	}
	if o.Twilio != nil {
		c, err := phone.Twilio(phone.TwilioAccount(*o.Twilio))
		mount("Twilio", o.Twilio.BaseURL, c, err)
	}
	if o.Telnyx != nil {
		c, err := phone.Telnyx(phone.TelnyxAccount(*o.Telnyx))
		mount("Telnyx", o.Telnyx.BaseURL, c, err)
	}
	if o.FallbackNumber != "" {
		errs = append(errs, phone.CheckNumber("the fallback number", o.FallbackNumber))
	}
	if len(s.phones) > 0 {
		for _, d := range transfers {
			errs = append(errs, phone.CheckNumber(fmt.Sprintf("the number of the transfer destination %q", d.Name), d.Number))
		}
	}
	return errors.Join(errs...)
}
