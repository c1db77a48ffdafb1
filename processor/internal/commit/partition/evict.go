package partition

import (
	"context"
	"time"

	"github.com/turnfold/turnfold/processor/internal/storage/diskcache"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

const (
	// activeFor is how long after a command a user may stay in memory beyond Env.CacheBytes.
	activeFor = 30 * time.Second
	// evictedAtOnce bounds a write to the disk cache.
	evictedAtOnce = 1 << 20
)

// evictOverBudget brings the cache back within its budget.
func (p *Partition) evictOverBudget(ctx context.Context) error {
	if p.cache.bytes <= p.CacheBytes {
		return nil
	}
	peak := max(p.CacheBytes, p.PeakCacheBytes)
	for p.cache.unsavedBytes > peak {
		if err := p.snapshot(ctx, largestRound); err != nil {
			return err
		}
	}
	if err := p.saveSecrets(ctx); err != nil {
		return err
	}
	activeSince := p.Now().Add(-activeFor).UnixMilli()
	var evicted []diskcache.Entry
	for bytes := 0; p.cache.bytes > p.CacheBytes; {
		s := p.cache.leastRecent()
		if s == nil || p.cache.bytes <= peak && s.used > activeSince {
			break
		}
		p.cache.drop(s)
		if p.DiskCache == nil {
			continue
		}
		if value := s.Pack(); value != nil {
			evicted, bytes = append(evicted, diskcache.Entry{Ref: s.Ref, Value: p.diskKey.Seal(s.Ref, value)}), bytes+len(value)
		}
		if bytes >= evictedAtOnce {
			p.keepOnDisk(evicted)
			evicted, bytes = nil, 0
		}
	}
	p.keepOnDisk(evicted)
	return nil
}

func (p *Partition) keepOnDisk(evicted []diskcache.Entry) {
	if err := p.DiskCache.Put(evicted); err != nil {
		p.sampledLog.Warn().Err(err).Msg("cannot write the disk cache; returning users are read from the broker, which is slower")
	}
}

// takeFromDisk returns a user whom this owner evicted, or nil. It must come before any other
// change to the user's stored records. What an earlier owner left there does not open.
func (p *Partition) takeFromDisk(ref keyring.Ref) *users.User {
	value, err := p.diskKey.Open(ref, p.DiskCache.Take(ref))
	if err != nil {
		return nil
	}
	return users.Unpack(p.Ring, ref, value)
}
