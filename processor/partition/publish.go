package partition

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/store"
)

const (
	// nextHeader is on an event that was published without moving the cursor. It
	// holds the partition and the journal position that comes after the event.
	nextHeader = "Turnfold-Next"
	nextFormat = "%s %d %d %d"
)

// publish sends those events of a commit that the output does not have yet.
func (p *Partition) publish(ctx context.Context, commit uint64, effects []effect) error {
	msgs := make([]store.Message, 0, len(effects))
	nexts := make([]store.Position, 0, len(effects))
	for entry, e := range effects {
		for event, output := range e.events {
			if (store.Position{Commit: commit, Entry: entry, Event: event}).Before(p.published) {
				continue
			}
			m := store.Message{Subject: p.Settings.Namespace.Out(output.Type, output.Route, e.userID), Data: output.JSON}
			if e.trace != "" {
				m.Header = nats.Header{events.TraceHeader: {e.trace}}
			}
			msgs, nexts = append(msgs, m), append(nexts, store.Position{Commit: commit, Entry: entry, Event: event + 1})
		}
	}
	from := p.published
	for singly := len(msgs) < p.Streams.Events.BatchFrom(); len(msgs) > 0; {
		n := 1
		var err error
		if singly {
			err = p.cursor.Put(ctx, p.withNext(msgs[0], nexts[0]))
		} else {
			n, p.wroteCursor = batchLen(msgs), p.Now()
			err = p.cursor.Advance(ctx, nexts[n-1], msgs[:n]...)
		}
		if err != nil {
			return err
		}
		p.published, msgs, nexts = nexts[n-1], msgs[n:], nexts[n:]
	}
	for entry, e := range effects {
		if !(store.Position{Commit: commit, Entry: entry}).Before(from) {
			p.observe(e)
		}
	}
	return nil
}

func (p *Partition) withNext(m store.Message, next store.Position) store.Message {
	if m.Header == nil {
		m.Header = nats.Header{}
	}
	m.Header.Set(nextHeader, fmt.Sprintf(nextFormat, p.label, next.Commit, next.Entry, next.Event))
	return m
}

// findPublished looks for what the last owner published beyond its cursor. The
// cursor must be claimed already, so that nothing more can appear.
func (p *Partition) findPublished(ctx context.Context) error {
	mark := p.cursor.Mark()
	if p.published = mark.Next; mark.Since == 0 {
		return nil
	}
	return p.Streams.Events.Scan(ctx, ">", mark.Since+1, p.cursor.LastWrite(), func(m store.Message) error {
		var label string
		var next store.Position
		if value := m.Header.Get(nextHeader); value != "" {
			_, err := fmt.Sscanf(value, nextFormat, &label, &next.Commit, &next.Entry, &next.Event)
			if err == nil && label == p.label && p.published.Before(next) {
				p.published = next
			}
		}
		return nil
	})
}

func (p *Partition) saveCursor(ctx context.Context) error {
	p.wroteCursor = p.Now()
	return p.cursor.Advance(ctx, p.published)
}

func (p *Partition) observe(e effect) {
	if len(e.events) > 0 {
		p.Metrics.Latency.Observe(p.Now().Sub(e.arrived).Seconds())
	}
	for _, output := range e.events {
		p.Metrics.Events.WithLabelValues(string(output.Type)).Inc()
		switch output.Type {
		case events.Rejected:
			p.Metrics.Rejections.WithLabelValues(string(output.Code)).Inc()
		case events.Window:
			p.Metrics.WindowTokens.Observe(float64(output.Tokens))
			if output.Change != "" && output.Change != events.TopicNone {
				p.Metrics.TopicChanges.WithLabelValues(output.Change).Inc()
			}
		}
	}
}
