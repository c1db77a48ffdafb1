package health

import (
	"testing"
	"time"
)

func TestClocks(t *testing.T) {
	now := time.Now()
	for _, row := range []struct {
		broker, lastCommand time.Duration
		level               Level
		message             string
	}{
		{5 * time.Second, -time.Hour, OK, "within a second of the broker's"}, // a slow answer is no skew
		{-3 * time.Second, -time.Hour, Warning, "the instance's clock is 3s ahead of the broker's"},
		{70 * time.Second, -time.Hour, Problem, "the instance's clock is 1m0s behind the broker's"},
		{0, time.Hour, Problem, "the broker's clock has gone back: its last command is 1h0m0s in the future"},
	} {
		got := judgeClock(now, now.Add(10*time.Second), now.Add(row.broker), now.Add(row.lastCommand))
		if len(got) != 1 || got[0].Level != row.level || got[0].Message != row.message {
			t.Errorf("got %+v, want %s: %s", got, row.level, row.message)
		}
	}
}
