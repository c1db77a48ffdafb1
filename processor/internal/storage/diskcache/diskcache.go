// Package diskcache keeps values in scratch files for as long as the process runs.
// It may lose any of them, so none may be the only copy.
package diskcache

import (
	"os"
	"sync"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
)

// maxSegments is how many files share the room. When all are full, the oldest goes.
const maxSegments = 4

// Cache is safe for concurrent use. A nil Cache holds nothing.
type Cache struct {
	dir          string
	segmentBytes int64

	mu       sync.Mutex
	segments []*segment // oldest first
}

// segment is a file that is only appended to.
type segment struct {
	file    *os.File
	size    int64
	extents map[keyring.Ref]extent
}

type extent struct{ offset, length uint32 }

// Entry is a user's value.
type Entry struct {
	Ref   keyring.Ref
	Value []byte
}

// New returns a cache whose files in dir take at most maxBytes, or 16 GiB. It makes them when they are needed.
func New(dir string, maxBytes int64) *Cache {
	return &Cache{dir: dir, segmentBytes: min(maxBytes/maxSegments, 1<<32-1)}
}

// Put stores entries with one write. One that is lost or too large leaves its user's earlier
// value in place, so take that first.
func (c *Cache) Put(entries []Entry) error {
	if c == nil {
		return nil
	}
	var data []byte
	extents := make([]extent, len(entries))
	for i, e := range entries {
		if int64(len(data)+len(e.Value)) <= c.segmentBytes {
			extents[i], data = extent{uint32(len(data)), uint32(len(e.Value))}, append(data, e.Value...)
		}
	}
	if len(data) == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s, err := c.segmentFor(int64(len(data)))
	if err == nil {
		_, err = s.file.WriteAt(data, s.size)
	}
	if err != nil {
		return err
	}
	for i, e := range extents {
		if e.length > 0 {
			s.extents[entries[i].Ref] = extent{uint32(s.size) + e.offset, e.length}
		}
	}
	s.size += int64(len(data))
	return nil
}

func (c *Cache) segmentFor(bytes int64) (*segment, error) {
	if n := len(c.segments); n > 0 && c.segments[n-1].size+bytes <= c.segmentBytes {
		return c.segments[n-1], nil
	}
	if len(c.segments) == maxSegments {
		c.dropOldest()
	}
	file, err := os.CreateTemp(c.dir, "turnfold-cache")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // so that a kill leaves nothing behind; Windows refuses
	s := &segment{file: file, extents: map[keyring.Ref]extent{}}
	c.segments = append(c.segments, s)
	return s, nil
}

func (c *Cache) dropOldest() {
	file := c.segments[0].file
	_, _ = file.Close(), os.Remove(file.Name())
	c.segments[0], c.segments = nil, c.segments[1:]
}

// Take removes a user's values and returns the newest, or nil if there is none or it cannot be read.
func (c *Cache) Take(ref keyring.Ref) []byte {
	if c == nil {
		return nil
	}
	file, e := c.remove(ref)
	if file == nil {
		return nil
	}
	value := make([]byte, e.length)
	if _, err := file.ReadAt(value, int64(e.offset)); err != nil {
		return nil
	}
	return value
}

func (c *Cache) remove(ref keyring.Ref) (file *os.File, newest extent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.segments {
		if e, found := s.extents[ref]; found {
			delete(s.extents, ref)
			file, newest = s.file, e
		}
	}
	return file, newest
}

// Clear removes every value and file. The cache can still be used.
func (c *Cache) Clear() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.segments) > 0 {
		c.dropOldest()
	}
}
