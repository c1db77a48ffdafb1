package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
)

// OldKey says what a rotation does with the master key that it has replaced.
type OldKey string

// The choices for the old key.
const (
	// RetireOldKey moves it to a file of its own, for the backups that need it.
	RetireOldKey OldKey = "retire"
	// KeepOldKey leaves it in place, for other namespaces that share the file.
	KeepOldKey OldKey = "keep"
	// DestroyOldKey deletes it.
	DestroyOldKey OldKey = "destroy"
)

// Rotation is what [Rotate] did.
type Rotation struct {
	// Key is the id of the master key now in use, and OldKeys are those of the others.
	Key     string   `json:"key"`
	OldKeys []string `json:"oldKeys"`
	// Resumed means that the new key was there already.
	Resumed   bool `json:"resumed"`
	Rewrapped int  `json:"rewrapped"`
	// OldKeysIn are the files or the variable that still hold the old keys.
	OldKeysIn []string `json:"oldKeysIn"`
}

// Rotate replaces the master key while the instances go on working. Each step leaves
// everything readable, and a second call goes on where an interrupted one stopped.
func Rotate(ctx context.Context, c rpc.Caller, dir string, old OldKey) (r Rotation, err error) {
	masters, err := keyfile.OpenMasters(dir)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, masters.Close()) }()
	status, err := GetStatus.Call(ctx, c, StatusRequest{}, nil)
	if err != nil {
		return r, err
	}
	r, err = chooseKey(masters, status.MasterKey)
	if err != nil {
		return r, err
	}
	if err := spread(ctx, c, status.Instances, r.Key); err != nil {
		return r, err
	}
	r.Rewrapped, err = rewrapAll(ctx, c, len(status.Partitions), r.Key)
	if err != nil {
		return r, fmt.Errorf("both keys are in use, so keep both and run the command again: %w", err)
	}
	r.OldKeysIn, err = dropOld(masters, old)
	if err != nil {
		return r, err
	}
	for _, c.Instance = range status.Instances {
		// Only so that they forget the old key now rather than at their next start.
		_, _ = reloadKeys.Call(ctx, c, rpc.None{}, nil)
	}
	return r, nil
}

// chooseKey adds a key, unless a newer one is waiting from an earlier try or from the operator.
func chooseKey(masters *keyfile.Masters, inUse string) (r Rotation, err error) {
	ids := func() (ids []string) {
		for _, key := range masters.Keys {
			ids = append(ids, keyring.IDOf(key).String())
		}
		return ids
	}
	r.Resumed = len(masters.Keys) > 1
	switch {
	case !slices.Contains(ids(), inUse):
		return r, fmt.Errorf("the deployment uses master key %s, which is not here; give the --dir or the %s of serve", inUse, keyfile.MasterVariable)
	case !r.Resumed && masters.Path == "":
		return r, fmt.Errorf(`%s holds only the key in use; make one with "openssl rand -hex %d", set the variable to "NEW,OLD" here and for every instance, and restart those one by one`,
			keyfile.MasterVariable, keyfile.Size)
	case !r.Resumed:
		err = masters.Add()
	}
	r.Key, r.OldKeys = ids()[0], ids()[1:]
	return r, err
}

// spread makes every instance use a key, once all of them can read it.
func spread(ctx context.Context, c rpc.Caller, instances []string, key string) error {
	c.Progress = nil
	for _, c.Instance = range instances {
		held, err := reloadKeys.Call(ctx, c, rpc.None{}, nil)
		if err != nil {
			return fmt.Errorf("instance %s: %w", c.Instance, err)
		}
		if !slices.Contains(held, key) {
			return fmt.Errorf("instance %s does not have the new master key %s; copy keys/master.key to it, or restart it with the new %s, and run the command again",
				c.Instance, key, keyfile.MasterVariable)
		}
	}
	for _, c.Instance = range instances {
		if _, err := useKey.Call(ctx, c, keyRequest{Key: key}, nil); err != nil {
			return fmt.Errorf("instance %s: %w", c.Instance, err)
		}
	}
	return nil
}

// rewrapAll goes through the partitions until a whole sweep finds no key to change.
func rewrapAll(ctx context.Context, c rpc.Caller, partitions int, key string) (total int, err error) {
	for before := -1; total != before; c.Progress = nil {
		before = total
		err := atOwners(ctx, c, allPartitions(partitions), func(owner rpc.Caller, partition int) error {
			n, err := rewrapKeys.Call(ctx, owner, keyRequest{key, partition}, nil)
			total += n
			return err
		})
		if err != nil {
			return total, err
		}
	}
	return total, nil
}

// dropOld returns where the old keys are afterwards.
func dropOld(masters *keyfile.Masters, old OldKey) (where []string, err error) {
	switch {
	case masters.Path == "":
		return []string{keyfile.MasterVariable}, nil
	case old == KeepOldKey:
		return []string{masters.Path}, nil
	case old != DestroyOldKey:
		for _, key := range masters.Keys[1:] {
			path, err := masters.Archive("retired-"+keyring.IDOf(key).String()+".key", key)
			if err != nil {
				return nil, err
			}
			where = append(where, path)
		}
	}
	return where, masters.DropOld()
}
