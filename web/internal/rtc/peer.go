package rtc

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"
	"golang.org/x/time/rate"

	"github.com/rtvoice/rtvoice/realtime"
)

// peer is one connection of a call. pion's callbacks only hand things over or end
// it; serve owns the rest.
type peer struct {
	sender
	call      *call
	conn      *webrtc.PeerConnection
	voice     *webrtc.TrackLocalStaticRTP
	line      atomic.Pointer[line]
	listening sync.Mutex // held by the line that reads the microphone

	// life ends when the call should or, with the cause ErrLineLost, go on without
	// this peer. A cause that is a Refusal is told to the peer.
	life context.Context
	end  context.CancelCauseFunc
	// link ends when nothing more can reach the peer, and life with it.
	link context.Context
	cut  context.CancelFunc

	channel    atomic.Pointer[webrtc.DataChannel]
	strayed    atomic.Bool // the peer has opened a channel that it should not
	messages   *rate.Limiter
	opened     chan struct{} // closed when the channel is open
	drained    chan struct{} // the channel's backlog has gone down
	microphone chan *webrtc.TrackRemote
	turns      chan func(realtime.Input) // typed turns and answers, in order
}

func newPeer(c *call) *peer {
	p := &peer{
		call: c, opened: make(chan struct{}), drained: make(chan struct{}, 1),
		microphone: make(chan *webrtc.TrackRemote, 1), turns: make(chan func(realtime.Input), turnQueue),
		messages: rate.NewLimiter(messageRate, messageBurst),
	}
	p.link, p.cut = context.WithCancel(context.Background())
	p.life, p.end = context.WithCancelCause(p.link)
	p.newLine()
	return p
}

// connected waits for the channel to open.
func (p *peer) connected() bool {
	select {
	case <-p.opened:
		return true
	case <-p.call.Context().Done():
	case <-p.life.Done():
		p.call.Log.Info("the peer left or failed before it had connected", "cause", context.Cause(p.life))
	case <-time.After(linkTimeout):
		p.call.Log.Warn("the peer did not connect: check that it can reach the UDP port, and opens the events channel")
	}
	return false
}

// serve sends the peer its audio until the link ends.
func (p *peer) serve() {
	var sending sync.WaitGroup
	defer p.call.Recover()
	defer sending.Wait()
	defer p.cut()
	path := newPath(p)
	sending.Go(func() {
		p.guard(func() error {
			return p.run(p.link, func(packet *rtp.Packet) {
				if !p.call.rejoinable || path.check() {
					_ = p.voice.WriteRTP(packet) // one that cannot be written is lost like any other
				}
			})
		})
	})
	for {
		select {
		case <-path.back:
			if p.line.Load().lost.Err() != nil && p.call.returns.Allow() {
				p.call.restore(p)
			}
		case <-p.link.Done():
			if !errors.Is(context.Cause(p.life), realtime.ErrLineLost) {
				p.call.restore(p) // a hang-up reaches the session only through a line
			}
			return
		}
	}
}

// guard runs one direction of the audio, without which the call cannot go on.
func (p *peer) guard(work func() error) {
	err := errors.New("the audio path panicked")
	defer func() {
		if err != nil {
			p.end(err)
		}
	}()
	defer p.call.Recover()
	err = work()
}

func (p *peer) close() {
	defer p.call.Recover()
	p.cut()
	if p.conn != nil {
		_ = p.conn.GracefulClose() // it waits for pion's goroutines, and fails only at telling a peer that has gone
	}
}

// abandon ends the link, and not the call.
func (p *peer) abandon() {
	p.end(realtime.ErrLineLost)
	p.cut()
}

// onState takes a close for a hang-up: only the client, or we, can cause one.
func (p *peer) onState(state webrtc.PeerConnectionState) {
	switch {
	case state == webrtc.PeerConnectionStateFailed && p.call.rejoinable:
		p.abandon()
	case state == webrtc.PeerConnectionStateFailed || state == webrtc.PeerConnectionStateClosed:
		p.cut()
	}
}

func (p *peer) onTrack(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
	select {
	case p.microphone <- track:
	default:
	}
}
