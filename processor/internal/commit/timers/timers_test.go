package timers

import (
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/processor/internal/storage/golden"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
)

var stored = golden.Hex("a3 0101 0202 038150 aa000000000000000000000000000000")

func TestTheStoredFormOfATick(t *testing.T) {
	tick := Tick{Version: version, Due: 2, Users: []keyring.Ref{{0xaa}}}
	data, err := cbor.Marshal(tick)
	golden.Same(t, data, err, stored)
	got, err := ReadTick(stored)
	golden.Same(t, got, err, tick)
}

func FuzzReadTick(f *testing.F) {
	f.Add(stored)
	f.Fuzz(func(t *testing.T, data []byte) {
		if tick, err := ReadTick(data); err != nil && tick.Users != nil || err == nil && tick.Version != version {
			t.Errorf("got %+v and %v", tick, err)
		}
	})
}
