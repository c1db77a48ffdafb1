package rpc

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Answer is a handler's way to its caller. It is for one goroutine.
type Answer[Item any] struct{ *answer }

// Send adds an item. It waits while the caller is behind, and fails once it has gone.
func (a Answer[Item]) Send(item Item) (err error) {
	data, raw := any(item).(jsontext.Value)
	if !raw {
		data, err = json.Marshal(item, Lenient)
		if err != nil {
			return err
		}
	}
	a.unsent = append(append(a.unsent, data...), '\n')
	return a.flush(partBytes)
}

// Progress says what share of the work is done, and sends the items so far.
func (a Answer[Item]) Progress(done float64) error {
	a.done.Store(math.Float64bits(done))
	return a.flush(1)
}

// answer holds at most three parts beside the item in hand.
type answer struct {
	id      string
	ctx     context.Context
	stop    context.CancelFunc
	abandon *time.Timer

	unsent []byte
	done   atomic.Uint64
	// parts is closed once result and err are set.
	parts  chan []byte
	result []byte
	err    error
}

// flush hands parts over while at least atLeast bytes are unsent.
func (a *answer) flush(atLeast int) error {
	for len(a.unsent) >= atLeast {
		n := min(len(a.unsent), partBytes)
		select {
		case a.parts <- a.unsent[:n:n]:
			a.unsent = a.unsent[n:]
		case <-a.ctx.Done():
			return a.ctx.Err()
		}
	}
	return a.ctx.Err()
}

func (a *answer) finish(result any, err error) {
	a.err = err
	if a.flush(1) != nil && err == nil {
		a.err = a.ctx.Err()
	}
	if a.err == nil {
		a.result, a.err = json.Marshal(result, json.Deterministic(true))
	}
	close(a.parts)
}
