package users

import (
	"bytes"
	"testing"

	"github.com/turnfold/turnfold/processor/internal/storage/golden"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
)

var (
	storedSecrets = golden.Hex("a8 0101 0202 034103 044104 0505 064106 07f5 0808")
	storedRoot    = golden.Hex("a5 0102 0203 03a3 0104 0205 038106 044107 05a2 626d30f4 626d31f5")
)

func TestTheStoredFormOfSecrets(t *testing.T) {
	secrets := Secrets{Version: 1, Generation: 2, Key: []byte{3}, Originals: []byte{4}, Seq: 5, Handled: []byte{6}, Quarantine: true, Born: 8}
	m, err := Buckets{}.SecretsMessage(&User{Secrets: secrets})
	golden.Same(t, m.Data, err, storedSecrets)
	got, err := readSecrets(storedSecrets)
	golden.Same(t, got, err, secrets)
}

func TestTheStoredFormOfARoot(t *testing.T) {
	want := root{
		Version: rootVersion, Generation: 3, Progress: Progress{Commit: 4, Active: 5, Armed: []int64{6}},
		Sealed: []byte{7}, Pieces: places{"m0": false, "m1": true},
	}
	data, err := sorted.Marshal(want)
	golden.Same(t, data, err, storedRoot)
	got, err := readRoot(storedRoot)
	golden.Same(t, got, err, want)
	u := &User{places: want.Pieces}
	golden.Same(t, append(Buckets{}.pieceSubjects(nil, u, u.StoredPieces()), Buckets{}.RootSubject(u.Ref)), nil, []string{
		u.Ref.String() + ".m0", u.Ref.String() + ".m1_2", u.Ref.String() + "._head",
	})
}

// Nothing that lacks the right seals may give a state, or a panic.
func FuzzLoad(f *testing.F) {
	masters := func() ([][]byte, error) { return [][]byte{bytes.Repeat([]byte{7}, 32)}, nil }
	deployment, _ := keyring.Create(masters)
	ring, err := keyring.Open(masters, deployment)
	if err != nil {
		f.Fatal(err)
	}
	_, wrapped, _ := ring.NewKey(keyring.Ref{})
	sound, _ := Buckets{}.SecretsMessage(&User{Secrets: Secrets{Generation: 3, Key: wrapped}})
	f.Add(storedSecrets, storedRoot)
	f.Add(sound.Data, storedRoot)
	f.Fuzz(func(t *testing.T, secrets, root []byte) {
		var u User
		if u.loadSecrets(ring, secrets) == nil {
			_ = u.loadRoot(root)
		}
		if u.State != nil {
			t.Error("it gave a state")
		}
		_, _ = u.Begin("ayu")
	})
}
