package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// measureReturning times the first window of users with full memories after a restart, and their next.
func (b *run) measureReturning(ctx context.Context) error {
	const users = 9
	exchanges := b.Turns / 40 // 10,000 messages each at the default size
	unlimited := "limits: {turnsPerMinute: 1000000000, burst: 1000000000, waitingPerUser: 1000000}"
	return b.withChild(ctx, neverIdle, func(c *child) error {
		if _, err := c.rate(ctx, chats{users: users, last: exchanges}.turns); err != nil {
			return err
		}
		if err := errors.Join(c.cmd.Process.Signal(os.Interrupt), c.cmd.Wait(), c.start(ctx), c.reconnected(ctx)); err != nil {
			return err
		}
		var medians [2]float64
		for i := range medians {
			const perSecond = 4 // so that no turn waits for another's load
			measured, err := c.pace(ctx, chats{users: users, first: exchanges + i, last: exchanges + i + 1}.turns, perSecond, func() bool { return false })
			if err != nil {
				return err
			}
			medians[i] = measured.all().milliseconds(50)
		}
		measure := fmt.Sprintf("a window after %d messages", 2*exchanges)
		b.figure(measure+", in the cache", systemTurnfold, medians[1], "ms")
		b.compared(measure+", not in the cache", systemTurnfold, medians[0], "ms", "in the cache", medians[1])
		return nil
	}, unlimited)
}
