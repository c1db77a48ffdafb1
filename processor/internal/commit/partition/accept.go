package partition

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// Losses returns the loss that stops each partition, if any does.
func Losses(ctx context.Context, env *Env) (losses []Loss, err error) {
	for index := range env.Settings.Processor.Partitions {
		err := Inspect(ctx, env, index)
		if loss, ok := errors.AsType[*Loss](err); ok {
			losses = append(losses, *loss)
		} else if err != nil {
			return nil, err
		}
	}
	return losses, nil
}

// AcceptLosses lets the stopped partitions go on with what is left, at their next claim.
// It can be repeated after an error.
func AcceptLosses(ctx context.Context, env *Env, losses []Loss) error {
	partitions, found := make([]*Partition, len(losses)), make([]*marks, len(losses))
	var lastCommit uint64
	for i, loss := range losses {
		p := newPartition(env, loss.Partition)
		m, err := p.readMarks(ctx)
		if err == nil {
			err = p.findLastEvent(ctx, m, -1)
		}
		if err != nil {
			return err
		}
		partitions[i], found[i], lastCommit = p, m, max(lastCommit, m.commits())
	}
	// Snapshots and marks name commits by sequence, so no sequence may be used again.
	if err := skipTo(ctx, env, lastCommit+1); err != nil {
		return err
	}
	for i, p := range partitions {
		if err := p.accept(ctx, found[i]); err != nil {
			return err
		}
		p.reportLoss(losses[i].Stream, losses[i].Proof+"; an operator accepted it")
	}
	return nil
}

// skipTo makes the journal's next sequence at least seq.
func skipTo(ctx context.Context, env *Env, seq uint64) error {
	stream, subject := env.Streams.Journal, store.Names{Namespace: env.Settings.Namespace}.Filler()
	end, err := stream.End(ctx)
	if err != nil || end+1 >= seq {
		return err
	}
	if end == 0 { // a purge beyond the end moves it
		return stream.Purge(ctx, "", seq)
	}
	for end+1 < seq {
		end, err = stream.AppendEach(ctx, store.Guard{}, slices.Repeat([]store.Message{{Subject: subject}}, int(min(seq-end-1, store.MaxBatch-1)))...)
		if err != nil {
			return err
		}
	}
	return stream.Purge(ctx, subject, end+1)
}

// accept writes a commit that agrees with all that is left, and tells the next owner to recover.
func (p *Partition) accept(ctx context.Context, m *marks) error {
	last := m.last
	if slices.Contains(m.damaged, journalStream) {
		passOver := func(error) error { return nil }
		end, err := p.Streams.Journal.End(ctx)
		if err == nil {
			err = journal.Scan(ctx, p.Streams.Journal, p.subjects.Journal, m.checkpoint.Next.Commit, end, passOver, func(_ store.Message, c journal.Commit) error {
				last = c
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	for _, f := range p.fences(m) {
		// With no checkpoint, the next owner refolds all that the journal has.
		if slices.Contains(m.damaged, f.name) || f.name == sessionsStream && f.mark.message.Seq < last.Written.Sessions {
			if err := store.ResetMark(ctx, f.stream, f.subject); err != nil {
				return err
			}
		}
	}
	// Commands whose events went out are not folded again, since a tool would run twice.
	next := journal.Commit{
		Inbox: max(last.Inbox, m.cursor.Inbox, m.lastEvent.inbox), InboxTime: last.InboxTime,
		Settings: p.config.ID, Previous: m.tip.Seq, Recovering: true,
	}
	if next.Inbox > last.Inbox {
		next.InboxTime = max(m.cursor.message.Time.UnixNano(), m.lastEvent.stored.UnixNano())
	}
	if m.commits() <= m.tip.Seq { // otherwise they may have been taken up since
		next.Held = last.Held
	}
	message, err := next.Message(p.subjects.Journal)
	if err != nil {
		return err
	}
	guard := store.Guard{Subject: message.Subject, Seq: m.tip.Seq}
	if m.tip.Damaged() { // the broker can check no guard against it
		guard = store.Guard{}
	}
	_, err = p.Streams.Journal.Append(ctx, guard, message)
	return err
}

// recover ends the recovery from an accepted loss. No user's events will use a number
// again that the output shows, and no later claim reads the journal before this point.
func (p *Partition) recover(ctx context.Context) error {
	published := map[keyring.Ref]uint64{}
	err := p.Streams.Events.Scan(ctx, p.allEvents(), 1, 0, func(m store.Message) error {
		if _, own := p.placeOf(m); own {
			if e, err := events.DecodeEvent(m.Data); err == nil && e.Seq > 0 {
				ref := p.Ring.Ref(e.UserID)
				published[ref] = max(published[ref], e.Seq)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for refs := range slices.Chunk(slices.SortedFunc(maps.Keys(published), keyring.Ref.Compare), largestRound) {
		if err := p.evictOverBudget(ctx); err != nil {
			return err
		}
		if err := p.load(ctx, refs); err != nil {
			return err
		}
		for _, ref := range refs {
			p.skipEvents(p.cache.users[ref], published[ref])
		}
	}
	if err := p.Release(ctx); err != nil {
		return err
	}
	p.recovering = false
	p.log.Info().Msg("recovered from the accepted loss")
	return p.appendJournal(ctx, nil)
}

// skipEvents makes a user's next event come after seq.
func (p *Partition) skipEvents(s *cached, seq uint64) {
	switch {
	case s.State != nil && s.State.Seq() < seq:
		s.State.SkipTo(seq)
		p.markFolded(p.tip, []*cached{s})
	case s.State == nil && s.Damage == nil && s.Secrets.Seq < seq:
		s.Secrets.Seq = seq
		p.secretsChanged(s)
	}
}
