package store

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
)

const markVersion = 1

// Position is a place in a partition's journal: an event of an entry of a commit.
type Position struct {
	Commit uint64 `json:"commit"`
	Entry  int    `json:"entry,omitzero"`
	Event  int    `json:"event,omitzero"`
}

// Before reports whether p comes earlier than other.
func (p Position) Before(other Position) bool {
	if p.Commit != other.Commit {
		return p.Commit < other.Commit
	}
	return p.Entry < other.Entry || p.Entry == other.Entry && p.Event < other.Event
}

// Mark is the message on a fence's subject. It says how far a stream has followed the journal.
type Mark struct {
	Version int `json:"version"`
	// Epoch is the journal sequence at which the writer claimed the partition.
	Epoch uint64 `json:"epoch"`
	Progress
	// Since is the sequence after which a Put may have gone beyond Next.
	// It is stored only by a claim; otherwise it is the mark's own sequence.
	Since uint64 `json:"since,omitzero"`
}

// Progress is the part of a Mark that its owner moves.
type Progress struct {
	// Next is the first position whose effects this stream may still lack.
	Next Position `json:"next"`
	// Tip, Inbox and Timer are the journal's last commit, its inbox position and the last
	// timer when the mark was written. They are the proof if a stream loses its end.
	Tip   uint64 `json:"tip,omitzero"`
	Inbox uint64 `json:"inbox,omitzero"`
	Timer Timer  `json:"timer,omitzero"`
}

// Timer is a message in the timers stream, which stays there until Due, in Unix milliseconds.
type Timer struct {
	Seq uint64 `json:"seq" cbor:"1,keyasint"`
	Due int64  `json:"due" cbor:"2,keyasint"`
}

// ReadMark decodes a fence's message. The zero Message gives the zero Mark.
func ReadMark(m Message) (Mark, error) {
	var mark Mark
	if m.Seq == 0 && !m.Damaged() {
		return mark, nil
	}
	err := json.Unmarshal(m.Data, &mark)
	if err := CheckVersion(m.Subject, mark.Version, markVersion, err); err != nil {
		return Mark{}, err
	}
	if mark.Since == 0 {
		mark.Since = m.Seq
	}
	return mark, nil
}

// Fence is one owner's right to write a partition's share of a stream. Each write
// expects the owner's latest mark, so all of them fail once a successor claims it.
// After any error the Fence must be dropped.
type Fence struct {
	stream    Stream
	guard     Guard
	mark      Mark
	lastWrite uint64
}

// Claim takes the fence on subject from any earlier epoch.
func Claim(ctx context.Context, stream Stream, subject string, epoch uint64) (*Fence, error) {
	return claim(ctx, stream, subject, epoch, false)
}

// ClaimFromStart is Claim, and in the same write moves the mark back to the journal's start.
func ClaimFromStart(ctx context.Context, stream Stream, subject string, epoch uint64) (*Fence, error) {
	return claim(ctx, stream, subject, epoch, true)
}

func claim(ctx context.Context, stream Stream, subject string, epoch uint64, restart bool) (*Fence, error) {
	last, err := Last(ctx, stream, subject)
	if err != nil {
		return nil, err
	}
	mark, err := ReadMark(last)
	if err != nil {
		return nil, err
	}
	if mark.Epoch > epoch {
		return nil, fmt.Errorf("%s is at epoch %d, ahead of the journal's %d: %w", subject, mark.Epoch, epoch, ErrConflict)
	}
	mark.Version, mark.Epoch = markVersion, epoch
	if restart {
		mark.Next = Position{}
	}
	fence := &Fence{stream: stream, guard: Guard{subject, last.Seq}}
	return fence, fence.write(ctx, mark, nil)
}

// ResetMark replaces a mark that is damaged or cannot be trusted. No owner may be at work.
func ResetMark(ctx context.Context, stream Stream, subject string) error {
	data, err := json.Marshal(Mark{Version: markVersion})
	if err == nil {
		_, err = stream.Append(ctx, Guard{}, Message{Subject: subject, Data: data})
	}
	return err
}

// Mark returns the latest mark.
func (f *Fence) Mark() Mark { return f.mark }

// LastWrite returns the sequence of the owner's latest write.
func (f *Fence) LastWrite() uint64 { return f.lastWrite }

// Fresh is the guard for a read that must see all of the owner's writes.
func (f *Fence) Fresh() Guard { return Guard{f.guard.Subject, f.lastWrite} }

// Advance stores any number of messages in order, and then moves the mark. After an
// error, the first ones may be stored.
func (f *Fence) Advance(ctx context.Context, to Progress, msgs ...Message) error {
	for n := BatchLen(msgs); n < len(msgs); n = BatchLen(msgs) {
		if err := f.Put(ctx, msgs[:n]...); err != nil {
			return err
		}
		msgs = msgs[n:]
	}
	return f.write(ctx, Mark{Version: markVersion, Epoch: f.mark.Epoch, Progress: to}, msgs)
}

// Put stores any number of messages in order, and leaves the mark where it is.
// After an error, the first ones may be stored.
func (f *Fence) Put(ctx context.Context, msgs ...Message) (err error) {
	for len(msgs) > 0 && err == nil {
		n := BatchLen(msgs)
		f.lastWrite, err = f.stream.AppendEach(ctx, f.guard, msgs[:n]...)
		msgs = msgs[n:]
	}
	return err
}

func (f *Fence) write(ctx context.Context, mark Mark, msgs []Message) error {
	data, err := json.Marshal(mark)
	if err != nil {
		return err
	}
	seq, err := f.stream.Append(ctx, f.guard, append(msgs[:len(msgs):len(msgs)], Message{Subject: f.guard.Subject, Data: data})...)
	if err != nil {
		return err
	}
	f.mark, f.guard.Seq, f.lastWrite = mark, seq, seq
	return nil
}
