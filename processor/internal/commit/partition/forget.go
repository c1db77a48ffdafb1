package partition

import (
	"context"
	"maps"
	"slices"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

// Each deletion is synced by itself. A purge is synced once, but visits every block between its first message and its last.
const purgePaysFrom = 32

// forgetting is a committed forget command.
type forgetting struct {
	userID string
	*state.Forgetting
}

// deleteForgotten deletes the stored events that may hold what was forgotten. Every
// earlier event is published and this entry's are not, so a successor can repeat it.
func (p *Partition) deleteForgotten(ctx context.Context, f *forgetting) error {
	// The deletion may take events that a successor would have to find.
	if err := p.saveCursor(ctx); err != nil {
		return err
	}
	filter := p.Settings.Namespace.OutFilter("", "", f.userID)
	newest, err := p.Streams.Events.Fetch(ctx, p.cursor.Fresh(), filter)
	delete(newest, p.subjects.Cursor)
	if err != nil || len(newest) == 0 {
		return err
	}
	var last uint64
	for _, m := range newest {
		last = max(last, m.Seq)
	}
	// oldest are the covered events that begin each subject, and scattered those that follow a kept one.
	oldest, kept := map[string][]uint64{}, map[string]bool{}
	var scattered []uint64
	err = p.Streams.Events.Scan(ctx, filter, 1, last, func(m store.Message) error {
		switch e, err := events.DecodeEvent(m.Data); {
		case err == nil && !f.Covers(e):
			kept[m.Subject] = true
		case kept[m.Subject]:
			scattered = append(scattered, m.Seq)
		default:
			oldest[m.Subject] = append(oldest[m.Subject], m.Seq)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, subject := range slices.Sorted(maps.Keys(oldest)) {
		if seqs := oldest[subject]; len(seqs) < purgePaysFrom {
			scattered = append(scattered, seqs...)
		} else if err := p.Streams.Events.Purge(ctx, subject, seqs[len(seqs)-1]+1); err != nil {
			return err
		}
	}
	return p.Streams.Events.Delete(ctx, scattered...)
}
