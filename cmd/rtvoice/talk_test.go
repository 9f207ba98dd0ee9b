package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
)

const turns = request + "\n" + answer + "\n"

// speech returns a WAV file that the fake voice model takes for an utterance.
func speech(t *testing.T) string {
	square := bytes.Repeat(append(bytes.Repeat([]byte{0, 0x30}, 20), bytes.Repeat([]byte{0, 0xd0}, 20)...), 240)
	var file strings.Builder
	if err := audio.WriteWAV(&file, audio.Frame{Format: audio.Format{Encoding: audio.PCM16, Rate: 16000}, Data: square}); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// closedPort returns the address of a server of our own that has stopped.
func closedPort() string {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	return server.Listener.Addr().String()
}

func TestATypedCallBooksATable(t *testing.T) {
	m := newMachine(t)
	s := m.withServices()
	o := m.run(turns, "talk", "--text").exits(0)
	inOrder(t, o.stdout, "Hello.", request, question, answer, booked)
	s.expectBookings(t, 1)
}

func TestJSONOutputIsOnlyEvents(t *testing.T) {
	m := newMachine(t)
	s := m.withServices()
	o := m.run(turns, "talk", "--text", "--json").exits(0)
	var told strings.Builder
	for line := range strings.Lines(o.stdout) {
		var e realtime.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		told.WriteString(string(e.Type) + " " + e.Text + "\n")
	}
	inOrder(t, told.String(), "call_started", "user_said "+request, "task_started", "question_opened "+question,
		"question_closed "+answer, "tool_ended "+booked, "task_ended", "assistant_said "+booked, "call_ended")
	lacks(t, o.stdout+o.stderr, key)
	s.expectBookings(t, 1)
}

func TestACallFromFilesBooksATableAndIsRecorded(t *testing.T) {
	m := newMachine(t)
	s := m.withServices()
	s.voice.Script(realtimetest.Transcript{Text: request}, realtimetest.Transcript{Text: answer})
	m.write("one, two.wav", speech(t))
	o := m.run("", "talk", "--in", "one, two.wav", "--in", "one, two.wav", "--out", "call.wav").exits(0)
	inOrder(t, o.stdout, "Hello.", request, question, answer, booked)
	s.expectBookings(t, 1)

	wav := m.read("call.wav")
	_, samples, _ := strings.Cut(wav, "data")
	var loud [2]int
	for i := 4; i+4 <= len(samples); i += 4 {
		for channel := range loud {
			if high := int8(samples[i+2*channel+1]); high > 4 || high < -4 {
				loud[channel]++
			}
		}
	}
	if clip, err := audio.ReadWAV(strings.NewReader(wav)); err != nil || clip.Duration() < 3*time.Second || wav[22] != 2 {
		t.Errorf("the recording lasts %v, in %d channels: %v", clip.Duration(), wav[22], err)
	}
	if loud[0] == 0 || loud[1] <= loud[0] {
		t.Errorf("%d loud samples left and %d right, where the assistant spoke for longer", loud[0], loud[1])
	}
}

func TestAWrongKeyIsNamedButNotShown(t *testing.T) {
	m := newMachine(t)
	m.withServices()
	m.env = append(m.env, "VOICE_KEY=sk-wrong-0123456789")
	o := m.run(turns, "talk", "--text").exits(1).inOneLine("key")
	lacks(t, o.stderr, "sk-wrong")
}

func TestATextModelThatFailsIsNamedWhenTheCallEnds(t *testing.T) {
	echo := standUp(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "no route "+r.URL.Path, http.StatusNotFound)
	}))
	for setting, want := range map[string]string{
		"TEXT_KEY=sk-wrong-0123456789":              "key",
		"TEXT_URL=http://" + closedPort():           "running",
		"TEXT_URL=" + echo + "/sk-wrong-0123456789": "no route",
	} {
		t.Run(want, func(t *testing.T) {
			m := newMachine(t)
			m.withServices()
			m.env = append(m.env, setting)
			o := m.run(request+"\n", "talk", "--text").exits(1)
			inOrder(t, o.stderr, "rtvoice: ", "Booking Assistant", want)
			lacks(t, o.stdout+o.stderr, "sk-wrong")
		})
	}
}

func TestAnUnreachableServerIsNamed(t *testing.T) {
	m := newMachine(t)
	address := closedPort()
	m.write("other.yaml", "voice: {provider: openai, url: 'ws://"+address+"'}")
	m.run(turns, "talk", "--text", "-c", "other.yaml").exits(1).inOneLine(address, "URL")
}

func TestAnUnknownKeyStopsTheCall(t *testing.T) {
	m := newMachine(t)
	m.write("rtvoice.yaml", "instructions: Be brief.\ngreting: Hello.\n")
	m.run(turns, "talk", "--text").exits(1).inOneLine("rtvoice.yaml:2:", "greting", "greeting")
}

func TestATruncatedWAVCostsNoDownloadAndNoRecording(t *testing.T) {
	m := newMachine(t)
	m.write("cut.wav", speech(t)[:1000])
	m.write("call.wav", "earlier")
	m.run("", "talk", "--in", "cut.wav", "--out", "call.wav").exits(1).inOneLine("cut.wav", "truncated")
	if got := m.read("call.wav"); got != "earlier" {
		t.Errorf("call.wav is now %q", got)
	}
}

func TestABuildWithoutDevicesSaysHowToGetThem(t *testing.T) {
	m := newMachine(t)
	m.run("", "talk").exits(1).inOneLine("make talk")
	m.run("", "talk", "--list-devices").exits(1).inOneLine("make talk")
}

func TestTheWholeFirstDownloadIsAnnouncedOnce(t *testing.T) {
	m := newMachine(t)
	m.write("turn.wav", speech(t))
	spoken := m.run("", "talk", "--in", "turn.wav").exits(1).stderr
	inOrder(t, spoken, "built-in example", "Voice model: local", "Text model: local", "Downloading 3.9 GB", "whisper-base", "smollm2-1.7b", "13.7 GB of free disk", "rtvoice: ", "micromamba", "pip")
	if n := strings.Count(spoken, "Downloading"); n != 1 {
		t.Errorf("%d announcements in:\n%s", n, spoken)
	}

	typed := m.run("", "talk", "--text").exits(1).stderr
	inOrder(t, typed, "Downloading 3.4 GB", "smollm2-1.7b", "rtvoice: ")
	lacks(t, typed, "whisper")
}

func TestALanguageThatTheVoiceLacksCostsNoDownload(t *testing.T) {
	m := newMachine(t)
	m.write("turn.wav", speech(t))
	m.write("rtvoice.yaml", "languages: [fr]")
	m.run("", "talk", "--in", "turn.wav").exits(1).inOneLine("French (fr)", ".onnx")
}

func TestFlagsForAMicrophoneAreRefusedWithoutOne(t *testing.T) {
	m := newMachine(t)
	m.withServices()
	for _, flag := range []string{"--headphones", "--push-to-talk", "--standby"} {
		m.run("", "talk", "--text", flag).exits(1).inOneLine("leave out " + flag)
	}
	m.run("", "talk", "--wake-command", "true").exits(1).inOneLine("add --standby")
}
