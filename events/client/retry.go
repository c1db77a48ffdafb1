package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// Permanent marks a handler's error as one that no retry can mend. Its text is
// passed on: to the channel as the reason of a failed event, or to the model as
// the tool's result.
func Permanent(err error) error { return &permanentError{err} }

// RetryAfter marks a handler's error as worth another attempt, but not before delay.
func RetryAfter(delay time.Duration, err error) error { return &delayedError{err, delay} }

// IsPermanent reports whether err was marked by [Permanent].
func IsPermanent(err error) bool {
	_, marked := errors.AsType[*permanentError](err)
	return marked
}

type permanentError struct{ error }

func (e *permanentError) Unwrap() error { return e.error }

type delayedError struct {
	error
	delay time.Duration
}

func (e *delayedError) Unwrap() error { return e.error }

// backoff is the pause after a number of failures in a row. It doubles from
// first up to limit, less a random part that keeps clients out of step.
func backoff(failures int, first, limit time.Duration) time.Duration {
	pause := first
	for ; failures > 1 && pause < limit; failures-- {
		pause *= 2
	}
	pause = min(pause, limit)
	return pause - rand.N(pause/4+1)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
