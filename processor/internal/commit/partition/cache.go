package partition

import (
	"container/list"
	"context"
	"errors"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

// cachedBytes estimates a cached user's heap beside the state: mostly its cipher.
const cachedBytes = 1400

// cached is a user in memory.
type cached struct {
	*users.User
	size  int
	place *list.Element
	// used is when the user was last needed, in Unix milliseconds.
	used int64
	// firstUnsaved is the oldest commit that the user's snapshot lacks, or 0.
	firstUnsaved uint64
	// secretsUnsaved says that the user is in Partition.unsavedSecrets.
	secretsUnsaved bool
	// stranger says that the secrets bucket has no record of the user yet.
	stranger bool
}

// cache holds users in two queues. Only saved users can be dropped, least recently
// used first. Unsaved ones wait for a snapshot in the order of their first change,
// so the front of that queue is the partition's checkpoint.
type cache struct {
	users               map[keyring.Ref]*cached
	saved, unsaved      list.List
	bytes, unsavedBytes int
}

func newCache() *cache { return &cache{users: map[keyring.Ref]*cached{}} }

func (c *cache) add(u *users.User, now int64) *cached {
	s := &cached{User: u, used: now, stranger: u.Secrets.Version == 0 && u.Damage == nil}
	s.place = c.saved.PushBack(s)
	c.users[u.Ref] = s
	c.weigh(s)
	return s
}

func (c *cache) use(s *cached, now int64) {
	s.used = now
	if s.firstUnsaved == 0 {
		c.saved.MoveToBack(s.place)
	}
}

func (c *cache) weigh(s *cached) {
	size := cachedBytes
	if s.State != nil {
		size += s.State.Size()
	}
	c.bytes += size - s.size
	if s.firstUnsaved != 0 {
		c.unsavedBytes += size - s.size
	}
	s.size = size
}

func (c *cache) markUnsaved(s *cached, commit uint64) {
	if s.firstUnsaved == 0 {
		c.saved.Remove(s.place)
		s.place, s.firstUnsaved = c.unsaved.PushBack(s), commit
		c.unsavedBytes += s.size
	}
	c.weigh(s)
}

func (c *cache) markSaved(s *cached) {
	if s.firstUnsaved != 0 {
		c.unsaved.Remove(s.place)
		s.place, s.firstUnsaved = c.saved.PushBack(s), 0
		c.unsavedBytes -= s.size
	}
	c.weigh(s)
}

func (c *cache) oldestUnsaved() *cached { return first(&c.unsaved) }

// leastRecent returns the next user to drop, or nil.
func (c *cache) leastRecent() *cached { return first(&c.saved) }

// drop removes a saved user, whose secrets must be saved too.
func (c *cache) drop(s *cached) {
	c.saved.Remove(s.place)
	c.bytes -= s.size
	delete(c.users, s.Ref)
}

func first(queue *list.List) *cached {
	if front := queue.Front(); front != nil {
		return front.Value.(*cached)
	}
	return nil
}

// load brings users into the cache.
func (p *Partition) load(ctx context.Context, refs []keyring.Ref) error {
	var missing []keyring.Ref
	asked, now := map[keyring.Ref]bool{}, p.Now().UnixMilli()
	for _, ref := range refs {
		if s := p.cache.users[ref]; s != nil {
			p.cache.use(s, now)
		} else if u := p.takeFromDisk(ref); u != nil {
			p.cache.add(u, now)
			p.Metrics.Loads.WithLabelValues("disk").Inc()
		} else if !asked[ref] {
			asked[ref] = true
			missing = append(missing, ref)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	p.Metrics.Loads.WithLabelValues("broker").Add(float64(len(missing)))
	loaded, err := p.buckets.Load(ctx, p.fresh(), missing)
	if err == nil {
		err = p.markLost(ctx, loaded)
	}
	if err != nil {
		return err
	}
	for _, u := range loaded {
		if err := p.checkDamage(ctx, p.cache.add(u, now)); err != nil {
			return err
		}
	}
	return nil
}

var errQuarantinedBefore = errors.New("the user was quarantined earlier")

// checkDamage quarantines a user who could not be read. Afterwards a user has Damage exactly if they are quarantined.
func (p *Partition) checkDamage(ctx context.Context, s *cached) error {
	switch {
	case s.Damage != nil && !s.Secrets.Quarantine:
		if err := p.checkOwner(ctx); err != nil {
			return err
		}
		p.quarantine(s, s.Damage)
	case s.Damage == nil && s.Secrets.Quarantine:
		s.Damage = errQuarantinedBefore
	}
	return nil
}

// quarantine stops one user, whose snapshot and journal entries stay as they are.
func (p *Partition) quarantine(s *cached, cause error) {
	p.log.Error().Err(cause).Stringer("userRef", s.Ref).
		Msg("user quarantined; their commands are rejected until `turnfold replay --rebuild` or an erasure")
	p.Metrics.UsersQuarantined.Inc()
	s.State, s.Damage, s.Secrets.Quarantine = nil, cause, true
	p.cache.markSaved(s)
	switch {
	case s.Key != nil:
		p.secretsChanged(s)
	case errors.Is(cause, users.ErrKeyLost) && s.Revision == 0: // nothing else would show it at the next load
		s.Secrets.Generation = p.lastGeneration(s)
		p.secretsChanged(s)
	}
}

func (p *Partition) fresh() users.Fresh {
	return users.Fresh{Secrets: p.secrets.Fresh(), Sessions: p.sessions.Fresh()}
}
