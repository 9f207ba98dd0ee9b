package workclock_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/rtvoice/rtvoice/internal/workclock"
)

func TestTheClockStandsStillUntilTheLastPauseEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, expired := time.Now(), make(chan struct{})
		c := workclock.Start(10*time.Second, func() { close(expired) })
		time.Sleep(4 * time.Second)
		time.AfterFunc(time.Minute, c.Pause())
		time.AfterFunc(2*time.Minute, c.Pause())
		time.Sleep(90 * time.Second)
		if left := time.Until(c.Deadline()); left != 6*time.Second {
			t.Errorf("%v is left during a pause, want 6s", left)
		}
		<-expired
		if took := time.Since(start); took != 130*time.Second {
			t.Errorf("expired after %v, want 2m10s", took)
		}
	})
}

func TestAStoppedClockIsNotStartedByTheEndOfAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := workclock.Start(time.Second, func() { t.Error("it expired") })
		resume := c.Pause()
		c.Stop()
		resume()
		time.Sleep(time.Minute)
	})
}
