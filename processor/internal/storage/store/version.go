package store

import (
	"fmt"

	"github.com/turnfold/turnfold/state"
)

// CheckVersion judges a record that was decoded, with the given error, and says that it
// has version found. The error is [state.ErrLaterFormat] or [ErrDamaged]. The version must
// be the record's first field, so that it is known even if the rest does not decode.
func CheckVersion(what string, found, newest int, decodeErr error) error {
	switch {
	case found > newest:
		return fmt.Errorf("%w: %s has format %d, and this release reads up to format %d", state.ErrLaterFormat, what, found, newest)
	case decodeErr != nil || found < 1:
		return fmt.Errorf("%s is %w", what, ErrDamaged)
	default:
		return nil
	}
}
