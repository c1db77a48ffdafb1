package processor

import (
	"cmp"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/turnfold/turnfold/processor/internal/storage/disk"
	"github.com/turnfold/turnfold/processor/internal/storage/diskcache"
)

const (
	defaultCacheBytes = 256 << 20
	// The caches take at most one part in this many of the memory, and of the disk's free space.
	machineShare = 4
)

// cacheBytes returns the memory that users' state takes, and what it may grow to for active users.
func (s *Service) cacheBytes() (usual, peak int) {
	if set := s.options.Settings.Processor.CacheMegabytes << 20; set > 0 {
		return set, set
	}
	memory, _ := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	peak = cmp.Or(int(memory/machineShare), defaultCacheBytes)
	return min(defaultCacheBytes, peak), peak
}

// openDiskCache returns nil if there is to be none.
func (s *Service) openDiskCache() *diskcache.Cache {
	dir, room := s.options.Dir, uint64(s.options.Settings.Processor.DiskCacheMegabytes)<<20
	if s.broker == nil { // the folder holds only keys, and may be read-only
		dir = os.TempDir()
	}
	if space, err := disk.Measure(dir); err == nil {
		room = min(room, space.Free/machineShare)
	}
	if room == 0 {
		return nil
	}
	cache := diskcache.New(dir, int64(room))
	s.atClose(cache.Clear)
	return cache
}
