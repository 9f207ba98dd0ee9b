package price

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/rtvoice/rtvoice/subagent/llm"
)

const million = 1_000_000

func TestEachKindOfUsageIsBilledOnceAtItsOwnPrice(t *testing.T) {
	table := Table{"m": {Input: 1, Cached: 10, Output: 100, InputAudio: 1e3, CachedAudio: 1e4, OutputAudio: 1e5, Minute: 1e6}}
	// From 1 to 7 units of each kind, so that each is one digit of the cost.
	u := llm.Usage{
		Input: (1 + 2 + 4 + 5) * million, Cached: (2 + 5) * million, InputAudio: (4 + 5) * million, CachedAudio: 5 * million,
		Output: (3 + 6) * million, OutputAudio: 6 * million, Reasoning: million, Milliseconds: 7 * 60_000,
	}
	if usd, known := table.Cost("m", u); !known || math.Abs(usd-7654321) > 1e-6 {
		t.Errorf("got %f, known: %v", usd, known)
	}
}

func TestWhichPriceApplies(t *testing.T) {
	const unknown = -1
	own := Table{"gpt-4o-mini": {Input: 7}, "mine": {Input: 3}, "mine-2026-01-31": {Input: 2}, "gift": {}, "local/rented": {Input: 9}}
	text := llm.Usage{Input: million}
	for _, c := range []struct {
		why, model string
		usage      llm.Usage
		want       float64
	}{
		{"built in", "gpt-4o", text, 2.5},
		{"a snapshot", "gpt-4o-2024-11-20", text, 2.5},
		{"a snapshot with its own price", "gpt-4o-2024-05-13", text, 5},
		{"the user's comes first", "gpt-4o-mini", text, 7},
		{"the user's serves snapshots", "gpt-4o-mini-2024-07-18", text, 7},
		{"the user's snapshot", "mine-2026-01-31", text, 2},
		{"cached without a discount", "mine", llm.Usage{Input: million, Cached: million}, 3},
		{"declared free", "gift", text, 0},
		{"local", "local/qwen3", text, 0},
		{"local, but listed", "local/rented", text, 9},
		{"unlisted", "qwen3", text, unknown},
		{"only a like name", "gpt-4o-turbo", text, unknown},
		{"the user's replaces the whole price", "gpt-4o-mini", llm.Usage{Input: 1, Output: 1}, unknown},
		{"audio on a text model", "gpt-4o", llm.Usage{Input: 1, InputAudio: 1}, unknown},
		{"tokens on a model that is billed by time", "gpt-transcribe", text, unknown},
	} {
		if usd, known := own.Cost(c.model, c.usage); known != (c.want != unknown) || usd != max(0, c.want) {
			t.Errorf("%s: got %v, known: %v; want %v", c.why, usd, known, c.want)
		}
	}
}

func TestAPriceMustBeAnAmountOfMoney(t *testing.T) {
	for _, v := range []float64{-1, math.NaN(), math.Inf(1)} {
		if err := (Table{"m": {Minute: v}}).Validate(); err == nil || !strings.Contains(err.Error(), `"m"`) {
			t.Errorf("%v gives %v", v, err)
		}
	}
}

func TestTheManualListsEveryBuiltInPrice(t *testing.T) {
	page, err := os.ReadFile("../../docs/costs.md")
	if err != nil {
		t.Fatal(err)
	}
	for model, p := range builtIn {
		row := "| `" + model + "` |"
		for _, v := range []float64{p.Input, p.Cached, p.Output, p.InputAudio, p.CachedAudio, p.OutputAudio, p.Minute} {
			row += strings.Replace(fmt.Sprintf(" %g |", v), " 0 ", " ", 1)
		}
		if !strings.Contains(string(page), row) {
			t.Errorf("docs/costs.md lacks %s", row)
		}
	}
}
