package bench

import (
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
)

func TestEverySystemDeliversEveryWindow(t *testing.T) {
	options := Options{Users: 10, Turns: 100, Duration: 100 * time.Millisecond, Dir: t.TempDir(), Log: zerolog.Nop()}
	var systems []string
	if err := Run(t.Context(), options, []string{"drain", "sustained", "latency"}, func(f Figure) {
		systems = append(systems, f.System)
		if f.Value <= 0 {
			t.Errorf("%+v", f)
		}
	}); err != nil {
		t.Fatal(err)
	}
	for _, system := range []string{systemTurnfold, systemTextbook, systemCeiling} {
		if !strings.Contains(strings.Join(systems, " "), system) {
			t.Errorf("no figure for %s", system)
		}
	}
}

// These benchmarks exist for profiles: go test -bench Drain -cpuprofile cpu.prof

func profiled(b *testing.B) *run {
	return &run{Options: Options{Users: 5000, Turns: 200_000, Fsync: true, Dir: b.TempDir(), Log: zerolog.Nop()}}
}

func BenchmarkDrain(b *testing.B) {
	for r := profiled(b); b.Loop(); {
		result, err := r.drain(b.Context(), r.settings(), turnfold, r.chats().turns)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(result.perSecond, turnsPerSecond)
	}
}

func BenchmarkSustained(b *testing.B) {
	for r := profiled(b); b.Loop(); {
		if err := r.live(b.Context(), r.settings(), turnfold, func(rig *rig) error {
			rate, err := rig.converse(b.Context(), r.Users, r.exchanges())
			b.ReportMetric(rate, turnsPerSecond)
			return err
		}); err != nil {
			b.Fatal(err)
		}
	}
}
