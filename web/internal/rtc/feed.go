package rtc

import (
	"sync"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
)

const (
	// maxKept bounds the bytes of events kept for a rejoin, and keptFor their age.
	maxKept = 1 << 20
	keptFor = time.Minute
	// eventSize is about what an event takes beside its long fields.
	eventSize = 384
)

// feed sends a call's events to its latest peer, and keeps the last of them for the next.
type feed struct {
	mu sync.Mutex // held while sending, which keeps the order
	to *peer
	recent
}

func (f *feed) send(e realtime.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.add(e)
	_ = f.to.send(e) // if the peer has gone, the next one asks for it
}

// move tells p that it has the call, and sends it what came after a seq.
func (f *feed) move(p *peer, after uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p.link.Err() != nil { // a later peer may have been here first
		return
	}
	f.to = p
	_ = p.channel.Load().SendText(`{"type":"rejoined"}`) // fails only if the channel has closed
	for _, e := range f.since(after) {
		if p.send(e) != nil {
			return
		}
	}
}

// recent holds a call's last events.
type recent struct {
	events    []realtime.Event
	size      int
	forgotten realtime.Event // the seq and time of the last that was let go
}

func (r *recent) add(e realtime.Event) {
	r.events = append(r.events, e)
	r.size += sizeOf(e)
	for len(r.events) > 0 && (r.size > maxKept || e.Time-r.events[0].Time > keptFor) {
		r.forgotten = realtime.Event{Seq: r.events[0].Seq, Time: r.events[0].Time}
		r.size -= sizeOf(r.events[0])
		r.events[0] = realtime.Event{}
		r.events = r.events[1:]
	}
}

// since returns the events after a seq, with EventsDropped for any that are gone.
// Its count takes in those that were not for this caller's eyes.
func (r *recent) since(seq uint64) (missed []realtime.Event) {
	if gap := r.forgotten; gap.Seq > seq {
		gap.Type, gap.Audience, gap.Count = realtime.EventsDropped, realtime.Everyone, int(gap.Seq-seq)
		missed = append(missed, gap)
	}
	for _, e := range r.events {
		if e.Seq > seq {
			missed = append(missed, e)
		}
	}
	return missed
}

func sizeOf(e realtime.Event) int {
	return eventSize + len(e.Text) + len(e.Unheard) + len(e.Arguments) + len(e.Data)
}
