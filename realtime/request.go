package realtime

import (
	"cmp"
	"fmt"

	"github.com/rtvoice/rtvoice/internal/vars"
	"github.com/rtvoice/rtvoice/realtime/internal/floor"
	"github.com/rtvoice/rtvoice/subagent"
)

// What the voice model is told on particular occasions. Only our words and the
// application's go into instructions.
const (
	offTopicInstructions = "A task's question is still open, and will be asked next. Reply briefly to " +
		"the user's last words. Do not ask that question yourself, or hand its task over again."
	noToolsInstructions = "Tell the user briefly what you have found, or that you could not do it."
	resultInstructions  = "Tell the user the result of task %s, briefly and truly."
	stoppedInstructions = "Task %s did not finish. Tell the user briefly why, and what was and was not done."
	retellInstructions  = " Do not repeat what you have told them of it already."

	// maxReadOut bounds, in characters, a result that has to be read out as it stands.
	maxReadOut = 400
)

// request puts into words what the floor has granted.
func (s *Session) request(r floor.Respond) Request {
	req := Request{ID: r.ID, Aside: r.Purpose.Filler()}
	switch r.Purpose {
	case floor.Greeting:
		req.Say = s.plan.Greeting
	case floor.Question:
		req.Say = s.questions[r.Subject].text
	case floor.Result:
		req.Say, req.Instructions = s.announcement(s.tasks[r.Subject], r.Occasion)
	case floor.Holding, floor.Progress:
		req.Say, req.Instructions = s.filler(r)
	default:
		req.Tools = r.Occasion != floor.NoTools
		switch r.Occasion {
		case floor.OffTopic:
			req.Instructions = offTopicInstructions
		case floor.NoTools:
			req.Instructions = noToolsInstructions
		}
	}
	return req
}

func (s *Session) announcement(t *task, o floor.Occasion) (say, instructions string) {
	if o == floor.Verbatim {
		text := []rune(t.result.Text)
		return cmp.Or(string(text[:min(len(text), maxReadOut)]), string(t.result.Status)), ""
	}
	instructions = fmt.Sprintf(stoppedInstructions, t.id)
	if t.result.Status == subagent.Done {
		instructions = fmt.Sprintf(resultInstructions, t.id)
		if own := t.agent.ResultInstructions; own != "" {
			instructions += " " + vars.Fill(own, s.call.Variables)
		}
	}
	if o == floor.Again {
		instructions += retellInstructions
	}
	return "", instructions
}

// news is the latest progress that has not been told. The next cue tells it.
type news struct {
	of   *task
	text string
}

func (s *Session) filler(r floor.Respond) (say, instructions string) {
	phrases := s.plan.phrases
	switch t := s.tasks[r.Subject]; {
	case t != nil && t.agent.HoldingInstruction != "":
		return vars.Fill(t.agent.HoldingInstruction, s.call.Variables), ""
	case r.Occasion == floor.Answered:
		say = phrases.Thanks
	case r.Occasion == floor.Thinking:
		say = phrases.Thinking
	case r.Purpose == floor.Holding:
		say = phrases.Holding
	case s.news.text != "":
		say, s.news = s.news.text, news{}
		return say, ""
	default:
		say = phrases.Progress[s.cues%len(phrases.Progress)]
		s.cues++
	}
	if s.plan.translate {
		return "", "Say only this, in " + languageName(s.plan.Languages[0]) + ": " + say
	}
	return say, ""
}
