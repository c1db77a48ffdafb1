package journal

import (
	"errors"
	"testing"
	"time"

	"github.com/turnfold/turnfold/processor/internal/storage/golden"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

const (
	refHex      = "50 aa000000000000000000000000000000"
	settingsHex = "4c bb0000000000000000000000"
)

var (
	storedFormat1 = golden.Hex("a5 0101 0202 038182" + refHex + "03 04" + settingsHex + "058183" + refHex + "05 4106")
	storedFormat2 = golden.Hex("a9 0102 0202 04" + settingsHex + "0681a3 01" + refHex + "0203 0304 0781a3 01" + refHex + "0205 034106" +
		"0807 0908 0aa4 0109 020a 030b 04a2 010c 020d 0bf5")
)

func read(data []byte) (Commit, error) {
	return Read(store.Message{Seq: 1, Data: data, Time: time.Unix(1, 0)})
}

func TestTheStoredFormOfACommit(t *testing.T) {
	user := keyring.Ref{0xaa}
	commit := Commit{
		Version: 2, Inbox: 2, Settings: SettingsID{0xbb}, Previous: 7, InboxTime: 8, Recovering: true,
		Held:    []Hold{{User: user, From: 3, Count: 4}},
		Records: []Record{{User: user, Generation: 5, Sealed: []byte{6}}},
		Written: Writes{Secrets: 9, Sessions: 10, Events: 11, Timer: store.Timer{Seq: 12, Due: 13}},
	}
	m, err := commit.Message("")
	golden.Same(t, m.Data, err, storedFormat2)
	got, err := read(storedFormat2)
	golden.Same(t, got, err, commit)

	got, err = read(storedFormat1)
	golden.Same(t, got, err, Commit{
		Version: 1, Inbox: 2, Settings: commit.Settings, InboxTime: 2e9, Held: []Hold{{User: user, From: 3}}, Records: commit.Records,
		Written: Writes{Secrets: 1, Sessions: 1, Events: 1},
	})
}

func TestALaterFormatIsToldFromDamage(t *testing.T) {
	for stored, want := range map[string]error{"a2 0103 02 63 6e6577": state.ErrLaterFormat, "a2 0102 02 63 6e6577": store.ErrDamaged, "ff": store.ErrDamaged, "a0": store.ErrDamaged} {
		if _, err := read(golden.Hex(stored)); !errors.Is(err, want) {
			t.Errorf("%s gives %v", stored, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(storedFormat1)
	f.Add(storedFormat2)
	f.Fuzz(func(t *testing.T, data []byte) {
		commit, err := read(data)
		if err != nil {
			return
		}
		m, _ := commit.Message("")
		if again, err := read(m.Data); err != nil || again.Inbox != commit.Inbox || len(again.Records) != len(commit.Records) {
			t.Errorf("%+v came back as %+v: %v", commit, again, err)
		}
	})
}
