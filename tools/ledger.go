package tools

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"
)

// ledger records the writes of one conversation.
type ledger struct {
	mu      sync.Mutex
	entries []*entry
}

// entry is one write. Its size does not depend on the arguments or the result.
type entry struct {
	tool   string // its id
	task   string
	digest [sha256.Size]byte
	level  Level // the higher of its task's taint and its tool's level

	outcome Outcome // empty while it runs
	excerpt string
	heard   bool
}

// clash is what stands in the way of a write. The zero clash is nothing.
type clash struct {
	with []*entry
	// reason describes the most telling of them, with its outcome, to the model.
	reason string
	// final says that the task is repeating itself, which no approval allows.
	final bool
}

// check returns what w would repeat.
func (l *ledger) check(w *entry) clash {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.clashOf(w)
}

// claim records w as running, unless it clashes with an entry that is not among
// those approved. Checking and recording are one step, so of two equal writes
// the second always sees the first.
func (l *ledger) claim(w *entry, approved []*entry) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.clashOf(w).with {
		if !slices.Contains(approved, e) {
			return false
		}
	}
	l.entries = append(l.entries, w)
	return true
}

func (l *ledger) clashOf(w *entry) clash {
	var c clash
	worst := 0
	for _, e := range l.entries {
		rank, why := 0, ""
		switch {
		case e.tool != w.tool:
			continue
		case e.digest == w.digest && e.task == w.task && w.task != "":
			rank, why, c.final = 4, "this task has already made the same call", true
		case e.digest == w.digest:
			rank, why = 3, "the same call has already been made"
		case e.outcome == Unknown:
			rank, why = 2, "an earlier call of this tool may have taken effect"
		case e.task != w.task && !e.heard:
			rank, why = 1, "this tool was called for another task, whose result the user has not heard yet"
		default:
			continue
		}
		c.with = append(c.with, e)
		if rank >= worst {
			worst, c.reason = rank, why+". "+e.status(w.level)
		}
	}
	return c
}

// status quotes the result only to a reader of its level: it may echo the arguments.
func (e *entry) status(reader Level) string {
	switch {
	case e.outcome == "":
		return "That call is still running."
	case e.level > reader:
		return "Its outcome was " + string(e.outcome) + "."
	}
	return "Its outcome was " + string(e.outcome) + ": " + e.excerpt
}

// settle records how a claimed write ended.
func (l *ledger) settle(w *entry, r Result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w.outcome, w.excerpt = r.Outcome, clip(r.Text, maxExcerpt)
}

// release forgets a claimed write that never started.
func (l *ledger) release(w *entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if w.outcome == "" {
		l.entries = slices.DeleteFunc(l.entries, func(e *entry) bool { return e == w })
	}
}

func (l *ledger) markHeard(task string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if e.within(task) {
			e.heard = true
		}
	}
}

func (e *entry) within(task string) bool {
	return e.task == task || strings.HasPrefix(e.task, task+".")
}

// Receipt is the ledger's record of one write. It is plain data.
type Receipt struct {
	Tool    string  `json:"tool"`
	Digest  []byte  `json:"digest"` // of the arguments
	Outcome Outcome `json:"outcome"`
	Excerpt string  `json:"excerpt"`
	Level   Level   `json:"level"` // of the excerpt
}

// Receipts returns the finished writes of a task and its children.
func (g *Gate) Receipts(task string) (list []Receipt) {
	g.ledger.mu.Lock()
	defer g.ledger.mu.Unlock()
	for _, e := range g.ledger.entries {
		if e.within(task) && e.outcome != "" {
			list = append(list, Receipt{e.tool, slices.Clone(e.digest[:]), e.outcome, e.excerpt, e.level})
		}
	}
	return list
}

// Recall enters the writes of an earlier conversation, so that this one does not repeat them.
func (g *Gate) Recall(list []Receipt) {
	l := &g.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range list {
		w := &entry{tool: r.Tool, level: r.Level, outcome: cmp.Or(r.Outcome, Unknown), excerpt: clip(r.Excerpt, maxExcerpt), heard: true}
		copy(w.digest[:], r.Digest)
		known := func(e *entry) bool { return e.tool == w.tool && e.digest == w.digest && e.outcome == w.outcome }
		if !slices.ContainsFunc(l.entries, known) {
			l.entries = append(l.entries, w)
		}
	}
}
