package users

import (
	"context"
	"strings"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// ScanSecrets visits the partition's readable key records in the order in which they
// were last written. The bounds are those of [store.Stream.Scan].
func (b Buckets) ScanSecrets(ctx context.Context, from, to uint64, visit func(ref keyring.Ref, secrets Secrets, seq uint64) error) error {
	return b.Secrets.Scan(ctx, b.Subjects.Secrets+"*", from, to, func(m store.Message) error {
		var secrets Secrets
		ref, err := keyring.ParseRef(strings.TrimPrefix(m.Subject, b.Subjects.Secrets))
		if err != nil || decode(m.Data, &secrets, &secrets.Version) != nil {
			return nil
		}
		return visit(ref, secrets, m.Seq)
	})
}

// RootSubject is where the root of a user's snapshot is, which changes whenever a piece does.
func (b Buckets) RootSubject(ref keyring.Ref) string { return b.piece(ref, rootName) }

// RootFilter matches the roots of all users of the partition.
func (b Buckets) RootFilter() string { return b.Subjects.Sessions + "*." + rootName }

// HeadSubject is RootSubject.
func (b Buckets) HeadSubject(ref keyring.Ref) string { return b.RootSubject(ref) }

// HeadFilter is RootFilter.
func (b Buckets) HeadFilter() string { return b.RootFilter() }
