package tools

import "cmp"

// Mode says what may run, and what needs the user's yes. No mode lifts the rules
// against repeated writes, a tool's Requires or a ceiling. The zero Mode is that
// of the parent or, with no parent, [Default].
type Mode uint8

// The modes. Each allows all that the one before it does.
const (
	Plan        Mode = iota + 1 // only reads run, and only those that need no yes
	DontAsk                     // whatever would need a yes is refused
	Default                     // a tool marked Confirm needs a yes
	AcceptEdits                 // as Default, but an [Edit] needs none
	Bypass                      // Confirm is ignored
)

var modeNames = []string{"plan", "dont_ask", "default", "accept_edits", "bypass"}

func (m Mode) String() string { return modeNames[min(cmp.Or(m, Default), Bypass)-1] }

// MarshalText writes the mode's name.
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads a mode's name.
func (m *Mode) UnmarshalText(text []byte) error {
	n, err := numberOf(text, modeNames)
	*m = Mode(n)
	return err
}

// Within returns the mode of a child that asks for m: never wider than its
// parent's. A parent of zero is no parent.
func (m Mode) Within(parent Mode) Mode {
	if m == 0 || parent != 0 && parent < m {
		return cmp.Or(parent, Default)
	}
	return m
}

// confirms reports whether t's own Confirm holds in this mode.
func (m Mode) confirms(t Tool) bool {
	return (t.Confirm || t.KeyOnly) && m != Bypass && (m != AcceptEdits || t.Effect != Edit)
}
