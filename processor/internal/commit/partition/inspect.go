package partition

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// The streams, as a Loss and the metric of losses name them.
const (
	inboxStream    = "inbox"
	journalStream  = "journal"
	eventsStream   = "output"
	secretsStream  = "secrets"
	sessionsStream = "sessions"
	metaStream     = "meta"
	timersStream   = "timers"
)

// laterEvents is how many events, of all partitions, a claim searches for those of a
// lost commit. They would come within one round of commits; the cursor shows the rest.
const laterEvents = 5000

// errEnough ends a scan early.
var errEnough = errors.New("enough")

func ignoreEnough(err error) error {
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// Loss says that a stream no longer has what a partition stored in it. The partition does
// not run until the stream is restored or [AcceptLosses] is called.
type Loss struct {
	Partition int    `json:"partition"`
	Stream    string `json:"stream"`
	Proof     string `json:"proof"`
}

func (l *Loss) Error() string {
	return fmt.Sprintf("data of partition %d is lost from the %s stream: %s; restore a backup, or go on without it with `turnfold accept-loss`",
		l.Partition, l.Stream, l.Proof)
}

// reportLoss is for a loss that no backup could mend without a greater one, so work goes on.
func (p *Partition) reportLoss(stream, what string) {
	p.Metrics.Losses.WithLabelValues(stream).Inc()
	p.log.Error().Str("stream", stream).Msg("data is lost: " + what)
}

// marks is what each of a partition's streams says of the others.
type marks struct {
	// tip is the journal's last message, and last its content.
	tip  store.Message
	last journal.Commit

	cursor, secrets, checkpoint fenceMark
	// lastEvent is the place of the furthest event that was seen.
	lastEvent eventPlace
	// damaged are the streams whose tip or mark cannot be read.
	damaged []string
	// refoldAll says that snapshots are lost, and the journal can make them again.
	refoldAll bool
}

type fenceMark struct {
	store.Mark
	message store.Message
}

// commits returns the last commit that any stream but the journal knows of.
func (m *marks) commits() (last uint64) {
	for _, mark := range []*fenceMark{&m.cursor, &m.secrets, &m.checkpoint} {
		last = max(last, mark.Epoch, mark.Tip, mark.Next.Commit)
	}
	return max(last, m.lastEvent.next.Commit)
}

func (p *Partition) readMarks(ctx context.Context) (*marks, error) {
	m := &marks{}
	var err error
	m.tip, err = store.Latest(ctx, p.Streams.Journal, p.subjects.Journal)
	if err != nil {
		return nil, err
	}
	m.last, err = journal.Read(m.tip)
	if errors.Is(err, store.ErrDamaged) {
		m.damaged = append(m.damaged, journalStream)
	} else if err != nil {
		return nil, err
	}
	for _, f := range p.fences(m) {
		f.mark.message, err = store.Latest(ctx, f.stream, f.subject)
		if err == nil {
			f.mark.Mark, err = store.ReadMark(f.mark.message)
		}
		if errors.Is(err, store.ErrDamaged) {
			m.damaged = append(m.damaged, f.name)
		} else if err != nil {
			return nil, err
		}
	}
	return m, p.findLastEvent(ctx, m, laterEvents)
}

type fenced struct {
	name, subject string
	stream        store.Stream
	mark          *fenceMark
}

func (p *Partition) fences(m *marks) []fenced {
	return []fenced{
		{eventsStream, p.subjects.Cursor, p.Streams.Events, &m.cursor},
		{secretsStream, p.subjects.SecretsFence, p.Streams.Secrets, &m.secrets},
		{sessionsStream, p.subjects.Checkpoint, p.Streams.Sessions, &m.checkpoint},
	}
}

// findLastEvent looks at up to limit events after those that the cursor and the journal know of.
func (p *Partition) findLastEvent(ctx context.Context, m *marks, limit int) error {
	if m.cursor.message.Seq == 0 {
		return nil
	}
	from := max(m.cursor.Since, m.last.Written.Events) + 1
	return ignoreEnough(p.Streams.Events.Scan(ctx, p.allEvents(), from, 0, func(event store.Message) error {
		if place, own := p.placeOf(event); own {
			m.lastEvent = place
		}
		limit--
		if limit == 0 {
			return errEnough
		}
		return nil
	}))
}

func (p *Partition) allEvents() string { return p.Settings.Namespace.OutFilter("", "", "") }

// compare returns a *Loss if one stream knows of a write that another no longer has.
func (p *Partition) compare(ctx context.Context, m *marks) error {
	loss := func(stream, proof string, args ...any) error {
		return &Loss{p.index, stream, fmt.Sprintf(proof, args...)}
	}
	written := m.last.Written
	switch {
	case len(m.damaged) > 0:
		return loss(m.damaged[0], "the partition's last mark there is damaged")
	case m.commits() > m.tip.Seq:
		return loss(journalStream, "it ends at commit %d, and other streams have the effects of commit %d", m.tip.Seq, m.commits())
	}
	const behind = "the journal knows of a write at sequence %d, which is not there"
	if m.secrets.message.Seq < written.Secrets {
		key, err := p.Streams.Secrets.Next(ctx, p.subjects.Secrets+"*", store.Start{Seq: written.Secrets})
		if err != nil {
			return err
		}
		if key.Seq == 0 || m.secrets.message.Seq == 0 {
			return loss(secretsStream, behind, written.Secrets)
		}
	}
	if m.cursor.message.Seq < written.Events {
		event, err := p.Streams.Events.Next(ctx, p.allEvents(), store.Start{Seq: written.Events})
		if err != nil {
			return err
		}
		if _, own := p.placeOf(event); !own || event.Seq != written.Events || m.cursor.message.Seq == 0 {
			return loss(eventsStream, behind, written.Events)
		}
	}
	if m.checkpoint.message.Seq < written.Sessions {
		first, err := p.Streams.Journal.Next(ctx, p.subjects.Journal, store.Start{Seq: 1})
		if err != nil {
			return err
		}
		oldest, _ := journal.Read(first) // a damaged one is no start
		if oldest.Version == 0 || oldest.Inbox > 0 && oldest.Version == 1 || oldest.Previous != 0 {
			return loss(sessionsStream, behind+", and the journal does not reach back to its start", written.Sessions)
		}
		m.refoldAll = true
	}
	return nil
}

// checkOwner returns store.ErrConflict if another owner has committed. Call it before any
// report of lost data, since that owner's changes look like damage.
func (p *Partition) checkOwner(ctx context.Context) error {
	now, err := store.Latest(ctx, p.Streams.Journal, p.subjects.Journal)
	if err == nil && now.Seq != p.tip {
		return store.ErrConflict
	}
	return err
}

// confirm returns err, unless it is a Loss that another owner explains.
func (p *Partition) confirm(ctx context.Context, err error) error {
	if _, isLoss := errors.AsType[*Loss](err); isLoss {
		return cmp.Or(p.checkOwner(ctx), err)
	}
	return err
}

// gapIsLoss is for [journal.Scan].
func (p *Partition) gapIsLoss(gap error) error {
	if p.recovering {
		return nil
	}
	return &Loss{p.index, journalStream, gap.Error()}
}

// settingsLoss turns an error about recorded settings that are gone into a Loss.
func (p *Partition) settingsLoss(err error) error {
	if errors.Is(err, store.ErrDamaged) {
		return &Loss{p.index, metaStream, err.Error()}
	}
	return err
}

// Inspect compares the marks of a partition's streams and checks the journal's tail. It
// returns a *Loss if they show one. It writes nothing, and is safe beside an owner.
func Inspect(ctx context.Context, env *Env, index int) error {
	p := newPartition(env, index)
	m, err := p.readMarks(ctx)
	if err != nil {
		return err
	}
	p.recovering = m.last.Recovering
	err = p.compare(ctx, m)
	if err == nil {
		from := m.checkpoint.Next.Commit
		if m.refoldAll {
			from = 0
		}
		err = journal.Scan(ctx, p.Streams.Journal, p.subjects.Journal, from, m.tip.Seq, p.gapIsLoss, func(_ store.Message, c journal.Commit) error {
			if len(c.Records) == 0 || p.recovering {
				return nil
			}
			_, err := p.History.Rules(ctx, c.Settings)
			return p.settingsLoss(err)
		})
	}
	if _, isLoss := errors.AsType[*Loss](err); !isLoss {
		return err
	}
	// An owner that works meanwhile makes the marks disagree. Failing claims move only the tip.
	now, unread := p.readMarks(ctx)
	if unread != nil || now.last.Inbox != m.last.Inbox || now.checkpoint.Next != m.checkpoint.Next || now.last.Written != m.last.Written {
		return unread
	}
	return err
}
