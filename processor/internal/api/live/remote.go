package live

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/commit/lease"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
)

const (
	// A partition may be changing owners, so a question is tried for longer than a takeover takes.
	ownerPause, ownerPatience = 100 * time.Millisecond, 4 * lease.Term
	// answerTimeout allows for the owner's own wait.
	answerTimeout = pollFor + 2*time.Second
)

// ErrNoOwner means that no instance has run the user's partition for a while.
var ErrNoOwner = errors.New("no instance is working on this user's conversations just now")

var wire, _ = cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.EncMode() // the options are valid

// Caller asks with a token. Only a user's or a channel's may follow a log, which holds real values.
type Caller struct {
	*Relay
	Token string
}

// subject is where an instance takes questions from the others.
func (r *Relay) subject(instance string) string { return r.namespace.String() + ".turns." + instance }

// ask gets an answer from the user's owner, wherever that is or moves to.
func (c Caller) ask(ctx context.Context, q *question) (answer, error) {
	for failed := (time.Time{}); ; {
		a, err := c.answer(ctx, q)
		if errors.Is(err, partition.ErrNotRunning) {
			a, err = c.askRemotely(ctx, q)
		}
		if !errors.Is(err, partition.ErrNotRunning) {
			return a, err
		}
		failed = cmp.Or(failed, time.Now())
		if time.Since(failed) > ownerPatience {
			return answer{}, ErrNoOwner
		}
		select {
		case <-time.After(ownerPause):
		case <-ctx.Done():
			return answer{}, ctx.Err()
		}
	}
}

func (c Caller) askRemotely(ctx context.Context, q *question) (a answer, err error) {
	running := c.partitions.Roster().Runs(c.partitionOf(q.UserID))
	if len(running) == 0 || running[0] == c.instance {
		return a, partition.ErrNotRunning
	}
	body, err := wire.Marshal(q)
	if err != nil {
		return a, err
	}
	waiting, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	m, err := c.conn.RequestMsgWithContext(waiting, &nats.Msg{
		Subject: c.subject(running[0]), Data: body, Header: nats.Header{events.AuthorizationHeader: {events.BearerPrefix + c.Token}},
	})
	if err != nil {
		return a, cmp.Or(ctx.Err(), partition.ErrNotRunning)
	}
	err = cbor.Unmarshal(m.Data, &a)
	switch {
	case err == nil && a.Moved:
		err = partition.ErrNotRunning
	case err == nil && a.Problem != "":
		err = errors.New(a.Problem)
	}
	return a, err
}

// serve answers another instance.
func (r *Relay) serve(ctx context.Context, m *nats.Msg) {
	var q question
	var a answer
	err := cbor.Unmarshal(m.Data, &q)
	if p := r.sender(m); p == nil || !mayAsk(p, &q) {
		err = errors.New("the instance that has this user does not accept the token")
	}
	if err == nil {
		a, err = r.answer(ctx, &q)
	}
	if errors.Is(err, partition.ErrNotRunning) || ctx.Err() != nil {
		a = answer{Moved: true}
	} else if err != nil {
		a = answer{Problem: err.Error()}
	}
	if body, err := wire.Marshal(&a); err == nil {
		respond(m, body)
	}
}

func mayAsk(p *identity.Principal, q *question) bool {
	if p.Kinds.Has(events.PartyUser) {
		return p.UserID == q.UserID
	}
	return p.Kinds.Has(events.PartyChannel) || q.Position != 0 || q.Status
}

// respond answers only to an inbox. The connection may publish anywhere, so a caller must not aim it at a stream.
func respond(m *nats.Msg, body []byte) {
	if strings.HasPrefix(m.Reply, "_") {
		_ = m.Respond(body) // the caller asks again
	}
}

// Outcome waits until the command with an inbox sequence has been committed, and returns its
// [events.Rejection] if it was refused. The command must have the channel [events.APIChannel].
func (c Caller) Outcome(ctx context.Context, userID string, position uint64) error {
	for {
		a, err := c.ask(ctx, &question{Key: Key{UserID: userID}, Position: position})
		switch {
		case err != nil:
			return err
		case a.Rejection != nil:
			return a.Rejection
		case a.Settled:
			return nil
		}
	}
}

// Status returns a session's current state, without reading its history.
func (c Caller) Status(ctx context.Context, userID, sessionID string) (Status, error) {
	a, err := c.ask(ctx, &question{Key: Key{UserID: userID, SessionID: sessionID}, Status: true})
	return a.Status, err
}
