package partition

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// Past these the whole partition waits for the issuer, to keep memory and commits bounded.
const (
	maxHeldUsers = 2000
	maxHeldBytes = 32 << 20
	// holdOverhead bounds a journal.Hold once encoded.
	holdOverhead = 28
)

var errTooManyHeld = errors.New("too many commands wait for the keys of an issuer that cannot be reached")

// hold keeps one user's commands in the inbox, in order, while the others go on.
// It starts with a token that cannot be judged until its issuer is reachable.
type hold struct {
	// from is the sequence from which none of the user's commands has taken effect.
	from    uint64
	waiting []store.Message
}

type holds struct {
	byUser map[keyring.Ref]*hold
	bytes  int
}

func heldSize(m store.Message) int {
	return (&nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}).Size()
}

func (h *holds) add(user keyring.Ref, m store.Message) error {
	if h.byUser[user] == nil {
		h.byUser[user] = &hold{from: m.Seq}
	}
	h.byUser[user].waiting = append(h.byUser[user].waiting, m)
	if h.bytes += heldSize(m); h.bytes > maxHeldBytes || len(h.byUser) > maxHeldUsers {
		return errTooManyHeld
	}
	return nil
}

func (h *holds) users() []keyring.Ref {
	return slices.SortedFunc(maps.Keys(h.byUser), func(a, b keyring.Ref) int { return bytes.Compare(a[:], b[:]) })
}

func (h *holds) recorded() (held []journal.Hold) {
	for _, user := range h.users() {
		held = append(held, journal.Hold{User: user, From: h.byUser[user].from})
	}
	return held
}

// endHolds forgets the holds that have nothing left, in memory or still to be read again.
func (p *Partition) endHolds() {
	if p.read >= p.taken {
		maps.DeleteFunc(p.holds.byUser, func(_ keyring.Ref, h *hold) bool { return len(h.waiting) == 0 })
	}
}

// retryHolds processes the commands whose tokens can now be judged.
func (p *Partition) retryHolds(ctx context.Context) error {
	var ready []store.Message
	for _, user := range p.holds.users() {
		h := p.holds.byUser[user]
		if len(h.waiting) == 0 {
			continue
		}
		if _, err := p.authenticate(h.waiting[0]); errors.Is(err, issuers.ErrKeysUnavailable) {
			continue
		}
		for _, m := range h.waiting {
			p.holds.bytes -= heldSize(m)
		}
		ready, h.waiting = append(ready, h.waiting...), nil
	}
	if len(ready) == 0 {
		return nil
	}
	return p.Process(ctx, ready)
}
