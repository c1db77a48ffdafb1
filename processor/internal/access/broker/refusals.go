package broker

import (
	"cmp"
	"errors"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
)

const (
	// newWorkPrefix goes before the subject of a command from a connection that overload may refuse.
	newWorkPrefix = "_TURNFOLD_NEW."
	// A refused command goes to one of these in place of the inbox.
	diskFullSubject, overloadedSubject = "_TURNFOLD_REFUSED.disk", "_TURNFOLD_REFUSED.overload"
)

// refusalAnswers have the codes of a full stream and of a busy one, which JetStream clients know.
var refusalAnswers = map[string]jetstream.APIError{
	diskFullSubject: {
		Code: 503, ErrorCode: jetstream.ErrorCode(server.JSStreamStoreFailedF), Description: "Turnfold's disk is full or failing; send it again later",
	},
	overloadedSubject: {
		Code: 429, ErrorCode: jetstream.ErrorCode(server.JSStreamTooManyRequests), Description: "Turnfold is overloaded; send it again in a second",
	},
}

// bringsNewWork is false for workers and tool runners, whose commands finish turns that were already taken.
func bringsNewWork(kinds identity.Kinds) bool {
	return kinds&identity.KindsOf(identity.User, identity.Channel) != 0 && kinds&identity.KindsOf(identity.Worker, identity.Tool) == 0
}

// refusals steers commands to the inbox, or to an answer that refuses them and writes nothing.
type refusals struct {
	home *server.Account
	// inbox matches every user's commands.
	inbox string

	mu                   sync.Mutex
	diskFull, overloaded bool
}

func newRefusals(home *server.Account, conn *nats.Conn, ns events.Namespace) (*refusals, error) {
	r := &refusals{home: home, inbox: commandsOf(ns)}
	errs := []error{home.AddServiceExport(newWorkPrefix+r.inbox, nil), r.steer()}
	for subject, refusal := range refusalAnswers {
		answer, encodeErr := json.Marshal(map[string]jetstream.APIError{"error": refusal})
		// A publisher who wants no answer is not told, as by a full stream.
		_, err := conn.Subscribe(subject, func(m *nats.Msg) { _ = m.Respond(answer) })
		errs = append(errs, encodeErr, err)
	}
	return r, errors.Join(append(errs, conn.Flush())...)
}

func (r *refusals) set(cause *bool, on bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	*cause = on
	return r.steer()
}

func (r *refusals) steer() error {
	if r.diskFull {
		return cmp.Or(r.home.AddMapping(r.inbox, diskFullSubject), r.home.AddMapping(newWorkPrefix+r.inbox, diskFullSubject))
	}
	r.home.RemoveMapping(r.inbox)
	if r.overloaded {
		return r.home.AddMapping(newWorkPrefix+r.inbox, overloadedSubject)
	}
	return r.home.AddMapping(newWorkPrefix+r.inbox, r.inbox[:len(r.inbox)-1]+"{{wildcard(1)}}")
}

// RefuseNewWork starts or stops answering users' and channels' commands with "overloaded".
func (b *Broker) RefuseNewWork(on bool) error { return b.refusals.set(&b.refusals.overloaded, on) }
