// Package issuers verifies JWTs from the local key and from configured OIDC
// issuers, and mints local ones. Published keys are fetched in the background,
// so verifying never waits for the network.
package issuers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
)

// MaxTokenBytes leaves room for tokens that list a few hundred groups.
const MaxTokenBytes = 32 << 10

const minSecretBytes = 32

// ErrKeysUnavailable means that a token cannot be judged until its issuer's keys
// have been fetched. A fetch is on its way; hold the command and ask again.
var ErrKeysUnavailable = errors.New("the keys of the token's issuer are not available yet")

// Verifier checks tokens. It is safe for concurrent use.
type Verifier struct {
	trust  atomic.Pointer[trust]
	parser *jwt.Parser
	// running ends the fetching of keys.
	running context.Context
	log     zerolog.Logger
}

// New starts fetching each issuer's keys, and keeps them fresh until ctx ends.
func New(ctx context.Context, auth settings.Auth, localKey []byte, log zerolog.Logger) (*Verifier, error) {
	if len(localKey) < minSecretBytes {
		return nil, fmt.Errorf("the signing key must have at least %d bytes", minSecretBytes)
	}
	v := &Verifier{parser: jwt.NewParser(), running: ctx, log: log}
	v.trust.Store(&trust{issuers: map[string]*issuer{settings.LocalIssuer: localIssuer(localKey)}})
	apply, err := v.Prepare(auth)
	if err != nil {
		return nil, err
	}
	apply()
	return v, nil
}

// Verify returns the holder of a token that was good at the given time, which
// is when the broker stored the command. The error is an [*events.Rejection] or
// [ErrKeysUnavailable].
func (v *Verifier) Verify(token string, at time.Time) (*identity.Principal, error) {
	t := v.trust.Load()
	known := t.cache.get(token)
	if known.principal == nil || !known.key.trustedAt(at) {
		return v.verifyAfresh(t, token, at, known.doubted)
	}
	if err := checkTime(known.principal, at); err != nil {
		return nil, err
	}
	return known.principal, nil
}

// verifyAfresh checks the signature last, so that only a token that is right in
// every other way can ask for a fetch.
func (v *Verifier) verifyAfresh(t *trust, token string, at, doubted time.Time) (*identity.Principal, error) {
	if token == "" {
		return nil, refuse("there is no token; send the header Authorization: Bearer <JWT>")
	}
	if len(token) > MaxTokenBytes {
		return nil, refuse("the token is longer than %d bytes; have the issuer put fewer claims in it", MaxTokenBytes)
	}
	claims := jwt.MapClaims{}
	parsed, parts, err := v.parser.ParseUnverified(token, claims)
	if err != nil {
		return nil, refuse("the token is not a signed JWT; an identity provider may need to be told to issue access tokens as JWTs")
	}
	name, _ := claims.GetIssuer()
	i := t.issuers[name]
	if i == nil {
		return nil, refuse("the token's issuer is not trusted; its iss must equal an issuer under auth.issuers exactly")
	}
	if !slices.Contains(i.Algorithms, parsed.Method.Alg()) || parsed.Header["crit"] != nil {
		return nil, refuse("the token must be signed with %s, and use no critical header", strings.Join(i.Algorithms, " or "))
	}
	principal, err := i.principal(parsed.Header, claims)
	if err != nil {
		return nil, err
	}
	if err := checkTime(principal, at); err != nil {
		return nil, err
	}
	signature, err := v.parser.DecodeSegment(parts[2])
	if err != nil {
		return nil, refuse("the token's signature is malformed")
	}
	signs := func(k *key) bool {
		return k.trustedAt(at) && cmp.Or(k.algorithm, parsed.Method.Alg()) == parsed.Method.Alg() &&
			parsed.Method.Verify(token[:len(parts[0])+1+len(parts[1])], signature, k.material) == nil
	}
	var signer *key
	if i.secret == nil {
		// The broker's clock may be ahead of ours, so our own first sight of the token counts too.
		doubted = cmp.Or(doubted, time.Now())
		keyID, _ := parsed.Header["kid"].(string)
		signer, err = i.keys.find(keyID, signs, at, doubted)
		if err != nil {
			t.cache.put(token, verdict{doubted: doubted})
			return nil, err
		}
	} else if signs(i.secret) {
		signer = i.secret
	}
	switch {
	case signer != nil:
		t.cache.put(token, verdict{principal: principal, key: signer})
		return principal, nil
	case name == settings.LocalIssuer:
		return nil, refuse("the token was not signed with this installation's key; give `turnfold token` the same --dir as `turnfold serve`")
	}
	return nil, refuse("the token's signature matches none of its issuer's keys; get a new token")
}

func checkTime(p *identity.Principal, at time.Time) error {
	if !at.Before(p.Expires) {
		return refuse("the token has expired; get a new one")
	}
	if at.Before(p.NotBefore) {
		return refuse("the token is not valid yet; check the clocks, or raise auth.leewaySeconds")
	}
	return nil
}

func refuse(format string, args ...any) error {
	return events.Reject(events.CodeUnauthenticated, format, args...)
}
