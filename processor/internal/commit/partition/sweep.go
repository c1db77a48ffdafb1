package partition

import (
	"slices"
	"time"
)

const (
	// A sweep takes shortestLag, in this many steps.
	sweepSteps = 50
	// sweepRun is about how many snapshots one of the broker's blocks holds.
	sweepRun = 1024
)

// sweep times the first snapshot of users who were loaded again. To replace an old snapshot
// the broker reads the whole block that holds it, so users of one block are saved at the
// same moment. The wall clock sets that moment, which makes it the same in all partitions.
type sweep struct {
	steps [sweepSteps][]*cached
	// done is the last step whose users have been added to due.
	done int64
	due  []*cached
}

func (w *sweep) add(s *cached) {
	step := &w.steps[s.Revision/sweepRun%sweepSteps]
	*step = append(*step, s)
}

// advance adds the users whose moment has come to due.
func (w *sweep) advance(now time.Time) {
	current := now.UnixNano() / int64(shortestLag/sweepSteps)
	for n := max(w.done, current-sweepSteps) + 1; n <= current; n++ {
		step := &w.steps[n%sweepSteps]
		w.due, *step = append(w.due, *step...), nil
	}
	w.done = current
}

// take returns and removes up to n due users, less those who were saved meanwhile.
func (w *sweep) take(n int) []*cached {
	n = min(n, len(w.due))
	taken := slices.Clone(w.due[:n])
	w.due = slices.Delete(w.due, 0, n)
	return slices.DeleteFunc(taken, func(s *cached) bool { return !s.reloaded })
}
