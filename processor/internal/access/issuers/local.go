package issuers

import (
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
)

// Grant is what a local token says: a user, or else services.
type Grant struct {
	User     string
	Services []identity.Kind
	// Roles are the user's, or those that a channel may assert.
	Roles  []string
	Locale string
}

// Mint signs a token with the local key.
func Mint(signingKey []byte, g Grant, ttl time.Duration) (string, error) {
	now := time.Now()
	claims := jwt.MapClaims{
		"iss": settings.LocalIssuer,
		"aud": settings.LocalIssuer,
		"exp": now.Add(ttl + time.Second - 1).Unix(), // rounded up
	}
	if g.User != "" {
		claims["sub"] = g.User
	} else if slices.Contains(g.Services, identity.Ops) {
		if account, err := user.Current(); err == nil { // the log of operators' calls names it
			claims["sub"] = account.Username
		}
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

// localIssuer may name any user and grant any scope: its key is the operator's.
func localIssuer(signingKey []byte) *issuer {
	i := &issuer{secret: &key{material: signingKey}, Issuer: settings.Issuer{
		Audience:    []string{settings.LocalIssuer},
		Algorithms:  []string{jwt.SigningMethodHS256.Alg()},
		RoleClaim:   "role",
		LocaleClaim: "locale",
		ScopeClaim:  "scope",
	}}
	for kind := identity.Channel; kind <= identity.Ops; kind++ {
		i.GrantsScopes = append(i.GrantsScopes, kind.String())
	}
	return i
}
