package console

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// CodeLife is how long a sign-in code can be used.
const CodeLife = 5 * time.Minute

const codeVersion = 1

// ErrBadCode means that a code is unknown, used or expired.
var ErrBadCode = errors.New("the code is unknown, used or expired")

// Codes stand in for tokens in links, which end up in histories and chats. They are kept in
// the bucket that the instances share, so any instance redeems one, and only one does.
type Codes struct {
	Meta  store.Stream
	Names store.Names
	Ring  *keyring.Ring
	Now   func() time.Time
}

type codeRecord struct {
	Version int       `json:"version"`
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
}

// locate names a code's record by its hash, so that the bucket does not show the code.
func (c Codes) locate(code string) (subject string, ref keyring.Ref) {
	sum := sha256.Sum256([]byte(code))
	copy(ref[:], sum[:])
	return c.Names.Meta("sign-in." + ref.String()), ref
}

// Issue returns a code that gives the token once.
func (c Codes) Issue(ctx context.Context, token string) (string, error) {
	record, err := json.Marshal(codeRecord{codeVersion, token, c.Now().Add(CodeLife)})
	if err != nil {
		return "", err
	}
	code := rand.Text()
	subject, ref := c.locate(code)
	_, err = c.Meta.Append(ctx, store.Guard{}, store.Message{
		Subject: subject, Data: c.Ring.Shared().Seal(ref, record), Header: nats.Header{nats.MsgTTLHdr: {CodeLife.String()}},
	})
	return code, err
}

// Redeem returns a code's token and removes the code, or returns [ErrBadCode].
func (c Codes) Redeem(ctx context.Context, code string) (token string, err error) {
	subject, ref := c.locate(code)
	stored, err := c.Meta.Next(ctx, subject, store.Start{Seq: 1})
	if err != nil {
		return "", err
	}
	var record codeRecord
	opened, err := c.Ring.Shared().Open(ref, stored.Data)
	if err != nil || json.Unmarshal(opened, &record) != nil || record.Version != codeVersion || c.Now().After(record.Expires) {
		return "", ErrBadCode
	}
	switch _, err := c.Meta.Append(ctx, store.Guard{Subject: subject, Seq: stored.Seq}, store.Deletion(subject)); {
	case errors.Is(err, store.ErrConflict):
		return "", ErrBadCode
	case err != nil:
		return "", err
	}
	return record.Token, nil
}
