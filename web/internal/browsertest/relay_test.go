package browsertest

import (
	"bytes"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/web"
)

const (
	relayIP   = "127.0.0.2"
	relayLoss = 0.05
	// relayJitter is how far a packet moves, either way, from its mean delay.
	relayJitter = 40 * time.Millisecond
)

// direction is one way through a relay. It counts only RTP and RTCP.
type direction struct {
	random        *rand.Rand
	seen, dropped atomic.Int32
}

// relay is a bad path between browsers and the same port on 127.0.0.1. Like a NAT,
// it gives each browser's socket one of its own.
type relay struct {
	front    *net.UDPConn
	port     uint16
	up, down direction
	running  sync.WaitGroup

	mu      sync.Mutex
	backs   map[netip.AddrPort]*net.UDPConn
	dead    map[netip.AddrPort]bool
	offline bool
}

func newRelay(t *testing.T) *relay {
	front, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.ParseIP(relayIP)})
	if err != nil {
		t.Fatal(err)
	}
	r := &relay{
		front: front, port: front.LocalAddr().(*net.UDPAddr).AddrPort().Port(),
		backs: map[netip.AddrPort]*net.UDPConn{}, dead: map[netip.AddrPort]bool{},
	}
	r.up.random, r.down.random = rand.New(rand.NewPCG(1, 1)), rand.New(rand.NewPCG(1, 2))
	r.running.Go(func() { r.forward(t) })
	t.Cleanup(func() {
		front.Close()
		r.running.Wait()
	})
	return r
}

// options sends a server's callers through the relay.
func (r *relay) options() web.Options {
	return web.Options{WebRTC: web.WebRTC{UDPPort: int(r.port), AdvertiseIP: relayIP}}
}

// cut drops everything without a word, until mend or changeNetwork.
func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.offline = true
}

// changeNetwork ends an outage, for new sockets alone.
func (r *relay) changeNetwork() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.offline = false
	for browser := range r.backs {
		r.dead[browser] = true
	}
}

// mend ends an outage.
func (r *relay) mend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.offline = false
}

func (r *relay) forward(t *testing.T) {
	server := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), r.port)
	for buffer := make([]byte, 1<<16); ; {
		n, browser, err := r.front.ReadFromUDPAddrPort(buffer)
		if err != nil {
			break
		}
		back, err := r.back(browser)
		if err != nil {
			t.Error(err)
			break
		}
		r.pass(&r.up, browser, buffer[:n], back, server)
	}
	for _, back := range r.backs {
		back.Close()
	}
}

func (r *relay) back(browser netip.AddrPort) (*net.UDPConn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if back := r.backs[browser]; back != nil {
		return back, nil
	}
	back, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.ParseIP(relayIP)})
	if err != nil {
		return nil, err
	}
	r.backs[browser] = back
	r.running.Go(func() {
		for buffer := make([]byte, 1<<16); ; {
			n, err := back.Read(buffer)
			if err != nil {
				return
			}
			r.pass(&r.down, browser, buffer[:n], r.front, browser)
		}
	})
	return back, nil
}

func (r *relay) pass(way *direction, browser netip.AddrPort, packet []byte, by *net.UDPConn, to netip.AddrPort) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.offline || r.dead[browser] {
		return
	}
	lost, delay := way.random.Float64() < relayLoss, time.Duration(way.random.Int64N(int64(2*relayJitter)))
	if packet[0]>>6 == 2 { // RTP's version
		way.seen.Add(1)
		if lost {
			way.dropped.Add(1)
		}
	}
	if !lost {
		packet = bytes.Clone(packet)
		r.running.Go(func() {
			time.Sleep(delay)
			_, _ = by.WriteToUDPAddrPort(packet, to) // fails once the test is over
		})
	}
}
