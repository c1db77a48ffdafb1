package partition

import (
	"context"
	"sync"
	"time"

	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// A batch of commands is cut here. More would save little, and delay the first of them.
const (
	batchMessages = 900
	batchBytes    = 2 << 20
)

// queue gathers the commands that arrive during a commit into the next one.
type queue struct {
	filled, emptied chan struct{}

	mu     sync.Mutex
	msgs   []store.Message
	bytes  int
	behind uint64
	// tookFull is when the last batch was taken, if that was full, and took its length.
	tookFull time.Time
	took     int
	// pace is the time for one command, as the last batch showed. It is 0 unless that was full,
	// because a small batch says little about a large one.
	pace time.Duration
}

func newQueue() *queue {
	return &queue{filled: make(chan struct{}, 1), emptied: make(chan struct{}, 1)}
}

// push adds a message, and waits while the batch is full.
func (q *queue) push(ctx context.Context, m store.Message, behind uint64) error {
	q.mu.Lock()
	q.msgs, q.bytes, q.behind = append(q.msgs, m), q.bytes+len(m.Data), behind
	full := q.full()
	q.mu.Unlock()
	signal(q.filled)
	for full {
		select {
		case <-q.emptied:
		case <-ctx.Done():
			return ctx.Err()
		}
		q.mu.Lock()
		full = q.full()
		q.mu.Unlock()
	}
	return nil
}

func (q *queue) full() bool { return len(q.msgs) >= batchMessages || q.bytes >= batchBytes }

func (q *queue) take() []store.Message {
	q.mu.Lock()
	defer q.mu.Unlock()
	msgs, now := q.msgs, time.Now()
	q.pace = 0
	if !q.tookFull.IsZero() {
		q.pace = now.Sub(q.tookFull) / time.Duration(q.took)
	}
	q.tookFull, q.took = time.Time{}, len(msgs)
	if q.full() {
		q.tookFull = now
	}
	q.msgs, q.bytes = make([]store.Message, 0, len(msgs)), 0
	signal(q.emptied)
	return msgs
}

// backlogged reports whether the inbox holds much more than is being worked on.
func (q *queue) backlogged() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.behind > 2*batchMessages
}

// backlog estimates how long the commands that wait will take.
func (q *queue) backlog() time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.pace * time.Duration(uint64(len(q.msgs))+q.behind)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
