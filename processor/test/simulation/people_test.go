package simulation

import (
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// A token here is the name of who it stands for.
const (
	workerToken = "worker"
	// remoteToken is a channel's whose issuer is sometimes unreachable.
	remoteToken = "remote"
)

// Verify implements partition.Verifier.
func (w *world) Verify(token string, _ time.Time) (*identity.Principal, error) {
	switch {
	case token == workerToken:
		return &identity.Principal{Kinds: identity.KindsOf(identity.Worker)}, nil
	case token == remoteToken && w.issuerDown:
		return nil, issuers.ErrKeysUnavailable
	case token == remoteToken:
		return &identity.Principal{Kinds: identity.KindsOf(identity.Channel)}, nil
	}
	return &identity.Principal{Kinds: identity.KindsOf(identity.User), UserID: token}, nil
}

// person is a user, and the record of what the broker acknowledged for them.
type person struct {
	id         string
	sent       []events.Command
	repeatable []store.Message
}

func (p *person) email() string { return p.id + "@example.com" }

func (p *person) act(w *world) {
	id := fmt.Sprint("c", len(p.sent))
	turn := events.Command{Type: events.CommandTurn, ID: id, Role: events.RoleUser, Content: events.Text(p.says(id))}
	switch roll := w.rng.IntN(100); {
	case roll < 35:
		p.send(w, p.id, turn)
	case roll < 45:
		p.send(w, remoteToken, turn)
	case roll < 55:
		turn.Content.Text += " write to " + p.email()
		p.send(w, p.id, turn)
	case roll < 75:
		turn.Role, turn.Content = events.RoleAssistant, events.Text("noted for [EMAIL_1]")
		p.send(w, workerToken, turn)
	case roll < 80:
		p.send(w, p.id, events.Command{Type: "nonsense", ID: id})
	case roll < 83:
		p.send(w, p.id, events.Command{Type: events.CommandErase, ID: id})
	case len(p.repeatable) > 0:
		_, _ = w.store(w.inbox, store.Guard{}, p.repeatable[w.rng.IntN(len(p.repeatable))])
	}
}

func (p *person) says(id string) string { return fmt.Sprintf("<%s says %s>", p.id, id) }

func (p *person) send(w *world, token string, c events.Command) {
	body, err := c.Encode()
	if err != nil {
		w.t.Fatal(err)
	}
	m := store.Message{Subject: w.subjects.Inbox + p.id, Data: body, Header: nats.Header{events.AuthorizationHeader: {events.BearerPrefix + token}}}
	_, _ = w.store(w.inbox, store.Guard{}, m)
	p.sent = append(p.sent, c)
	if c.Role == events.RoleUser || c.Type == events.CommandErase {
		p.repeatable = append(p.repeatable, m)
	}
}
