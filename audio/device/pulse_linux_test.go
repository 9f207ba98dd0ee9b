//go:build device && cgo

package device_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/audio/device"
	"github.com/rtvoice/rtvoice/internal/testenv"
)

// alsaDevices is the whole of ALSA's configuration, so no real card is touched.
// The last device makes ALSA complain when it is probed.
const alsaDevices = `
pcm.default { type pulse }
pcm.headset { type pulse; device other }
pcm.unplugged { type missing }
`

// patience bounds each wait. Nothing here asserts how long something took.
const patience = 30 * time.Second

var sinkFormat = audio.Format{Encoding: audio.PCM16, Rate: 48000}

// inChild reruns the test in a process of its own, since ALSA and oto set
// themselves up once a process, and fails it if anything reaches standard error.
// The child has a private PulseAudio with the null sinks mic, spk and other. Only
// there does inChild return true.
func inChild(t *testing.T, alsa string) bool {
	t.Helper()
	if os.Getenv("RTVOICE_TEST_CHILD") != "" {
		return true
	}
	server := testenv.Program(t, "pulseaudio", "pulseaudio, pulseaudio-utils and libasound2-plugins")
	pactl := testenv.Program(t, "pactl", "pulseaudio-utils")
	home, err := os.MkdirTemp("", "pulse") // t.TempDir can be too long for a socket
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	socket, config := filepath.Join(home, "socket"), filepath.Join(home, "alsa.conf")
	must(t, os.WriteFile(config, []byte(alsa), 0o600))
	env := append(os.Environ(), "RTVOICE_TEST_CHILD=1", "HOME="+home, "XDG_RUNTIME_DIR="+home, "XDG_CONFIG_HOME="+home,
		"DBUS_SESSION_BUS_ADDRESS=disabled:", "JACK_DEFAULT_SERVER="+filepath.Base(home), "ALSA_CONFIG_PATH="+config,
		"PULSE_SERVER=unix:"+socket, "PULSE_SOURCE=mic.monitor", "PULSE_SINK=spk")
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), name, args...)
		cmd.Env, cmd.SysProcAttr = env, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		return cmd
	}

	pulse := command(server, "-n", "--daemonize=no", "--exit-idle-time=-1", "--disable-shm", "--realtime=no", "--high-priority=no",
		"-L", "module-null-sink sink_name=mic rate=44100 norewinds=1",
		"-L", "module-null-sink sink_name=spk rate=48000 norewinds=1",
		"-L", "module-null-sink sink_name=other rate=16000 norewinds=1",
		"-L", "module-native-protocol-unix auth-anonymous=1 socket="+socket)
	must(t, pulse.Start())
	t.Cleanup(func() { _ = pulse.Wait() }) // the test's context has killed it
	eventually(t, "PulseAudio to start", func() bool { return command(pactl, "info").Run() == nil })

	child := command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=5m")
	var stderr bytes.Buffer
	child.Stderr = &stderr
	out, err := child.Output()
	t.Logf("%s", out)
	if err != nil || stderr.Len() > 0 {
		t.Errorf("exit: %v; standard error: %s", err, &stderr)
	}
	return false
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// tape collects audio from another goroutine.
type tape struct {
	mu   sync.Mutex
	clip audio.Frame
}

func (p *tape) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clip.Data = append(p.clip.Data, data...)
	return len(data), nil
}

func (p *tape) soFar() audio.Frame {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.clip
}

// settle waits until a tone has sounded and a second of silence has followed, and measures it.
func (p *tape) settle(t *testing.T) (hz float64, length time.Duration) {
	t.Helper()
	eventually(t, "a tone to sound and end", func() bool {
		clip := p.soFar()
		end := clip
		end.Data = end.Data[max(0, len(end.Data)-end.Format.Bytes(time.Second))&^1:]
		if _, lately := device.Measure(end); lately > 0 {
			return false
		}
		hz, length = device.Measure(clip)
		return length > 0
	})
	return hz, length
}

// expect allows for a busy machine, on which a real-time stream loses a little.
func (p *tape) expect(t *testing.T, wantHz float64, want time.Duration) {
	t.Helper()
	hz, length := p.settle(t)
	t.Logf("%v of %.1f Hz", length, hz)
	if math.Abs(hz-wantHz) > wantHz/100 || length < want*3/4 || length > want*102/100 {
		t.Errorf("want %v of %.0f Hz", want, wantHz)
	}
}

func rawFormat(f audio.Format) []string {
	return []string{"--raw", "--format=s16le", "--channels=1", fmt.Sprint("--rate=", f.Rate)}
}

// record tapes what a sink plays until the test ends.
func record(t *testing.T, sink string) *tape {
	t.Helper()
	p := &tape{clip: audio.Frame{Format: sinkFormat}}
	cmd := exec.CommandContext(t.Context(), "parec", append(rawFormat(sinkFormat), "--latency-msec=10", "-d", sink+".monitor")...)
	cmd.Stdout = p
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	eventually(t, "parec to start", func() bool { return len(p.soFar().Data) > 0 })
	return p
}

// speak plays a clip into a sink, such as the microphone's.
func speak(t *testing.T, sink string, clip audio.Frame) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "paplay", append(rawFormat(clip.Format), "-d", sink)...)
	cmd.Stdin = bytes.NewReader(clip.Data)
	must(t, cmd.Run())
}

func TestMicrophoneRecordsThroughPulseAudio(t *testing.T) {
	if !inChild(t, alsaDevices) {
		return
	}
	m, err := device.OpenMicrophone("")
	must(t, err)
	defer m.Close()

	p := &tape{clip: audio.Frame{Format: m.Format()}}
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	wg.Go(func() {
		if err := m.Listen(ctx, func(f audio.Frame) { _, _ = p.Write(f.Data) }); err != nil {
			t.Error(err)
		}
	})
	eventually(t, "the first frame", func() bool { return len(p.soFar().Data) > 0 })
	speak(t, "mic", device.Tone(16000, 700, time.Second))
	p.expect(t, 700, time.Second)
}

// playsAndFlushes checks that the named speaker sounds on sink, and on no other.
func playsAndFlushes(t *testing.T, name, sink, otherSink string, oto bool) {
	s, err := device.OpenSpeaker(name)
	must(t, err)
	defer s.Close()
	if s.UsesOto() != oto {
		t.Errorf("plays through oto: %t", !oto)
	}
	p, other := record(t, sink), record(t, otherSink)

	must(t, s.Play(device.Tone(24000, 1000, time.Second)))
	s.Mark(1)
	eventually(t, "the mark", func() bool { return len(s.Played()) == 1 })
	_, atMark := device.Measure(p.soFar())
	t.Logf("%v had been recorded when the mark returned", atMark)
	p.expect(t, 1000, time.Second)

	p = record(t, sink)
	must(t, s.Play(device.Tone(24000, 1000, 20*time.Second)))
	eventually(t, "the long tone", func() bool { _, length := device.Measure(p.soFar()); return length > time.Second/4 })
	before := p.soFar()
	must(t, s.Flush())
	_, atFlush := device.Measure(before)
	_, length := p.settle(t)
	t.Logf("%v was recorded after the flush", length-atFlush)
	if length > 5*time.Second {
		t.Error("the flush did not cut the tone")
	}
	if _, stray := device.Measure(other.soFar()); stray > 0 {
		t.Errorf("%v played on %s", stray, otherSink)
	}
	must(t, s.Close())
}

func TestDefaultSpeakerPlaysOnA48kHzSinkAndReopens(t *testing.T) {
	if inChild(t, alsaDevices) {
		playsAndFlushes(t, "", "spk", "other", true)
		playsAndFlushes(t, "default", "spk", "other", true)
	}
}

func TestNamedSpeakerPlaysOnItsOwnSink(t *testing.T) {
	if inChild(t, alsaDevices) {
		playsAndFlushes(t, "head", "other", "spk", false)
	}
}

func TestDefaultSpeakerThatRefusesFloatsStillPlays(t *testing.T) {
	if !inChild(t, "pcm.default { type linear; slave { pcm.type null; format S16_LE } }") {
		return
	}
	s, err := device.OpenSpeaker("")
	must(t, err)
	defer s.Close()
	must(t, s.Play(device.Tone(24000, 1000, time.Second)))
	s.Mark(1)
	eventually(t, "the mark", func() bool { return len(s.Played()) == 1 })
	if s.UsesOto() {
		t.Error("the device took floats, so this test shows nothing")
	}
}

func TestListShowsWorkingDevicesAndTheDefaults(t *testing.T) {
	if !inChild(t, alsaDevices) {
		return
	}
	devices, err := device.List()
	must(t, err)
	list := fmt.Sprint(devices)
	if !strings.Contains(list, "default (default microphone, default speaker; ALSA") ||
		!strings.Contains(list, "headset (microphone, speaker; ALSA") || strings.Contains(list, "unplugged") {
		t.Error(list)
	}
}

func TestMissingMicrophoneGetsOneLine(t *testing.T) {
	if !inChild(t, "pcm.default { type missing }") {
		return
	}
	if _, err := device.OpenMicrophone(""); err == nil || !strings.HasPrefix(err.Error(), "no microphone was found: connect one") {
		t.Errorf("got %v", err)
	}
}
