package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var (
	seeds = flag.Uint64("seeds", quickSeeds, "how many seeds to run")
	first = flag.Uint64("seed", 1, "the first of them")
	trace = flag.Bool("trace", false, "print all that happens in a scenario that fails or is replayed")
)

// quickSeeds is the length of an ordinary run.
const quickSeeds = 250

// maxShown bounds the failing seeds that are shrunk and printed. The run stops there.
const maxShown = 3

func TestRandomCallsKeepTheRules(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // the heap is tiny, and all of it is garbage
	var (
		taken  atomic.Uint64
		mu     sync.Mutex
		calls  int
		arose  = map[string]int{}
		failed = map[uint64]breach{}
	)
	t.Run("seeds", func(t *testing.T) {
		for range runtime.GOMAXPROCS(0) {
			t.Run("worker", func(t *testing.T) {
				t.Parallel()
				for n, stop := taken.Add(1), false; n <= *seeds && !stop; n = taken.Add(1) {
					seed := *first + n - 1
					v := play(t, generate(seed), false)
					mu.Lock()
					calls += v.calls
					for situation := range v.arose {
						arose[situation]++
					}
					if len(v.breaches) > 0 {
						failed[seed] = v.breaches[0]
					}
					stop = len(failed) >= maxShown
					mu.Unlock()
				}
			})
		}
	})
	for _, seed := range slices.Sorted(maps.Keys(failed)) {
		report(t, seed, failed[seed])
	}
	if !t.Failed() {
		t.Logf("%d seeds, %d calls, no rule broken", *seeds, calls)
		checkSituations(t, arose)
	}
}

// report prints the least of a seed's scenario that fails the same check.
func report(t *testing.T, seed uint64, b breach) {
	lines := shrink(generate(seed), func(lines []string) bool {
		if _, err := parse(lines); err != nil {
			return false
		}
		v := play(t, lines, false)
		same := len(v.breaches) > 0 && v.breaches[0].check == b.check
		if same {
			b = v.breaches[0]
		}
		return same
	})
	t.Errorf("seed %d %v\nTo replay it, save this as testdata/NAME.txt and run TestScenarios/NAME:\n\n%s\n", seed, b, strings.Join(lines, "\n"))
	if *trace {
		t.Log(play(t, lines, true).story())
	}
}

// TestScenarios replays the scenarios that have found bugs.
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			v := play(t, strings.Split(string(data), "\n"), *trace)
			if v.calls == 0 {
				t.Error("it has no call")
			}
			for _, b := range v.breaches {
				t.Error(b)
			}
			if *trace {
				t.Log(v.story())
			}
		})
	}
}

// play runs a scenario on a clock of its own.
func play(t *testing.T, lines []string, tracing bool) (v verdict) {
	sc, err := parse(lines)
	if err != nil {
		t.Fatal(err)
	}
	s := &stage{options: sc.agent, verdict: verdict{arose: map[string]int{}, tracing: tracing}}
	defer func() {
		p := recover() // synctest panics if a goroutine is left
		s.mu.Lock()
		defer s.mu.Unlock()
		if v = s.verdict; p != nil {
			v.breaches = append(v.breaches, breach{rule: 9, call: v.calls, what: fmt.Sprint("a goroutine outlived the call: ", p)})
		}
	}()
	synctest.Test(t, func(*testing.T) {
		s.agent = s.newAgent()
		for _, call := range sc.calls {
			s.hold(call)
		}
	})
	return v
}

func (b breach) String() string {
	return fmt.Sprintf("breaks rule %d (%s) in call %d: %s", b.rule, rules[b.rule-1].name, b.call, b.what)
}

func (v verdict) story() string {
	slices.SortStableFunc(v.trace, func(a, b entry) int { return cmp.Or(cmp.Compare(a.call, b.call), cmp.Compare(a.at, b.at)) })
	var b strings.Builder
	for _, n := range v.trace {
		fmt.Fprintf(&b, "\n%d %8.3f %s", n.call, n.at.Round(time.Millisecond).Seconds(), n.text)
	}
	return b.String()
}
