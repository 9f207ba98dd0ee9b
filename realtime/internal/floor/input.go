package floor

import (
	"slices"
	"time"
)

// Input is something that has happened. One that names an unknown or finished
// id is ignored, since models and lines report late.
//
// A Clock is a position in the audio that the line has recorded. It orders the
// user's speech against our own, however late either is reported.
type Input interface{ apply(*Floor) }

type (
	// Tick says only that time has passed.
	Tick struct{}

	// Greet says that the greeting is stored, and need not wait for a model.
	Greet struct{}
	// Connected says that a model can be asked for speech.
	// It is Behind if it has yet to listen to what the user said while there was none.
	Connected struct{ Behind bool }
	// Disconnected says that the model is lost, with all that it had under way. The
	// next one will report again each utterance that has no words yet.
	Disconnected struct{}
	// Fatal says that the call cannot go on.
	Fatal struct{}

	// Away says that the line is gone for now.
	Away struct{}
	// Back says that there is one again.
	Back struct{}

	// UserStarted begins an utterance. Played and Left describe the audio of the
	// speech that has the floor, as it was then. One that is Keyed needs no model.
	UserStarted struct {
		ID           string
		Clock        time.Duration
		Played, Left time.Duration
		Keyed        bool
	}
	// UserEnded ends an utterance, after which the user has been Quiet so long.
	UserEnded struct {
		ID    string
		Quiet time.Duration
	}
	// Transcribed gives an utterance's words. It has none if it was only noise,
	// or if they are Lost. An Acknowledgement only says "go on".
	Transcribed struct {
		ID, Text              string
		Lost, Acknowledgement bool
	}
	// Typed is a whole turn in writing.
	Typed struct {
		UserStarted
		Text string
	}

	// Unasked says that the model has begun a speech by itself.
	Unasked struct{ ID string }
	// Sounded says that a speech has audio. It is repeated as a sign of life.
	Sounded struct{ ID string }
	// Called says that a speech holds a tool call.
	Called struct{ Speech, Call string }
	// Ended says that a speech has been generated, and has Length of audio.
	Ended struct {
		ID     string
		Length time.Duration
		Failed bool
	}
	// Played says that all of a speech has been heard.
	Played struct {
		ID    string
		Clock time.Duration
	}

	// Returned ends an accepted call with a result that the model should speak of.
	Returned struct{ Call string }
	// Settled ends an accepted call of which a task's result will tell.
	Settled struct{ Call string }
	// Leaving ends an accepted call by which the model asks to leave, once its
	// goodbye has been heard. Words from the user before then keep it there.
	Leaving struct{ Call string }
	// HandedOff ends an accepted call with a new task.
	// With no Call, another task has started it. A Background one gets no filler.
	// Stored says that its holding phrase needs no model.
	HandedOff struct {
		Call, Task         string
		Background, Stored bool
	}
	// Finished says that a task has a result.
	Finished struct{ Task string }

	// Asked queues a question. Again says that the last answer which this Task
	// was given was no answer, and that this is the same question.
	Asked struct {
		ID, Task        string
		Approval, Again bool
	}
	// Pressed is a keyed or clicked answer to an approval: to that Question, or
	// else to whichever is being asked.
	Pressed struct {
		Question string
		Yes      bool
	}
	// Withdrawn says that nobody waits for a question's answer any more.
	Withdrawn struct{ ID string }

	// Announce queues the application's words. Firm ones wait for no pause in the
	// user's speech, and stop for none.
	Announce struct {
		ID   string
		Firm bool
	}
	// Prod asks for a reply, though the user has said nothing.
	Prod struct{}
	// Silence stops what is being said.
	Silence struct{}
	// Closing ends the call, after a goodbye unless it is Silent.
	Closing struct{ Silent bool }
)

func (Tick) apply(*Floor) {}

func (Greet) apply(f *Floor) { f.greet() }

// catchUp is how long a model that is behind has to report the user's speech.
const catchUp = 500 * time.Millisecond

func (in Connected) apply(f *Floor) {
	if f.online = !f.fatal; in.Behind {
		f.caughtUp = f.now + catchUp
	}
	if f.listening() {
		q := f.questions[0]
		if q.silentAt = max(q.silentAt, f.now+noiseWait); len(q.parts) > 0 {
			q.wholeAt = max(q.wholeAt, f.now+answerGap)
		}
	}
}

func (Disconnected) apply(f *Floor) {
	f.online = false
	f.dropHeld()
	// A speech that is whole needs no model to play on.
	if s := f.speech; s != nil && !s.ended {
		f.withdraw(s)
	} else if s != nil && s.pausedBy != nil && !s.pausedBy.keyed {
		f.bargeIn()
	}
	if f.user != nil && !f.user.keyed {
		f.userStopped()
	}
	if f.listening() {
		q := f.questions[0]
		q.parts = slices.DeleteFunc(q.parts, func(u *utterance) bool { return !u.transcribed && !u.keyed })
	}
}

func (Fatal) apply(f *Floor) {
	f.online, f.fatal, f.noticeOwed = false, true, true
	f.dropHeld()
	if f.speech != nil {
		f.cancel(f.speech)
	}
}
