//go:build !(linux || darwin || freebsd)

package disk

import "errors"

// Measure is not available on this system.
func Measure(string) (Space, error) { return Space{}, errors.ErrUnsupported }
