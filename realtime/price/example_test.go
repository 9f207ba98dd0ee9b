package price_test

import (
	"fmt"

	"github.com/rtvoice/rtvoice/realtime/price"
	"github.com/rtvoice/rtvoice/subagent/llm"
)

func Example() {
	prices := price.Table{"house-model": {Input: 2, Output: 8}}
	used := llm.Usage{Input: 50_000, Output: 10_000}
	fmt.Println(prices.Cost("house-model", used))
	fmt.Println(prices.Cost("another-model", used))
	// Output:
	// 0.18 true
	// 0 false
}
