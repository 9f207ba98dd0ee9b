// Package price puts a cost on a model's usage.
package price

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/rtvoice/rtvoice/internal/marker"
	"github.com/rtvoice/rtvoice/subagent/llm"
)

// Price is in US dollars for a million tokens, apart from Minute. A cached price
// of zero is the uncached one. The zero Price is free.
type Price struct {
	Input, Cached, Output                float64
	InputAudio, CachedAudio, OutputAudio float64
	// Minute is for a model that is billed by the length of its audio.
	Minute float64
}

// Table has prices by the name of the model. They stand in front of the built-in
// ones, which are all that a nil Table has. A dated snapshot, such as
// gpt-realtime-2025-08-28, has its model's price unless it has its own. A name
// that begins with "local/" is free unless it is listed.
type Table map[string]Price

var snapshotDate = regexp.MustCompile(`-\d{4}-\d\d-\d\d$`)

func (t Table) find(model string) (Price, bool) {
	for _, table := range []Table{t, builtIn} {
		if p, ok := table[model]; ok {
			return p, true
		}
		if p, ok := table[snapshotDate.ReplaceAllString(model, "")]; ok {
			return p, true
		}
	}
	return Price{}, strings.HasPrefix(model, marker.Local)
}

// Validate reports a price that is not an amount of money.
func (t Table) Validate() error {
	for model, p := range t {
		for _, v := range []float64{p.Input, p.Cached, p.Output, p.InputAudio, p.CachedAudio, p.OutputAudio, p.Minute} {
			if !(v >= 0) || math.IsInf(v, 0) {
				return fmt.Errorf("the price of %q has %v: use dollars, from 0 up", model, v)
			}
		}
	}
	return nil
}

// Cost returns what the usage cost in US dollars, or false if that is not known:
// when the model has no price, or none for a kind of token that was used.
func (t Table) Cost(model string, u llm.Usage) (usd float64, known bool) {
	p, known := t.find(model)
	if !known || p == (Price{}) {
		return 0, known
	}
	cachedText := u.Cached - u.CachedAudio
	for _, part := range []struct {
		tokens int
		price  float64
	}{
		{u.Input - u.InputAudio - cachedText, p.Input}, {cachedText, cmp.Or(p.Cached, p.Input)},
		{u.InputAudio - u.CachedAudio, p.InputAudio}, {u.CachedAudio, cmp.Or(p.CachedAudio, p.InputAudio)},
		{u.Output - u.OutputAudio, p.Output}, {u.OutputAudio, p.OutputAudio},
		{u.Milliseconds, p.Minute * 1e6 / 60000},
	} {
		if part.tokens > 0 && part.price == 0 {
			return 0, false
		}
		usd += float64(max(0, part.tokens)) * part.price / 1e6
	}
	return usd, true
}
