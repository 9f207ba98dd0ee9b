package floor

import "time"

// meddle makes one random thing happen.
func (w *world) meddle() {
	switch w.rand.IntN(17) {
	case 0, 1:
		w.userTalks()
	case 2:
		if u := pick(w, w.unwritten); u != "" {
			delete(w.unwritten, u)
			w.step([]Transcribed{{ID: u, Text: u}, {ID: u, Text: u}, {ID: u}, {ID: u, Lost: true}, {ID: u, Text: u, Acknowledgement: true}}[w.rand.IntN(5)])
		}
	case 3:
		if id := pick(w, w.speeches); id != "" && !w.speeches[id].ended {
			call := w.id("c")
			w.calls[call] = "made"
			w.step(Called{id, call})
		}
	case 4, 5:
		w.endCall(pick(w, w.calls))
	case 6:
		if t := pick(w, w.running); t != "" {
			q := Asked{ID: w.id("q"), Task: t, Approval: w.chance(2), Again: w.chance(4)}
			w.questions[q.ID] = &fakeQuestion{approval: q.Approval, since: w.now, sounded: q.Again, again: q.Again}
			w.step(q)
		}
	case 7:
		if w.chance(3) {
			w.finish(pick(w, w.running))
		}
	case 8:
		w.mishap()
	case 9:
		w.steer()
	default:
		w.advance(pick(w, w.speeches), w.chance(12))
	}
}

func (w *world) userTalks() {
	if u := w.speaking; u != "" {
		w.speaking, w.unwritten[u] = "", true
		w.step(UserEnded{u, 500 * time.Millisecond})
		return
	}
	in := UserStarted{
		ID: w.id("u"), Clock: w.now - time.Duration(w.rand.IntN(600))*time.Millisecond,
		Played: 2 * time.Second, Left: time.Duration(w.rand.IntN(3)) * time.Second,
	}
	w.spokenAt[in.ID] = in.Clock
	if w.away {
		return
	}
	if w.offline || w.chance(4) {
		w.leaving = w.leaving && len(w.questions) > 0 // unless it is an answer
		w.step(Typed{in, in.ID})
		return
	}
	w.speaking, w.speakingFrom = in.ID, w.now
	w.step(in)
}

func (w *world) mishap() {
	switch n := w.rand.IntN(6); {
	case w.offline:
		w.offline = false
		w.step(Connected{Behind: w.chance(2)})
	case n == 0:
		w.offline, w.speaking = true, ""
		clear(w.unwritten)
		w.step(Disconnected{})
	case n == 1:
		w.step(Withdrawn{pick(w, w.questions)})
	case n == 2:
		w.wait(20 * time.Second)
	default:
		id := w.id("x")
		w.speeches[id] = &fakeSpeech{}
		w.step(Unasked{id})
	}
}

func (w *world) endCall(call string) {
	if w.calls[call] != "accepted" {
		return
	}
	delete(w.calls, call)
	switch w.rand.IntN(8) {
	case 0, 1:
		w.step(Returned{call})
	case 2:
		w.step(Settled{call})
	case 3:
		w.leaving = true
		w.step(Leaving{call})
	default:
		task := w.id("t")
		w.running[task] = w.chance(5)
		w.step(HandedOff{Call: call, Task: task, Background: w.running[task], Stored: w.chance(2)})
	}
}

// steer does what the application, the keypad or the line can.
func (w *world) steer() {
	switch n := w.rand.IntN(40); {
	case w.away:
		w.away = false
		w.step(Back{})
	case n == 0:
		w.closing = true
		w.step(Closing{Silent: w.chance(3)})
	case n < 6:
		w.away, w.speaking = true, ""
		for _, q := range w.questions {
			q.excused++
		}
		w.step(Away{})
	case n < 14:
		a := Announce{ID: w.id("a"), Firm: w.chance(3)}
		w.announcements[a.ID] = true
		w.step(a)
	case n < 18:
		w.step(Prod{})
	case n < 24:
		w.step(Silence{})
	default:
		w.step(Pressed{Question: []string{"", pick(w, w.questions)}[w.rand.IntN(2)], Yes: w.chance(2)})
	}
}

func (w *world) finish(task string) {
	if task != "" {
		delete(w.running, task)
		w.results[task] = &fakeResult{since: w.now}
		w.step(Finished{task})
	}
}

// advance takes a speech one stage on.
func (w *world) advance(id string, fail bool) {
	switch s := w.speeches[id]; {
	case s == nil:
	case !s.ended && (s.sounded || fail):
		s.ended = true
		w.step(Ended{ID: id, Length: time.Minute, Failed: fail})
	case !s.ended:
		s.sounded = true
		if q := w.questions[s.Subject]; q != nil {
			q.sounded = true
		}
		w.step(Sounded{id})
	case w.playing == id:
		if q := w.questions[s.Subject]; q != nil && !w.floor.speech.failed {
			q.played, q.playedAt = q.played+1, w.now
		}
		w.step(Played{id, w.now})
	}
}

func (w *world) runDown() {
	w.offline = false
	w.step(Connected{})
	if w.speaking != "" {
		w.userTalks()
	}
	for i := 0; !w.over && (w.state != Idle || len(w.running) > 0); i++ {
		w.require(i < 2000, "the call never comes to rest")
		if w.away {
			w.steer()
		}
		w.advance(pick(w, w.speeches), false)
		w.endCall(pick(w, w.calls))
		w.finish(pick(w, w.running))
		w.wait(200 * time.Millisecond)
	}
	if w.over {
		return
	}
	w.require(!w.closing, "a call that must end has come to rest")
	w.require(len(w.speeches)+len(w.calls)+len(w.questions)+len(w.announcements) == 0, "a speech, call, question or announcement is left open")
	for _, r := range w.results {
		w.require(r.submitted, "a result was never announced")
	}
}
