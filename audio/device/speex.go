//go:build device && cgo

package device

/*
#cgo pkg-config: speexdsp
#include <speex/speex_echo.h>
#include <speex/speex_preprocess.h>

static void set_rate(SpeexEchoState *s, int rate) { speex_echo_ctl(s, SPEEX_ECHO_SET_SAMPLING_RATE, &rate); }
static void set(SpeexPreprocessState *s, int request, int value) { speex_preprocess_ctl(s, request, &value); }
static void attach(SpeexPreprocessState *s, SpeexEchoState *echo) { speex_preprocess_ctl(s, SPEEX_PREPROCESS_SET_ECHO_STATE, echo); }
*/
import "C"

const (
	// blockSize is how many samples are cancelled at once: 20 ms.
	blockSize = echoRate / 50
	// filterSize is how much of the room's response is modelled: 240 ms.
	filterSize = 12 * blockSize
)

type block = [blockSize]int16

// speex is SpeexDSP's adaptive filter, and the suppressor of what that leaves.
type speex struct {
	filter     *C.SpeexEchoState
	suppressor *C.SpeexPreprocessState
}

func newSpeex() *speex {
	s := &speex{C.speex_echo_state_init(blockSize, filterSize), C.speex_preprocess_state_init(blockSize, echoRate)}
	C.set_rate(s.filter, echoRate)
	C.attach(s.suppressor, s.filter)
	// Turning denoising off would turn off the suppression of echo too, so it is only made mild.
	C.set(s.suppressor, C.SPEEX_PREPROCESS_SET_NOISE_SUPPRESS, -6)
	C.set(s.suppressor, C.SPEEX_PREPROCESS_SET_ECHO_SUPPRESS, -50)
	C.set(s.suppressor, C.SPEEX_PREPROCESS_SET_ECHO_SUPPRESS_ACTIVE, -15)
	return s
}

func pointer(b *block) *C.spx_int16_t { return (*C.spx_int16_t)(&b[0]) }

// subtract sets out to what was heard less the echo of what was played, and learns from them.
func (s *speex) subtract(out, heard, played *block) {
	C.speex_echo_cancellation(s.filter, pointer(heard), pointer(played), pointer(out))
}

// suppress follows subtract. It delays the sound by one block.
func (s *speex) suppress(b *block) { C.speex_preprocess_run(s.suppressor, pointer(b)) }

// close may be called again.
func (s *speex) close() {
	if s.filter != nil {
		C.speex_preprocess_state_destroy(s.suppressor)
		C.speex_echo_state_destroy(s.filter)
		*s = speex{}
	}
}
