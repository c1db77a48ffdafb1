package settings

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/turnfold/turnfold/events"
)

// LocalIssuer is the iss and the aud of tokens signed with the local key.
const LocalIssuer = "turnfold"

// ScopePrefix starts every scope that makes a token a service's.
const ScopePrefix = events.ScopePrefix

// Auth says whose tokens are accepted.
type Auth struct {
	DefaultRole   string   `json:"defaultRole"`
	DefaultLocale string   `json:"defaultLocale"`
	LeewaySeconds float64  `json:"leewaySeconds,omitzero" min:"0" max:"600"`
	Issuers       []Issuer `json:"issuers,omitempty"`
}

// Leeway is how far an outside issuer's clock may differ from the broker's.
func (a *Auth) Leeway() time.Duration { return time.Duration(a.LeewaySeconds * float64(time.Second)) }

// Issuer is an outside source of tokens. Parse fills in the algorithms, the claim paths and the scope prefix.
type Issuer struct {
	Issuer   string   `json:"issuer"`
	Audience []string `json:"audience"`
	// AudienceClaim is the claim that must hold one of Audience.
	AudienceClaim string `json:"audienceClaim"`
	// AllowIDTokens also accepts tokens that show themselves to be OpenID Connect ID tokens.
	AllowIDTokens bool   `json:"allowIdTokens"`
	JWKSURL       string `json:"jwksUrl"`
	// SecretEnv names the variable that holds a shared secret, in place of published keys.
	SecretEnv string `json:"secretEnv"`
	// AllowHTTP permits fetching keys without TLS from a host other than this one.
	AllowHTTP   bool     `json:"allowHttp"`
	Algorithms  []string `json:"algorithms" oneof:"RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA HS256 HS384 HS512"`
	RoleClaim   string   `json:"roleClaim"`
	LocaleClaim string   `json:"localeClaim"`
	ScopeClaim  string   `json:"scopeClaim"`
	// ScopePrefix is what this issuer writes before a service's name in a scope.
	ScopePrefix string `json:"scopePrefix"`
	// UserPrefix is nil where the file is silent, which is no consent to sharing users.
	UserPrefix   *string `json:"userPrefix"`
	GrantsScopes Scopes  `json:"grantsScopes" oneof:"channel worker tool ops agent"`
}

// Prefix is what goes before a sub of this issuer to make a user id.
func (i *Issuer) Prefix() string {
	if i.UserPrefix == nil {
		return ""
	}
	return *i.UserPrefix
}

// Scopes lists service scopes without ScopePrefix. In a file, true stands for all of them.
type Scopes []string

func (d *decoder) completeIssuer(issuers []Issuer, i int) {
	issuer, key := &issuers[i], indexed("auth.issuers", i)
	issuer.RoleClaim = cmp.Or(issuer.RoleClaim, "role")
	issuer.LocaleClaim = cmp.Or(issuer.LocaleClaim, "locale")
	issuer.ScopeClaim = cmp.Or(issuer.ScopeClaim, "scope")
	issuer.AudienceClaim = cmp.Or(issuer.AudienceClaim, "aud")
	issuer.ScopePrefix = cmp.Or(issuer.ScopePrefix, ScopePrefix)
	if strings.ContainsFunc(issuer.ScopePrefix, unicode.IsSpace) {
		d.fail(key+".scopePrefix", "a scope cannot hold a space")
	}
	shared := issuer.SecretEnv != ""
	if len(issuer.Algorithms) == 0 {
		issuer.Algorithms = []string{"RS256", "ES256", "EdDSA"}
		if shared {
			issuer.Algorithms = []string{"HS256"}
		}
	}
	if slices.ContainsFunc(issuer.Algorithms, func(name string) bool { return strings.HasPrefix(name, "HS") != shared }) {
		d.fail(key+".algorithms", "the HS algorithms need secretEnv, and secretEnv allows no others")
	}
	if len(issuer.Audience) == 0 || slices.Contains(issuer.Audience, "") {
		d.fail(key+".audience", "is required: the aud of the tokens that are meant for Turnfold")
	}
	switch source := cmp.Or(issuer.JWKSURL, issuer.Issuer); {
	case issuer.Issuer == "":
		d.fail(key+".issuer", "is required: the iss of the issuer's tokens")
	case issuer.Issuer == LocalIssuer:
		d.fail(key+".issuer", "%q is the local key's own name", LocalIssuer)
	case shared && issuer.JWKSURL != "":
		d.fail(key+".jwksUrl", "give either jwksUrl or secretEnv")
	case shared:
	case !isWebURL(source):
		d.fail(key+".jwksUrl", "keys cannot be fetched from %.80q; give an https URL, or secretEnv for a shared secret", source)
	case !issuer.MayFetch(source):
		d.fail(key, "keys fetched over plain http can be forged on the way; use https, or set allowHttp: true on a network that you trust")
	}
	for _, earlier := range issuers[:i] {
		if earlier.Issuer == issuer.Issuer {
			d.fail(key+".issuer", "%q is listed twice; one entry takes a list of audiences", issuer.Issuer)
		} else if earlier.Prefix() == issuer.Prefix() && (earlier.UserPrefix == nil || issuer.UserPrefix == nil) {
			d.fail(key+".userPrefix", "equal sub values from %q and %q would be one user; give each its own userPrefix, or write the same userPrefix on both to share users", earlier.Issuer, issuer.Issuer)
		}
	}
}

// MayFetch reports whether this issuer's keys may be read from an address.
func (i *Issuer) MayFetch(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http" && (i.AllowHTTP || IsLoopback(u.Hostname())))
}
