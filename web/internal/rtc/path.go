package rtc

import "github.com/pion/webrtc/v4"

// Silence is counted in the packets that we send, 20 ms each, so that a stall of
// our own does not pass for the network's.
const (
	// pingAfter keeps a client with no microphone answering: its SCTP stack
	// acknowledges a ping, even while its page is asleep.
	pingAfter = 5
	// lostAfter comes before the session gives up on a mark, at 1.5 s, and counts as
	// heard what was not.
	lostAfter = 65
)

// path watches for a peer's packets, which shows a broken path long before ICE does.
type path struct {
	peer     *peer
	ice      *webrtc.ICETransport
	received uint64
	quiet    int
	back     chan struct{} // packets have come for a line that is lost
}

func newPath(p *peer) *path {
	return &path{peer: p, ice: p.conn.SCTP().Transport().ICETransport(), back: make(chan struct{}, 1)}
}

// check runs before each packet, and reports whether to send it. A lost peer gets
// none, so that it notices even a path that has failed in one direction.
func (w *path) check() bool {
	l := w.peer.line.Load()
	w.quiet++
	if received := w.ice.Stats().BytesReceived; received != w.received {
		w.received, w.quiet = received, 0
	}
	w.peer.unanswered = w.quiet > 0 // speech has been heard only if someone is there
	switch lost := l.lost.Err() != nil; {
	case lost && w.quiet == 0:
		select {
		case w.back <- struct{}{}:
		default:
		}
	case lost || w.quiet == 0:
	case w.quiet >= lostAfter:
		l.lose()
	case w.quiet%pingAfter == 0:
		_ = w.peer.channel.Load().SendText(`{"type":"ping"}`) // fails only if the channel has closed
	}
	return l.lost.Err() == nil
}
