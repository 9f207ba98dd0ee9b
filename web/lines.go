package web

import (
	"errors"
	"net/url"

	"github.com/rtvoice/rtvoice/web/internal/page"
	"github.com/rtvoice/rtvoice/web/internal/phone"
	"github.com/rtvoice/rtvoice/web/internal/plain"
	"github.com/rtvoice/rtvoice/web/internal/rtc"
)

// mountLines adds the routes by which calls come in, and the page.
func (s *Server) mountLines(o Options, public *url.URL) error {
	if err := page.Mount(s.mux); err != nil {
		return err
	}
	if err := s.mountRTC(o.WebRTC); err != nil {
		return err
	}
	s.mux.Handle("GET /ws", plain.Handler(s.host))
	if err := s.mountPhones(o, public); err != nil {
		return err
	}
	return nil
}

func (s *Server) mountPhones(o Options, public *url.URL) (err error) {
	mount := func(c phone.Carrier, bad error) {
		if err = errors.Join(err, bad); bad == nil {
			s.closers = append(s.closers, phone.Mount(s.mux, s.host, public, c, o.PhoneCeiling))
		}
	}
	if o.Twilio != nil {
		mount(phone.Twilio(o.Twilio.AuthToken))
	}
	if o.Telnyx != nil {
		mount(phone.Telnyx(o.Telnyx.PublicKey))
	}
	return err
}

func (s *Server) mountRTC(o WebRTC) error {
	c := rtc.Config{UDPPort: o.UDPPort, ListenIP: o.ListenIP, AdvertiseIP: o.AdvertiseIP}
	for _, server := range o.ICEServers {
		c.ICEServers = append(c.ICEServers, rtc.ICEServer(server))
	}
	t, err := rtc.New(s.host, c)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, t.Close)
	s.mux.HandleFunc("GET /rtc/config", t.ServeConfig)
	s.mux.HandleFunc("POST /rtc", t.ServeOffer)
	return nil
}
