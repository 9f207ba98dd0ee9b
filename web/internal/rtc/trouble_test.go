package rtc_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/webrtc/v4"
	"go.uber.org/goleak"

	"github.com/rtvoice/rtvoice/tools"
	"github.com/rtvoice/rtvoice/web"
	"github.com/rtvoice/rtvoice/web/internal/rtc"
)

var aborts = flag.Int("aborts", 60, "how many calls to abort at random stages")

// sideBySide runs subtests at once, however few cores there are. These mostly wait.
func sideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// payloadTool sends the page count payloads of a size.
func payloadTool(count, size int) tools.Tool {
	return tools.New("show", "Shows things.", func(ctx context.Context, _ struct{}) (string, error) {
		for range count {
			if err := tools.ScopeOf(ctx).Send("thing", strings.Repeat("x", size)); err != nil {
				return "", err
			}
		}
		return "shown", nil
	})
}

// These share one test so as to wait out the link's timeout together.
func TestLinkTroubleLeavesNothingBehind(t *testing.T) {
	busy := newServer(t, web.Options{CallRate: 1000, MaxCalls: *aborts + 10})
	busy.greeted(clientOptions{}).close() // whatever is opened once is open now
	eventually(t, "the first call to end", func() bool { return !busy.model.Sessions()[0].Open })
	goroutines, files := goleak.IgnoreCurrent(), descriptors()

	sideBySide(t, map[string]func(*testing.T){
		"calls are aborted at random stages":        func(t *testing.T) { abortCalls(t, busy) },
		"calls are aborted while they are rejoined": func(t *testing.T) { abortRejoins(t, busy) },
		"nobody comes back":                         nobodyComesBack,
		"a bare offer lapses without a model connection": func(t *testing.T) {
			s := newServer(t, web.Options{})
			if w := s.post(serverToken, newClient(t, clientOptions{}).offer); w.Code != http.StatusOK {
				t.Fatal(w.Body)
			}
			s.awaitEmpty(limit)
			if n := len(s.model.Sessions()); n > 0 {
				t.Errorf("%d model connections", n)
			}
		},
		"a dead link frees its place": func(t *testing.T) {
			s := newServer(t, web.Options{})
			s.greeted(clientOptions{}).socket.down.Store(true)
			s.awaitEmpty(limit)
		},
		"an outage does not": func(t *testing.T) {
			c := newServer(t, web.Options{}).greeted(clientOptions{})
			c.socket.down.Store(true)
			time.Sleep(5 * time.Second)
			c.socket.down.Store(false)
			c.converse("still here")
		},
		"nor does a long silence": func(t *testing.T) {
			c := newServer(t, web.Options{}).greeted(clientOptions{noMicrophone: true})
			time.Sleep(14 * time.Second)
			c.converse("still here")
		},
		"a peer that stops reading is dropped": func(t *testing.T) {
			s := newServer(t, web.Options{}, payloadTool(16, 30_000))
			stuck, other := s.greeted(clientOptions{}), s.greeted(clientOptions{})
			stuck.reading.Lock()
			defer stuck.reading.Unlock()
			stuck.send(`{"type":"text","text":"use show"}`)
			eventually(t, "its call to end", func() bool { return !s.model.Sessions()[0].Open })
			other.converse("still here")
			other.close()
			s.awaitEmpty(limit)
		},
	})

	// The busy server still runs, so it is not its shutdown that has cleaned up.
	eventually(t, "the goroutines to end", func() bool { return goleak.Find(goroutines) == nil })
	if n := descriptors(); n > files {
		t.Errorf("%d descriptors are open, and %d were", n, files)
	}
	busy.awaitEmpty(time.Second)
}

func TestABadPeerHarmsOnlyItsOwnCall(t *testing.T) {
	t.Parallel()
	s := newServer(t, web.Options{})
	bystander := s.greeted(clientOptions{})
	refused := func(code string, misbehave func(*client)) func(*testing.T) {
		return func(t *testing.T) {
			c := newClient(t, clientOptions{})
			c.dial(s, serverToken)
			c.await("call_started")
			misbehave(c)
			if code != "" {
				c.await("call_ended")
				if m := c.await("error"); m.Code != code {
					t.Errorf("got %+v, want %s", m, code)
				}
			}
			eventually(t, "the channel to close", c.closed.Load)
		}
	}
	sideBySide(t, map[string]func(*testing.T){
		"not JSON":        refused("bad_request", func(c *client) { c.send("{") }),
		"a wrong field":   refused("bad_request", func(c *client) { c.send(`{"type":"text","text":5}`) }),
		"another channel": refused("bad_request", func(c *client) { must(c.conn.CreateDataChannel("events", nil)) }),
		"many sources": refused("bad_request", func(c *client) {
			for source := range uint32(100) {
				_ = c.conn.WriteRTCP([]rtcp.Packet{&rtcp.PictureLossIndication{MediaSSRC: source}})
			}
		}),
		"a typing flood": refused("text_rate", func(c *client) {
			for range 100 {
				_ = c.channel.SendText(`{"type":"text","text":"a"}`)
			}
		}),
		"a flood of unknown messages": refused("rate_limited", func(c *client) {
			for range 1000 {
				_ = c.channel.SendText(`{"type":"new"}`)
			}
		}),
		"an oversized message": func(t *testing.T) {
			c := newClient(t, clientOptions{})
			c.accept(strings.Replace(s.post(serverToken, c.offer).Body.String(), "max-message-size:65536", "max-message-size:999999", 1))
			c.await("call_started")
			c.send(strings.Repeat(" ", 100_000) + "{}")
			eventually(t, "the channel to close", c.closed.Load)
		},
		"garbage RTP": func(t *testing.T) {
			c := newClient(t, clientOptions{})
			c.dial(s, serverToken)
			c.await("call_started")
			random := rand.NewChaCha8([32]byte{})
			for n := range 100 {
				payload := make([]byte, n*10)
				must(random.Read(payload))
				c.write(payload)
			}
			c.send(`{"type":"hang_up"}`)
			c.await("call_ended")
		},
	})
	bystander.converse("still here")
	bystander.close()
	s.awaitEmpty(5 * time.Second)
}

func TestASecondStrayChannelCutsTheLink(t *testing.T) {
	t.Parallel()
	c := newClient(t, clientOptions{})
	var accepted atomic.Int32
	for range 200 { // before it connects, or pion would call them open without the server's word
		must(c.conn.CreateDataChannel("stray", nil)).OnOpen(func() { accepted.Add(1) })
	}
	answer, link := rtc.Lingering(t, c.offer)
	c.accept(answer)
	eventually(t, "the link to be cut", func() bool { return link.Err() != nil && c.closed.Load() })
	if n := accepted.Load(); n > 2 {
		t.Errorf("%d stray channels were accepted", n)
	}
}

func TestAnEventTooLargeForThePeerIsCutShort(t *testing.T) {
	t.Parallel()
	c := newServer(t, web.Options{}, payloadTool(1, 5000)).greeted(clientOptions{maxMessage: 2000})
	c.send(`{"type":"text","text":"` + strings.Repeat("é<", 1000) + `"}`)
	if m := c.await("user_said"); !m.Truncated || !strings.HasPrefix(m.Text, "é<é<") {
		t.Errorf("got %+v", m)
	}
	c.await("assistant_said")
	c.send(`{"type":"text","text":"use show"}`)
	if m := c.await("payload"); !m.Truncated || m.Name != "thing" {
		t.Errorf("got %+v", m)
	}
	c.await("tool_ended")
}

func descriptors() int {
	open, _ := os.ReadDir("/dev/fd") // where there is none, goroutines alone are counted
	return len(open)
}

// abortCalls drops calls, 20 at a time, some of them without a word to the server.
func abortCalls(t *testing.T, s *server) {
	random := rand.New(rand.NewPCG(1, 2))
	for left := *aborts; left > 0; left -= 20 {
		var calls sync.WaitGroup
		for range min(left, 20) {
			stage, delay, vanish := random.IntN(5), time.Duration(random.IntN(20_000))*time.Microsecond, random.IntN(4) == 0
			calls.Go(func() {
				c := newClient(t, clientOptions{})
				steps := []func(){
					func() { c.accept(s.post(serverToken, c.offer).Body.String()) },
					func() {
						eventually(t, "a connection", func() bool { return c.conn.ConnectionState() == webrtc.PeerConnectionStateConnected })
					},
					func() { c.await("call_started") },
					c.speak,
					func() { c.send(`{"type":"hang_up"}`) },
				}
				for _, step := range steps[:stage+1] {
					step()
				}
				time.Sleep(delay)
				c.socket.down.Store(vanish)
				c.close()
			})
		}
		calls.Wait()
	}
}
