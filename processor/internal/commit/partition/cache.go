package partition

import (
	"container/list"
	"context"
	"errors"

	"golang.org/x/time/rate"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

// slotBytes estimates a slot's heap beside the state: mostly its cipher.
const slotBytes = 1400

// slot is a user in memory.
type slot struct {
	*users.User
	limiter *rate.Limiter
	size    int
	place   *list.Element
	// firstUnsaved is the oldest commit that the user's snapshot lacks, or 0.
	firstUnsaved uint64
	// secretsUnsaved says that the slot is in Partition.unsavedSecrets.
	secretsUnsaved bool
}

// cache holds users in two queues. Only saved users can be dropped, least recently
// used first. Unsaved ones wait for a snapshot in the order of their first change,
// so the front of that queue is the partition's checkpoint.
type cache struct {
	slots               map[keyring.Ref]*slot
	saved, unsaved      list.List
	bytes, unsavedBytes int
}

func newCache() *cache { return &cache{slots: map[keyring.Ref]*slot{}} }

func (c *cache) add(u *users.User) *slot {
	s := &slot{User: u}
	s.place = c.saved.PushBack(s)
	c.slots[u.Ref] = s
	c.weigh(s)
	return s
}

func (c *cache) weigh(s *slot) {
	size := slotBytes
	if s.State != nil {
		size += s.State.Size()
	}
	c.bytes += size - s.size
	if s.firstUnsaved != 0 {
		c.unsavedBytes += size - s.size
	}
	s.size = size
}

func (c *cache) markUnsaved(s *slot, commit uint64) {
	if s.firstUnsaved == 0 {
		c.saved.Remove(s.place)
		s.place, s.firstUnsaved = c.unsaved.PushBack(s), commit
		c.unsavedBytes += s.size
	}
	c.weigh(s)
}

func (c *cache) markSaved(s *slot) {
	if s.firstUnsaved != 0 {
		c.unsaved.Remove(s.place)
		s.place, s.firstUnsaved = c.saved.PushBack(s), 0
		c.unsavedBytes -= s.size
	}
	c.weigh(s)
}

func (c *cache) oldestUnsaved() *slot {
	if front := c.unsaved.Front(); front != nil {
		return front.Value.(*slot)
	}
	return nil
}

// shrink drops saved users until the cache fits. No slot may have unsaved secrets.
func (c *cache) shrink(limit int) {
	for c.bytes > limit && c.saved.Len() > 0 {
		s := c.saved.Remove(c.saved.Front()).(*slot)
		c.bytes -= s.size
		delete(c.slots, s.Ref)
	}
}

// load brings users into the cache.
func (p *Partition) load(ctx context.Context, refs []keyring.Ref) error {
	var missing []keyring.Ref
	asked := map[keyring.Ref]bool{}
	for _, ref := range refs {
		switch s := p.cache.slots[ref]; {
		case s == nil && !asked[ref]:
			asked[ref] = true
			missing = append(missing, ref)
		case s != nil && s.firstUnsaved == 0:
			p.cache.saved.MoveToBack(s.place)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	loaded, err := p.buckets.Load(ctx, users.Fresh{Secrets: p.secrets.Fresh(), Sessions: p.sessions.Fresh()}, missing)
	if err == nil {
		err = p.markLost(ctx, loaded)
	}
	for _, u := range loaded {
		p.checkDamage(p.cache.add(u))
	}
	return err
}

var errQuarantinedBefore = errors.New("the user was quarantined earlier")

// checkDamage quarantines a user who could not be read. Afterwards a user has Damage exactly if they are quarantined.
func (p *Partition) checkDamage(s *slot) {
	switch {
	case s.Damage != nil && !s.Secrets.Aside:
		p.setAside(s, s.Damage)
	case s.Damage == nil && s.Secrets.Aside:
		s.Damage = errQuarantinedBefore
	}
}

// setAside stops one user, whose snapshot and journal entries stay as they are.
func (p *Partition) setAside(s *slot, cause error) {
	p.log.Error().Err(cause).Stringer("userRef", s.Ref).
		Msg("user set aside; their commands are rejected until `turnfold replay --rebuild` or an erasure")
	p.Metrics.UsersSetAside.Inc()
	if s.Key != nil { // without one, the stored record is all that an operator has to go on
		p.secretsChanged(s)
	}
	s.State, s.Damage, s.Secrets.Aside = nil, cause, true
	p.cache.markSaved(s)
}
