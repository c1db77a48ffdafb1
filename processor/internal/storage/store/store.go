// Package store is Turnfold's view of JetStream: the streams and buckets of a
// namespace, and the few operations on them that the commit path is built from.
//
// Every write names the sequence that it expects on some subject, so that an
// instance which lost a partition without noticing cannot change anything.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// MaxBatch is how many messages one write holds: NATS's default limit.
	MaxBatch = 1000
	// BatchBytes is where a write is cut, well under what a stream will queue.
	BatchBytes = 8 << 20
)

// BatchLen returns how many of msgs fit in one write beside a fence's mark.
func BatchLen(msgs []Message) int {
	bytes := 0
	for i, m := range msgs {
		if i == MaxBatch-1 || bytes > BatchBytes {
			return i
		}
		bytes += len(m.Data)
	}
	return len(msgs)
}

// ErrConflict means that a guarded subject was not at the expected sequence.
var ErrConflict = errors.New("another instance wrote first")

// Message is a stored message, or one to store. The broker sets Seq and Time.
type Message struct {
	Subject string
	Header  nats.Header
	Data    []byte
	Seq     uint64
	Time    time.Time
}

// Damaged reports whether a fetch found a message that the broker cannot read. It has only a Subject.
func (m Message) Damaged() bool { return m.Subject != "" && m.Seq == 0 }

// Size returns the bytes that the message takes on the wire.
func (m Message) Size() int {
	return (&nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}).Size()
}

// Start is where a search begins: at Time if that is set, and otherwise at Seq.
type Start struct {
	Seq  uint64
	Time time.Time
}

// Guard is a subject and the sequence of its last message, 0 if it has none.
type Guard struct {
	Subject string
	Seq     uint64
}

// Stream is an ordered log of messages. An error from a write leaves it unknown
// whether the write happened.
type Stream interface {
	// Append stores msgs in one batch, provided that guard holds, and returns the last
	// one's sequence. The zero Guard always holds. A server that runs out of room
	// may store only the first ones.
	Append(ctx context.Context, guard Guard, msgs ...Message) (uint64, error)
	// AppendEach is Append for up to MaxBatch messages that may become visible one
	// by one, which makes a few of them cheaper.
	AppendEach(ctx context.Context, guard Guard, msgs ...Message) (uint64, error)
	// Fetch returns the last message of each subject that has one. It reads from
	// a replica that has reached fresh; with the zero Guard it may be stale.
	Fetch(ctx context.Context, fresh Guard, subjects ...string) (map[string]Message, error)
	// Scan visits the messages on filter from sequence from through to, which must
	// be a message on filter. With to = 0 it stops at the end of any replica. It
	// passes over messages that the broker cannot read.
	Scan(ctx context.Context, filter string, from, to uint64, visit func(Message) error) error
	// Next asks the stream's leader for the first message on filter from a start. It
	// returns the zero Message if there is none, or the broker cannot read it.
	Next(ctx context.Context, filter string, from Start) (Message, error)
	// Purge removes the messages on filter ("" for all) below sequence before.
	Purge(ctx context.Context, filter string, before uint64) error
	// Delete removes single messages. One that is gone already is no error.
	Delete(ctx context.Context, seqs ...uint64) error
	// CountSubjects asks the stream's leader, which must have reached fresh, how many subjects on filter have a message.
	CountSubjects(ctx context.Context, fresh Guard, filter string) (uint64, error)
	// End asks the stream's leader for its last sequence.
	End(ctx context.Context) (uint64, error)
}

// UpToNow returns the guard for a read that must see all that the stream's leader has.
// The subject should have a message, since an empty answer does not say how far a replica is.
func UpToNow(ctx context.Context, stream Stream, subject string) (Guard, error) {
	end, err := stream.End(ctx)
	return Guard{Subject: subject, Seq: end}, err
}

// Latest returns a subject's last message as the stream's leader has it, or the zero Message.
func Latest(ctx context.Context, stream Stream, subject string) (Message, error) {
	// A replica's empty answer does not say how far it is, so the leader must confirm that one.
	seen, err := Last(ctx, stream, subject)
	if err != nil {
		return Message{}, err
	}
	if seen.Seq == 0 {
		first, err := stream.Next(ctx, subject, Start{Seq: 1})
		if err != nil || first.Seq == 0 && !seen.Damaged() {
			return Message{}, err
		}
	}
	fresh, err := UpToNow(ctx, stream, subject)
	if err != nil {
		return Message{}, err
	}
	found, err := stream.Fetch(ctx, fresh, subject)
	return found[subject], err
}

// Last returns a subject's last message, possibly stale, or the zero Message.
func Last(ctx context.Context, stream Stream, subject string) (Message, error) {
	found, err := stream.Fetch(ctx, Guard{}, subject)
	return found[subject], err
}

// Deletion is the key-value marker that removes a key, and soon itself.
func Deletion(subject string) Message {
	return Message{Subject: subject, Header: nats.Header{"KV-Operation": {"DEL"}, nats.MsgTTLHdr: {"1m"}}}
}
