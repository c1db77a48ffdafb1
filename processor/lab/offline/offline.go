// Package offline folds a file of commands with the same code as the service, but with no broker.
//
// One goroutine reads, each core folds its share of the users, and the caller
// writes. The output does not depend on the number of cores: before each line
// come the timers that its time sets off, in order of time and user.
package offline

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/runners/embedder"
	"github.com/turnfold/turnfold/state"
)

// batchesInFlight bounds the memory between reading and writing.
const batchesInFlight = 4

// Run folds the commands and transcripts of in, writes the events to out as JSON Lines, and
// returns how many of them are rejections.
func Run(ctx context.Context, s *settings.Settings, in io.Reader, out io.Writer, log zerolog.Logger) (rejected int, err error) {
	model, err := embedder.Open(s.Embedding)
	if err != nil {
		return 0, err
	}
	rules, err := state.NewRules(s, model)
	if err != nil {
		return 0, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	// A send never blocks for long: no queue can hold more batches than pending does.
	queues := make([]chan *batch, runtime.GOMAXPROCS(0))
	for i := range queues {
		queues[i] = make(chan *batch, batchesInFlight+1)
		go newShard(rules, i, len(queues)).run(queues[i])
	}
	pending := make(chan *batch, batchesInFlight)
	var readErr error
	go func() {
		defer close(pending)
		readErr = read(&toolRules{settings: s, embedder: model, plain: rules}, in, func(b *batch) bool {
			embed(ctx, rules, model, b, log)
			b.folded = make(chan []folded, len(queues))
			select {
			case pending <- b:
			case <-ctx.Done():
				return false
			}
			for _, queue := range queues {
				queue <- b
			}
			return true
		})
		for _, queue := range queues {
			close(queue)
		}
	}()

	writer := bufio.NewWriterSize(out, 256<<10)
	for {
		select {
		case <-ctx.Done():
			return rejected, ctx.Err()
		case b, more := <-pending:
			if !more {
				return rejected, cmp.Or(ctx.Err(), readErr)
			}
			rejected += write(writer, b)
			if err := writer.Flush(); err != nil {
				return rejected, fmt.Errorf("write events: %w", err)
			}
		}
	}
}

// embed fetches a batch's vectors if the embedder is remote. A turn that gets none goes on with no topic change.
func embed(ctx context.Context, rules *state.Rules, model embedding.Embedder, b *batch, log zerolog.Logger) {
	if _, local := model.(embedding.Local); local {
		return
	}
	inputs := make([]*state.Input, len(b.inputs))
	for i := range b.inputs {
		inputs[i] = &b.inputs[i].Input
	}
	if err := embedder.Fill(ctx, model, rules, inputs); err != nil && !errors.Is(err, embedder.ErrPaused) {
		log.Warn().Err(err).Msg("going on without vectors: no topic changes, and recall by words alone")
	}
}

// write waits for every shard's part of a batch and writes them in order. The writer keeps its first error for Flush.
func write(writer *bufio.Writer, b *batch) (rejected int) {
	var all []folded
	for range cap(b.folded) {
		all = append(all, <-b.folded...)
	}
	slices.SortStableFunc(all, func(a, b folded) int {
		return cmp.Or(a.index-b.index, cmp.Compare(a.due, b.due), cmp.Compare(a.user, b.user))
	})
	for _, f := range all {
		for _, event := range f.events {
			if event.Abridged {
				continue
			}
			_, _ = writer.Write(event.JSON)
			_ = writer.WriteByte('\n')
			if event.Type == events.Rejected {
				rejected++
			}
		}
	}
	return rejected
}
