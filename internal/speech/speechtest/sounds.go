package speechtest

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/internal/speech/pcm"
	"github.com/rtvoice/rtvoice/internal/testenv"
)

// Espeak is [Say] in a voice of the espeak-ng program, such as "en-gb" or "en-us+f3".
func Espeak(t testing.TB, voice, text string) audio.Frame {
	t.Helper()
	path := filepath.Join(t.TempDir(), "said.wav")
	espeak := exec.CommandContext(t.Context(), testenv.Program(t, "espeak-ng", "espeak-ng"),
		"-v", voice, "-s", "150", "-w", path, "--", text)
	if out, err := espeak.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	clip, err := audio.ReadWAV(file)
	if err == nil {
		clip, err = audio.Convert(clip, pcm.Heard)
	}
	if err != nil {
		t.Fatal(err)
	}
	return clip
}

// AtLevel returns a PCM16 clip without the silence at its ends, and with its mean
// power at that many decibels of full scale.
func AtLevel(clip audio.Frame, decibels float64) audio.Frame {
	samples := pcm.Floats(clip.Data)
	least := max(slices.Max(samples), -slices.Min(samples)) * amplitude(-35)
	sounds := func(s float32) bool { return s >= least || s <= -least }
	samples = samples[slices.IndexFunc(samples, sounds):]
	for !sounds(samples[len(samples)-1]) {
		samples = samples[:len(samples)-1]
	}
	var power float64
	for _, s := range samples {
		power += float64(s*s) / float64(len(samples))
	}
	gain := amplitude(decibels) / float32(math.Sqrt(power))
	for i := range samples {
		samples[i] *= gain
	}
	return audio.Frame{Format: clip.Format, Data: pcm.Bytes(samples)}
}
