package web

import (
	"github.com/rtvoice/rtvoice/web/internal/page"
	"github.com/rtvoice/rtvoice/web/internal/plain"
	"github.com/rtvoice/rtvoice/web/internal/rtc"
)

// mountLines adds the routes by which browsers and devices call, and the page.
func (s *Server) mountLines(o Options) error {
	if err := page.Mount(s.mux); err != nil {
		return err
	}
	if err := s.mountRTC(o.WebRTC); err != nil {
		return err
	}
	s.mux.Handle("GET /ws", plain.Handler(s.host))
	return nil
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
