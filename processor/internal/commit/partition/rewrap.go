package partition

import (
	"context"
	"fmt"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

// rewrapUsers bounds how long one round of a rotation keeps commands waiting.
const rewrapUsers = 500

// Rewrap wraps every key of the partition with the master key in use, and returns
// how many it changed. Once it returns nil, no stored key needs another master key.
// It calls progress after each round.
func (r *Runner) Rewrap(ctx context.Context, progress func(rewrapped int) error) (int, error) {
	w := &rewrapping{env: r.env, buckets: r.env.Buckets(r.index)}
	round := func() error {
		if err := r.Do(ctx, w.rewrap); err != nil {
			return err
		}
		return progress(w.count)
	}
	err := w.scan(ctx, 0, round)
	if err == nil {
		err = round()
	}
	if err != nil {
		return w.count, err
	}
	// A record that is written again moves to the bucket's end, so only a scan that
	// ends while the partition stands still has seen them all.
	err = r.Do(ctx, func(ctx context.Context, p *Partition) error {
		if err := p.saveSecrets(ctx); err != nil {
			return err
		}
		if err := p.secrets.Put(ctx, store.Deletion(p.rewrapEnd())); err != nil {
			return err
		}
		end := p.secrets.LastWrite()
		if err := p.secrets.Advance(ctx, store.Progress{}); err != nil { // the last write must be one that stays
			return err
		}
		if err := w.scan(ctx, end, func() error { return w.rewrap(ctx, p) }); err != nil {
			return err
		}
		return w.rewrap(ctx, p)
	})
	return w.count, err
}

// rewrapEnd is the subject of a short-lived marker among the users' records, at which a scan ends.
func (p *Partition) rewrapEnd() string { return p.subjects.Secrets + "end" }

type rewrapping struct {
	env     *Env
	buckets users.Buckets
	// seen is the last record scanned, and due the users found since the last round.
	seen  uint64
	due   []keyring.Ref
	count int
}

func (w *rewrapping) scan(ctx context.Context, to uint64, round func() error) error {
	return w.buckets.ScanSecrets(ctx, w.seen+1, to, func(ref keyring.Ref, secrets users.Secrets, seq uint64) error {
		w.seen = seq
		if w.isOld(secrets) {
			w.due = append(w.due, ref)
		}
		if len(w.due) < rewrapUsers {
			return nil
		}
		return round()
	})
}

func (w *rewrapping) isOld(secrets users.Secrets) bool {
	return secrets.Key != nil && secrets.Key.Master() != w.env.Ring.Current()
}

// rewrap changes the due users' records without loading their state.
func (w *rewrapping) rewrap(ctx context.Context, p *Partition) error {
	stored, err := p.buckets.LoadKeys(ctx, p.secrets.Fresh(), w.due)
	if err != nil {
		return err
	}
	for _, u := range stored {
		s := p.cache.users[u.Ref]
		if s == nil {
			s = &cached{User: u}
			p.DiskCache.Take(u.Ref) // it has the old wrapping
		}
		// A key that does not open is lost under any master key.
		if s.Key == nil || !w.isOld(s.Secrets) {
			continue
		}
		s.Secrets.Key, err = p.Ring.Rewrap(s.Ref, s.Secrets.Key)
		if err != nil {
			return fmt.Errorf("rewrap the key of %s: %w", s.Ref, err)
		}
		p.secretsChanged(s)
		w.count++
	}
	w.due = w.due[:0]
	return p.saveSecrets(ctx)
}
