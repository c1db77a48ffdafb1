package users

import (
	"context"
	"errors"
	"strings"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// ScanSecrets visits the partition's readable key records in the order in which they
// were last written. The bounds are those of [store.Stream.Scan].
func (b Buckets) ScanSecrets(ctx context.Context, from, to uint64, visit func(ref keyring.Ref, secrets Secrets, seq uint64) error) error {
	return b.Secrets.Scan(ctx, b.Subjects.Secrets+"*", from, to, func(m store.Message) error {
		ref, badRef := keyring.ParseRef(strings.TrimPrefix(m.Subject, b.Subjects.Secrets))
		secrets, err := readSecrets(m.Data)
		if badRef != nil || errors.Is(err, store.ErrDamaged) {
			return nil
		}
		if err != nil {
			return err
		}
		return visit(ref, secrets, m.Seq)
	})
}
