package partition

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const heldVersion = 1

// heldCommand is an inbox message as the secrets bucket keeps it, sealed with the deployment's key.
type heldCommand struct {
	Version       int    `cbor:"1,keyasint"`
	Seq           uint64 `cbor:"2,keyasint"`
	Time          int64  `cbor:"3,keyasint"`
	Subject       []byte `cbor:"4,keyasint"`
	Authorization []byte `cbor:"5,keyasint"`
	Trace         []byte `cbor:"6,keyasint,omitempty"`
	Data          []byte `cbor:"7,keyasint"`
}

// encodeHeld cuts each part where it is too long to be accepted, so that the whole fits in a message.
func encodeHeld(m store.Message) ([]byte, error) {
	cut := func(part []byte, limit int) []byte { return part[:min(len(part), limit)] }
	return cbor.Marshal(heldCommand{
		heldVersion, m.Seq, m.Time.UnixNano(), []byte(m.Subject),
		cut([]byte(header(m.Header, events.AuthorizationHeader)), 2*issuers.MaxTokenBytes),
		cut([]byte(header(m.Header, events.TraceHeader)), events.MaxIDBytes), cut(m.Data, events.MaxCommandBytes+1),
	})
}

func decodeHeld(data []byte) (store.Message, error) {
	var c heldCommand
	err := cbor.Unmarshal(data, &c)
	return store.Message{
		Subject: string(c.Subject), Data: c.Data, Seq: c.Seq, Time: time.Unix(0, c.Time),
		Header: nats.Header{events.AuthorizationHeader: {string(c.Authorization)}, events.TraceHeader: {string(c.Trace)}},
	}, store.CheckVersion("a held command", c.Version, heldVersion, err)
}

func (p *Partition) heldSubject(user keyring.Ref, number uint64) string {
	return p.subjects.Held + user.String() + "." + strconv.FormatUint(number, 10)
}

// saveHolds moves waiting commands out of the inbox, which can then be purged past them.
func (p *Partition) saveHolds(ctx context.Context) error {
	var msgs []store.Message
	for _, user := range p.holds.users() {
		for h := p.holds.byUser[user]; h.stored < len(h.waiting); h.stored++ {
			data, err := encodeHeld(h.waiting[h.stored])
			if err != nil {
				return err
			}
			msgs = append(msgs, store.Message{Subject: p.heldSubject(user, h.from+uint64(h.stored)), Data: p.Ring.Shared().Seal(user, data)})
		}
	}
	if len(msgs) == 0 {
		return nil
	}
	// The mark makes the last write one that no purge takes.
	return p.secrets.Advance(ctx, store.Progress{}, msgs...)
}

// loadHolds reads the commands that the last commit holds, and leaves no others in the bucket.
func (p *Partition) loadHolds(ctx context.Context) error {
	for _, held := range p.committed.Held {
		waiting, err := p.readHold(ctx, held)
		if err != nil {
			return err
		}
		for _, m := range waiting {
			p.holds.block(held.User, m)
		}
		if h := p.holds.byUser[held.User]; h != nil {
			// New numbers, so that the last commit's stay good until the next one names these.
			h.waiting, h.from = waiting, held.From+uint64(held.Count)
		}
	}
	replaced := p.secrets.LastWrite()
	if err := p.commit(ctx); err != nil {
		return err
	}
	return p.Streams.Secrets.Purge(ctx, p.subjects.Held+"*.*", replaced)
}

func (p *Partition) readHold(ctx context.Context, held journal.Hold) (waiting []store.Message, err error) {
	if held.Count == 0 {
		err = p.Streams.Inbox.Scan(ctx, p.subjects.Inbox+">", held.From, p.taken, func(m store.Message) error {
			if id, _ := userOf(strings.TrimPrefix(m.Subject, p.subjects.Inbox)); p.Ring.Ref(id) == held.User {
				waiting = append(waiting, m)
			}
			return nil
		})
		return waiting, err
	}
	subjects := make([]string, held.Count)
	for i := range subjects {
		subjects[i] = p.heldSubject(held.User, held.From+uint64(i))
	}
	found, err := p.Streams.Secrets.Fetch(ctx, p.secrets.Fresh(), subjects...)
	if err != nil {
		return nil, err
	}
	for _, subject := range subjects {
		data, err := p.Ring.Shared().Open(held.User, found[subject].Data)
		if err != nil {
			if err := p.checkOwner(ctx); err != nil {
				return nil, err
			}
			p.reportLoss(secretsStream, fmt.Sprintf("a command of user %s that waited for its issuer is missing or damaged", held.User))
			continue
		}
		m, err := decodeHeld(data)
		if err != nil {
			return nil, err
		}
		waiting = append(waiting, m)
	}
	return waiting, nil
}
