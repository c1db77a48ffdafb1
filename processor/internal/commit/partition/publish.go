package partition

import (
	"context"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// nextHeader is on each event. It holds the partition and the journal position that
// comes after the event, since the cursor moves only about once a second.
const nextHeader = "Turnfold-Next"

// unpublished returns those events of a commit that the output is not known to have,
// and the position after the last.
func (p *Partition) unpublished(commit uint64, effects []effect) (msgs []store.Message, next store.Position) {
	msgs, next = make([]store.Message, 0, len(effects)), p.published
	prefix := p.label + " " + strconv.FormatUint(commit, 10) + " "
	for entry, e := range effects {
		for event, output := range e.events {
			if (store.Position{Commit: commit, Entry: entry, Event: event}).Before(p.published) {
				continue
			}
			next = store.Position{Commit: commit, Entry: entry, Event: event + 1}
			header := nats.Header{nextHeader: {prefix + strconv.Itoa(next.Entry) + " " + strconv.Itoa(next.Event)}}
			if e.trace != "" {
				header.Set(events.TraceHeader, e.trace)
			}
			msgs = append(msgs, store.Message{Subject: p.Settings.Namespace.Out(output.Type, output.Route, e.userID), Header: header, Data: output.JSON})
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
		var next store.Position
		_, err := fmt.Sscanf(m.Header.Get(nextHeader), p.label+" %d %d %d", &next.Commit, &next.Entry, &next.Event)
		if err == nil && p.published.Before(next) {
			p.published = next
		}
	}
	return err
}

func (p *Partition) saveCursor(ctx context.Context) error {
	p.wroteCursor = p.Now()
	return p.cursor.Advance(ctx, p.published)
}
