package keyring

import (
	"bytes"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/processor/internal/storage/golden"
)

func TestTheStoredFormOfTheDeployment(t *testing.T) {
	data, err := json.Marshal(Deployment{Version: deploymentVersion, Partitions: 2, Key: Wrapped{3}, Revision: 4})
	golden.Same(t, string(data), err, `{"version":1,"partitions":2,"key":"Aw=="}`)
}

func FuzzUnwrap(f *testing.F) {
	masters := func() ([][]byte, error) { return [][]byte{bytes.Repeat([]byte{7}, keySize)}, nil }
	deployment, _ := Create(masters)
	ring, err := Open(masters, deployment)
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(deployment))
	f.Fuzz(func(t *testing.T, wrapped []byte) {
		if _, err := ring.Unwrap(ring.Ref("ayu"), wrapped); err == nil {
			t.Error("it opened a key that is not this user's")
		}
	})
}
