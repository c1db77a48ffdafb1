package partition

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// nextHeader is on each event, since the cursor moves only about once a second. It holds the
// partition, the journal position that comes after the event, and its commit's inbox position.
const nextHeader = "Turnfold-Next"

// eventPlace is what an event's nextHeader says, and when the event was stored.
type eventPlace struct {
	next   store.Position
	inbox  uint64
	stored time.Time
}

// placeOf returns an event's place, if the event is this partition's.
func (p *Partition) placeOf(event store.Message) (place eventPlace, own bool) {
	numbers, own := strings.CutPrefix(event.Header.Get(nextHeader), p.label+" ")
	if !own {
		return place, false
	}
	place.stored = event.Time
	read, _ := fmt.Sscan(numbers, &place.next.Commit, &place.next.Entry, &place.next.Event, &place.inbox)
	return place, read >= 3 // format 1 has no inbox position
}

// unpublished returns those events of a commit that the output is not known to have,
// and the position after the last.
func (p *Partition) unpublished(commit uint64, effects []effect) (msgs []store.Message, next store.Position) {
	msgs, next = make([]store.Message, 0, len(effects)), p.published
	prefix, suffix := p.label+" "+strconv.FormatUint(commit, 10)+" ", " "+strconv.FormatUint(p.committed.Inbox, 10)
	for entry, e := range effects {
		for event, output := range e.events {
			if (store.Position{Commit: commit, Entry: entry, Event: event}).Before(p.published) {
				continue
			}
			next = store.Position{Commit: commit, Entry: entry, Event: event + 1}
			header := nats.Header{nextHeader: {prefix + strconv.Itoa(next.Entry) + " " + strconv.Itoa(next.Event) + suffix}}
			if e.entry.Trace != "" {
				header.Set(events.TraceHeader, e.entry.Trace)
			}
			msgs = append(msgs, store.Message{Subject: p.Settings.Namespace.Out(output.Type, output.Route, e.entry.UserID), Header: header, Data: output.JSON})
		}
	}
	return msgs, next
}

func (p *Partition) publish(ctx context.Context, commit uint64, effects []effect) error {
	msgs, next := p.unpublished(commit, effects)
	if err := p.cursor.Put(ctx, msgs...); err != nil {
		return err
	}
	for entry, e := range effects {
		if !(store.Position{Commit: commit, Entry: entry}).Before(p.published) {
			p.announce(e)
		}
	}
	p.published = next
	return nil
}

// findPublished learns how far the last owner got with the last commit: the last event
// that it stored is still the last on its subject. The cursor must be claimed already,
// so that nothing more can appear.
func (p *Partition) findPublished(ctx context.Context, commit uint64, effects []effect) error {
	p.published = p.cursor.Mark().Next
	msgs, _ := p.unpublished(commit, effects)
	subjects := make([]string, len(msgs))
	for i, m := range msgs {
		subjects[i] = m.Subject
	}
	found, err := p.Streams.Events.Fetch(ctx, p.cursor.Fresh(), subjects...)
	for _, m := range found {
		if place, own := p.placeOf(m); own && p.published.Before(place.next) {
			p.published = place.next
		}
	}
	return err
}

func (p *Partition) saveCursor(ctx context.Context) error {
	p.wroteCursor = p.Now()
	return p.cursor.Advance(ctx, p.progress())
}

func (p *Partition) progress() store.Progress {
	return store.Progress{Next: p.published, Tip: p.tip, Inbox: p.committed.Inbox}
}

// LastPublished returns the highest seq among a user's events that are still kept, so
// that numbers are not used again when the state that knew them is lost.
func LastPublished(ctx context.Context, env *Env, index int, userID string) (seq uint64, err error) {
	fresh, err := store.UpToNow(ctx, env.Streams.Events, env.Buckets(index).Subjects.Cursor)
	if err != nil {
		return 0, err
	}
	newest, err := env.Streams.Events.Fetch(ctx, fresh, env.Settings.Namespace.OutFilter("", "", userID))
	for _, m := range newest {
		if e, err := events.DecodeEvent(m.Data); err == nil {
			seq = max(seq, e.Seq)
		}
	}
	return seq, err
}
