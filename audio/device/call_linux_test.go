//go:build device && cgo

package device_test

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/audio/device"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/openai"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/realtime/terminal"
)

// This test of package terminal is here for the PulseAudio that it needs.
func TestWholeCallThroughPulseAudio(t *testing.T) {
	if !inChild(t, alsaDevices) {
		return
	}
	server := &realtimetest.Server{
		Transcribe: func(realtimetest.Utterance) realtimetest.Transcript { return realtimetest.Transcript{Text: "Hello?"} },
		Reply: func(realtimetest.Request) realtimetest.Reply {
			return realtimetest.Reply{Text: "Good evening.", Audio: time.Second, Pitch: 880}
		},
	}
	defer server.Close()
	connecting, spoken := make(chan struct{}), make(chan struct{})
	agent := &realtime.Agent{Model: openai.Realtime{URL: realtimetest.URL, APIKey: "key",
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			close(connecting)
			select {
			case <-spoken:
			case <-ctx.Done():
			}
			return server.Dial(ctx, network, address)
		},
	}}

	var stdout, stderr tape
	ctx, hangUp := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer hangUp()
	wg.Go(func() {
		if _, err := terminal.Talk(ctx, agent, terminal.Options{Stdout: &stdout, Stderr: &stderr}); err != nil {
			t.Error(err)
		}
	})
	heard := record(t, "spk")

	// What is said while the model connects is no part of the call.
	eventually(t, "the model to be dialled", func() bool {
		select {
		case <-connecting:
			return true
		default:
			return false
		}
	})
	early := device.Tone(16000, 300, time.Second/2)
	early.Data = append(early.Data, make([]byte, early.Format.Bytes(time.Second))...)
	speak(t, "mic", early)
	close(spoken)
	eventually(t, "the model to get audio", func() bool { s := server.Sessions(); return len(s) > 0 && s[0].Received > time.Second })
	if s := server.Sessions()[0]; len(s.Conversation) > 0 {
		t.Fatalf("speech from before the call reached the model: %+v", s.Conversation)
	}

	speak(t, "mic", device.Tone(16000, 300, time.Second))
	heard.expect(t, 880, time.Second)
	eventually(t, "the transcript", func() bool { return strings.Contains(string(stdout.soFar().Data), "Assistant: Good evening.") })
	hangUp()
	wg.Wait()

	transcript, advice := string(stdout.soFar().Data), string(stderr.soFar().Data)
	if !strings.Contains(transcript, "You: Hello?") || !strings.Contains(transcript, "Call ended: cancelled") || !strings.Contains(advice, "Listening") {
		t.Errorf("standard output:\n%s\nstandard error:\n%s", transcript, advice)
	}
}
