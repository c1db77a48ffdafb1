package partition

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

// Claim takes a partition from any earlier owner, refolds what the snapshots lack,
// and publishes whatever that owner committed and did not publish. The error is a
// *Loss if a stream lacks what the partition stored there.
func Claim(ctx context.Context, env *Env, index int) (*Partition, error) {
	p := newPartition(env, index)
	m, err := p.readMarks(ctx)
	if err != nil {
		return nil, err
	}
	p.tip, p.recovering = m.tip.Seq, m.last.Recovering
	if err := p.compare(ctx, m); err != nil {
		return nil, p.confirm(ctx, err)
	}
	if err := p.claimStreams(ctx, m); err != nil {
		return nil, err
	}
	if err := p.cleanInterruptedSnapshots(ctx); err != nil {
		return nil, err
	}
	if err := p.refoldTail(ctx, m.last); err != nil {
		return nil, p.confirm(ctx, err)
	}
	if p.recovering {
		return p, p.recover(ctx)
	}
	return p, nil
}

// claimStreams fences out the former owner: first in the journal, whose new tip is the epoch.
func (p *Partition) claimStreams(ctx context.Context, m *marks) (err error) {
	p.taken, p.takenTime, p.written = m.last.Inbox, m.last.InboxTime, m.last.Written
	if m.checkpoint.Timer.Seq > p.written.Timer.Seq {
		p.written.Timer = m.checkpoint.Timer
	}
	if err := p.checkInbox(ctx); err != nil {
		return err
	}
	if err := p.checkTimers(ctx); err != nil {
		return err
	}
	p.committed.Held = m.last.Held
	if err := p.appendJournal(ctx, nil); err != nil {
		return err
	}
	claimSessions := store.Claim
	if m.refoldAll {
		claimSessions = store.ClaimFromStart
		p.log.Warn().Msg("the sessions bucket has lost snapshots; making them again from the journal")
	}
	p.cursor, err = store.Claim(ctx, p.Streams.Events, p.subjects.Cursor, p.tip)
	if err != nil {
		return err
	}
	p.secrets, err = store.Claim(ctx, p.Streams.Secrets, p.subjects.SecretsFence, p.tip)
	if err != nil {
		return err
	}
	p.sessions, err = claimSessions(ctx, p.Streams.Sessions, p.subjects.Checkpoint, p.tip)
	if err != nil {
		return err
	}
	p.wroteCursor, p.wroteCheckpoint, p.folded = p.Now(), p.Now(), p.sessions.Mark().Next.Commit
	return p.countUsers(ctx)
}

// countUsers notices a lost tombstone, which no snapshot or entry would show.
func (p *Partition) countUsers(ctx context.Context) error {
	if err := p.Streams.Secrets.Purge(ctx, p.rewrapEnd(), p.secrets.LastWrite()); err != nil { // it would count as a user
		return err
	}
	count, err := p.Streams.Secrets.CountSubjects(ctx, p.secrets.Fresh(), p.subjects.Secrets+"*")
	if err != nil {
		return err
	}
	if count < p.written.Users {
		p.reportLoss(secretsStream, fmt.Sprintf("the records of %d users are gone; one who had data is quarantined, and one who was erased starts again at seq 1", p.written.Users-count))
	}
	p.written.Users = count
	return nil
}

// checkInbox moves the inbox position back if the inbox has given its sequences out again.
func (p *Partition) checkInbox(ctx context.Context) error {
	if p.taken == 0 {
		return nil
	}
	known, err := p.Streams.Inbox.End(ctx)
	if err != nil {
		return err
	}
	newer, err := p.Streams.Inbox.Next(ctx, p.subjects.Inbox+">", store.Start{Time: time.Unix(0, p.takenTime+1).UTC()})
	if err != nil {
		return err
	}
	if newer.Seq != 0 && newer.Time.UnixNano() > p.takenTime {
		known = min(known, newer.Seq-1)
	}
	if known < p.taken {
		p.reportLoss(inboxStream, "the inbox was cut or made anew, and is read from there; any commands that still waited in it must be sent again")
		p.taken = known
	}
	return nil
}

// checkTimers looks for the partition's newest timer, unless that may have fired.
func (p *Partition) checkTimers(ctx context.Context) error {
	const clockSkew = time.Minute
	timer := p.written.Timer
	end, err := p.Streams.Timers.End(ctx)
	if err != nil || timer.Seq == 0 {
		return err
	}
	found, err := p.Streams.Timers.Next(ctx, p.subjects.Schedules+"*", store.Start{Seq: timer.Seq})
	if err == nil && (end < timer.Seq || found.Seq != timer.Seq && time.UnixMilli(timer.Due).After(p.Now().Add(clockSkew))) {
		p.reportLoss(timersStream, "timers are missing, so silent users' sessions will not close; `turnfold replay --rebuild` sets them again")
		p.written.Timer = store.Timer{}
	}
	return err
}

// cleanInterruptedSnapshots cleans up after snapshots that were stored in part. Only those come after the checkpoint's mark.
func (p *Partition) cleanInterruptedSnapshots(ctx context.Context) error {
	mark := p.sessions.Mark()
	if mark.Since == 0 {
		return nil
	}
	interrupted := map[keyring.Ref]bool{}
	err := p.Streams.Sessions.Scan(ctx, p.subjects.Sessions+"*.*", mark.Since+1, 0, func(m store.Message) error {
		token, _, _ := strings.Cut(strings.TrimPrefix(m.Subject, p.subjects.Sessions), ".")
		if ref, err := keyring.ParseRef(token); err == nil {
			interrupted[ref] = true
		}
		return nil
	})
	if err != nil || len(interrupted) == 0 {
		return err
	}
	return p.removeStrays(ctx, slices.SortedFunc(maps.Keys(interrupted), keyring.Ref.Compare))
}

// refoldTail folds the commits since the checkpoint. An owner publishes each commit
// before it writes the next, so only the last one can have events outstanding.
func (p *Partition) refoldTail(ctx context.Context, before journal.Commit) error {
	var last commit
	var lastSeq uint64
	err := journal.Scan(ctx, p.Streams.Journal, p.subjects.Journal, p.folded, p.tip, p.gapIsLoss, func(m store.Message, stored journal.Commit) error {
		if len(stored.Records) == 0 {
			return nil
		}
		if err := p.evictOverBudget(ctx); err != nil {
			return err
		}
		last, lastSeq = commit{}, m.Seq
		return p.refold(ctx, m, stored, &last)
	})
	if err != nil {
		return err
	}
	if err := p.excuseUnusedKeys(ctx, before); err != nil {
		return err
	}
	if err := p.findPublished(ctx, lastSeq, last.effects); err != nil {
		return err
	}
	if err := p.finish(ctx, lastSeq, &last); err != nil {
		return err
	}
	p.folded, p.published = p.tip, store.Position{Commit: p.tip}
	for place := p.cache.unsaved.Front(); place != nil; place = place.Next() {
		p.dropClosedOriginals(place.Value.(*cached))
	}
	return p.loadHolds(ctx)
}

// refold applies a stored commit to the users whose snapshots lack it.
func (p *Partition) refold(ctx context.Context, m store.Message, stored journal.Commit, c *commit) error {
	rules, err := p.History.Rules(ctx, stored.Settings)
	if errors.Is(err, store.ErrDamaged) && p.recovering {
		rules, err = p.config.Rules, nil
	}
	if err != nil {
		return p.settingsLoss(err)
	}
	refs := make([]keyring.Ref, len(stored.Records))
	for i, record := range stored.Records {
		refs[i] = record.User
	}
	if err := p.load(ctx, refs); err != nil {
		return err
	}
	for _, record := range stored.Records {
		s := p.cache.users[record.User]
		entry, out, err := p.buckets.Refold(ctx, p.sessions.Fresh(), s.User, users.Journaled{Record: record, Commit: m.Seq, Rules: rules})
		if err != nil {
			return err
		}
		if err := p.checkDamage(ctx, s); err != nil {
			return err
		}
		if entry == nil {
			c.effects = append(c.effects, effect{})
			continue
		}
		c.addEffect(s, entry, &out, m.Time, 0)
		if record.Generation != 0 {
			c.changed = append(c.changed, s)
			p.schedule(s, entry.Time)
		}
	}
	p.markFolded(m.Seq, c.changed)
	return nil
}
