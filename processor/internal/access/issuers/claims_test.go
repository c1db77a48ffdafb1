package issuers_test

import (
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
)

func TestCognitosAccessTokens(t *testing.T) {
	s := newSigner("a")
	p, now := newProvider(t, s), time.Now()
	v := newVerifier(t, p.entry("audienceClaim: client_id, scopePrefix: turnfold/, grantsScopes: true"))
	access := func(client, scope string) string {
		return p.token(s, jwt.MapClaims{"aud": nil, "client_id": client, "token_use": "access", "scope": scope})
	}
	if got := must(settle(v, access("chat", "openid turnfold:ops"), now)); got.UserID != "ayu" {
		t.Errorf("got %+v", got)
	}
	if got := must(settle(v, access("chat", "turnfold/worker turnfold/agent other/ops"), now)); got.Kinds != identity.KindsOf(identity.Worker, identity.Agent) {
		t.Errorf("got %+v", got)
	}
	wantRefusal(t, v, access("mail", ""), now, "its client_id must include chat")
	wantRefusal(t, v, p.token(s, nil), now, "another audience")
}

func TestAnIDTokenNeedsConsent(t *testing.T) {
	s := newSigner("a")
	p, now := newProvider(t, s), time.Now()
	strict, lenient := newVerifier(t, p.entry("")), newVerifier(t, p.entry("allowIdTokens: true"))
	for _, signs := range []jwt.MapClaims{{"token_use": "id"}, {"typ": "ID"}, {"at_hash": "x"}, {"c_hash": "x"}} {
		wantRefusal(t, strict, p.token(s, signs), now, "allowIdTokens")
		must(settle(lenient, p.token(s, signs), now))
	}
	for _, signs := range []jwt.MapClaims{{"typ": "Bearer", "nonce": "x"}, {"token_use": "access", "at_hash": "x"}} {
		must(settle(strict, p.token(s, signs), now))
	}
}

func TestNewSettingsKeepAnIssuersKeysAndDropOldVerdicts(t *testing.T) {
	s := newSigner("a")
	p, now := newProvider(t, s), time.Now()
	v, token := newVerifier(t, p.entry("grantsScopes: true")), p.token(s, jwt.MapClaims{"scope": "turnfold:ops"})
	must(settle(v, token, now))
	p.down.Store(true)
	must(v.Prepare(must(settings.Parse("", []byte("auth: {issuers: ["+p.entry("")+"]}"))).Auth))()
	if got := must(v.Verify(token, now)); got.Kinds != identity.KindsOf(identity.User) {
		t.Errorf("got %+v", got)
	}
	must(v.Prepare(settings.Auth{}))()
	wantRefusal(t, v, token, now, "not trusted")
}
