package simulation

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
)

func (a *account) questionsAreAskedTwiceAtMost() {
	heard := map[string]int{}
	for _, q := range a.questions {
		a.require(q.to != never, 6, "question %s was never closed", q.id)
		a.require(q.task == "" || q.to <= a.task(root(q.task)).to, 6, "question %s outlived its task", q.id)
		same := q.id
		if !q.approval { // a subagent that got no answer asks in the same words
			same = q.task + q.words
		}
		for _, s := range q.askings {
			a.require(s.words == q.words, 6, "%q was asked while %q was open", s.words, q.words)
			if !s.interrupted && a.whole(s, 0) && (!q.approval || s.rendition.of.cancelled == never) { // a read-back is void if it is talked over
				heard[same]++
			}
		}
		// An asking is not held against a user whose line then went.
		lost := count(a.caller.away, func(away span) bool { return away.from <= q.to })
		a.require(heard[same] <= 2+lost, 6, "%q was asked %d times", q.words, heard[same])
	}
}

// answerable returns from when words can answer a question, and from when a key can.
func (a *account) answerable(q *question) (words, key time.Duration) {
	words, key = never, never
	before := slices.ContainsFunc(a.questions, func(other *question) bool {
		return other.task == q.task && other.to <= q.from && len(other.askings) > 0 && other.words == q.words
	})
	if before {
		words, key = q.from-a.behind(q.from), q.from
	}
	for _, s := range q.askings {
		switch end := a.finished(s) - a.ahead(s.to); {
		case q.approval && a.whole(s, 0):
			// The microphone's frames are 100 ms long while an utterance begins.
			words, key = end-100*ms-cell, min(key, end)
		case !q.approval && a.whole(s, tail):
			words = min(words, end-tail-500*ms)
		}
	}
	return words, key
}

// keyed reports whether a key or a click closed an approval.
func (a *account) keyed(q *question) bool {
	key := map[string]string{"yes": "1", "no": "2"}[q.answer]
	return q.approval && slices.ContainsFunc(a.caller.keys, func(k *utterance) bool {
		return q.to-k.from < slack && k.from <= q.to && (k.words == key || k.words == q.answer && k.question == q.id)
	})
}

// turns returns all that the user put into words, in the order in which they began it.
func (a *account) turns() []*utterance {
	all := slices.Clone(a.caller.typed)
	var keys []*utterance
	for _, e := range a.events {
		if e.Type == realtime.Keypad {
			keys = append(keys, find(a.caller.keys, func(k *utterance) bool { return k.from == e.Time }))
		} else if e.Type == realtime.UserSaid && e.Name == realtime.Keyed {
			n := len(e.Text)
			if e.Text != "#" && keys[len(keys)-1].words == "#" {
				n++
			}
			first := keys[len(keys)-n]
			all = append(all, &utterance{span: span{first.from, e.Time}, clock: first.clock, words: e.Text})
		}
	}
	all = append(all, a.caller.spoken...)
	reported := func(u *utterance) time.Duration {
		if len(u.hearings) == 0 {
			return u.from
		}
		return u.hearings[len(u.hearings)-1].started
	}
	slices.SortStableFunc(all, func(u, v *utterance) int {
		return cmp.Or(cmp.Compare(u.clock, v.clock), cmp.Compare(reported(u), reported(v)))
	})
	return all
}

func (a *account) answersFollowTheirQuestions() {
	turns := a.turns()
	for _, q := range a.questions {
		if q.status == "unanswered" {
			continue
		}
		from, keyFrom := a.answerable(q)
		if a.keyed(q) {
			a.saw("approval keyed or clicked")
			a.require(q.answer == "no" || q.to >= keyFrom, 6, "a key approved %s before it had been heard", q.id)
			continue
		}
		// The answer is matched from its end, since the user may have said the same before.
		rest, parts := q.answer, []*utterance(nil)
		for _, u := range slices.Backward(turns) {
			if before, ok := strings.CutSuffix(rest, u.words); ok && u.words != "" && u.from >= from && u.to <= q.to {
				rest, parts = strings.TrimSpace(before), append(parts, u)
			}
		}
		if a.require(rest == "" && len(parts) > 0, 6, "%q was taken as the answer to %s, which the user had not heard when they began it", q.answer, q.id); len(parts) == 0 {
			continue
		}
		if len(parts) > 1 {
			a.saw("answer in pieces")
		}
		a.answerIsWhole(q, parts)
	}
	for _, words := range a.replies {
		a.require(slices.ContainsFunc(a.questions, func(q *question) bool { return q.answer == words }), 6, "a subagent was given the answer %q, which closed no question", words)
	}
}

// answerIsWhole looks for words that followed an answer's last part within a second, and were left out.
func (a *account) answerIsWhole(q *question, parts []*utterance) {
	last := parts[0]
	for _, u := range a.caller.spoken {
		if len(last.hearings) == 0 || len(u.hearings) == 0 || u.words == "" || u.from < last.to || u.from >= last.to+sec || slices.Contains(parts, u) {
			continue
		}
		// A model that is slow to report speech leaves the session no way to know of it.
		h := u.hearings[0]
		a.require(h.started > q.to || !h.whole(), 6, "the answer %q lacks %q, which followed at once", q.answer, u.words)
		a.require(h.started <= q.to || h.started > u.from+200*ms, 6, "the answer %q was closed before %q could follow", q.answer, u.words)
	}
}

// knows counts the messages in which a link had some words by a time.
func (c *conn) knows(words string, by time.Duration) int {
	return count(c.items, func(m item) bool {
		summary := strings.HasPrefix(m.Label, "summary") && strings.Contains(m.Text, words)
		return m.at <= by && (summary || m.Role == realtime.User && m.Text == words || strings.HasPrefix(m.Label, words))
	})
}

func (a *account) everyLinkKnowsTheCall() {
	said := map[string]time.Duration{}
	for _, e := range a.events {
		if _, again := said[e.Text]; e.Type == realtime.UserSaid && e.Name != realtime.Keyed && tagged(e.Text) {
			a.require(!again, 7, "%q was heard twice", e.Text)
			said[e.Text] = e.Time
		}
	}
	for _, t := range a.tasks {
		said["result of task "+t.id+","] = a.submitted(t)
	}
	for _, r := range a.voice.responses {
		if r.conn.summary || r.unasked || r.Say != "" {
			continue
		}
		for words, at := range said {
			if n := r.conn.knows(words, r.requested); at < r.requested {
				a.require(n == 1, 7, "link %d had %q %d times when it was asked for %s", r.conn.number, words, n, r.ID)
			}
		}
	}
	greetings := count(a.speeches, func(s *speech) bool { return s.purpose == "greeting" && !s.interrupted })
	a.require(greetings <= 1, 7, "the caller was greeted %d times", greetings)
}

func (a *account) callsOutliveTheirLinks() {
	if a.err != nil && !a.caller.broken && a.lastLink() != nil {
		faults := len(a.voice.mishaps) + count(a.voice.responses, (*response).spoilt)
		a.require(faults >= 3, 7, "the call failed after only %d faults: %v", faults, a.err)
	}
	if a.rested == never {
		return
	}
	for _, u := range a.caller.spoken {
		// Words are kept for the next link until one has transcribed them, or acted on them.
		taken := slices.ContainsFunc(u.hearings, func(h *hearing) bool {
			acted := slices.ContainsFunc(a.voice.responses, func(r *response) bool { return r.conn == h.conn && r.Tools && r.requested >= h.of.to-cell })
			return h.whole() && (h.transcribed != never || acted)
		})
		early := len(a.voice.conns) == 0 || u.from+40*sec < a.nextLink(u)
		a.require(taken || early || u.length == 0 || !tagged(u.words), 7, "%q was lost with a link", u.words)
	}
}

// nextLink returns when the last link began that could have been given an utterance.
func (a *account) nextLink(u *utterance) (at time.Duration) {
	for _, c := range a.voice.conns {
		if !c.summary && (at < u.from || slices.ContainsFunc(u.hearings, func(h *hearing) bool { return h.conn.from == at })) {
			at = c.from
		}
	}
	return at
}

func (a *account) linksAreRenewedInQuiet() {
	for _, c := range a.voice.conns {
		if c.summary || c.to >= a.ended || c == a.lastLink() || slices.ContainsFunc(a.voice.mishaps, func(at time.Duration) bool { return at <= c.to && at >= c.from }) {
			continue
		}
		busy := slices.ContainsFunc(a.speeches, func(s *speech) bool { return s.from < c.to && c.to < s.to })
		a.require(!busy && !overlaps(a.holds, span{c.to, c.to - slack}), 7, "link %d was given up at %v, while somebody spoke", c.number, c.to)
	}
}
