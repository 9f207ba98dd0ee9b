package rtc

import (
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
)

func TestEventsKeptForARejoinAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		gap  time.Duration
		text int
		kept int
	}{
		"by age":  {gap: time.Second, kept: 61},
		"by size": {text: 100_000, kept: 10},
	} {
		var r recent
		for seq := range uint64(100) {
			r.add(realtime.Event{Seq: seq + 1, Time: time.Duration(seq) * c.gap, Type: realtime.UserSaid, Text: strings.Repeat("x", c.text)})
		}
		if got := r.since(97); len(got) != 3 || got[0].Seq != 98 {
			t.Errorf("%s: %d events follow the 97th", name, len(got))
		}
		gone := 100 - c.kept
		if got := r.since(uint64(gone)); len(got) != c.kept || got[0].Type != realtime.UserSaid {
			t.Errorf("%s: %d events are kept, want %d", name, len(got), c.kept)
		}
		if gap := r.since(5)[0]; gap.Type != realtime.EventsDropped || gap.Count != gone-5 || gap.Seq != uint64(gone) {
			t.Errorf("%s: the gap is told as %s, seq %d, count %d", name, gap.Type, gap.Seq, gap.Count)
		}
	}
}
