package partition

import (
	"context"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

// Claim takes a partition from any earlier owner, refolds what the snapshots lack,
// and publishes whatever that owner committed and did not publish.
//
// inboxEnd returns the inbox's last sequence. It is below the committed one only if
// the inbox was made anew, and reading then starts over.
func Claim(ctx context.Context, env *Env, index int, inboxEnd func(context.Context) (uint64, error)) (*Partition, error) {
	p := newPartition(env, index)
	if err := p.claimJournal(ctx, inboxEnd); err != nil {
		return nil, err
	}
	var err error
	if p.cursor, err = store.Claim(ctx, p.Streams.Events, p.subjects.Cursor, p.head); err != nil {
		return nil, err
	}
	if p.secrets, err = store.Claim(ctx, p.Streams.Secrets, p.subjects.SecretsFence, p.head); err != nil {
		return nil, err
	}
	if p.sessions, err = store.Claim(ctx, p.Streams.Sessions, p.subjects.Checkpoint, p.head); err != nil {
		return nil, err
	}
	p.wroteCursor, p.wroteCheckpoint = p.Now(), p.Now()
	return p, p.refoldTail(ctx)
}

func (p *Partition) claimJournal(ctx context.Context, inboxEnd func(context.Context) (uint64, error)) error {
	m, err := store.Last(ctx, p.Streams.Journal, p.subjects.Journal)
	if err != nil {
		return err
	}
	last, err := journal.Read(m)
	if err != nil {
		return err
	}
	end, err := inboxEnd(ctx)
	if err != nil {
		return err
	}
	if end < last.Inbox {
		p.log.Warn().Msg("the inbox is behind the journal, so it was restored or made anew; reading it from its start")
		last = journal.Commit{}
	}
	p.head, p.taken = m.Seq, last.Inbox
	for _, h := range last.Held {
		p.holds.byUser[h.User] = &hold{from: h.From}
	}
	return p.appendJournal(ctx, nil)
}

// refoldTail folds the commits since the checkpoint. An owner publishes each commit
// before it writes the next, so only the last one can have events outstanding.
func (p *Partition) refoldTail(ctx context.Context) error {
	var last commit
	var lastSeq uint64
	err := p.Streams.Journal.Scan(ctx, p.subjects.Journal, p.sessions.Mark().Next.Commit, p.head, func(m store.Message) error {
		stored, err := journal.Read(m)
		if err != nil || len(stored.Records) == 0 {
			return err
		}
		if err := p.relieve(ctx); err != nil {
			return err
		}
		last, lastSeq = commit{}, m.Seq
		return p.refold(ctx, m, stored, &last)
	})
	if err != nil {
		return err
	}
	if err := p.findPublished(ctx, lastSeq, last.effects); err != nil {
		return err
	}
	if err := p.finish(ctx, lastSeq, &last); err != nil {
		return err
	}
	p.folded, p.published = p.head, store.Position{Commit: p.head}
	for place := p.cache.unsaved.Front(); place != nil; place = place.Next() {
		p.dropClosedOriginals(place.Value.(*slot))
	}
	return nil
}

// refold applies a stored commit to the users whose snapshots lack it.
func (p *Partition) refold(ctx context.Context, m store.Message, stored journal.Commit, c *commit) error {
	rules, err := p.History.Rules(ctx, stored.Settings)
	if err != nil {
		return err
	}
	refs := make([]keyring.Ref, len(stored.Records))
	for i, record := range stored.Records {
		refs[i] = record.User
	}
	if err := p.load(ctx, refs); err != nil {
		return err
	}
	for _, record := range stored.Records {
		s := p.cache.slots[record.User]
		entry, out, err := p.buckets.Refold(ctx, p.sessions.Fresh(), s.User, users.Journaled{Record: record, Commit: m.Seq, Rules: rules})
		if err != nil {
			return err
		}
		p.checkDamage(s)
		if entry == nil {
			c.effects = append(c.effects, effect{})
			continue
		}
		c.addEffect(s, entry, &out, m.Time)
		if record.Generation != 0 {
			c.changed = append(c.changed, s)
			p.schedule(s, entry.Time)
		}
	}
	p.markFolded(m.Seq, c.changed)
	return nil
}
