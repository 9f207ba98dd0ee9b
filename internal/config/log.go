package config

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
)

var (
	logKeys   = []string{"format", "level"}
	logLevels = map[string]slog.Level{"debug": slog.LevelDebug, "warn": slog.LevelWarn, "error": slog.LevelError}
)

// readLog returns a logger that writes where progress goes. With JSON, progress
// becomes records too, so that every line can be parsed.
func (r *reader) readLog(v value) *slog.Logger {
	s, c := v.section(logKeys...), r.config
	options := &slog.HandlerOptions{
		Level:       logLevels[s.get("level").oneOf("debug", "info", "warn", "error")],
		ReplaceAttr: c.hideAttr,
	}
	if s.get("format").oneOf("text", "json") != "json" {
		return slog.New(slog.NewTextHandler(c.progress, options))
	}
	log := slog.New(slog.NewJSONHandler(c.progress, options))
	c.progress = &lineLog{log: log}
	return log
}

// logger returns the server's log or, without one, warnings among the progress.
func (c *Config) logger() *slog.Logger {
	if c.Server != nil {
		return c.Server.Options.Logger
	}
	return slog.New(slog.NewTextHandler(c.progress, &slog.HandlerOptions{Level: slog.LevelWarn, ReplaceAttr: c.hideAttr}))
}

// hideAttr sees the message too, and each value before it is quoted.
func (c *Config) hideAttr(_ []string, a slog.Attr) slog.Attr {
	if kind := a.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
		a.Value = slog.StringValue(c.Hide(fmt.Sprint(a.Value.Any())))
	}
	return a
}

// lineLog makes a record of each line that is written to it.
type lineLog struct {
	log *slog.Logger

	mu   sync.Mutex
	rest string
}

func (l *lineLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := strings.Split(l.rest+string(p), "\n")
	last := len(lines) - 1
	for _, line := range lines[:last] {
		l.log.Info(strings.TrimSpace(line))
	}
	l.rest = lines[last]
	return len(p), nil
}
