package fetch

import (
	"net/netip"
	"strings"
	"testing"
)

// These addresses are only values: nothing here opens a socket.
func TestDialCheck(t *testing.T) {
	for allowed, addresses := range map[bool]string{
		false: `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.255.0.1 168.63.129.16 169.254.0.1
			172.16.0.0 172.31.255.255 192.0.0.1 192.0.2.1 192.168.1.1 198.19.0.1 224.0.0.1 239.1.1.1 240.0.0.1 255.255.255.255
			:: ::1 ::10.0.0.1 ::ffff:0:a00:1 fe80::1 fe80::1%eth0 2600::1%eth0 fc00::1 fd12::1 fec0::1 ff02::1 ff0e::1
			64:ff9b:1::1 2001::1 2001:db8::1`,
		true: `1.2.3.4 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.1 2600::1 2001:200::1`,
	} {
		for text := range strings.FieldsSeq(addresses) {
			a := netip.MustParseAddr(text)
			forms := []netip.Addr{a}
			if a.Is4() {
				b := a.As4()
				forms = append(forms,
					netip.MustParseAddr("::ffff:"+text),
					netip.MustParseAddr("64:ff9b::"+text),
					netip.AddrFrom16([16]byte{0x20, 0x02, b[0], b[1], b[2], b[3], 15: 1}))
			}
			for _, form := range forms {
				if err := checkDial("tcp", netip.AddrPortFrom(form, 443).String(), nil); (err == nil) != allowed {
					t.Errorf("%s as %s: got %v, want allowed = %t", text, form, err, allowed)
				}
			}
		}
	}
	if checkDial("tcp", "not an address", nil) == nil {
		t.Error("what cannot be judged was allowed")
	}
}
