package consent

import "testing"

func TestOnlyAListenersSoundsAreAcknowledgements(t *testing.T) {
	for text, want := range map[string]bool{
		"Mm-hmm.": true, "mhm": true, "Uh-huh": true, "Yeah, okay.": true, "Yay!": true, "I see": true, "[coughs]": true, "Ja, genau": true,
		"Stop.": false, "No.": false, "Huh": false, "Uh-uh.": false, "Right?": false, "yeah but": false, "okay, wait": false,
		"yeah yeah yeah yeah yeah": false,
	} {
		if got := Acknowledges(text, []string{"en", "de"}); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestNeverMindWithdrawsOnlyByItself(t *testing.T) {
	for text, want := range map[string]bool{
		"Never mind.": true, "Oh, actually, forget it, thanks": true, "um, no, don’t bother": true,
		"never mind the window seat": false, "no thanks": false, "": false, "don't forget it": false,
	} {
		if got := Withdraws(text, nil); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
