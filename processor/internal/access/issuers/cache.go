package issuers

import (
	"strings"
	"sync"
	"time"

	"github.com/turnfold/turnfold/policies/identity"
)

const (
	generationBytes = 32 << 20
	verdictBytes    = 300 // the map's slot and the principal
)

// verdict is a verified token's holder and key, or else when its key was first found missing.
type verdict struct {
	principal *identity.Principal
	key       *key
	doubted   time.Time
}

// cache is keyed by the whole token. It keeps two generations, and drops the
// older when the newer is full, so that a hit costs one map look-up.
type cache struct {
	mu         sync.RWMutex
	young, old map[string]verdict
	size       int
}

func (c *cache) get(token string) verdict {
	c.mu.RLock()
	v, ok := c.young[token]
	if ok {
		c.mu.RUnlock()
		return v
	}
	v, ok = c.old[token]
	c.mu.RUnlock()
	if ok {
		c.put(token, v)
	}
	return v
}

func (c *cache) put(token string, v verdict) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.young == nil || c.size > generationBytes {
		c.young, c.old, c.size = map[string]verdict{}, c.young, 0
	}
	if _, ok := c.young[token]; !ok {
		c.size += len(token) + verdictBytes
	}
	c.young[strings.Clone(token)] = v // the token may be a slice of a whole message
}
