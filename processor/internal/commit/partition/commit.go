package partition

import (
	"context"
	"slices"
	"time"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

const (
	// maxCommitBytes leaves room under the broker's 1 MiB for the holds and headers.
	maxCommitBytes = 1<<20 - maxHeldUsers*holdOverhead - 8<<10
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
	changed []*slot
	// erasure or forgetting is set if the commit is one.
	erasure    *erasure
	forgetting *forgetting
	expired    []byte
	// usedTimers and needsSecrets say what must be stored ahead of the journal.
	usedTimers, needsSecrets bool
}

// effect is the events of one entry.
type effect struct {
	slot          *slot
	userID, trace string
	events        []state.Output
	arrived       time.Time
}

// record seals an outcome into the open commit, first committing that if it is full.
func (p *Partition) record(ctx context.Context, s *slot, out *state.Outcome, arrived time.Time) error {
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
	if keyless := s.Key == nil || s.Secrets.Aside; !entry.Erases() && (!keyless || !entry.Rejected()) {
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
	p.open.addEffect(s, entry, out, arrived)
	return nil
}

func (c *commit) addEffect(s *slot, entry *state.Entry, out *state.Outcome, arrived time.Time) {
	c.effects = append(c.effects, effect{s, entry.UserID, entry.Trace, out.Events, arrived})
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

// prepareSecrets gives a user without a key the next generation's.
func (p *Partition) prepareSecrets(s *slot, newOriginals bool) (err error) {
	if s.Key != nil && !newOriginals {
		return nil
	}
	if s.Key == nil {
		s.Secrets.Generation, s.Secrets.Born = s.Secrets.Generation+1, p.head
		s.Key, s.Secrets.Key, err = p.Ring.NewKey(s.Ref)
	}
	p.secretsChanged(s)
	p.open.needsSecrets = true
	return err
}

// commit makes the open commit durable and publishes its events.
func (p *Partition) commit(ctx context.Context) error {
	c := &p.open
	if len(c.records) == 0 && p.taken == p.committed && slices.Equal(p.holds.recorded(), p.committedHolds) {
		return nil
	}
	if c.needsSecrets {
		if err := p.saveSecrets(ctx); err != nil {
			return err
		}
	}
	if c.usedTimers { // the commit consumes their ticks, so their successors must exist
		if err := p.unarmed.Arm(ctx, p.Streams.Timers, p.subjects); err != nil {
			return err
		}
	}
	if len(c.expired) > 0 {
		if err := p.Archive(ctx, c.expired); err != nil {
			return err
		}
	}
	if err := p.appendJournal(ctx, c.records); err != nil {
		return err
	}
	p.Metrics.CommitEntries.Observe(float64(len(c.records)))
	p.Metrics.CommitBytes.Observe(float64(c.bytes))
	p.markFolded(p.head, c.changed)
	err := p.finish(ctx, p.head, c)
	p.open = commit{}
	return err
}

func (p *Partition) appendJournal(ctx context.Context, records []journal.Record) error {
	held := p.holds.recorded()
	m, err := journal.Commit{Inbox: p.taken, Held: held, Settings: p.config.ID, Records: records}.Message(p.subjects.Journal)
	if err != nil {
		return err
	}
	if p.head, err = p.Streams.Journal.Append(ctx, store.Guard{Subject: m.Subject, Seq: p.head}, m); err != nil {
		return err
	}
	p.committed, p.committedHolds, p.wroteJournal = p.taken, held, p.Now()
	return nil
}

// markFolded notes that the cache now reflects a commit.
func (p *Partition) markFolded(seq uint64, changed []*slot) {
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

func (p *Partition) secretsChanged(s *slot) {
	if !s.secretsUnsaved {
		s.secretsUnsaved = true
		p.unsavedSecrets = append(p.unsavedSecrets, s)
	}
}

func (p *Partition) saveSecrets(ctx context.Context) error {
	msgs := make([]store.Message, len(p.unsavedSecrets))
	for i, s := range p.unsavedSecrets {
		var err error
		if msgs[i], err = p.buckets.SecretsMessage(s.User); err != nil {
			return err
		}
		s.secretsUnsaved = false
	}
	p.unsavedSecrets = nil
	return p.secrets.Put(ctx, msgs...)
}
