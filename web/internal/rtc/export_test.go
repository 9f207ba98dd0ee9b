package rtc

import (
	"context"
	"net/netip"
	"testing"
)

// Lingering answers an offer with a peer that stays until the test ends, like one
// whose call is slow to wind down.
func Lingering(t *testing.T, offer string) (answer string, link context.Context) {
	port, p := must(openPort(0, netip.MustParseAddr("127.0.0.1"), netip.Addr{}, true)), newPeer(&call{})
	answer = must(p.answer(t.Context(), port, offer))
	t.Cleanup(func() {
		_ = p.conn.GracefulClose()
		_ = port.Close()
	})
	return answer, p.link
}
