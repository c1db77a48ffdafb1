package broker

import (
	"crypto/subtle"
	"errors"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
)

// A connection waits this long for its issuer's keys: less than a client's default timeout.
const (
	keyWait = 1500 * time.Millisecond
	keyPoll = 10 * time.Millisecond
)

// authenticator checks the token of each new connection.
type authenticator struct {
	verifier Verifier
	log      zerolog.Logger
	secret   string // of in-process connections
	home     *server.Account
	opened   chan struct{} // closed once accounts is set, or the start has failed
	accounts *accounts
}

func newAuthenticator(o Options, secret string) *authenticator {
	log := o.Log.Sample(&zerolog.BurstSampler{Burst: 10, Period: 10 * time.Second})
	return &authenticator{verifier: o.Verifier, log: log, secret: secret, opened: make(chan struct{})}
}

// Check implements [server.Authentication].
func (a *authenticator) Check(c server.ClientAuthentication) bool {
	token, address := c.GetOpts().Token, c.RemoteAddress()
	if c.Kind() != server.CLIENT || address == nil {
		return false
	}
	if address.Network() == "pipe" && subtle.ConstantTimeCompare([]byte(token), []byte(a.secret)) == 1 {
		c.RegisterUser(&server.User{Account: a.home})
		return true
	}
	<-a.opened
	if a.accounts == nil {
		return false
	}
	principal, err := a.verify(token)
	if err == nil {
		err = a.accounts.register(c, principal)
	}
	if err != nil {
		// The client is told only "Authorization Violation".
		a.log.Warn().Stringer("from", address).Err(err).Msg("refused a connection")
	}
	return err == nil
}

func (a *authenticator) verify(token string) (*identity.Principal, error) {
	if token == "" {
		return nil, errors.New("it has no token; give the JWT as the NATS connection's token")
	}
	for arrived := time.Now(); ; time.Sleep(keyPoll) {
		principal, err := a.verifier.Verify(token, arrived)
		if !errors.Is(err, issuers.ErrKeysUnavailable) || time.Since(arrived) > keyWait {
			return principal, err
		}
	}
}
