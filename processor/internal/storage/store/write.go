package store

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"
)

const (
	// On one replica the server stages a batch in files of its own, which costs as
	// much as this many single writes. On several it costs nothing extra.
	batchPaysFrom = 16

	wrongLastSequenceInFlight jetstream.ErrorCode = 10164
	// storedOverhead bounds what the broker and the headers of a write add to a message.
	storedOverhead = 256
)

// errFull has the broker's own words.
var errFull = errors.New("maximum bytes exceeded")

// write is one call's messages, and then its result.
type write struct {
	guard  Guard
	msgs   []Message
	atomic bool

	seq  uint64
	err  error
	done chan struct{}
}

// Append implements Stream.
func (s *JetStream) Append(ctx context.Context, guard Guard, msgs ...Message) (uint64, error) {
	w := &write{guard: guard, msgs: msgs, atomic: true}
	if len(msgs) == 1 {
		return s.send(ctx, w)
	}
	return s.sendShared(ctx, w)
}

// AppendEach implements Stream.
func (s *JetStream) AppendEach(ctx context.Context, guard Guard, msgs ...Message) (uint64, error) {
	return s.sendShared(ctx, &write{guard: guard, msgs: msgs})
}

// sendShared lets the writes that arrive during one batch share the next, so that the
// partitions of an instance pay a batch's fixed cost once between them.
func (s *JetStream) sendShared(ctx context.Context, w *write) (uint64, error) {
	if !s.single {
		return s.send(ctx, w)
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	w.done = make(chan struct{})
	s.mu.Lock()
	s.waiting = append(s.waiting, w)
	s.mu.Unlock()
	for {
		select {
		case <-w.done:
			return w.seq, w.err
		case s.sending <- struct{}{}:
			select {
			case <-w.done:
			default:
				s.flush(context.WithoutCancel(ctx), s.takeWaiting())
			}
			<-s.sending
		}
	}
}

// takeWaiting returns the first waiting writes that fit in one batch.
func (s *JetStream) takeWaiting() (taken []*write) {
	s.mu.Lock()
	defer s.mu.Unlock()
	count, bytes := 0, 0
	for len(s.waiting) > 0 && bytes < BatchBytes {
		w := s.waiting[0]
		count += len(w.msgs)
		if count > MaxBatch && taken != nil {
			break
		}
		for _, m := range w.msgs {
			bytes += len(m.Data)
		}
		taken, s.waiting[0], s.waiting = append(taken, w), nil, s.waiting[1:]
	}
	return taken
}

func (s *JetStream) flush(ctx context.Context, writes []*write) {
	count, atomic := 0, false
	for _, w := range writes {
		count, atomic = count+len(w.msgs), atomic || w.atomic
	}
	if !atomic && count < batchPaysFrom {
		for _, w := range writes {
			for i := 0; i < len(w.msgs) && w.err == nil; i++ {
				w.seq, w.err = s.send(ctx, &write{guard: w.guard, msgs: w.msgs[i : i+1]})
			}
			close(w.done)
		}
		return
	}
	last, err := s.send(ctx, writes...)
	for _, w := range writes {
		count -= len(w.msgs)
		w.seq, w.err = last-uint64(count), err
		if errors.Is(err, ErrConflict) && len(writes) > 1 { // nothing is stored, and only some are at fault
			w.seq, w.err = s.send(ctx, w)
		}
		close(w.done)
	}
}

// send stores all the writes' messages or none, and returns the last one's sequence.
func (s *JetStream) send(ctx context.Context, writes ...*write) (uint64, error) {
	if s.full.Load() {
		if err := s.checkRoom(ctx, writes); err != nil {
			return 0, err
		}
	}
	if err := s.checkSuspects(ctx); err != nil {
		return 0, err
	}
	seq, err := s.publish(ctx, writes)
	if err != nil && s.bucket && !errors.Is(err, ErrConflict) {
		s.suspect(writes)
	}
	return seq, err
}

func (s *JetStream) publish(ctx context.Context, writes []*write) (uint64, error) {
	total := 0
	for _, w := range writes {
		total += len(w.msgs)
	}
	out := nats.Msg{Header: nats.Header{}}
	batchID, sent := []string{nuid.Next()}, 0
	for _, w := range writes {
		for i, m := range w.msgs {
			out.Subject, out.Data = s.destination(s.actual(m.Subject)), m.Data
			clear(out.Header)
			maps.Copy(out.Header, m.Header)
			if i == 0 && w.guard.Subject != "" {
				out.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(w.guard.Seq, 10))
				out.Header.Set(jetstream.ExpectedLastSubjSeqSubjHeader, s.actual(w.guard.Subject))
			}
			sent++
			if total > 1 {
				out.Header["Nats-Batch-Id"] = batchID
				out.Header.Set("Nats-Batch-Sequence", strconv.Itoa(sent))
			}
			if sent < total {
				if err := s.conn.PublishMsg(&out); err != nil {
					return 0, s.failed("write to", err)
				}
			}
		}
	}
	if total > 1 {
		out.Header.Set("Nats-Batch-Commit", "1")
	}
	var ack struct {
		Seq   uint64              `json:"seq"`
		Error *jetstream.APIError `json:"error"`
	}
	switch err := s.request(ctx, &out, total, &ack); {
	case err != nil || ack.Error == nil:
		return ack.Seq, s.failed("write to", err)
	case ack.Error.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence, ack.Error.ErrorCode == wrongLastSequenceInFlight:
		return 0, s.failed("write to", ErrConflict)
	default:
		if strings.Contains(ack.Error.Description, errFull.Error()) {
			s.full.Store(true)
		}
		return 0, s.failed("write to", ack.Error)
	}
}

// checkRoom keeps a write from being tried again and again on a stream that is at its
// cap, since plain subscribers hear every attempt.
func (s *JetStream) checkRoom(ctx context.Context, writes []*write) error {
	info, err := s.info(ctx, false)
	if err != nil {
		return err
	}
	room := info.maxBytes - int64(info.Bytes)
	for _, w := range writes {
		for _, m := range w.msgs {
			room -= int64(m.Size() + storedOverhead)
		}
	}
	if info.maxBytes > 0 && room < 0 {
		return s.failed("write to", errFull)
	}
	s.full.Store(info.maxBytes > 0 && room < BatchBytes)
	return nil
}
