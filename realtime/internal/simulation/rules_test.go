package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
)

// rules are those of docs/architecture.md. The line, the models and the tools check
// what they can as it happens, and these check the rest once the call has ended.
var rules = [10]struct {
	name   string
	checks []func(*account)
}{
	{"one owner of the floor", checks((*account).nothingPlaysOverTheUser, (*account).intentsKeepTheirOrder, (*account).discardedCallsDoNotRun, (*account).turnsGetReplies)},
	{"every tool call ends once", checks((*account).toolCallsEndOnce, (*account).resultsEnterWhenAnnounced)},
	{"speech never owns work", checks((*account).onlyTheUserCancels, (*account).resultsAreOwedUntilHeard)},
	{"writes never repeat by themselves", checks((*account).repeatsNeedAFreshYes, (*account).writesWaitAndThenFinish)},
	{"playback is the clock", checks((*account).positionsAreTrue, (*account).callsEndAfterPlayback)},
	{"an answer belongs to one heard question", checks((*account).questionsAreAskedTwiceAtMost, (*account).answersFollowTheirQuestions)},
	{"the conversation is ours", checks((*account).everyLinkKnowsTheCall, (*account).callsOutliveTheirLinks, (*account).linksAreRenewedInQuiet)},
	{"audio carries its format", checks((*account).speechReachesTheModelAtOnce, (*account).storedAudioIsWhatItSays)},
	{"everything is bounded and owned", checks((*account).nothingOutlivesTheCall, (*account).failureIsAudible, (*account).eventsAreInOrder)},
	{"authority comes from code", checks((*account).approvalsBindTheirArguments)},
}

func checks(list ...func(*account)) []func(*account) { return list }

func (w *world) judge() {
	if w.require(w.result != nil, 9, "Run never returned"); w.result == nil {
		return
	}
	a := newAccount(w)
	for _, rule := range rules {
		for _, check := range rule.checks {
			check(a)
		}
	}
	a.countSituations()
}

// patience is how much talk a question or a result yields to.
const patience = 45 * sec

// overdue reports whether the user may have talked through all the patience of a speech.
func (a *account) overdue(s *speech) bool {
	since := never
	if s.question != nil {
		since = s.question.from
	} else if s.purpose == "result" {
		since = a.task(s.task).to
	}
	var talked time.Duration
	for _, u := range a.caller.spoken {
		for _, h := range u.hearings {
			talked += max(0, min(h.ended, h.conn.to, s.from)-max(h.started, since))
		}
	}
	keying := time.Duration(len(a.caller.keys)) * 3 * sec
	return talked+keying >= patience-slack
}

func (a *account) nothingPlaysOverTheUser() {
	for _, s := range a.speeches {
		firm := s.purpose == "notice" || s.purpose == "greeting" && a.agent.FirmGreeting || slices.Contains(a.firm, s.words) ||
			s.purpose == "announcement" && s.words == misreading || a.overdue(s)
		for _, p := range s.pieces {
			over := span{p.start + slack, min(p.end(), s.to, a.ended) - slack}
			a.require(firm || over.from > over.to || !overlaps(a.holds, over), 1, "%s %s played over the user at %v", s.purpose, s.id, p.start)
			a.require(slices.ContainsFunc(s.granted, func(g span) bool { return g.from <= p.start && p.end() <= g.to+a.ahead(g.to) }),
				5, "%s %s was still playing at %v, when the session had done with it", s.purpose, s.id, p.end())
		}
	}
}

func (a *account) intentsKeepTheirOrder() {
	waiting := func(at time.Duration) bool {
		return slices.ContainsFunc(a.questions, func(q *question) bool { return q.from < at-slack && at+slack < q.to })
	}
	for _, s := range a.speeches {
		if s.purpose != "holding" {
			continue
		}
		a.require(!waiting(s.from), 1, "holding phrase %s went ahead of a question", s.id)
		for _, t := range a.tasks {
			owed := !t.child() && t.to < s.from-slack && a.submitted(t) > s.from
			a.require(!owed, 1, "holding phrase %s went ahead of the result of %s", s.id, t.id)
		}
	}
	for _, t := range a.tasks {
		if at := a.submitted(t); at-t.to < patience/2 {
			// An assistant that is handing the call on tells what it has, and asks nothing.
			leaving := slices.ContainsFunc(a.voice.calls, func(c *toolCall) bool { return c.Name == "transfer_call" && c.answered <= at })
			a.require(!waiting(at) || leaving, 1, "the result of %s went ahead of a question", t.id)
		}
	}
}

// accepted returns when the session says that it took up a call of the voice model's.
func (a *account) accepted(c *toolCall) time.Duration {
	for _, e := range a.events {
		if e.Type == realtime.ToolStarted && e.Task == "" && e.Name == c.Name && e.Arguments == c.Arguments {
			return e.Time
		}
	}
	return never
}

func (a *account) discardedCallsDoNotRun() {
	for _, c := range a.voice.calls {
		if at := a.accepted(c); at != never {
			a.require(c.in.Tools, 1, "%s ran from %s, which was to call no tool", c.Name, c.in.ID)
			a.require(at <= c.in.cancelled, 1, "%s ran from %s, which had been discarded", c.Name, c.in.ID)
			granted := !c.in.unasked || slices.ContainsFunc(a.speeches, func(s *speech) bool { return s.id == c.in.ID && s.from <= at })
			a.require(granted || !overlaps(a.holds, span{at + slack, at - slack}), 1, "%s ran from %s, unasked, while the user spoke", c.Name, c.in.ID)
		}
	}
}

// turnsGetReplies looks, in a call that came to rest, for words that led to nothing.
func (a *account) turnsGetReplies() {
	if a.require(!a.restless, 1, "the call never came to rest"); a.rested == never {
		return
	}
	check := func(u *utterance, known time.Duration) {
		dealt := slices.ContainsFunc(a.silenced, func(at time.Duration) bool { return at >= u.from }) ||
			slices.ContainsFunc(a.questions, func(q *question) bool { return q.to >= u.from && q.from <= known }) ||
			slices.ContainsFunc(a.voice.responses, func(r *response) bool {
				return r.Say == "" && !r.conn.summary && (r.Tools || !strings.Contains(r.Instructions, "ask t")) && r.requested >= u.to-cell
			})
		a.require(dealt || !tagged(u.words), 1, "%q got no reply", u.words)
	}
	for _, u := range a.caller.typed {
		check(u, u.to)
	}
	for _, u := range a.caller.spoken {
		if h := find(u.hearings, func(h *hearing) bool { return h.transcribed != never && h.whole() }); h != nil {
			check(u, h.transcribed)
		}
	}
}

func (a *account) positionsAreTrue() {
	for _, s := range a.speeches {
		var reached time.Duration
		for _, p := range s.pieces {
			a.require(p.from <= reached+a.ahead(p.given), 5, "%s skipped from %v to %v", s.id, reached, p.from)
			a.require(p.from >= reached-a.behind(p.given), 5, "%s went back from %v to %v", s.id, reached, p.from)
			reached = p.from + p.played
		}
		if a.caller.format.IsZero() || a.caller.broken || s.to >= a.ended && a.caller.line.gone <= s.to {
			continue
		}
		a.require(s.claimed <= s.heard+a.ahead(s.to)*time.Duration(len(s.granted)) && s.claimed >= reached-a.behind(s.to), 5, "%v of %s played, and the session says %v", s.heard, s.id, s.claimed)
		if !s.stored && s.rendition.of.cancelled != never {
			a.require(s.rendition.of.heard == s.claimed, 5, "%v of %s played, and the model was told %v", s.claimed, s.id, s.rendition.of.heard)
		} else if !s.stored && s.interrupted {
			a.require(s.rendition.of.conn.to <= s.to, 5, "%s was cut off, and the model was not told", s.id)
		}
	}
}

// lastSpeech returns the last that had begun by a time.
func (a *account) lastSpeech(by time.Duration) (last *speech) {
	for _, s := range a.speeches {
		if s.from <= by {
			last = s
		}
	}
	return last
}

func (a *account) callsEndAfterPlayback() {
	var departures []time.Duration
	for _, t := range a.transfers {
		departures = append(departures, t.from)
	}
	if a.result.Reason == realtime.EndAssistant {
		departures = append(departures, a.lastLink().to)
	}
	for _, at := range departures {
		if s := a.lastSpeech(at); s != nil {
			a.require(s.to < at || a.unheard(s) <= a.ahead(at) || !s.stored && s.rendition.of.spoilt(), 5, "the assistant left at %v, before %s had played", at, s.id)
		}
		a.require(!a.talking(at-slack), 5, "the assistant left at %v, while the user spoke", at)
	}
	if a.result.Reason != realtime.EndIdle {
		return
	}
	quiet := span{a.returned - a.agent.IdleTimeout/2 + a.ahead(a.returned), a.returned}
	busy := slices.Clone(a.holds)
	for _, t := range a.tasks {
		busy = append(busy, t.span)
	}
	for _, s := range a.speeches {
		busy = append(busy, span{s.from, a.finished(s)})
	}
	a.require(!overlaps(busy, quiet), 5, "the call was ended as idle at %v, and was not", a.returned)
}

func (a *account) speechReachesTheModelAtOnce() {
	for _, u := range a.caller.spoken {
		// One link carried all of it, and was there before.
		c := find(a.voice.conns, func(c *conn) bool { return !c.summary && c.from < u.from && u.to+sec < min(c.to, a.ended) })
		if c != nil && u.length > 0 {
			h := find(u.hearings, func(h *hearing) bool { return h.conn == c })
			a.require(h != nil && h.whole(), 8, "the model did not get all of %q", u.words)
		}
	}
}

func (a *account) storedAudioIsWhatItSays() {
	for _, s := range a.speeches {
		if r := s.rendition; s.stored && r != nil {
			a.require(r.words == s.words && (r.of == nil || !r.of.spoilt()), 8, "%q was played from a bad rendering, %q", s.words, r.words)
		}
	}
}

func (a *account) nothingOutlivesTheCall() {
	for _, c := range a.voice.conns {
		a.require(c.closed, 9, "link %d was never closed", c.number)
	}
	for _, r := range a.runs {
		a.require(r.to <= a.returned, 9, "%v outlived the call", r)
	}
	// A connection takes 15 s at most, of each model, and a transfer holds the line.
	grace := toolTimeout + slack
	if first := a.voice.conns; len(first) == 0 || first[0].from > a.caller.hungUp {
		grace += 30 * sec
	}
	if a.caller.line.gone == a.caller.hungUp && !overlaps(a.transfers, span{a.caller.hungUp, a.returned}) {
		a.require(a.returned <= a.caller.hungUp+grace, 9, "Run returned %v after the hang-up", a.returned-a.caller.hungUp)
	}
	// A speech may run on for 8 s, and then the farewell may stall for 45 s.
	a.require(a.returned-min(a.ordered, a.limitReached()) <= 70*sec, 9, "the call went on long after it was to end")
	for _, away := range a.caller.away {
		a.require(min(away.to, a.returned)-away.from <= 30*sec+grace || overlaps(a.transfers, away), 9, "the call waited too long for its line")
	}
}

func (a *account) failureIsAudible() {
	a.require((a.err != nil) == (a.result.Reason == realtime.EndFailed), 9, "the call ended as %s with the error %v", a.result.Reason, a.err)
	if a.err == nil || a.caller.broken || a.caller.line.gone != never || a.ended < a.returned-toolTimeout || a.ordered != never || overlaps(a.absences(), span{a.returned - toolTimeout, never}) {
		return
	}
	s := a.lastSpeech(never)
	a.require(s != nil && s.purpose == "notice" && a.whole(s, 0), 9, "the call failed in silence: %v", a.err)
}

func (a *account) eventsAreInOrder() {
	for i, e := range a.events {
		a.require(e.Seq == uint64(i+1) && e.Type != realtime.EventsDropped, 9, "event %d has the number %d", i+1, e.Seq)
		a.require((e.Type == realtime.CallEnded) == (i == len(a.events)-1), 9, "the events do not end with the call")
		a.require(e.Name != "panic" || strings.Contains(e.Text, "the text model broke"), 9, "%s\n%s", e.Text, e.Data)
		a.checkHidden(e.Text, e.Arguments)
	}
}
