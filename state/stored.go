package state

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/fxamacker/cbor/v2"
)

// A stored record is its version in one byte, and then CBOR with numbered fields. A
// number is never changed or used again. Adding a field needs no new version if an
// older release can do without it. The files named format1 read version 1.
const (
	entryVersion     = 2
	rootVersion      = 2
	userVersion      = 2
	sessionVersion   = 2
	resultsVersion   = 2
	originalsVersion = 2
)

// FoldVersion is recorded in each entry. Raise it in a release whose applier gives
// other events for the same entry, as after rewording a prompt.
const FoldVersion = 2

// ErrLaterFormat means that a later release wrote the data, which is not damaged.
var ErrLaterFormat = errors.New("the stored data needs an upgrade of Turnfold")

var errDamaged = errors.New("the stored data is damaged")

var (
	// Maps are sorted, so that equal states are equal bytes.
	encoder, _ = cbor.EncOptions{Sort: cbor.SortBytewiseLexical, Time: cbor.TimeRFC3339NanoUTC}.UserBufferEncMode()
	// Text is checked when it arrives, and a cut in the wrong place must not make a user unreadable.
	decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()
)

func encode(dst []byte, version byte, value any) []byte {
	buffer := bytes.NewBuffer(append(dst, version))
	if err := encoder.MarshalToBuffer(value, buffer); err != nil {
		panic(fmt.Sprintf("state: a stored type cannot be encoded: %v", err))
	}
	return buffer.Bytes()
}

// decode reads a record of the given version into a value, or hands the body of one of version 1 to format1.
func decode[T any](stored []byte, version byte, into *T, format1 func(body []byte, into *T) error) error {
	switch {
	case len(stored) == 0 || stored[0] == 0:
		return errDamaged
	case stored[0] > version:
		return fmt.Errorf("%w: it has format %d, and this release reads up to format %d", ErrLaterFormat, stored[0], version)
	case stored[0] == 1:
		return format1(stored[1:], into)
	default:
		return decoder.Unmarshal(stored[1:], into)
	}
}
