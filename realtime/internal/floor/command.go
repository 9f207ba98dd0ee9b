package floor

// Command is something for the session to do.
type Command interface{ command() }

// Purpose says why the assistant speaks.
type Purpose string

// The purposes of speech.
const (
	Greeting Purpose = "greeting"
	Reply    Purpose = "reply"
	Question Purpose = "question" // its subject is the question
	Result   Purpose = "result"   // its subject is the task
	Holding  Purpose = "holding"  // its subject is the task, if one has just begun
	Progress Purpose = "progress"
	Notice   Purpose = "notice" // of a failure, from a stored clip

	Announcement Purpose = "announcement" // the application's words, which are its subject
	Prompt       Purpose = "idle_prompt"
	Farewell     Purpose = "farewell"
)

// Filler reports whether speech of this purpose only covers a wait.
func (p Purpose) Filler() bool { return p == Holding || p == Progress }

// Occasion refines a purpose.
type Occasion string

// The occasions, each with the purpose that it refines.
const (
	OffTopic Occasion = "off-topic"    // Reply: to words that did not answer a question
	NoTools  Occasion = "no-tools"     // Reply: the model has called tools for too long
	Again    Occasion = "again"        // Result: the user may have heard some of it, even in a reply
	Verbatim Occasion = "verbatim"     // Result: the model failed to put it in its own words
	Answered Occasion = "after-answer" // Holding: the user has just answered
	Thinking Occasion = "thinking"     // Progress: the wait is for the voice model
)

// State is the call as the user should see it.
type State string

// The states of a call. A change of state is a Command.
const (
	Busy   State = "busy"
	Asking State = "asking"
	Idle   State = "idle"
)

type (
	// Respond asks for a new speech and lets it play.
	Respond struct {
		ID       string
		Purpose  Purpose
		Subject  string
		Occasion Occasion
		Firm     bool // the user's speech does not stop it
	}
	// Play lets a held speech play, or a paused one go on.
	Play struct{ ID string }
	// Pause flushes the line and remembers the position.
	Pause struct{ ID string }
	// Cancel ends a speech early, and cuts it to what has played.
	Cancel struct{ ID string }
	// Release ends a speech that has played. Each speech gets one Release or one Cancel.
	Release struct{ ID string }

	// Accept runs a tool call, which must end in Returned or HandedOff.
	Accept struct{ Call string }
	// Refuse tells the model that a call was not run.
	Refuse struct{ Call string }

	// Submit puts a task's result in the conversation.
	Submit struct{ Task string }
	// Heard says that the user has heard a task's result.
	Heard struct{ Task string }

	// Answer closes a question with the user's words.
	Answer struct{ Question, Text string }
	// Consent closes an approval with a key or a click.
	Consent struct {
		Question string
		Yes      bool
	}
	// NoAnswer closes a question without.
	NoAnswer struct{ Question string }

	// Depart does what the model asked for with Leaving. The user is Away from then on.
	Depart struct{}
	// HangUp ends the call. Unless it Failed, that is for Closing or for idleness.
	// It is the last command.
	HangUp struct{ Failed bool }
)

func (Respond) command()  {}
func (Play) command()     {}
func (Pause) command()    {}
func (Cancel) command()   {}
func (Release) command()  {}
func (Accept) command()   {}
func (Refuse) command()   {}
func (Submit) command()   {}
func (Heard) command()    {}
func (Answer) command()   {}
func (Consent) command()  {}
func (NoAnswer) command() {}
func (State) command()    {}
func (Depart) command()   {}
func (HangUp) command()   {}
