package echo_test

import (
	"context"
	"fmt"

	"github.com/rtvoice/rtvoice/audio"
	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/echo"
	"github.com/rtvoice/rtvoice/realtime/openai"
	"github.com/rtvoice/rtvoice/realtime/realtimetest"
)

func Example() {
	server := new(realtimetest.Server)
	defer server.Close()
	agent := &realtime.Agent{
		Greeting: "Hello.",
		Model:    openai.Realtime{URL: realtimetest.URL, APIKey: "key", Dial: server.Dial},
	}
	format := audio.Format{Encoding: audio.MuLaw, Rate: 8000}
	line := &realtimetest.Caller{In: format, Out: format}

	session, err := agent.NewSession(echo.Guard(line), realtime.Call{})
	if err != nil {
		fmt.Println(err)
		return
	}
	events := session.Events()
	go func() {
		for e := range events {
			if e.Type == realtime.AssistantSaid {
				fmt.Println(e.Text)
				line.HangUp()
			}
		}
	}()
	if _, err := session.Run(context.Background()); err != nil {
		fmt.Println(err)
	}
	// Output: Hello.
}
