package replay

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
	"github.com/turnfold/turnfold/state"
)

// browseUsers is how many users are in memory at a time.
const browseUsers = 256

// ErrEnough ends a visit early, and is not returned.
var ErrEnough = errors.New("enough")

func ignoreEnough(err error) error {
	if errors.Is(err, ErrEnough) {
		return nil
	}
	return err
}

// Visit gets some users who have a state, as [Source.Current] would return it.
type Visit func([]*state.User) error

func loadStates(ctx context.Context, t *users.Tail, refs []keyring.Ref) (states []*state.User, err error) {
	loaded, err := t.Load(ctx, refs, nil)
	for _, u := range loaded {
		if u.State != nil {
			states = append(states, u.State)
		}
	}
	return states, err
}

// Everyone visits all users, in no order.
func (s Source) Everyone(ctx context.Context, visit Visit, progress Progress) error {
	for index := range s.partitions() {
		t, err := s.Env.Users(index).Tail(ctx)
		if err != nil {
			return err
		}
		refs, err := s.keyHolders(ctx, shareOf(index), func(users.Secrets) bool { return true })
		if err != nil {
			return err
		}
		done := 0
		for some := range slices.Chunk(refs, browseUsers) {
			states, err := loadStates(ctx, t, some)
			done += len(some)
			if err == nil {
				err = visit(states)
			}
			if err == nil {
				err = progress((float64(index) + float64(done)/float64(len(refs))) / float64(s.partitions()))
			}
			if err != nil {
				return ignoreEnough(err)
			}
		}
	}
	return nil
}

// keyHolders returns those users of one partition's share who have a key and are wanted.
func (s Source) keyHolders(ctx context.Context, share share, wanted func(users.Secrets) bool) ([]keyring.Ref, error) {
	var refs []keyring.Ref
	seen := map[keyring.Ref]bool{} // a record that changes meanwhile comes twice
	err := s.Env.Buckets(share.partition).ScanSecrets(ctx, 1, 0, func(ref keyring.Ref, secrets users.Secrets, _ uint64) error {
		if secrets.Key != nil && share.has(ref) && wanted(secrets) && !seen[ref] {
			refs, seen[ref] = append(refs, ref), true
		}
		return nil
	})
	return refs, err
}

// Recent visits users from the one who changed last backwards, so its cost follows
// how many are wanted and not how many there are.
func (s Source) Recent(ctx context.Context, visit Visit) error {
	stored, err := s.Streams.Sessions.State(ctx)
	if err != nil {
		return err
	}
	b := browser{visit: visit, tails: make([]*users.Tail, s.partitions()), seen: map[keyring.Ref]bool{}}
	lastCommit := map[Address]uint64{}
	for index := range b.tails {
		b.tails[index], err = s.Env.Users(index).Tail(ctx)
		if err != nil {
			return err
		}
		for ref, commit := range b.tails[index].Changed() {
			lastCommit[Address{index, ref}] = commit
		}
	}
	err = b.show(ctx, slices.SortedFunc(maps.Keys(lastCommit), func(a, b Address) int { return cmp.Compare(lastCommit[b], lastCommit[a]) }))
	// The bucket can only be read forwards, and most of its sequences are gone.
	for to, span := stored.LastSeq, uint64(4*browseUsers); err == nil && to >= max(stored.FirstSeq, 1); {
		from := to - min(span, to) + 1
		var found []Address
		found, err = s.snapshotsBetween(ctx, from, to)
		if err == nil {
			slices.Reverse(found)
			err = b.show(ctx, found)
		}
		to = from - 1
		if len(found) < 2*browseUsers {
			span *= 2
		}
	}
	return ignoreEnough(err)
}

func (s Source) snapshotsBetween(ctx context.Context, from, to uint64) (found []Address, err error) {
	roots := users.Buckets{Subjects: s.names().AnyPartition()}.RootFilter()
	err = s.Streams.Sessions.Scan(ctx, roots, from, 0, func(m store.Message) error {
		if m.Seq > to {
			return ErrEnough
		}
		tokens := strings.Split(m.Subject, ".")
		index, badIndex := strconv.Atoi(tokens[len(tokens)-3])
		ref, badRef := keyring.ParseRef(tokens[len(tokens)-2])
		if badIndex == nil && badRef == nil && 0 <= index && index < s.partitions() {
			found = append(found, Address{index, ref})
		}
		return nil
	})
	return found, ignoreEnough(err)
}

type browser struct {
	visit Visit
	tails []*users.Tail
	seen  map[keyring.Ref]bool
}

func (b *browser) show(ctx context.Context, addresses []Address) error {
	for some := range slices.Chunk(addresses, browseUsers) {
		byPartition := map[int][]keyring.Ref{}
		for _, at := range some {
			if !b.seen[at.Ref] {
				b.seen[at.Ref], byPartition[at.Partition] = true, append(byPartition[at.Partition], at.Ref)
			}
		}
		var states []*state.User
		for index, refs := range byPartition {
			loaded, err := loadStates(ctx, b.tails[index], refs)
			if err != nil {
				return err
			}
			states = append(states, loaded...)
		}
		if err := b.visit(states); err != nil {
			return err
		}
	}
	return nil
}
