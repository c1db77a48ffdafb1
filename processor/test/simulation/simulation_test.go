package simulation

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/metrics"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

var seeds = flag.Uint64("seeds", 300, "how many histories to simulate")

func TestEveryCommandTakesEffectOnceUnderFaults(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			if err := simulate(t, seed, true); err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestTheAuditorCatchesABrokerWithoutFences(t *testing.T) {
	const tries = 40
	caught := 0
	for seed := range uint64(tries) {
		if simulate(t, seed, false) != nil {
			caught++
		}
	}
	if caught < tries/2 {
		t.Fatalf("only %d of %d histories went wrong without fences, so the faults are too mild", caught, tries)
	}
}

func simulate(t *testing.T, seed uint64, fenced bool) error {
	cryptotest.SetGlobalRandom(t, seed)
	w := newWorld(t, seed)
	w.fenced, w.faulty = fenced, true
	for range 150 {
		w.step()
	}
	w.settle()
	return w.audit()
}

func newWorld(t *testing.T, seed uint64) *world {
	rng := rand.New(rand.NewPCG(seed, 0))
	config := settings.Default()
	config.Conversation.MaxTurnsPerSession = 3 + rng.IntN(20)
	config.Conversation.TopicSwitch.Detection = "off"
	w := &world{
		t: t, rng: rng, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), subjects: store.Names{}.Partition(0),
		faultRate: 0.02 + 0.13*rng.Float64(),
	}
	for i := range 2 + rng.IntN(5) {
		w.people = append(w.people, &person{id: fmt.Sprint("user", i)})
	}
	open := func(into **log) link {
		*into = &log{purged: map[uint64]bool{}}
		return link{w, *into}
	}
	masters := func() ([][]byte, error) { return [][]byte{bytes.Repeat([]byte{7}, 32)}, nil }
	ring := must(keyring.Open(masters, must(keyring.Create(masters))))
	w.env = &partition.Env{
		Settings: config, Ring: ring, Verifier: w, Metrics: metrics.New(), Log: zerolog.Nop(),
		History: must(journal.OpenSettingsHistory(t.Context(), open(new(*log)), ring, config, embedding.Builtin())),
		Streams: partition.Streams{
			Inbox: open(&w.inbox), Journal: open(&w.journal), Events: open(&w.events), Timers: open(&w.timers),
			Secrets: open(&w.secrets), Sessions: open(&w.sessions),
		},
		CacheBytes: []int{0, 10 << 10, 1 << 20}[rng.IntN(3)],
		Now:        func() time.Time { return w.now },
	}
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
