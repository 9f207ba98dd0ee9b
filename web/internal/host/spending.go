package host

import (
	"fmt"
	"log/slog"
	"math"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rtvoice/rtvoice/realtime"
	"github.com/rtvoice/rtvoice/subagent/llm"
)

// maxModels bounds the values of the label model, since a service names its own.
const maxModels = 32

// spending counts usage by model and modality. Usage with no price adds to
// unpriced, and makes no series of cost.
type spending struct {
	tokens, cached, seconds, cost, unpriced *prometheus.CounterVec

	mu     sync.Mutex
	models map[string]bool
}

// modality is a model's tokens of one kind. The cached ones are part of the input.
type modality struct {
	name                  string
	input, cached, output int
}

func modalities(u llm.Usage) [2]modality {
	return [2]modality{
		{"text", u.Input - u.InputAudio, u.Cached - u.CachedAudio, u.Output - u.OutputAudio},
		{"audio", u.InputAudio, u.CachedAudio, u.OutputAudio},
	}
}

func (s *spending) count(e realtime.Event) {
	model := s.label(e.Name)
	add := func(to *prometheus.CounterVec, n float64, labels ...string) {
		if n > 0 {
			to.WithLabelValues(labels...).Add(n)
		}
	}
	for _, m := range modalities(e.Usage) {
		add(s.tokens, float64(m.input), model, m.name, "input")
		add(s.tokens, float64(m.output), model, m.name, "output")
		add(s.cached, float64(m.cached), model, m.name)
	}
	add(s.seconds, float64(e.Usage.Milliseconds)/1000, model)
	if e.Cost == nil {
		s.unpriced.WithLabelValues(model).Inc()
	} else {
		s.cost.WithLabelValues(model).Add(*e.Cost)
	}
}

func (s *spending) label(model string) string {
	model = modelName(model)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.models[model] && len(s.models) == maxModels {
		return "other"
	}
	s.models[model] = true
	return model
}

// modelName makes a name fit to be a label, which must be UTF-8.
func modelName(model string) string { return strings.ToValidUTF8(fmt.Sprintf("%.64s", model), "?") }

// spent returns what a call used, for the record of its end.
func spent(r *realtime.Result) []any {
	var models []any
	for _, s := range r.Spending {
		var parts []any
		add := func(name string, n int) {
			if n > 0 {
				parts = append(parts, name, n)
			}
		}
		for _, m := range modalities(s.Usage) {
			add(m.name+"_input", m.input)
			add(m.name+"_cached", m.cached)
			add(m.name+"_output", m.output)
		}
		add("audio_ms", s.Usage.Milliseconds)
		models = append(models, slog.Group(modelName(s.Model), append(parts, dollars(s.Cost))...))
	}
	var total *float64
	if usd, known := r.Cost(); known {
		total = &usd
	}
	return []any{dollars(total), slog.Group("usage", models...)}
}

func dollars(usd *float64) slog.Attr {
	if usd == nil {
		return slog.String("cost_usd", "unknown")
	}
	return slog.Float64("cost_usd", math.Round(*usd*1e9)/1e9)
}
