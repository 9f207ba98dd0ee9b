package subagent

import (
	"cmp"
	"sync"

	"github.com/rtvoice/rtvoice/subagent/llm"
)

const defaultRequests = 100

// budget is what a task and its children may spend. A child spends its own and
// every ancestor's.
type budget struct {
	mu     *sync.Mutex // one for the whole family
	parent *budget

	maxRequests, maxTokens int
	requests, tokens       int
}

func newBudget(a *Agent, parent *budget) *budget {
	b := &budget{parent: parent, maxTokens: a.MaxTokens}
	b.maxRequests = cmp.Or(a.MaxRequests, max(defaultRequests, a.MaxIterations))
	if parent == nil {
		b.mu = new(sync.Mutex)
	} else {
		b.mu = parent.mu
	}
	return b
}

// request counts one model request, unless that would pass a limit.
func (b *budget) request() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b := b; b != nil; b = b.parent {
		if b.requests >= b.maxRequests || b.maxTokens > 0 && b.tokens >= b.maxTokens {
			return false
		}
	}
	for ; b != nil; b = b.parent {
		b.requests++
	}
	return true
}

func (b *budget) spend(u llm.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ; b != nil; b = b.parent {
		b.tokens += u.Input + u.Output
	}
}
