// Package golden helps tests pin the bytes of stored records.
package golden

import (
	"encoding/hex"
	"reflect"
	"strings"
	"testing"
)

// Hex decodes a record that a test spells out. Spaces are for the reader.
func Hex(text string) []byte {
	data, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		panic(err)
	}
	return data
}

// Same fails the test unless a record, or its bytes, came out as pinned.
func Same[T any](t *testing.T, got T, err error, pinned T) {
	t.Helper()
	if err == nil && reflect.DeepEqual(got, pinned) {
		return
	}
	format := "%+v"
	if _, isBytes := any(got).([]byte); isBytes {
		format = "%x"
	}
	t.Errorf("a stored format has changed. Give a new field a new number, and never change an old one.\n got "+format+" (%v)\nwant "+format, got, err, pinned)
}
