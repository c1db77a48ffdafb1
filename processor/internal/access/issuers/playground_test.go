package issuers_test

import (
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/turnfold/turnfold/policies/identity"
)

func TestAnOutsideIssuerCannotNameAPlaygroundUser(t *testing.T) {
	s := newSigner("a")
	p := newProvider(t, s)
	wantRefusal(t, newVerifier(t, p.entry("")), p.token(s, jwt.MapClaims{"sub": identity.PlaygroundPrefix + "a1"}), time.Now(), "reserved")
}
