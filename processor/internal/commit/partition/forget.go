package partition

import (
	"context"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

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
	var covered []uint64
	err = p.Streams.Events.Scan(ctx, filter, 1, last, func(m store.Message) error {
		if e, err := events.DecodeEvent(m.Data); err != nil || f.Covers(e) {
			covered = append(covered, m.Seq)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.Streams.Events.Delete(ctx, covered...)
}
