//go:build !device || !cgo

package device

import "errors"

var system driver = absent{}

var errAbsent = errors.New("this build has no microphone or speaker support: run `make talk`, or build with cgo and `-tags device`")

// absent is the driver of a build that has none.
type absent struct{}

func (absent) list() ([]Info, error) { return nil, errAbsent }

func (absent) open(Info, role, []int, func([]byte)) (stream, error) { return nil, errAbsent }

func newCanceller() (canceller, error) { return nil, errAbsent }
