// Package disk says whether the disk under the embedded server has room.
package disk

import (
	"fmt"
	"path/filepath"
)

// largestReserve is several seconds of writing at full speed.
const largestReserve = 256 << 20

// Space is a file system's, in bytes.
type Space struct{ Free, Total uint64 }

// Reserve is what must stay free, so that the commits in hand and the broker's own files fit.
func (s Space) Reserve() uint64 { return min(s.Total/10, largestReserve) }

// Check returns an error that says what to do if the disk of dir is down to its reserve,
// or if it cannot be measured.
func Check(dir string) error {
	space, err := Measure(dir)
	if err != nil {
		return fmt.Errorf("cannot measure the disk of %s: %w", dir, err)
	}
	return space.Check(dir, space.Reserve())
}

// Check returns an error that names the disk if fewer than needed bytes are free.
func (s Space) Check(dir string, needed uint64) error {
	if s.Free >= needed {
		return nil
	}
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return fmt.Errorf("the disk of %s is full: it has %d MiB free and needs %d; free some space, and work resumes by itself", dir, s.Free>>20, (s.Reserve()*5/4)>>20+1)
}
