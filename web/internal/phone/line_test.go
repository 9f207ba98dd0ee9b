package phone

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/web/internal/socket"
)

// The signatures were accepted by the validator of Twilio's own Go library.
func TestTwilioSignaturesMatchTheLibrarys(t *testing.T) {
	c := twilio{TwilioAccount{AuthToken: "test-token"}}
	got := []string{
		c.sign("https://voice.example.com/twiml", url.Values{"From": {"+15550100"}, "CallSid": {"CA1"}}),
		c.sign("wss://voice.example.com/stream", nil),
	}
	if want := []string{"WvgTXNyPpEDGAeOIFdve5rgcS2g=", "MVU81xKmpt/wx0HoHeTpTerU4+4="}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMediaIsReadHoweverItIsSpelled(t *testing.T) {
	for _, spelling := range []string{
		`{"event":"media","media":{"chunk":"7","payload":"//+/"}}`,
		`{"media":{"payload":"\/\/+\/","track":"inbound","chunk":"7"},"event":"media"}`,
		" {\r\n\t\"event\" : \"media\" , \"media\" : { \"chunk\" : \"7\" , \"payload\" : \"//+/\" } }\n",
		`{"event":"media","media":{"chunk":7,"payload":"//\u002b/"},"sequence":3,"more":[{"payload":"AAAA"}]}`,
		`{"ev\u0065nt":"media","media":{"chunk":"7","payload":"//+/"}}`,
		`{"note":"\"event\":\"stop\", \\","event":"media","payload":"AAAA","media":{"chunk":"7","payload":"//+/"}}`,
		`{"note":"\\/","event":"media","media":{"chunk":"7","payload":"//+/"}}`,
	} {
		m, err := new(decoder).decode([]byte(spelling))
		if err != nil || m.event != "media" || m.chunk != 7 || !bytes.Equal(m.audio, []byte{0xff, 0xff, 0xbf}) {
			t.Errorf("%s gave %+v, %v", spelling, m, err)
		}
	}
}

func TestTheScannerAgreesWithEncodingJSON(t *testing.T) {
	const whole = `{"event":"media","streamSid":"MZ1","media":{"track":"inbound","chunk":"2","payload":"AA\/A"}}`
	rapid.Check(t, func(t *rapid.T) {
		data := []byte(whole)
		for range rapid.IntRange(0, 3).Draw(t, "edits") {
			at := rapid.IntRange(0, len(data)-1).Draw(t, "at")
			piece := rapid.SampledFrom([]string{"", `"`, `\`, "/", "{", "}", ",", ":", " ", "1"}).Draw(t, "piece")
			data = slices.Replace(data, at, at+rapid.IntRange(0, 1).Draw(t, "cut"), []byte(piece)...)
		}
		got, gotErr := new(decoder).decode(data)
		want, wantErr := new(decoder).decodeAny(data)
		if fmt.Sprint(got, gotErr) != fmt.Sprint(want, wantErr) {
			t.Fatalf("%s gave %v, %v, want %v, %v", data, got, gotErr, want, wantErr)
		}
	})
}

func TestChunksAreDeliveredInOrder(t *testing.T) {
	for name, c := range map[string]struct{ in, want []byte }{
		"swapped":            {[]byte{2, 1, 3, 6, 5, 4}, []byte{1, 2, 3, 4, 5, 6}},
		"repeated":           {[]byte{1, 1, 3, 3, 2, 2}, []byte{1, 2, 3}},
		"overtaken by five":  {[]byte{2, 3, 4, 5, 6, 1}, []byte{1, 2, 3, 4, 5, 6}},
		"overtaken by six":   {[]byte{2, 3, 4, 5, 6, 7, 1, 8}, []byte{2, 3, 4, 5, 6, 7, 8}},
		"counted anew":       {[]byte{200, 202, 1, 2}, []byte{200, 202, 1, 2}},
		"without any number": {[]byte{0, 0}, []byte{0, 0}},
	} {
		var got []byte
		r := reorder{deliver: func(data []byte) { got = append(got, data...) }}
		buffer := make([]byte, 1) // reused, as the decoder's is
		for _, buffer[0] = range c.in {
			r.add(uint64(buffer[0]), buffer)
		}
		if !bytes.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// wire is a connection with no socket.
type wire struct {
	listen func(socket.Handler)
	write  func([]byte)
}

func (w wire) Listen(_ context.Context, h socket.Handler) error { w.listen(h); return nil }
func (w wire) WriteText(data []byte) error                      { w.write(data); return nil }

func TestShortAudioIsJoinedOrPaddedButNeverOutlivesAClear(t *testing.T) {
	var sent []string
	l := &line{stream: stream{minChunk: 4}, conn: wire{write: func(data []byte) {
		var m struct {
			Event string
			Media struct{ Payload []byte }
		}
		if err := json.Unmarshal(data, &m); err != nil {
			t.Error(err)
		}
		sent = append(sent, m.Event+" "+string(m.Media.Payload))
	}}}
	play := func(s string) error { return l.Play(audio.Frame{Format: muLaw, Data: []byte(s)}) }
	for _, err := range []error{play("ab"), play("cde"), play("f"), l.Mark(1), play("g"), l.Flush(), play("hijk")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"media abcde", "media f\xff\xff\xff", "mark ", "clear ", "media hijk"}; !slices.Equal(sent, want) {
		t.Errorf("got %q, want %q", sent, want)
	}
}

// withFrames gives use a function that passes one frame through the line each way.
func withFrames(tb testing.TB, use func(frame func())) {
	data := bytes.Repeat([]byte{0xff, 0x7e}, 80)
	payload := strings.ReplaceAll(base64.StdEncoding.EncodeToString(data), "/", `\/`)
	message := []byte(`{"event":"media","sequenceNumber":"2","media":{"track":"inbound","chunk":"1","timestamp":"20","payload":"` + payload + `"},"streamSid":"MZ1"}`)
	l, heard := &line{stream: stream{address: `"streamSid":"MZ1",`}}, 0
	l.conn = wire{write: func([]byte) {}, listen: func(handle socket.Handler) {
		use(func() {
			heard = 0
			if handle(false, message) != nil || heard != len(data) || l.Play(audio.Frame{Format: muLaw, Data: data}) != nil {
				tb.Fatal("the frame did not pass")
			}
		})
	}}
	_ = l.Listen(tb.Context(), realtime.Input{Audio: func(f audio.Frame) { heard = len(f.Data) }})
}

func TestAFrameMakesNoGarbage(t *testing.T) {
	withFrames(t, func(frame func()) {
		if n := testing.AllocsPerRun(100, frame); n > 0 {
			t.Errorf("%v allocations a frame", n)
		}
	})
}

func BenchmarkFrame(b *testing.B) {
	b.ReportAllocs()
	withFrames(b, func(frame func()) {
		for b.Loop() {
			frame()
		}
	})
}
