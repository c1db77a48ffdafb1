package replay

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const (
	// A batch is read while the one before is folded, and shares one fetch of keys.
	batchRecords, batchCommits, batchBytes = 8192, 1000, 8 << 20
	// roundRecords bounds the events that wait to be reported in order.
	roundRecords = 512
)

var errTooManyUsers = errors.New("the users do not fit in memory")

// Progress hears what share of the work is done. An error from it stops the work.
type Progress func(done float64) error

// within maps the progress of one step onto its span of the whole.
func (p Progress) within(from, to float64) Progress {
	return func(done float64) error { return p(from + done*(to-from)) }
}

// job is what a walk does with the journal.
type job struct {
	// from is the first commit to read.
	from uint64
	// filters asks [Source.walkSelected] to give each member the filter of what they have had forgotten.
	filters bool
	// fold gets each user's records in order, and different users' at once. What it
	// returns, unless nil, is called once for each record, in the journal's order.
	fold func(m *member, r *record) (report func() error)
	// finish, unless nil, is called for each share of the users at the journal's end.
	finish func(ctx context.Context, p *pass, progress Progress) error
}

// pass is one reading of the journal for a share of the users.
type pass struct {
	Source
	job
	share   share
	members map[keyring.Ref]*member
	bytes   int
	// read is the last commit folded, and reported the first record not yet reported.
	read     uint64
	reported store.Position
	// keysSeen is the last change to a key record that the members reflect.
	keysSeen uint64
}

func (s Source) newPass(j job, share share) *pass {
	return &pass{Source: s, job: j, share: share, members: map[keyring.Ref]*member{}, read: max(j.from, 1) - 1}
}

// walk does a job for a share of the users, up to the journal's present end. If they
// do not fit in memory it starts again for each part of them, and reports nothing twice.
func (s Source) walk(ctx context.Context, j job, share share, reported store.Position, progress Progress) error {
	p := s.newPass(j, share)
	p.reported = reported
	var done float64
	reading := 1.0
	if j.finish != nil {
		reading = 0.5
	}
	err := p.catchUp(ctx, s.MemoryBytes, func(now float64) error {
		done = now * reading
		return progress(done)
	})
	if err == nil && j.finish != nil {
		return j.finish(ctx, p, progress.within(reading, 1))
	}
	if !errors.Is(err, errTooManyUsers) {
		return err
	}
	p.members = nil
	parts := share.split(s.partitions())
	for i, part := range parts {
		span := (1 - done) / float64(len(parts))
		if err := s.walk(ctx, j, part, p.reported, progress.within(done+float64(i)*span, done+float64(i+1)*span)); err != nil {
			return err
		}
	}
	return nil
}

// catchUp folds up to the journal's present end, in at most limit bytes unless that is 0.
func (p *pass) catchUp(ctx context.Context, limit int, progress Progress) error {
	journal, err := p.Streams.Journal.State(ctx)
	if err != nil || journal.Msgs == 0 {
		return err
	}
	start, end := max(p.read+1, journal.FirstSeq), journal.LastSeq
	if p.share.partition != allPartitions {
		end, err = p.tip(ctx, p.share.partition)
		if err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan batch)
	group.Go(func() error {
		defer close(batches)
		return p.readBatches(ctx, start, end, batches)
	})
	group.Go(func() error {
		for b := range batches {
			if err := p.foldBatch(ctx, b.records, limit); err != nil {
				return err
			}
			p.read = b.through
			if err := progress(float64(p.read-start+1) / float64(end-start+1)); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

type batch struct {
	records        []record
	through        uint64
	commits, bytes int
}

func (p *pass) readBatches(ctx context.Context, from, to uint64, batches chan<- batch) error {
	var b batch
	send := func() error {
		select {
		case batches <- b:
			b = batch{}
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := p.scan(ctx, p.share, from, to, func(seq uint64, records []record) error {
		b.records, b.through, b.commits = append(b.records, records...), seq, b.commits+1
		for i := range records {
			b.bytes += len(records[i].Sealed)
		}
		if len(b.records) < batchRecords && b.commits < batchCommits && b.bytes < batchBytes {
			return nil
		}
		return send()
	})
	if err != nil || b.commits == 0 {
		return err
	}
	return send()
}

func (p *pass) foldBatch(ctx context.Context, records []record, limit int) error {
	if err := p.loadKeys(ctx, records); err != nil {
		return err
	}
	for round := range slices.Chunk(records, roundRecords) {
		for i, report := range p.foldRound(round) {
			at := round[i].at
			if at.Before(p.reported) {
				continue
			}
			p.reported = store.Position{Commit: at.Commit, Entry: at.Entry + 1}
			if report == nil {
				continue
			}
			if err := report(); err != nil {
				return err
			}
		}
		if limit > 0 && p.bytes > limit && len(p.members) > 1 {
			return errTooManyUsers
		}
	}
	return nil
}

// foldRound folds on all cores, a user at a time on each.
func (p *pass) foldRound(records []record) []func() error {
	var busy []*member
	for i := range records {
		m := p.members[records[i].User]
		m.due = append(m.due, i)
		if len(m.due) == 1 {
			busy = append(busy, m)
		}
	}
	reports := make([]func() error, len(records))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(busy)) {
		workers.Go(func() {
			for next := int(taken.Add(1)); next <= len(busy); next = int(taken.Add(1)) {
				for _, i := range busy[next-1].due {
					reports[i] = p.fold(busy[next-1], &records[i])
				}
			}
		})
	}
	workers.Wait()
	for _, m := range busy {
		m.due = m.due[:0]
		p.bytes += m.weigh()
	}
	return reports
}

// loadKeys fetches the keys of new members, and again those that have changed, so
// that an erasure also stops a replay that is under way.
func (p *pass) loadKeys(ctx context.Context, records []record) error {
	if len(records) == 0 {
		return nil
	}
	now, err := store.UpToNow(ctx, p.Streams.Secrets, "")
	if err != nil {
		return err
	}
	if err := p.noteChangedKeys(ctx, now.Seq); err != nil {
		return err
	}
	wanted := map[int][]keyring.Ref{}
	for i := range records {
		r := &records[i]
		if p.members[r.User] == nil {
			p.members[r.User] = &member{}
		}
		if m := p.members[r.User]; !m.hasKey {
			m.hasKey, wanted[r.partition] = true, append(wanted[r.partition], r.User)
		}
	}
	for index, refs := range wanted {
		buckets := p.Env.Buckets(index)
		loaded, err := buckets.LoadKeys(ctx, store.Guard{Subject: buckets.Subjects.SecretsFence, Seq: now.Seq}, refs)
		if err != nil {
			return err
		}
		for _, u := range loaded {
			p.members[u.Ref].rekey(u)
		}
	}
	return nil
}

func (p *pass) noteChangedKeys(ctx context.Context, last uint64) error {
	if p.keysSeen == 0 || p.keysSeen >= last {
		p.keysSeen = max(p.keysSeen, last)
		return nil
	}
	return p.Streams.Secrets.Scan(ctx, ">", p.keysSeen+1, 0, func(m store.Message) error {
		if ref, err := keyring.ParseRef(m.Subject[strings.LastIndexByte(m.Subject, '.')+1:]); err == nil && p.members[ref] != nil {
			p.members[ref].hasKey = false
		}
		p.keysSeen = m.Seq
		return nil
	})
}
