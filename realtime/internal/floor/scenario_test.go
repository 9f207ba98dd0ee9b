package floor

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestScenarios runs testdata/*.txt. A scenario begins with "= title" and may go
// on with "with" and any of greeting, firm, idle=DURATION and states. Each other line
// is "TIME input => commands". Time passes between lines, and must bring no
// command unless a line says "tick". Changes of state show only "with states".
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, scenario := range strings.Split("\n"+string(data), "\n= ")[1:] {
			title, body, _ := strings.Cut(scenario, "\n")
			t.Run(title, func(t *testing.T) { runScenario(t, strings.Split(body, "\n")) })
		}
	}
}

func runScenario(t *testing.T, lines []string) {
	var with words
	if strings.HasPrefix(lines[0], "with ") {
		with, lines = strings.Fields(lines[0]), lines[1:]
	}
	f := New(Config{Greeting: with.has("greeting"), FirmGreeting: with.has("firm"), IdleTimeout: with.duration("idle", 0)})
	deadline := Never
	step := func(now time.Duration, in Input) string {
		var out []Command
		out, deadline = f.Step(now, in)
		return render(out, with.has("states"))
	}
	if !slices.Contains(strings.Fields(lines[0]), "connected") && !strings.Contains(lines[0], " greet ") {
		step(0, Connected{})
	}
	for _, line := range lines {
		line, _, _ = strings.Cut(line, "#")
		input, want, _ := strings.Cut(line, "=>")
		w := words(strings.Fields(input))
		if len(w) == 0 {
			continue
		}
		now, err := time.ParseDuration(w[0])
		if err != nil {
			t.Fatal(err)
		}
		for deadline < now {
			if at, got := deadline, step(deadline, Tick{}); got != "" {
				t.Fatalf("before %q:\n%v tick => %s", line, at, got)
			}
		}
		if want = strings.TrimSpace(want); w[1] == "tick" && want != "" && deadline != now {
			t.Fatalf("%s\nthe deadline is %v", line, deadline)
		}
		if got := step(now, parse(now, w[1], w[2:], input)); got != want {
			t.Fatalf("%s\ngot => %s", line, got)
		}
	}
}

type words []string

func (w words) has(flag string) bool { return slices.Contains(w, flag) }

func (w words) duration(key string, otherwise time.Duration) time.Duration {
	for _, word := range w {
		if value, ok := strings.CutPrefix(word, key+"="); ok {
			d, err := time.ParseDuration(value)
			if err != nil {
				panic(err)
			}
			return d
		}
	}
	return otherwise
}

func parse(now time.Duration, name string, w words, line string) Input {
	_, text, _ := strings.Cut(line, `"`)
	text, _, _ = strings.Cut(text, `"`)
	w = append(w, "", "")
	started := UserStarted{ID: w[0], Clock: w.duration("at", now), Played: w.duration("played", 0), Left: w.duration("left", time.Hour), Keyed: w.has("keyed")}
	in, ok := map[string]Input{
		"tick":         Tick{},
		"connected":    Connected{w.has("behind")},
		"disconnected": Disconnected{},
		"fatal":        Fatal{},
		"user-started": started,
		"user-ended":   UserEnded{ID: w[0], Quiet: w.duration("quiet", 500*time.Millisecond)},
		"transcribed":  Transcribed{ID: w[0], Text: text, Lost: w.has("lost"), Acknowledgement: w.has("ack")},
		"typed":        Typed{started, text},
		"unasked":      Unasked{w[0]},
		"sounded":      Sounded{w[0]},
		"called":       Called{w[0], w[1]},
		"ended":        Ended{ID: w[0], Length: w.duration("length", 3*time.Second), Failed: w.has("failed")},
		"played":       Played{w[0], now},
		"returned":     Returned{w[0]},
		"handed-off":   HandedOff{strings.Trim(w[0], "-"), w[1], w.has("background"), w.has("stored")},
		"settled":      Settled{w[0]},
		"leaving":      Leaving{w[0]},
		"closing":      Closing{w.has("silent")},
		"away":         Away{},
		"back":         Back{},
		"announce":     Announce{w[0], w.has("firm")},
		"greet":        Greet{},
		"prod":         Prod{},
		"silence":      Silence{},
		"pressed":      Pressed{strings.Trim(w[0], "-"), w.has("yes")},
		"finished":     Finished{w[0]},
		"asked":        Asked{ID: w[0], Task: strings.Trim(w[1], "-"), Approval: w.has("approval"), Again: w.has("again")},
		"withdrawn":    Withdrawn{w[0]},
	}[name]
	if !ok {
		panic("unknown input " + name)
	}
	return in
}

func render(commands []Command, states bool) string {
	var list []string
	for _, command := range commands {
		text := strings.ToLower(reflect.TypeOf(command).Name()) + " " + strings.Trim(fmt.Sprint(command), "{}")
		switch c := command.(type) {
		case State:
			if !states {
				continue
			}
		case Respond:
			text = fmt.Sprintln("respond", c.ID, c.Purpose, c.Subject, c.Occasion)
		case Answer:
			text = fmt.Sprintf("answer %s %q", c.Question, c.Text)
		case HangUp:
			text = map[bool]string{false: "hangup", true: "hangup failed"}[c.Failed]
		}
		list = append(list, strings.Join(strings.Fields(text), " "))
	}
	return strings.Join(list, "; ")
}
