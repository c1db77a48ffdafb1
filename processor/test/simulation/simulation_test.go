package simulation

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/metrics"
	"github.com/turnfold/turnfold/processor/internal/storage/diskcache"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const steps = 200

var (
	seeds = flag.Uint64("seeds", 100, "how many histories to simulate")
	story = flag.Bool("story", false, "print a failing user's commands and events")
)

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
	const tries = 16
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
	harmAt := -1
	if fenced && seed%3 == 2 {
		harmAt = 20 + w.rng.IntN(steps-20)
	}
	for i := range steps {
		if i == harmAt {
			w.harmStore()
		}
		w.step()
	}
	w.settle()
	if err := w.audit(); err != nil {
		return err
	}
	return w.everyoneCanGoOn()
}

// everyoneCanGoOn checks the last way out, an erasure, and that a new owner serves each user.
func (w *world) everyoneCanGoOn() error {
	for _, p := range w.people {
		if w.reported() {
			p.send(w, opsToken, events.Command{Type: events.CommandErase, ID: "way-out"})
		}
		p.send(w, p.id, events.Command{Type: events.CommandTurn, ID: "last", Role: events.RoleUser, Content: events.Text("Hello")})
	}
	w.instances = nil
	w.drain()
	w.hear()
	for _, p := range w.people {
		if !slices.ContainsFunc(p.heard, func(e *events.Event) bool { return e.Type == events.Window && e.CauseID == "last" }) {
			return fmt.Errorf("%s is not served in the end (%s)\n%s%s", p.id, w.harm.what, &w.log, p.story())
		}
	}
	return nil
}

func newWorld(t *testing.T, seed uint64) *world {
	rng := rand.New(rand.NewPCG(seed, 0))
	w := &world{
		t: t, rng: rng, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), subjects: store.Names{}.Partition(0),
		faultRate: 0.01 + 0.09*rng.Float64(), subjectOf: map[string]string{},
	}
	config := w.settings()
	for i := range 2 + rng.IntN(3) {
		w.people = append(w.people, &person{id: fmt.Sprint("user", i)})
	}
	open := func(into **log) link {
		*into = &log{}
		return link{w, *into}
	}
	masters := func() ([][]byte, error) { return [][]byte{bytes.Repeat([]byte{7}, 32)}, nil }
	ring := must(keyring.Open(masters, must(keyring.Create(masters))))
	w.env = &partition.Env{
		Settings: config, Ring: ring, Verifier: w, Metrics: metrics.New(), Log: zerolog.New(&w.log).Level(zerolog.ErrorLevel).Hook(quietCalls{}),
		History: must(journal.OpenSettingsHistory(t.Context(), open(new(*log)), ring, config, embedding.Builtin())),
		Streams: partition.Streams{
			Inbox: open(&w.inbox), Journal: open(&w.journal), Events: open(&w.events), Timers: open(&w.timers),
			Secrets: open(&w.secrets), Sessions: open(&w.sessions),
		},
		CacheBytes: []int{0, 10 << 10, 1 << 20}[rng.IntN(3)],
		Now:        func() time.Time { return w.now },
	}
	if room := []int64{0, 16 << 10, 1 << 20}[rng.IntN(3)]; room > 0 {
		w.env.DiskCache = diskcache.New(os.TempDir(), room)
		t.Cleanup(w.env.DiskCache.Clear)
	}
	return w
}

// quietCalls keeps the record of operators' calls, which has no level, out of the log.
type quietCalls struct{}

func (quietCalls) Run(e *zerolog.Event, level zerolog.Level, _ string) {
	if level == zerolog.NoLevel {
		e.Discard()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
