package partition

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

const (
	// maxCommitBytes leaves room under the broker's 1 MiB for the holds and headers.
	maxCommitBytes = 1<<20 - maxHeldUsers*journal.HoldBytes - 8<<10
	// sealOverhead is AES-GCM's nonce and tag.
	sealOverhead = 28
)

// commit is a journal message in the making, and what follows from it.
type commit struct {
	records []journal.Record
	// effects has one element for each record.
	effects            []effect
	bytes, eventsBytes int
	// changed are the users whose snapshot will lack this commit.
	changed []*cached
	// erasure or forgetting is set if the commit is one.
	erasure    *erasure
	forgetting *forgetting
	expired    []byte
	// usedTimers and needsSecrets say what must be stored ahead of the journal.
	usedTimers, needsSecrets bool
}

// effect is the events of one entry.
type effect struct {
	user    *cached
	entry   *state.Entry
	events  []state.Output
	arrived time.Time
	// position is the command's sequence in the inbox, or 0.
	position uint64
}

// record seals an outcome into the open commit, first committing that if it is full.
func (p *Partition) record(ctx context.Context, s *cached, out *state.Outcome, in *state.Input) error {
	entry := out.Entry
	p.entryBuffer = entry.Append(p.entryBuffer[:0])
	size := len(p.entryBuffer) + sealOverhead + journal.RecordOverhead
	if p.open.bytes+size > maxCommitBytes || p.open.eventsBytes > store.BatchBytes {
		// The state is ahead of the journal until the caller returns, which is safe
		// because only Maintain takes snapshots.
		if err := p.commit(ctx); err != nil {
			return err
		}
	}

	record := journal.Record{User: s.Ref}
	key := p.Ring.Shared()
	if keyless := s.Key == nil || s.Secrets.Quarantine; !entry.Erases() && (!keyless || !entry.OnlyRejects()) {
		if err := p.prepareSecrets(s, out.OriginalsChanged); err != nil {
			return err
		}
		key, record.Generation = s.Key, s.Secrets.Generation
		s.Active = max(s.Active, entry.Time.UnixMilli())
		p.open.changed = append(p.open.changed, s)
	}
	record.Sealed = key.Seal(s.Ref, p.entryBuffer)

	p.open.records = append(p.open.records, record)
	p.open.bytes += size
	p.open.expired = append(p.open.expired, out.Expired...)
	p.open.addEffect(s, entry, out, in.Time, in.Position)
	return nil
}

func (c *commit) addEffect(s *cached, entry *state.Entry, out *state.Outcome, arrived time.Time, position uint64) {
	c.effects = append(c.effects, effect{s, entry, out.Events, arrived, position})
	for _, output := range out.Events {
		c.eventsBytes += len(output.JSON)
	}
	if entry.Erases() {
		c.erasure = &erasure{s, entry}
	}
	if out.Forgetting != nil {
		c.forgetting = &forgetting{entry.UserID, out.Forgetting}
	}
}

// prepareSecrets has all that the user's next entry needs stored ahead of it: a user without
// a key gets the next generation's.
func (p *Partition) prepareSecrets(s *cached, newOriginals bool) (err error) {
	first := s.Active == 0
	if s.Key != nil && !newOriginals && !first {
		return nil
	}
	if first {
		s.Secrets.Born = p.tip
	}
	if s.Key == nil {
		s.Secrets.Generation++
		s.Key, s.Secrets.Key, err = p.Ring.NewKey(s.Ref)
	}
	p.secretsChanged(s)
	p.open.needsSecrets = true
	return err
}

// commit makes the open commit durable and publishes its events.
func (p *Partition) commit(ctx context.Context) error {
	c := &p.open
	held := p.holds.recorded()
	if len(c.records) == 0 && p.taken == p.committed.Inbox && slices.Equal(held, p.committed.Held) {
		return nil
	}
	if err := p.saveHolds(ctx); err != nil {
		return err
	}
	if c.needsSecrets {
		if err := p.saveSecrets(ctx); err != nil {
			return err
		}
	}
	if c.usedTimers { // the commit consumes their ticks, so their successors must exist
		if err := p.armTimers(ctx); err != nil {
			return err
		}
	}
	if len(c.expired) > 0 {
		if err := p.Archive(ctx, c.expired); err != nil {
			return err
		}
	}
	p.committed.Held = held
	if err := p.appendJournal(ctx, c.records); err != nil {
		return err
	}
	p.Metrics.CommitEntries.Observe(float64(len(c.records)))
	p.Metrics.CommitBytes.Observe(float64(c.bytes))
	p.markFolded(p.tip, c.changed)
	err := p.finish(ctx, p.tip, c)
	p.open = commit{}
	return err
}

// appendJournal writes the next commit. Its holds are those of p.committed.
func (p *Partition) appendJournal(ctx context.Context, records []journal.Record) error {
	if p.sessions != nil { // a claim passes on what the last commit said
		p.written.Secrets, p.written.Sessions, p.written.Events = p.secrets.LastWrite(), p.sessions.LastWrite(), p.cursor.LastWrite()
	}
	next := journal.Commit{
		Previous: p.tip, Inbox: p.taken, InboxTime: p.takenTime, Held: p.committed.Held,
		Settings: p.config.ID, Written: p.written, Recovering: p.recovering, Records: records,
	}
	m, err := next.Message(p.subjects.Journal)
	if err != nil {
		return err
	}
	seq, err := p.Streams.Journal.Append(ctx, store.Guard{Subject: m.Subject, Seq: p.tip}, m)
	if err != nil {
		return err
	}
	next.Records = nil
	p.tip, p.committed, p.wroteJournal = seq, next, p.Now()
	return nil
}

// armTimers hands the pending timers to the broker.
func (p *Partition) armTimers(ctx context.Context) error {
	last, err := p.unarmed.Arm(ctx, p.Streams.Timers, p.subjects)
	p.written.Timer = cmp.Or(last, p.written.Timer)
	return err
}

// markFolded notes that the cache now reflects a commit.
func (p *Partition) markFolded(seq uint64, changed []*cached) {
	for _, s := range changed {
		if s.State != nil {
			s.Commit = seq
			p.cache.markUnsaved(s, seq)
		}
	}
	p.folded = seq
}

// finish does all that follows from a stored commit. A successor repeats it.
func (p *Partition) finish(ctx context.Context, seq uint64, c *commit) error {
	var err error
	switch {
	case (store.Position{Commit: seq}).Before(p.published): // what comes before its first event is done
	case c.erasure != nil:
		err = p.erase(ctx, c.erasure)
	case c.forgetting != nil:
		err = p.deleteForgotten(ctx, c.forgetting)
	}
	if err != nil {
		return err
	}
	return p.publish(ctx, seq, c.effects)
}

func (p *Partition) secretsChanged(s *cached) {
	if !s.secretsUnsaved {
		s.secretsUnsaved = true
		p.unsavedSecrets = append(p.unsavedSecrets, s)
	}
}

func (p *Partition) saveSecrets(ctx context.Context) error {
	msgs := make([]store.Message, len(p.unsavedSecrets))
	for i, s := range p.unsavedSecrets {
		m, err := p.buckets.SecretsMessage(s.User)
		if err != nil {
			return err
		}
		if s.stranger {
			p.written.Users++
		}
		msgs[i], s.secretsUnsaved, s.stranger = m, false, false
	}
	p.unsavedSecrets = nil
	return p.secrets.Put(ctx, msgs...)
}
