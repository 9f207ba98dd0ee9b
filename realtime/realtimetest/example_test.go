package realtimetest_test

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"time"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/openai"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
)

// A whole call. In a test, put it inside synctest.Test, where it takes no real time.
func Example() {
	server := &realtimetest.Server{Reply: func(r realtimetest.Request) realtimetest.Reply {
		return realtimetest.Reply{Text: cmp.Or(r.Say, "You said: "+r.Last().Text), Audio: 200 * time.Millisecond}
	}}
	defer server.Close()
	server.Script(realtimetest.Transcript{Text: "What time do you open?"})

	phone := audio.Format{Encoding: audio.MuLaw, Rate: 8000}
	caller := &realtimetest.Caller{In: phone, Out: phone}
	caller.Speak(time.Second)

	agent := &realtime.Agent{
		Model:       openai.Realtime{URL: realtimetest.URL, Dial: server.Dial},
		IdleTimeout: time.Second,
	}
	result, err := agent.Run(context.Background(), caller)
	if err != nil {
		log.Print(err)
		return
	}
	for _, turn := range result.Turns {
		fmt.Printf("%s: %s\n", turn.Role, turn.Text)
	}
	fmt.Println("refusals:", len(server.Refusals()))
	// Output:
	// user: What time do you open?
	// assistant: You said: What time do you open?
	// assistant: Are you still there?
	// refusals: 0
}
