package realtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rtvoice/rtvoice/internal/marker"
	"github.com/rtvoice/rtvoice/realtime/internal/floor"
	"github.com/rtvoice/rtvoice/tools"
)

// transferWait bounds [Call.Transfer].
const transferWait = 2 * time.Minute

// ErrHungUp is what [Call.Transfer] returns if the caller has left. It ends the call.
var ErrHungUp = errors.New("the caller has hung up")

// Destination is somewhere that a call may be transferred to.
type Destination struct {
	// Name and Description are all that the voice model knows of it.
	Name, Description string
	// Number is given to [Call.Transfer].
	Number string
}

func validateDestinations(list []Destination) error {
	for i, d := range list {
		if strings.TrimSpace(d.Name) == "" || strings.TrimSpace(d.Number) == "" {
			return fmt.Errorf("transfer destination %d needs a name and a number", i+1)
		}
		if slices.ContainsFunc(list[:i], func(other Destination) bool { return other.Name == d.Name }) {
			return fmt.Errorf("two transfer destinations are named %q: rename one", d.Name)
		}
	}
	return nil
}

// parting is how the call is to end, once the floor says so.
type parting struct {
	reason   EndReason
	farewell script
	to       Destination
	final    bool
}

func endControl() control {
	return control{tools.Spec{
		Name:        marker.EndTool,
		Description: "Hang up, when the user has said goodbye or needs nothing more. Say your goodbye first, in the same reply.",
	}, (*Session).endCall}
}

func transferControl(list []Destination) control {
	description, names := "Transfer the call. Tell the user first, in the same reply.", []string{}
	for _, d := range list {
		names = append(names, d.Name)
		if d.Description != "" {
			description += "\n" + d.Name + ": " + d.Description
		}
	}
	schema := `{"type":"object","properties":{"destination":{"type":"string","enum":` + string(asJSON(names)) + `}},"required":["destination"]}`
	return control{tools.Spec{Name: marker.TransferTool, Description: description, Parameters: json.RawMessage(schema)}, (*Session).transferCall}
}

const unlessTheySpeak = " If the user speaks before then it will not, and you must call this again."

func (s *Session) endCall(call string, _ controlArguments) (string, floor.Input, error) {
	if s.floor.Departing() && s.parting.reason == EndTransferred {
		return "The call will end for you when it has been transferred.", floor.Settled{Call: call}, nil
	}
	if err := s.mayEnd(); err != nil {
		return "", nil, err
	}
	s.part(parting{reason: EndAssistant, farewell: s.stock(s.plan.Phrases.Goodbye, s.plan.phrases.Goodbye)})
	return "The call will end after your goodbye." + unlessTheySpeak, floor.Leaving{Call: call}, nil
}

func (s *Session) mayEnd() error {
	for _, r := range s.result.Tasks {
		if r.Status == "" && !s.tasks[r.ID].unwanted {
			return fmt.Errorf("not ended: task %s is still running, and would be stopped. Ask whether to wait for it or cancel it", r.ID)
		}
	}
	return nil
}

func (s *Session) transferCall(call string, in controlArguments) (string, floor.Input, error) {
	i := slices.IndexFunc(s.plan.Transfers, func(d Destination) bool { return d.Name == in.Destination })
	if i < 0 {
		return "", nil, errors.New("there is no such destination")
	}
	s.part(parting{reason: EndTransferred, farewell: s.stock(s.plan.Phrases.Transfer, s.plan.phrases.Transfer), to: s.plan.Transfers[i]})
	return "The call will be transferred after your words." + unlessTheySpeak, floor.Leaving{Call: call}, nil
}

func (s *Session) part(p parting) {
	if !s.parting.final {
		s.parting = p
	}
}

// close ends the call whatever the user says, after the farewell if there is one.
// Work stops at once, so that nothing more is spent.
func (s *Session) close(reason EndReason, farewell script) {
	s.part(parting{reason: reason, farewell: farewell, final: true})
	s.stopWork()
	s.tell(floor.Closing{Silent: farewell == script{}})
}

// depart does what the model asked for, now that its words have played.
func (s *Session) depart() {
	p := s.parting
	if p.reason != EndTransferred {
		if err := s.mayEnd(); err != nil { // the same reply went on to start a task
			s.record(Message{Role: Data, Label: "your call of " + marker.EndTool, Text: err.Error()})
			s.reviewLine()
			return
		}
		s.end(p.reason, nil)
		return
	}
	s.transferring = true
	s.events.emit(Event{Type: Transfer, Name: p.to.Name, Status: "started"})
	s.spawn("the transfer", func() error {
		ctx, cancel := context.WithTimeout(s.ctx, transferWait)
		defer cancel()
		return s.call.Transfer(ctx, p.to.Number)
	}, func(err error) { s.transferred(p.to, err) })
}

func (s *Session) transferred(to Destination, err error) {
	s.transferring = false
	if err == nil {
		s.events.emit(Event{Type: Transfer, Name: to.Name, Status: "answered"})
		s.end(EndTransferred, nil)
		return
	}
	s.events.emit(Event{Type: Transfer, Name: to.Name, Status: "unanswered"})
	if errors.Is(err, ErrHungUp) {
		s.end(EndHangUp, nil)
		return
	}
	s.events.emit(Event{Type: Problem, Name: "transfer", Text: fmt.Sprintf("transfer to %s: %v", to.Name, err)})
	s.record(Message{Role: Data, Label: "transfer to " + to.Name, Text: "Nobody answered, and the user is back with you."})
	s.tell(floor.Prod{})
	s.reviewLine()
}
