package embedder

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrPaused means that the endpoint was not asked, because it failed a moment ago.
var ErrPaused = errors.New("the embedding endpoint is paused after a failure")

const (
	firstPause   = 5 * time.Second
	longestPause = time.Minute
)

// breaker keeps a failing endpoint from costing every commit a timeout. After a
// pause it lets one call try, and doubles the pause if that fails too.
type breaker struct {
	now func() time.Time

	mu    sync.Mutex
	cause error // nil while the endpoint works
	pause time.Duration
	until time.Time
}

// admit returns an error if the caller must not try now.
func (b *breaker) admit() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cause == nil {
		return nil
	}
	if b.now().Before(b.until) {
		return fmt.Errorf("%w: %w", ErrPaused, b.cause)
	}
	b.pause = min(2*b.pause, longestPause)
	b.until = b.now().Add(b.pause)
	return nil
}

// record notes how a call ended; cause is nil if the endpoint worked.
func (b *breaker) record(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cause == nil {
		b.pause = firstPause
	}
	b.cause, b.until = cause, b.now().Add(b.pause)
}
