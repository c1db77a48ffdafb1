package broker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/policies/identity"
)

// accounts lends each connection an account. The server cannot delete one, so
// they are reused, always for the same kinds of token.
type accounts struct {
	server *server.Server
	home   *server.Account
	js     jetstream.JetStream
	rights *rights

	mu       sync.Mutex
	pools    map[identity.Kinds]*pool
	holders  map[*server.Account]holder
	durables []string // the services' consumers seen so far
}

// holder is the connection that an account was last lent to.
type holder struct {
	connection uint64
	token      string
	principal  *identity.Principal
}

type pool struct {
	all, free []*server.Account
	grow      int // how many to add before searching for free ones again
}

func newAccounts(s *server.Server, home *server.Account, conn *nats.Conn, o Options) (*accounts, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	a := &accounts{server: s, home: home, js: js, rights: newRights(o.Namespace, o.Channels), pools: map[identity.Kinds]*pool{}, holders: map[*server.Account]holder{}}
	var errs []error
	for _, q := range a.rights.requests {
		replies := server.Singleton
		if q.streamed {
			replies = server.Streamed
		}
		errs = append(errs, home.AddServiceExportWithResponse(q.target(), replies, nil))
	}
	for _, subject := range a.rights.exported() {
		errs = append(errs, home.AddStreamExport(subject, nil))
	}
	_, proxyErr := conn.Subscribe(proxyPrefix+">", func(m *nats.Msg) { forwardConsumerRequest(conn, m, a.admit) })
	_, watchErr := conn.Subscribe(server.JSAdvisoryConsumerCreatedPre+"."+a.rights.out+".*", func(m *nats.Msg) {
		if err := a.admit(m.Subject[strings.LastIndexByte(m.Subject, '.')+1:]); err != nil {
			o.Log.Error().Err(err).Msg("connected clients cannot read a new consumer until they connect again")
		}
	})
	return a, errors.Join(append(errs, proxyErr, watchErr, conn.Flush())...)
}

// register puts a connection into an account of its own until its token expires.
func (a *accounts) register(c server.ClientAuthentication, p *identity.Principal) error {
	if !p.Kinds.Has(identity.User) {
		if err := a.admitExisting(); err != nil {
			return err
		}
	}
	// An account counts as free until it has a connection, so the lock covers both steps.
	a.mu.Lock()
	defer a.mu.Unlock()
	account, err := a.lend(p.Kinds)
	if err != nil {
		return err
	}
	a.holders[account] = holder{c.GetID(), c.GetOpts().Token, p}
	c.RegisterUser(&server.User{Account: account, Permissions: a.rights.permissions(p, a.durables), ConnectionDeadline: p.Expires})
	return nil
}

func (a *accounts) lend(kinds identity.Kinds) (*server.Account, error) {
	p := a.pools[kinds]
	if p == nil {
		p = &pool{}
		a.pools[kinds] = p
	}
	if len(p.free) == 0 && p.grow <= 0 {
		for _, account := range p.all {
			if account.NumLocalConnections() == 0 {
				p.free = append(p.free, account)
			}
		}
		// Each search pays for a quarter of the pool, which so stays within 4/3 of its peak use.
		p.grow = len(p.all)/4 - len(p.free)
	}
	if last := len(p.free) - 1; last >= 0 {
		account := p.free[last]
		p.free = p.free[:last]
		return account, nil
	}
	account, _ := a.server.LookupOrRegisterAccount(fmt.Sprintf("C%d-%d", kinds, len(p.all)))
	if err := a.addImports(account, kinds); err != nil {
		return nil, fmt.Errorf("cannot set up an account: %w", err)
	}
	p.all, p.grow = append(p.all, account), p.grow-1
	return account, nil
}

func (a *accounts) addImports(account *server.Account, kinds identity.Kinds) error {
	var errs []error
	for _, q := range a.rights.imported(kinds) {
		target := q.target()
		if q.subject == commandsOf(a.rights.ns) && bringsNewWork(kinds) {
			target = newWorkPrefix + target
		}
		errs = append(errs, account.AddServiceImport(a.home, q.subject, target))
	}
	for _, subject := range a.rights.heard(kinds) {
		errs = append(errs, account.AddStreamImport(a.home, subject, ""))
	}
	for _, name := range a.durables {
		errs = append(errs, a.importDurable(account, kinds, name))
	}
	return errors.Join(errs...)
}

func (a *accounts) reconfigure(channels []string, verifier Verifier) {
	a.mu.Lock()
	a.rights.channels = channels
	holders := slices.Collect(maps.Values(a.holders))
	a.mu.Unlock()
	for _, h := range holders {
		now, err := verifier.Verify(h.token, time.Now())
		if err != nil || now.Kinds != h.principal.Kinds || now.UserID != h.principal.UserID {
			_ = a.server.DisconnectClientByID(h.connection) // it may have left
		}
	}
}

// importDurable exists because no wildcard matches "workers-*". Operators import all consumers at once.
func (a *accounts) importDurable(account *server.Account, kinds identity.Kinds, name string) error {
	if kinds.Has(identity.Ops) || !kinds.Has(identity.ReaderOf(name)) {
		return nil
	}
	_, next, ack := a.rights.consuming(name)
	return errors.Join(account.AddServiceImport(a.home, next, next), account.AddServiceImport(a.home, ack, ack))
}

// admit opens a consumer to the service that its name belongs to.
func (a *accounts) admit(name string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if identity.ReaderOf(name) == identity.Ops || slices.Contains(a.durables, name) {
		return nil
	}
	a.durables = append(a.durables, name)
	var errs []error
	for kinds, p := range a.pools {
		for _, account := range p.all {
			errs = append(errs, a.importDurable(account, kinds, name))
		}
	}
	return errors.Join(errs...)
}

// admitExisting covers consumers from before the start, and advisories that are still on their way.
func (a *accounts) admitExisting() error {
	ctx, cancel := context.WithTimeout(context.Background(), authTimeout)
	defer cancel()
	stream, err := a.js.Stream(ctx, a.rights.out)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	names := stream.ConsumerNames(ctx)
	for name := range names.Name() {
		err = errors.Join(err, a.admit(name))
	}
	return errors.Join(err, names.Err())
}
