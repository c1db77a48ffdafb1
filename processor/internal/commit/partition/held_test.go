package partition

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/golden"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

var storedHeld = golden.Hex("a7 0101 0202 0303 044173 054161 064174 074164")

func TestTheStoredFormOfAHeldCommand(t *testing.T) {
	m := store.Message{
		Seq: 2, Time: time.Unix(0, 3), Subject: "s", Data: []byte("d"),
		Header: nats.Header{events.AuthorizationHeader: {"a"}, events.TraceHeader: {"t"}},
	}
	data, err := encodeHeld(m)
	golden.Same(t, data, err, storedHeld)
	got, err := decodeHeld(storedHeld)
	golden.Same(t, got, err, m)
}

func FuzzDecodeHeld(f *testing.F) {
	f.Add(storedHeld)
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := decodeHeld(data); err == nil {
			if _, err := encodeHeld(m); err != nil {
				t.Error(err)
			}
		}
	})
}
