package issuers

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/turnfold/turnfold/policies/settings"
)

const (
	refreshEvery = 5 * time.Minute
	retryEvery   = 5 * time.Second
	// Tokens with unknown keys can cause this many fetches at once, and then one each fetchGap.
	fetchBurst = 4
	fetchGap   = 500 * time.Millisecond
	// A withdrawn key still verifies a backlog from before its withdrawal, for this long.
	retiredKeyLife = 7 * 24 * time.Hour
	maxRetiredKeys = 64
)

type key struct {
	id, algorithm string
	fingerprint   string
	material      any
	retired       atomic.Int64 // Unix nanoseconds; 0 while the issuer publishes it
}

func (k *key) trustedAt(at time.Time) bool {
	retired := k.retired.Load()
	return retired == 0 || at.UnixNano() < retired
}

// keySet follows the keys that one issuer publishes.
type keySet struct {
	source  *source
	log     zerolog.Logger
	wanted  chan struct{}
	current atomic.Pointer[snapshot]
	// stop ends run. It is nil until run has been started.
	stop context.CancelFunc
}

type snapshot struct {
	keys    []*key
	asOf    time.Time // when the last good fetch began
	failing bool
}

func newKeySet(from settings.Issuer, log zerolog.Logger) *keySet {
	s := &keySet{source: newSource(from), log: log.With().Str("issuer", from.Issuer).Logger(), wanted: make(chan struct{}, 1)}
	s.current.Store(&snapshot{})
	return s
}

// find returns the key that signed a token, or nil if there is none. A token
// existed by the times stored and seen, so a fetch that began after either
// settles it. One fetch therefore settles a whole backlog of forgeries, and a
// token that is signed with a brand-new key is never refused.
func (s *keySet) find(id string, signs func(*key) bool, stored, seen time.Time) (*key, error) {
	current := s.current.Load()
	named := false
	for _, k := range current.keys {
		if id == "" || k.id == "" || k.id == id {
			if signs(k) {
				return k, nil
			}
			named = named || id != "" && k.id == id
		}
	}
	// Some issuers reuse an id for a new key. That is worth a fetch, but not waiting out an outage.
	if current.asOf.After(stored) || current.asOf.After(seen) || named && current.failing {
		return nil, nil
	}
	select {
	case s.wanted <- struct{}{}:
	default:
	}
	return nil, ErrKeysUnavailable
}

func (s *keySet) run(ctx context.Context) {
	defer s.source.client.CloseIdleConnections()
	for limit := rate.NewLimiter(rate.Every(fetchGap), fetchBurst); limit.Wait(ctx) == nil; {
		select {
		case <-s.wanted: // this fetch serves it
		default:
		}
		pause := refreshEvery
		if !s.refresh(ctx) {
			pause = retryEvery
		}
		select {
		case <-ctx.Done():
		case <-s.wanted:
		case <-time.After(pause):
		}
	}
}

func (s *keySet) refresh(ctx context.Context) bool {
	before, began := s.current.Load(), time.Now()
	published, err := s.source.fetch(ctx)
	if err != nil {
		if !before.failing && ctx.Err() == nil {
			s.log.Warn().Err(err).Msg("cannot fetch the issuer's keys; known keys go on working, and commands that need others wait")
		}
		s.current.Store(&snapshot{keys: before.keys, asOf: before.asOf, failing: true})
		return false
	}
	if before.failing {
		s.log.Info().Msg("the issuer's keys can be fetched again")
	}
	s.current.Store(&snapshot{keys: merge(before.keys, published, began), asOf: began})
	return true
}

// merge keeps the identity of unchanged keys, since cached tokens point at them, and retires the rest.
func merge(known, published []*key, now time.Time) []*key {
	var retired []*key
	for _, k := range known {
		i := slices.IndexFunc(published, func(p *key) bool { return p.fingerprint == k.fingerprint })
		if i >= 0 && k.retired.Load() == 0 {
			published[i] = k
			continue
		}
		k.retired.CompareAndSwap(0, now.UnixNano())
		if k.trustedAt(now.Add(-retiredKeyLife)) && len(retired) < maxRetiredKeys {
			retired = append(retired, k)
		}
	}
	return append(published, retired...)
}
