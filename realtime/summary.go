package realtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/internal/marker"
)

const (
	// The start of a conversation is summarised when it has summariseAt messages,
	// or fills ContextTokens. The last keepWhole stay as they are.
	summariseAt   = 80
	keepWhole     = 20
	leastSummed   = 8
	contextTokens = 24000

	summaryTimeout = time.Minute
	summaryRetry   = time.Minute
	maxSummary     = 8 << 10

	summaryRequest = "Write a summary of the call so far, for the assistant to go on from. Keep every name, number, " +
		"date, decision and task id, what was and was not done, and what is still wanted. Use 300 words at most."
)

// summarise starts on a summary if the conversation needs one, given the input
// tokens of the last response.
func (s *Session) summarise(tokens int) {
	l, limit := s.link, cmp.Or(s.plan.ContextTokens, contextTokens)
	if l.firstInput = cmp.Or(l.firstInput, tokens); s.summarising || l.stale == whySummary {
		return
	}
	// Instructions and tools may fill the context by themselves, which no summary helps.
	n, full := s.history.unsummed(), tokens >= max(limit, l.firstInput+limit/4)
	if n < summariseAt && (n < leastSummed || !full) {
		return
	}
	messages, covered := s.history.start(min(keepWhole, n/2))
	model := s.plan.model(s.onFallback)
	var text string
	s.summarising = true
	s.spawn("the voice model", func() (err error) {
		text, err = s.summaryOf(model, messages)
		return err
	}, func(err error) {
		switch {
		case s.result.Reason != "":
		case err != nil:
			s.problem(fmt.Errorf("summarise the call: %w", err))
			s.after(summaryRetry, func() { s.summarising = false })
		default:
			s.summarising = false
			s.history.sum(covered, text)
			if s.link != nil {
				s.link.stale = whySummary
			}
		}
	})
}

// summaryOf asks the voice model itself, in text and on a connection of its own. It
// has seen all of this already, and every agent has one.
func (s *Session) summaryOf(m Model, messages []Message) (string, error) {
	ctx, cancel := context.WithTimeout(s.ctx, summaryTimeout)
	defer cancel()
	conn, err := m.Connect(ctx, Setup{Instructions: marker.Notes, Languages: s.plan.Languages, History: messages})
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })() // which ends Receive
	if err := conn.Respond(Request{ID: "r1", Instructions: summaryRequest}); err != nil {
		return "", err
	}
	var text strings.Builder
	for {
		sig, err := conn.Receive()
		switch {
		case err != nil:
			return "", cmp.Or(ctx.Err(), err)
		case sig.ID != "r1":
		case sig.Kind == ResponseText && text.Len() < maxSummary:
			text.WriteString(sig.Text)
		case sig.Kind == ResponseEnded:
			s.post(func() { s.usedVoice(sig) })
			if sig.Err == nil && strings.TrimSpace(text.String()) == "" {
				return "", errors.New("the summary was empty")
			}
			return text.String(), sig.Err
		}
	}
}
