package realtime

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rtvoice/rtvoice/subagent"
	"github.com/rtvoice/rtvoice/subagent/llm"
)

const (
	maxHistory = 2000
	// maxReplay bounds what a new connection or a task is given: each message
	// takes a model time to accept.
	maxReplay = 120
	// wordsWait is how long a task waits for the transcript of the words that caused it.
	wordsWait = time.Second
)

// history is our own copy of the conversation. A turn takes its place when it is
// spoken and its text when that is known, so late transcripts change no order.
// The session's goroutine writes it, and tasks read it.
type history struct {
	mu      sync.Mutex
	entries []*entry
	summary Message // of the entries that are summed
}

type entry struct {
	Message
	aside  bool // filler, which no model is told
	summed bool
	filled chan struct{} // for the user's words; closed when they have come
}

func (h *history) add(e *entry) *entry {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.entries) == maxHistory {
		h.entries = slices.Delete(h.entries, 0, 1)
	}
	h.entries = append(h.entries, e)
	return e
}

// fill gives an entry its text, once.
func (h *history) fill(e *entry, text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e.Text = text
	if e.filled != nil {
		close(e.filled)
	}
}

func (h *history) messages(keep func(*entry) bool) (list []Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range h.entries {
		if e.Text != "" && keep(e) {
			list = append(list, e.Message)
		}
	}
	return list
}

func (h *history) turns() []Message {
	return h.messages(func(e *entry) bool { return e.Role != Data })
}

func (e *entry) replayed() bool { return e.Text != "" && !e.aside && !e.summed }

// replay returns the summary and what follows it, for a model that was not there.
func (h *history) replay() []Message {
	list := h.messages((*entry).replayed)
	return h.withSummary(list[max(0, len(list)-maxReplay):])
}

func (h *history) withSummary(list []Message) []Message {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.summary.Text == "" {
		return list
	}
	return append([]Message{h.summary}, list...)
}

// unsummed counts the messages that follow the summary.
func (h *history) unsummed() (n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range h.entries {
		if e.replayed() {
			n++
		}
	}
	return n
}

// start returns what a new summary is to cover, which is all but the last few
// messages, and their entries. A turn that has no words yet is not among them.
func (h *history) start(keep int) (list []Message, covered []*entry) {
	most := min(h.unsummed()-keep, maxReplay)
	list = h.messages(func(e *entry) bool {
		if len(covered) == most || !e.replayed() {
			return false
		}
		covered = append(covered, e)
		return true
	})
	return h.withSummary(list), covered
}

// sum puts a summary in place of the entries that it covers.
func (h *history) sum(covered []*entry, text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.summary = Message{Role: Data, Label: "summary of the call so far", Text: text}
	for _, e := range covered {
		e.summed = true
	}
}

// transcript returns what a task is told of the call. A model can hand off before
// the recogniser has finished, so it waits a moment for the user's last words.
func (h *history) transcript(ctx context.Context) (turns []subagent.Turn) {
	if filled := h.lastWords(); filled != nil {
		select {
		case <-filled:
		case <-time.After(wordsWait):
		case <-ctx.Done():
		}
	}
	for _, m := range h.replay() {
		switch m.Role {
		case User:
			turns = append(turns, subagent.Turn{Role: llm.User, Text: m.Text})
		case Assistant:
			turns = append(turns, subagent.Turn{Role: llm.Assistant, Text: m.Text})
		}
	}
	return turns
}

func (h *history) lastWords() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range slices.Backward(h.entries) {
		if e.Role == User {
			return e.filled
		}
	}
	return nil
}
