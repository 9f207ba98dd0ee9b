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

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/web/internal/host"
	"github.com/rtvoice/rtvoice/web/internal/opus"
)

// peer is one caller's connection, and their [realtime.Line]. pion's callbacks
// only hand things over or end the call; serve owns the rest.
type peer struct {
	sender
	call  *host.Call
	conn  *webrtc.PeerConnection
	voice *webrtc.TrackLocalStaticRTP

	// life ends when the call should. A cause that is a Refusal is told to the peer.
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

func newPeer(call *host.Call) *peer {
	p := &peer{
		call: call, opened: make(chan struct{}), drained: make(chan struct{}, 1),
		microphone: make(chan *webrtc.TrackRemote, 1), turns: make(chan func(realtime.Input), turnQueue),
		messages: rate.NewLimiter(messageRate, messageBurst),
	}
	p.link, p.cut = context.WithCancel(context.Background())
	p.life, p.end = context.WithCancelCause(p.link)
	return p
}

// serve holds the call. It begins only when the peer can hear the greeting, so an
// offer that goes no further costs no model connection.
func (p *peer) serve() {
	var sending sync.WaitGroup
	defer p.call.Recover()
	defer p.close()
	defer sending.Wait()
	defer p.cut()
	select {
	case <-p.opened:
	case <-p.call.Context().Done():
		return
	case <-p.life.Done():
		p.call.Log.Info("the peer left or failed before it had connected", "cause", context.Cause(p.life))
		return
	case <-time.After(linkTimeout):
		p.call.Log.Warn("the peer did not connect: check that it can reach the UDP port, and opens the events channel")
		return
	}
	sending.Go(func() {
		p.guard(func() error {
			// A packet that cannot be written is lost like any other. The link's state says when to give up.
			return p.run(p.link, func(packet *rtp.Packet) { _ = p.voice.WriteRTP(packet) })
		})
	})
	p.part(p.call.Run(p, p.send))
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
	defer p.call.Close()
	p.cut()
	if p.conn != nil {
		_ = p.conn.GracefulClose() // it waits for pion's goroutines, and fails only at telling a peer that has gone
	}
}

func (p *peer) onState(state webrtc.PeerConnectionState) {
	if state == webrtc.PeerConnectionStateFailed || state == webrtc.PeerConnectionStateClosed {
		p.cut()
	}
}

func (p *peer) onTrack(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
	select {
	case p.microphone <- track:
	default:
	}
}

func (p *peer) Formats() (in, out audio.Format) { return opus.Format, opus.Format }

func (p *peer) Listen(ctx context.Context, to realtime.Input) error {
	p.reportTo(to.Played)
	defer p.reportTo(nil)
	var hearing sync.WaitGroup
	defer hearing.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	hearing.Go(func() { p.guard(func() error { return p.hear(ctx, to.Audio) }) })
	for {
		select {
		case turn := <-p.turns:
			turn(to)
		case <-ctx.Done():
			return nil
		case <-p.life.Done():
			if cause := context.Cause(p.life); !errors.Is(cause, context.Canceled) {
				return cause
			}
			return nil
		}
	}
}

// hear reads the microphone, if there is one, until ctx or the track ends.
func (p *peer) hear(ctx context.Context, emit func(audio.Frame)) error {
	var track *webrtc.TrackRemote
	select {
	case track = <-p.microphone:
	case <-ctx.Done():
		return nil
	}
	decoder, err := opus.NewDecoder()
	if err != nil {
		return err
	}
	(&receiver{decoder: decoder, emit: emit}).readFrom(ctx, track)
	return nil
}
