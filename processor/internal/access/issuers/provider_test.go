package issuers_test

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
)

var localKey = bytes.Repeat([]byte{1}, 32)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type signer struct {
	id      string
	method  jwt.SigningMethod
	private any
}

func newSigner(id string) signer {
	_, private, _ := ed25519.GenerateKey(nil)
	return signer{id, jwt.SigningMethodEdDSA, private}
}

// provider is an OIDC server with discovery.
type provider struct {
	*httptest.Server
	keys    atomic.Pointer[[]any]
	down    atomic.Bool
	fetches atomic.Int32
}

func newProvider(t testing.TB, signers ...signer) *provider {
	p := &provider{}
	p.publish(signers...)
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case p.down.Load():
			w.WriteHeader(http.StatusBadGateway)
		case r.URL.Path == "/.well-known/openid-configuration":
			_ = json.NewEncoder(w).Encode(map[string]string{"issuer": p.URL, "jwks_uri": p.URL + "/keys"})
		default:
			p.fetches.Add(1)
			_ = json.NewEncoder(w).Encode(map[string]any{"keys": p.keys.Load()})
		}
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *provider) publish(signers ...signer) {
	keys := []any{map[string]string{"kty": "of-the-future"}}
	for _, s := range signers {
		keys = append(keys, jose.JSONWebKey{KeyID: s.id, Use: "sig", Key: s.private.(crypto.Signer).Public()})
	}
	p.keys.Store(&keys)
}

// token signs good claims with some changed. A nil value removes a claim.
func (p *provider) token(s signer, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"iss": p.URL, "aud": []string{"account", "chat"}, "sub": "ayu", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(s.method, claims)
	token.Header["kid"] = s.id
	return must(token.SignedString(s.private))
}

// entry is this provider's item of auth.issuers.
func (p *provider) entry(more string) string {
	return "{issuer: '" + p.URL + "', audience: chat, " + more + "}"
}

func newVerifier(t testing.TB, entries ...string) *issuers.Verifier {
	s := must(settings.Parse("", []byte("auth: {issuers: ["+strings.Join(entries, ",")+"]}")))
	return must(issuers.New(t.Context(), s.Auth, localKey, zerolog.Nop()))
}

// settle asks again while keys are being fetched, as the processor does.
func settle(v *issuers.Verifier, token string, at time.Time) (*identity.Principal, error) {
	for began := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		p, err := v.Verify(token, at)
		if !errors.Is(err, issuers.ErrKeysUnavailable) || time.Since(began) > 20*time.Second {
			return p, err
		}
	}
}
