package host

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/realtime/price"
	rt "github.com/rtvoice/rtvoice/realtime/realtimetest"
	"github.com/rtvoice/rtvoice/subagent/llm"
)

func scrape(m *metrics) string {
	page := httptest.NewRecorder()
	m.handler.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	return page.Body.String()
}

func TestUsageIsCountedByModelAndModality(t *testing.T) {
	m := newMetrics()
	for range 2 {
		m.spending.count(realtime.Event{
			Name: "voice", Cost: new(0.25),
			Usage: llm.Usage{Input: 100, InputAudio: 60, Cached: 30, CachedAudio: 20, Output: 50, OutputAudio: 45, Milliseconds: 1500},
		})
	}
	page := scrape(m)
	for _, want := range []string{
		`tokens_total{direction="input",modality="text",model="voice"} 80`, `tokens_total{direction="input",modality="audio",model="voice"} 120`,
		`tokens_total{direction="output",modality="text",model="voice"} 10`, `tokens_total{direction="output",modality="audio",model="voice"} 90`,
		`cached_tokens_total{modality="text",model="voice"} 20`, `cached_tokens_total{modality="audio",model="voice"} 40`,
		`billed_audio_seconds_total{model="voice"} 3`, `cost_dollars_total{model="voice"} 0.5`,
	} {
		if !strings.Contains(page, "\nrtvoice_"+want+"\n") {
			t.Errorf("no metric %s", want)
		}
	}
}

func TestAServiceCannotMakeLabelsWithoutEnd(t *testing.T) {
	m := newMetrics()
	for i := range 1000 {
		m.spending.count(realtime.Event{Name: fmt.Sprint(i, "\xff", strings.Repeat("x", 1000))})
	}
	page := scrape(m)
	if n := strings.Count(page, "\nrtvoice_unpriced_responses_total{"); n != maxModels+1 ||
		!strings.Contains(page, fmt.Sprint(`{model="other"} `, 1000-maxModels)) || strings.Contains(page, strings.Repeat("x", 64)) {
		t.Errorf("%d series in\n%s", n, page)
	}
}

func TestAnUnknownPriceIsLoggedAndCountedAsUnknown(t *testing.T) {
	for _, known := range []bool{false, true} {
		withHost(t, Config{MaxCalls: 9, CallRate: 9}, func(f *fixture) {
			if known {
				f.config.Agent.Prices = price.Table{"test": {Input: 1000, Output: 1000}}
			}
			caller := &rt.Caller{}
			caller.Type("help")
			time.AfterFunc(10*time.Second, caller.HangUp)
			if err := f.admit(serverToken, nil).Run(caller, nil); err != nil {
				f.Fatal(err)
			}
			_, ended, _ := strings.Cut(f.log.String(), `msg="call ended"`)
			page := scrape(f.metrics)
			for what, got := range map[string]bool{
				"the total":      !strings.Contains(ended, " cost_usd=unknown"),
				"a sum":          strings.Contains(ended, " cost_usd=0."),
				"the model's":    !strings.Contains(ended, " usage.test.cost_usd=unknown"),
				"its cost":       strings.Contains(page, `cost_dollars_total{model="test"}`),
				"its being none": !strings.Contains(page, `unpriced_responses_total{model="test"}`),
			} {
				if got != known || !strings.Contains(ended, " usage.test.text_input=") {
					f.Errorf("known %v: %s is wrong in %s", known, what, ended)
				}
			}
		})
	}
}
