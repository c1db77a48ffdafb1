package issuers

import (
	"cmp"
	"os/user"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
)

// Grant is what a local token says: a user, or else services.
type Grant struct {
	User     string
	Services []identity.Kind
	// Subject says who holds a service's token. For an operator or an agent, whose
	// acts go on record, it defaults to the name of the local account.
	Subject string
	// Roles are the user's, or those that a channel may assert.
	Roles  []string
	Locale string
}

func (g Grant) subject() string {
	named := cmp.Or(g.User, g.Subject)
	if named == "" && (slices.Contains(g.Services, identity.Ops) || slices.Contains(g.Services, identity.Agent)) {
		if account, err := user.Current(); err == nil {
			return account.Username
		}
	}
	return named
}

// Mint signs a token with the local key.
func Mint(signingKey []byte, g Grant, ttl time.Duration) (string, error) {
	now := time.Now()
	claims := jwt.MapClaims{
		"iss": settings.LocalIssuer,
		"aud": settings.LocalIssuer,
		"exp": now.Add(ttl + time.Second - 1).Unix(), // rounded up
	}
	if subject := g.subject(); subject != "" {
		claims["sub"] = subject
	}
	var scopes []string
	for _, kind := range g.Services {
		scopes = append(scopes, kind.Scope())
	}
	if scopes != nil {
		claims["scope"] = strings.Join(scopes, " ")
	}
	if len(g.Roles) == 1 {
		claims["role"] = g.Roles[0]
	} else if len(g.Roles) > 1 {
		claims["role"] = g.Roles
	}
	if g.Locale != "" {
		claims["locale"] = g.Locale
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(signingKey)
}

// Renewing returns a source of local tokens that are always good for half an hour more.
func Renewing(signingKey []byte, g Grant) (func() string, error) {
	const life = time.Hour
	token, err := Mint(signingKey, g, life)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	signed := time.Now().Round(0) // wall time, which also passes while a laptop sleeps
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(signed) > life/2 {
			if fresh, err := Mint(signingKey, g, life); err == nil {
				token, signed = fresh, time.Now().Round(0)
			}
		}
		return token
	}, nil
}

// localIssuer may name any user and grant any scope: its key is the operator's.
func localIssuer(signingKey []byte) *issuer {
	i := &issuer{auth: &settings.Auth{}, secret: &key{material: signingKey}, Issuer: settings.Issuer{
		Audience:      []string{settings.LocalIssuer},
		Algorithms:    []string{jwt.SigningMethodHS256.Alg()},
		RoleClaim:     "role",
		LocaleClaim:   "locale",
		ScopeClaim:    "scope",
		AudienceClaim: "aud",
		ScopePrefix:   events.ScopePrefix,
	}}
	for _, kind := range events.Services {
		i.GrantsScopes = append(i.GrantsScopes, kind.String())
	}
	return i
}
