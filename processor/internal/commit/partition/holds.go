package partition

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// Past any of these, a user's held commands whose tokens cannot be judged are rejected.
const (
	maxHoldAge                   = 10 * time.Minute
	maxHeldPerUser, maxHeldUsers = refusalBurst, 2000
	maxHeldBytes                 = 32 << 20
)

// hold keeps one user's commands, in order, while the others go on. It starts with a
// token that cannot be judged until its issuer is reachable.
type hold struct {
	// blocked are the commands that admission has not let through. It runs ahead of the fold.
	blocked []store.Message
	// waiting are those that the fold has passed over and not yet taken up, numbered from
	// from. All must be in the secrets bucket before a commit, and the first stored ones are.
	waiting []store.Message
	from    uint64
	stored  int
}

type holds struct {
	byUser map[keyring.Ref]*hold
	// bytes is the size of all blocked commands.
	bytes int
}

// block adds a command to its user's hold, and reports whether that is within the bounds.
func (h *holds) block(user keyring.Ref, m store.Message) bool {
	if h.byUser[user] == nil {
		h.byUser[user] = &hold{from: m.Seq}
	}
	own := h.byUser[user]
	own.blocked, h.bytes = append(own.blocked, m), h.bytes+m.Size()
	return len(own.blocked) < maxHeldPerUser && len(h.byUser) <= maxHeldUsers && h.bytes <= maxHeldBytes
}

func (h *holds) users() []keyring.Ref {
	return slices.SortedFunc(maps.Keys(h.byUser), keyring.Ref.Compare)
}

func (h *holds) recorded() (held []journal.Hold) {
	for _, user := range h.users() {
		if own := h.byUser[user]; len(own.waiting) > 0 {
			held = append(held, journal.Hold{User: user, From: own.from, Count: len(own.waiting)})
		}
	}
	return held
}

// pop notes that the first waiting command is in the open commit.
func (h *hold) pop() { h.waiting, h.from, h.stored = h.waiting[1:], h.from+1, max(h.stored-1, 0) }

// unblock admits a user's blocked commands up to the first that cannot be judged.
// With giveUp it admits all, and rejects those.
func (p *Partition) unblock(h *hold, giveUp bool) {
	for len(h.blocked) > 0 {
		a := p.decode(h.blocked[0])
		if a.undecided && !giveUp {
			return
		}
		if a.undecided {
			a.input.Rejection = events.Reject(events.CodeUnavailable, "the token's issuer cannot be reached for its keys; send it again later")
		}
		h.blocked, p.holds.bytes = h.blocked[1:], p.holds.bytes-a.message.Size()
		a.wasHeld = true
		p.admitDecided(a)
	}
}

// retryHolds processes the held commands that can now be judged, or have waited too long.
func (p *Partition) retryHolds(ctx context.Context, now time.Time) error {
	for _, user := range p.holds.users() {
		h := p.holds.byUser[user]
		overdue := now.Sub(h.blocked[0].Time) > maxHoldAge
		if overdue || !p.undecided(h.blocked[0]) {
			p.unblock(h, overdue)
		}
	}
	if len(p.arrivals) == 0 {
		return nil
	}
	return p.foldArrivals(ctx)
}

// endHolds removes the stored commands of the holds that have nothing left.
func (p *Partition) endHolds(ctx context.Context) error {
	for _, user := range p.holds.users() {
		if len(p.holds.byUser[user].blocked) > 0 {
			continue
		}
		delete(p.holds.byUser, user)
		if err := p.Streams.Secrets.Purge(ctx, p.subjects.Held+user.String()+".*", p.secrets.LastWrite()); err != nil {
			return err
		}
	}
	return nil
}
