package phrase

import (
	"reflect"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/tools"
)

func TestEveryLanguageHasEveryPhraseAndAClip(t *testing.T) {
	for code := range sets {
		s, _ := For(code + "-BR")
		for field, value := range reflect.ValueOf(s).Fields() {
			if value.IsZero() {
				t.Errorf("%s lacks %s", code, field.Name)
			}
		}
		if clip, err := s.Clip(); s.code != code || err != nil || clip.Duration() < 2*time.Second {
			t.Errorf("%s: clip %s lasts %v: %v", code, s.code, clip.Duration(), err)
		}
	}
	if s, ok := For("ja"); ok || s.code != "en" {
		t.Errorf("a language without phrases gave %s, %v", s.code, ok)
	}
}

func TestReadBackGivesEveryArgument(t *testing.T) {
	s, _ := For("en")
	got := s.ReadBack(tools.Approval{
		Tool:      tools.Spec{Name: "book_table"},
		Arguments: []byte(`{"party_size" : 40, "place":"Luigi's", "seats":{"outside":true,"near":["bar","door"]}}`),
		Repeat:    true,
	})
	want := "I may have done this already. book table: party size 40, place Luigi's, " +
		"seats outside true, near bar, door. Shall I go ahead?"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestReadBackFillsTheTemplate(t *testing.T) {
	s, _ := For("en")
	for _, c := range []struct {
		approval tools.Approval
		want     string
	}{
		{tools.Approval{Template: "Book {place} for {size} {when|today}."}, "Book {size} for 40 today. Shall I go ahead?"},
		{tools.Approval{Template: "Is {size} right?", KeyOnly: true}, "Is 40 right? Press 1 for yes, or 2 for no."},
	} {
		c.approval.Arguments = []byte(`{"size":40,"place":"{size}"}`)
		if got := s.ReadBack(c.approval); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
