// Package timers wakes users whose deadline has come, across restarts.
//
// A timer is only a hint; the deadline is in the user's state. The broker holds it
// as a message schedule. When it fires, Pump stores it in the inbox as a tick, behind
// any turn that is already waiting, and the fold closes the session or arms another.
package timers

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const (
	version = 1
	// tickUsers bounds how much closing a live turn can find ahead of it.
	tickUsers = 100
	// purgeEvery is how many fired timers may be handled twice after a crash.
	purgeEvery = 64
	retryPause = 250 * time.Millisecond
)

// Tick names the users whose timer was set for one moment.
type Tick struct {
	Version int `cbor:"1,keyasint"`
	// Due is in Unix milliseconds.
	Due   int64         `cbor:"2,keyasint"`
	Users []keyring.Ref `cbor:"3,keyasint"`
}

// ReadTick decodes a tick.
func ReadTick(data []byte) (Tick, error) {
	var tick Tick
	err := cbor.Unmarshal(data, &tick)
	if err := store.CheckVersion("a timer", tick.Version, version, err); err != nil {
		return Tick{}, err
	}
	return tick, nil
}

// Round returns when a timer for a deadline should fire, in Unix milliseconds:
// a little later, so that many users share one schedule.
func Round(deadline, now time.Time) int64 {
	step := time.Hour
	switch wait := deadline.Sub(now); {
	case wait < time.Minute:
		step = 100 * time.Millisecond
	case wait < 48*time.Hour:
		step = time.Second
	}
	return deadline.Add(step - 1).Truncate(step).UnixMilli()
}

// Pending holds the timers that are not yet with the broker, by their time.
type Pending map[int64][]keyring.Ref

// DueBefore reports whether any timer is set for earlier than t.
func (p Pending) DueBefore(t time.Time) bool {
	for due := range p {
		if due < t.UnixMilli() {
			return true
		}
	}
	return false
}

// Arm hands the timers to the broker and empties p. It returns the one that is due last, if any.
func (p Pending) Arm(ctx context.Context, stream store.Stream, subjects store.Subjects) (last store.Timer, err error) {
	var msgs []store.Message
	for _, due := range slices.Sorted(maps.Keys(p)) {
		last.Due = due
		for users := range slices.Chunk(p[due], tickUsers) {
			data, err := cbor.Marshal(Tick{version, due, users})
			if err != nil {
				return last, err
			}
			// A subject is never used twice: the broker can lose a schedule that
			// replaces one at the moment it fires.
			msgs = append(msgs, store.Message{Subject: subjects.Schedules + nuid.Next(), Data: data, Header: nats.Header{
				jetstream.ScheduleHeader:       {"@at " + time.UnixMilli(due).UTC().Format(time.RFC3339Nano)},
				jetstream.ScheduleTargetHeader: {subjects.FiredTimers},
			}})
		}
	}
	for batch := range slices.Chunk(msgs, store.MaxBatch) {
		last.Seq, err = stream.Append(ctx, store.Guard{}, batch...)
		if err != nil {
			return last, err
		}
	}
	clear(p)
	return last, nil
}

// Pump moves a partition's fired timers into the inbox until ctx ends or the broker
// goes. It keeps one tick there at a time, waiting for each through handled, so
// that a wave of closes never stands between a live turn and its window.
func Pump(ctx context.Context, fired *store.JetStream, inbox store.Stream, subjects store.Subjects, handled func(ctx context.Context, seq uint64) error) error {
	unpurged := 0
	return fired.Follow(ctx, subjects.FiredTimers, 1, func(m store.Message, behind uint64) error {
		tick := store.Message{Subject: subjects.Tick, Data: m.Data}
		seq, err := inbox.Append(ctx, store.Guard{}, tick)
		for ; err != nil; seq, err = inbox.Append(ctx, store.Guard{}, tick) {
			// A full inbox empties only if the partition goes on, so this must not stop it.
			select {
			case <-ctx.Done():
				return err
			case <-time.After(retryPause):
			}
		}
		unpurged++
		if behind == 0 || unpurged == purgeEvery {
			unpurged = 0
			if err := fired.Purge(ctx, subjects.FiredTimers, m.Seq+1); err != nil {
				return err
			}
		}
		return handled(ctx, seq)
	})
}
