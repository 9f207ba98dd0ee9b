package realtime_test

import (
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/tools"
)

// takeBack has the caller cancel a booking, in words during which the subagent asks for the write.
func (c *call) takeBack() {
	c.text.Script = []rt.Step{calling(book), finished}
	c.start()
	c.say("book", time.Second)
	c.await(realtime.TaskStarted, "")
	time.Sleep(2 * time.Second)
	c.say("cancel that", time.Second)
}

func TestAWriteThatWasTakenBackWaitsWhateverDelaysTheModel(t *testing.T) {
	for name, delay := range map[string]func(*call){
		"the line drops after it": func(c *call) {
			c.line = fragile{c.caller}
			c.onWords("cancel", cancelIt)
			c.slowly(time.Second)
			c.takeBack()
			c.await(realtime.UserSaid, "")
			c.caller.HangUp()
			time.Sleep(3 * time.Second)
			c.caller = &rt.Caller{In: phone, Out: phone}
			c.must(c.session.ReplaceLine(c.caller))
		},
		"the model looks first": func(c *call) {
			n := 0
			c.server.Reply = func(r rt.Request) rt.Reply {
				if r.Say == "" && r.ToolChoice != "none" {
					switch n++; n {
					case 2:
						return rt.Reply{Text: "Let me see where that is.", Calls: []tools.Call{{Name: "task_status"}}}
					case 3:
						return rt.Reply{Calls: []tools.Call{cancelIt}}
					}
				}
				return voice(r)
			}
			c.takeBack()
		},
		"the reply fails": func(c *call) {
			n := 0
			c.server.Reply = func(r rt.Request) rt.Reply {
				if r.Say == "" && r.ToolChoice != "none" {
					if n++; n == 2 || n == 3 {
						return rt.Reply{Fail: "server_error"}
					}
				}
				return voice(r)
			}
			c.takeBack()
		},
		"the application interrupts": func(c *call) {
			c.onWords("cancel", cancelIt)
			c.slowly(time.Second)
			c.takeBack()
			c.await(realtime.UserSaid, "")
			c.must(c.session.Interrupt())
		},
	} {
		t.Run(name, func(t *testing.T) {
			withCall(t, func(c *call) {
				delay(c)
				c.await(realtime.TaskEnded, "")
				c.wantBookings()
			})
		})
	}
}

func TestTheVoiceModelsOwnWriteGivesWayToTheCallersWords(t *testing.T) {
	withCall(t, func(c *call) {
		c.agent.Tools = []tools.Tool{c.bookTool()}
		c.server.Reply = func(r rt.Request) rt.Reply {
			if r.Say == "" && r.Last().Text == "table" {
				return rt.Reply{Text: "I will book that for you right now.", Audio: 4 * time.Second, Speed: 2, Calls: []tools.Call{book}}
			}
			return voice(r)
		}
		c.onWords("cancel", cancelIt)
		c.start()
		c.say("table", time.Second)
		c.await(realtime.AssistantStarted, "reply")
		time.Sleep(1200 * ms)
		c.say("cancel that", time.Second)
		time.Sleep(20 * time.Second)
		c.wantBookings()
	})
}
