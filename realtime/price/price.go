// Package price puts a cost on a model's usage.
package price

import (
	"fmt"
	"math"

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

// Table has prices by the name of the model. They stand in front of the built-in ones.
type Table map[string]Price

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
	p, known := t[model]
	if !known || p == (Price{}) {
		return 0, known
	}
	or := func(price, otherwise float64) float64 {
		if price == 0 {
			return otherwise
		}
		return price
	}
	cachedText := u.Cached - u.CachedAudio
	for _, part := range []struct {
		tokens int
		price  float64
	}{
		{u.Input - u.InputAudio - cachedText, p.Input}, {cachedText, or(p.Cached, p.Input)},
		{u.InputAudio - u.CachedAudio, p.InputAudio}, {u.CachedAudio, or(p.CachedAudio, p.InputAudio)},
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
