package floor

import "time"

// Input is something that has happened. One that names an unknown or finished
// id is ignored, since models and lines report late.
//
// A Clock is a position in the audio that the line has recorded. It orders the
// user's speech against our own, however late either is reported.
type Input interface{ apply(*Floor) }

type (
	// Tick says only that time has passed.
	Tick struct{}

	// Connected says that a model can be asked for speech.
	Connected struct{}
	// Disconnected says that the model is lost, with all that it had under way.
	Disconnected struct{}
	// Fatal says that the call cannot go on.
	Fatal struct{}

	// UserStarted begins an utterance. Played and Left describe the audio of the
	// speech that has the floor.
	UserStarted struct {
		ID           string
		Clock        time.Duration
		Played, Left time.Duration
	}
	// UserEnded ends an utterance, after which the user has been Quiet so long.
	UserEnded struct {
		ID    string
		Quiet time.Duration
	}
	// Transcribed gives an utterance's words. It has none if it was only noise,
	// or if they are Lost.
	Transcribed struct {
		ID, Text string
		Lost     bool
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
	// HandedOff ends an accepted call with a new task.
	// With no Call, another task has started it. A Background one gets no filler.
	HandedOff struct {
		Call, Task string
		Background bool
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
)

func (Tick) apply(*Floor) {}

func (Connected) apply(f *Floor) { f.online = !f.fatal }

func (Disconnected) apply(f *Floor) {
	f.online = false
	f.dropHeld()
	// A speech that is whole needs no model to play on.
	if s := f.speech; s != nil && !s.ended {
		f.cancel(s)
		f.putBack(s)
	} else if s != nil && s.pausedBy != nil {
		f.bargeIn()
	}
	f.userStopped()
	if f.listening() {
		for _, u := range f.questions[0].parts {
			u.lose()
		}
	}
}

func (Fatal) apply(f *Floor) {
	f.online, f.fatal, f.noticeOwed = false, true, true
	f.dropHeld()
	if f.speech != nil {
		f.cancel(f.speech)
	}
}
