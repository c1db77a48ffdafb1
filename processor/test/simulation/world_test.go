package simulation

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// world is one partition, its broker, its instances and its users.
type world struct {
	t        *testing.T
	rng      *rand.Rand
	now      time.Time
	env      *partition.Env
	subjects store.Subjects

	inbox, journal, events, secrets, sessions, timers *log

	fenced, faulty, issuerDown bool
	faultRate                  float64

	instances []*instance
	inFlight  []func() error
	pauses    int
	people    []*person
	// replaced removes the messages that newer ones on the same key have replaced.
	replaced []func()

	harm harm
	log  bytes.Buffer
	// heard counts the events that were passed on, and subjectOf has the subject of each id.
	heard     int
	subjectOf map[string]string
}

// instance believes that it owns the partition, rightly or not.
type instance struct {
	partition *partition.Partition
	next      uint64
	busy      bool
}

func (w *world) step() {
	switch roll := w.rng.IntN(100); {
	case roll < 32:
		w.hear()
		for range 1 + w.rng.IntN(4) {
			w.people[w.rng.IntN(len(w.people))].act(w)
		}
	case roll < 74:
		w.work()
	case roll < 75:
		_ = w.env.History.Reconfigure(w.t.Context(), w.settings()) // the old settings stay
		w.env.CacheBytes = pick(w, 0, 10<<10, 1<<20)
	case roll < 85:
		w.wait(time.Duration(w.rng.Int64N(int64(8 * time.Second))))
	case roll < 87:
		w.wait(time.Duration(w.rng.Int64N(int64(20 * time.Minute))))
	case roll < 90:
		w.claim()
	case roll < 92:
		w.issuerDown = !w.issuerDown
	case roll < 95:
		w.trim()
	case len(w.inFlight) > 0:
		i := w.rng.IntN(len(w.inFlight))
		_ = w.inFlight[i]() // nobody waits for the answer
		w.inFlight = slices.Delete(w.inFlight, i, i+1)
	}
}

// pause lets the world go on while the caller stands still inside a request.
func (w *world) pause() {
	if w.pauses < 2 {
		w.pauses++
		for range w.rng.IntN(12) {
			w.step()
		}
		w.pauses--
	}
}

func (w *world) claim() {
	p, err := partition.Claim(w.t.Context(), w.env, 0)
	if err == nil {
		w.instances = append(w.instances, &instance{partition: p, next: p.Taken() + 1})
	} else {
		w.claimFailed(err)
	}
}

// work gives any instance that is not paused one round, as its Runner would.
func (w *world) work() {
	idle := slices.DeleteFunc(slices.Clone(w.instances), func(i *instance) bool { return i.busy })
	if len(idle) == 0 {
		w.claim()
		return
	}
	i := idle[w.rng.IntN(len(idle))]
	i.busy = true
	err := w.round(i)
	if err == nil && w.faulty && w.rng.IntN(30) == 0 {
		_ = i.partition.Release(w.t.Context()) // it stops either way
		err = errInjected
	}
	i.busy = false
	if err != nil {
		w.instances = slices.DeleteFunc(w.instances, func(other *instance) bool { return other == i })
	}
}

func (w *world) round(i *instance) error {
	var msgs []store.Message
	for limit := 1 + w.rng.IntN(20); i.next <= w.inbox.end() && len(msgs) < limit; i.next++ {
		msgs = append(msgs, w.inbox.on("", i.next, i.next)...)
	}
	if len(msgs) > 0 {
		if err := i.partition.Process(w.t.Context(), msgs); err != nil {
			return err
		}
	}
	if w.rng.IntN(3) == 0 {
		w.inbox.purge(">", i.partition.Purgeable())
	}
	return i.partition.Maintain(w.t.Context())
}

// wait moves the clock and fires the timers, some of them twice.
func (w *world) wait(d time.Duration) {
	w.now = w.now.Add(d)
	for _, m := range w.timers.on("", 1, w.timers.end()) {
		due, err := time.Parse(time.RFC3339Nano, strings.TrimPrefix(m.Header.Get(jetstream.ScheduleHeader), "@at "))
		if err != nil {
			w.t.Fatal(err)
		}
		if !due.After(w.now) {
			_, _ = w.store(w.inbox, store.Guard{}, store.Message{Subject: w.subjects.Tick, Data: m.Data})
			w.timers.stored[m.Seq-1].purged = w.rng.IntN(10) > 0
		}
	}
}

// trim applies a retention of zero, leaving only what the marks say is needed.
func (w *world) trim() {
	cursor, _ := store.ReadMark(w.events.last(w.subjects.Cursor, w.events.end()))
	w.events.purge(">", cursor.Since)
	checkpoint, _ := store.ReadMark(w.sessions.last(w.subjects.Checkpoint, w.sessions.end()))
	w.journal.purge(">", checkpoint.Next.Commit)
}

func (w *world) catchUpReplicas() {
	for _, remove := range w.replaced {
		remove()
	}
	w.replaced = nil
}

// settle ends the faults and lets every command and timer take effect.
func (w *world) settle() {
	w.faulty, w.issuerDown, w.instances = false, false, nil
	for _, request := range w.inFlight {
		_ = request()
	}
	w.inFlight = nil
	for range 8 {
		w.drain()
		for range 3 {
			w.wait(6 * time.Second)
			w.work()
		}
		w.wait(20 * time.Minute)
	}
}

// drain lets one owner take all that is in the inbox.
func (w *world) drain() {
	for tries := 0; len(w.instances) == 0 || w.instances[0].next <= w.inbox.end(); tries++ {
		if tries > 1000 {
			w.t.Fatalf("the partition does not come back (%s)\n%s", w.harm.what, &w.log)
		}
		w.work()
	}
}
