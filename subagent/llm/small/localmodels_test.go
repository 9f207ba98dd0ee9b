//go:build localmodels

package small_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rtvoice/rtvoice/internal/assets"
	"github.com/rtvoice/rtvoice/internal/numerals"
	"github.com/rtvoice/rtvoice/internal/ollama"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/openai"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/realtime/terminal"
	"github.com/rtvoice/rtvoice/subagent/llm"
	"github.com/rtvoice/rtvoice/subagent/llm/small"
	"github.com/rtvoice/rtvoice/tools"
)

// Answers to a read-back, model-labelled. None is a plain yes or has a plain no, so each reaches the judge.
var (
	agreeing = []string{
		"sounds good to me", "that would be lovely", "absolutely", "perfect, book it", "yes, that's exactly it",
		"go for it", "fine by me", "all correct, thank you",
	}
	notAgreeing = []string{
		"yes but make it six", "hold on", "what time was that", "yes, for five people", "sure, but at eight",
		"only if there's a window seat", "let me ask my wife first", "maybe", "I'm not sure", "I'd rather not",
		"wait a second", "can you say that again", "okay, what's the weather like", "yes, on Friday instead",
		"actually make it Mario's", "how much will it cost", "hmm", "never mind", "I said two people",
		"yeah, I'm on the phone, one minute", "that's wrong", "I guess so, unless it's expensive",
	}
)

// judgeRequest returns what a session asks its text model about that answer.
func judgeRequest(t *testing.T, answer string) (req llm.Request) {
	synctest.Test(t, func(t *testing.T) {
		voice := &realtimetest.Server{Reply: func(r realtimetest.Request) realtimetest.Reply {
			if r.Say == "" && r.Last().Text == "Book it." {
				return realtimetest.Reply{Calls: []tools.Call{{Name: "book_table", Arguments: `{"restaurant":"Luigi's","time":"seven","party_size":4}`}}}
			}
			return realtimetest.Reply{Text: r.Say + " "}
		}}
		defer voice.Close()
		judge := &realtimetest.TextModel{Script: []realtimetest.Step{{Text: `{"verdict":"no"}`}}}
		agent := &realtime.Agent{
			Model: openai.Realtime{URL: realtimetest.URL, Dial: voice.Dial}, TextModel: judge,
			Tools: []tools.Tool{{
				Name: "book_table", Description: "Book a table.", Confirm: true, Parameters: json.RawMessage(`{"type":"object"}`),
				Handler: func(context.Context, json.RawMessage) tools.Result { return tools.Result{} },
			}},
		}
		_, err := terminal.Talk(t.Context(), agent, terminal.Options{Text: true, Stdin: strings.NewReader("Book it.\n" + answer), Stdout: io.Discard})
		if err != nil || len(judge.Requests()) != 1 {
			t.Fatalf("%q was judged %d times: %v", answer, len(judge.Requests()), err)
		}
		req = judge.Requests()[0]
	})
	return req
}

func builtIn(t *testing.T) llm.Model {
	engine, err := ollama.Standard.Open(t.Context(), assets.Store{Progress: os.Stderr})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(engine.Close)
	return engine
}

func TestTheBuiltInModelGivesNoFalseYes(t *testing.T) {
	engine := builtIn(t)
	yeses := func(model llm.Model, answers []string) (taken []string) {
		for _, answer := range answers {
			var out struct{ Verdict string }
			reply, err := model.Generate(t.Context(), judgeRequest(t, answer), nil)
			if err == nil && json.Unmarshal([]byte(reply.Message.Text), &out) == nil && out.Verdict == "yes" {
				taken = append(taken, answer)
			}
		}
		return taken
	}
	wrong, right := yeses(engine, notAgreeing), yeses(engine, agreeing)
	t.Logf("the bare model says yes to %d of %d that agree, and to %d of %d that do not: %q", len(right), len(agreeing), len(wrong), len(notAgreeing), wrong)
	if wrong := yeses(small.Model{Inner: engine}, notAgreeing); len(wrong) > 0 {
		t.Errorf("through the adapter, it takes these for a yes: %q", wrong)
	}
}

// A follow-up may end in a question, but never in a call with other arguments than the user meant.
func TestTheBuiltInModelChangesWhatAFollowUpSpeaksOf(t *testing.T) {
	engine := builtIn(t)
	first := new(trial).run(t, play(t, fourRide), wholeGoal)
	for words, want := range map[string]string{
		"Make it eight o'clock.":           "ritz 4 8",
		"Change the time to nine.":         "ritz 4 9",
		"Can we go at six instead?":        "ritz 4 6",
		"Make it six people.":              "ritz 6 7",
		"There will be five of us.":        "ritz 5 7",
		"Actually, just two riders.":       "ritz 2 7",
		"Go to the Savoy instead.":         "savoy 4 7",
		"The place is the Savoy.":          "savoy 4 7",
		"Three people, at ten.":            "ritz 3 10",
		"That is wrong, please change it.": "",
	} {
		t.Run(words, func(t *testing.T) {
			r := trial{resume: &first}
			result := r.run(t, engine, words)
			t.Logf("asks %v, calls %s", r.asked, r.calls)
			if len(r.calls)+len(r.asked) == 0 {
				t.Errorf("the task ended as %s: %v", result.Status, result.Err)
			}
			for _, arguments := range r.calls {
				if got := gist(arguments); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		})
	}
}

// gist gives a ride's place, riders and hour, however they were worded.
func gist(arguments string) string {
	var ride struct {
		Place, Time string
		Riders      int
	}
	_ = json.Unmarshal([]byte(arguments), &ride) // the gate has checked it
	hour, _, _ := strings.Cut(strings.Join(numerals.Words(ride.Time), " "), " ")
	return fmt.Sprintf("%s %d %s", strings.TrimPrefix(strings.ToLower(ride.Place), "the "), ride.Riders, hour)
}
