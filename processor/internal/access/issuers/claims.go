package issuers

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/golang-jwt/jwt/v5"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
)

// principal reads the few claims that matter. Names and email addresses go no further.
func (i *issuer) principal(header map[string]any, claims jwt.MapClaims) (*identity.Principal, error) {
	audiences := texts(lookUp(claims, i.AudienceClaim))
	if !slices.ContainsFunc(audiences, func(audience string) bool { return slices.Contains(i.Audience, audience) }) {
		return nil, refuse("the token is meant for another audience; its %s must include %s", i.AudienceClaim, strings.Join(i.Audience, " or "))
	}
	if !i.AllowIDTokens && isIDToken(header, claims) {
		return nil, refuse("this is an ID token; send the access token, or set allowIdTokens: true for its issuer")
	}
	expires, ok := instant(claims["exp"])
	if !ok {
		return nil, refuse("the token needs an expiry (exp), in seconds since 1970")
	}
	p := &identity.Principal{Kinds: i.services(claims), Expires: expires.Add(i.auth.Leeway())}
	if notBefore, ok := instant(claims["nbf"]); ok {
		p.NotBefore = notBefore.Add(-i.auth.Leeway())
	} else if claims["nbf"] != nil {
		return nil, refuse("the token's nbf must be in seconds since 1970")
	}
	p.Roles = slices.DeleteFunc(texts(lookUp(claims, i.RoleClaim)), func(role string) bool { return !isName(role) })
	if locale, _ := lookUp(claims, i.LocaleClaim).(string); isName(locale) {
		p.Locale = locale
	}
	subject, _ := claims.GetSubject()
	p.Subject = i.Prefix() + subject
	switch {
	case p.Kinds != 0:
		return p, nil
	case subject == "" || len(p.Subject) > events.MaxIDBytes:
		return nil, refuse("the token needs a sub of at most %d bytes, or a scope that its issuer may grant (grantsScopes)", events.MaxIDBytes)
	case strings.ContainsRune(subject, unicode.ReplacementChar): // broken text of any kind decodes to it, and would be one user
		return nil, refuse("the token's sub is not valid Unicode")
	case slices.ContainsFunc(i.foreign, func(prefix string) bool { return strings.HasPrefix(p.Subject, prefix) }):
		return nil, refuse("the token's sub starts with the userPrefix of another issuer")
	case i.Issuer.Issuer != "" && identity.InPlayground(p.Subject): // only the local issuer has no name here
		return nil, refuse("user ids that start with %s are reserved for the playground", identity.PlaygroundPrefix)
	}
	p.Kinds, p.UserID = identity.KindsOf(identity.User), p.Subject
	return p, nil
}

// isIDToken goes by what a token says of its type: Cognito's token_use, Keycloak's typ,
// or the header of RFC 9068. Failing those, only ID tokens hold the hash of another credential.
func isIDToken(header map[string]any, claims jwt.MapClaims) bool {
	for _, declared := range []any{claims["token_use"], claims["typ"], header["typ"]} {
		name, _ := declared.(string)
		switch strings.TrimPrefix(strings.ToLower(name), "application/") {
		case "id", "id_token", "id_token+jwt":
			return true
		case "access", "bearer", "at+jwt":
			return false
		}
	}
	return claims["at_hash"] != nil || claims["c_hash"] != nil
}

// services ignores the scopes that this issuer is not trusted to grant.
func (i *issuer) services(claims jwt.MapClaims) (kinds identity.Kinds) {
	for scope := range strings.FieldsSeq(strings.Join(texts(lookUp(claims, i.ScopeClaim)), " ")) {
		name, ours := strings.CutPrefix(scope, i.ScopePrefix)
		if kind, ok := identity.ParseService(name); ours && ok && slices.Contains(i.GrantsScopes, name) {
			kinds |= identity.KindsOf(kind)
		}
	}
	return kinds
}

// lookUp follows a dotted path. A claim's own name may hold dots, as in https://example.com/roles.
func lookUp(object map[string]any, path string) any {
	if value, ok := object[path]; ok {
		return value
	}
	for end := strings.LastIndexByte(path, '.'); end > 0; end = strings.LastIndexByte(path[:end], '.') {
		if inner, ok := object[path[:end]].(map[string]any); ok {
			return lookUp(inner, path[end+1:])
		}
	}
	return nil
}

// texts reads a claim that is a string or a list of strings.
func texts(claim any) (all []string) {
	items, ok := claim.([]any)
	if !ok {
		items = []any{claim}
	}
	for _, item := range items {
		if text, ok := item.(string); ok {
			all = append(all, text)
		}
	}
	return all
}

func isName(text string) bool { return text != "" && len(text) <= events.MaxNameBytes }

// instant refuses dates past the year 5000, which are milliseconds by mistake.
func instant(claim any) (time.Time, bool) {
	seconds, ok := claim.(float64)
	if !ok || seconds < 0 || seconds > 1e11 {
		return time.Time{}, false
	}
	return time.UnixMilli(int64(seconds * 1000)), true
}
