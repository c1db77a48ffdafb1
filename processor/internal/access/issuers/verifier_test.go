package issuers_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
)

func wantRefusal(t *testing.T, v *issuers.Verifier, token string, at time.Time, cause string) {
	t.Helper()
	if p, err := settle(v, token, at); !errors.Is(err, events.CodeUnauthenticated) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %+v, %v; want a refusal with %q", p, err, cause)
	}
}

func TestGoodAndBadTokens(t *testing.T) {
	rsaKey := must(rsa.GenerateKey(rand.Reader, 2048))
	rs, ed := signer{"rs", jwt.SigningMethodRS256, rsaKey}, newSigner("ed")
	es := signer{"es", jwt.SigningMethodES256, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	p := newProvider(t, rs, es, ed)
	v, now := newVerifier(t, p.entry("")), time.Now()
	for _, s := range []signer{rs, es, ed, {"", ed.method, ed.private}} {
		if got := must(settle(v, p.token(s, nil), now)); got.UserID != "ayu" || got.Kinds != identity.KindsOf(identity.User) {
			t.Errorf("%s: got %+v", s.id, got)
		}
	}
	good, other := strings.Split(p.token(rs, nil), "."), strings.Split(p.token(rs, jwt.MapClaims{"sub": "budi"}), ".")
	for _, row := range [][2]string{
		{"", "no token"},
		{"opaque", "not a signed JWT"},
		{strings.Repeat("a", issuers.MaxTokenBytes+1), "longer than"},
		{p.token(rs, jwt.MapClaims{"exp": now.Add(-time.Minute).Unix()}), "expired"},
		{p.token(rs, jwt.MapClaims{"exp": nil}), "needs an expiry"},
		{p.token(rs, jwt.MapClaims{"exp": now.UnixMilli()}), "in seconds"},
		{p.token(rs, jwt.MapClaims{"nbf": now.Add(time.Minute).Unix()}), "not valid yet"},
		{p.token(rs, jwt.MapClaims{"aud": "mail"}), "another audience"},
		{p.token(rs, jwt.MapClaims{"aud": nil}), "another audience"},
		{p.token(rs, jwt.MapClaims{"iss": p.URL + "/other"}), "not trusted"},
		{p.token(rs, jwt.MapClaims{"iss": nil}), "not trusted"},
		{p.token(rs, jwt.MapClaims{"iss": settings.LocalIssuer, "aud": settings.LocalIssuer}), "signed with HS256"},
		{p.token(rs, jwt.MapClaims{"sub": nil}), "needs a sub"},
		{p.token(signer{"rs", jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType}, nil), "must be signed with"},
		{p.token(signer{"rs", jwt.SigningMethodRS512, rsaKey}, nil), "must be signed with"},
		{p.token(signer{"rs", jwt.SigningMethodHS256, x509.MarshalPKCS1PublicKey(&rsaKey.PublicKey)}, nil), "must be signed with"},
		{good[0] + "." + good[1] + ".", "signature"},
		{good[0] + "." + other[1] + "." + good[2], "signature"},
		{must(issuers.Mint(make([]byte, 32), issuers.Grant{User: "ayu"}, time.Hour)), "same --dir"},
	} {
		wantRefusal(t, v, row[0], now, row[1])
	}
}

func TestExpiryIsJudgedAtTheTimeGivenWithLeeway(t *testing.T) {
	s := newSigner("a")
	p := newProvider(t, s)
	v, expiry := newVerifier(t, p.entry("")), time.Now().Add(-time.Hour)
	token := p.token(s, jwt.MapClaims{"exp": expiry.Unix()})
	must(settle(v, token, expiry.Add(-time.Minute)))
	must(settle(v, token, expiry.Add(3*time.Second)))
	wantRefusal(t, v, token, expiry.Add(6*time.Second), "expired")
}

func TestClaimPaths(t *testing.T) {
	s := newSigner("a")
	p := newProvider(t, s)
	token := p.token(s, jwt.MapClaims{
		"realm_access": map[string]any{"roles": []any{"lead", 7, "offline_access"}}, "groups": []string{"staff"},
		"https://example.com/app": map[string]any{"role": "admin"}, "profile": map[string]any{"locale": "en"},
	})
	for path, want := range map[string][]string{"realm_access.roles": {"lead", "offline_access"}, "groups": {"staff"}, "https://example.com/app.role": {"admin"}, "groups.none": nil} {
		v := newVerifier(t, p.entry("localeClaim: profile.locale, jwksUrl: '"+p.URL+"/keys', roleClaim: '"+path+"'"))
		if got := must(settle(v, token, time.Now())); !slices.Equal(got.Roles, want) || got.Locale != "en" {
			t.Errorf("%s: got %+v", path, got)
		}
	}
}

func TestIssuersKeepToTheirOwnUsersAndScopes(t *testing.T) {
	a, b := newSigner("same"), newSigner("same")
	public, staff := newProvider(t, a), newProvider(t, b)
	v, now := newVerifier(t, public.entry(""), staff.entry("userPrefix: 'staff:', grantsScopes: [worker]")), time.Now()
	scopes := jwt.MapClaims{"scope": "openid turnfold:worker turnfold:ops"}
	if got := must(settle(v, public.token(a, scopes), now)); got.Kinds != identity.KindsOf(identity.User) {
		t.Errorf("an untrusted issuer granted %+v", got)
	}
	if got := must(settle(v, staff.token(b, scopes), now)); got.Kinds != identity.KindsOf(identity.Worker) || got.UserID != "" {
		t.Errorf("want a worker that is no user, got %+v", got)
	}
	if got := must(settle(v, staff.token(b, nil), now)); got.UserID != "staff:ayu" {
		t.Errorf("got %+v", got)
	}
	wantRefusal(t, v, public.token(a, jwt.MapClaims{"sub": "staff:ayu"}), now, "another issuer")
	wantRefusal(t, v, staff.token(a, nil), now, "signature")
}

func TestRotation(t *testing.T) {
	for _, id := range []string{"new", "old"} {
		old, fresh := newSigner("old"), newSigner(id)
		p := newProvider(t, old)
		v, before := newVerifier(t, p.entry("")), time.Now()
		must(settle(v, p.token(old, nil), before))
		cached := p.token(old, jwt.MapClaims{"sub": "budi"})
		must(settle(v, cached, before))
		wantRefusal(t, v, p.token(newSigner("forged"), nil), time.Now(), "signature")

		p.publish(fresh)
		must(settle(v, p.token(fresh, nil), time.Now()))
		wantRefusal(t, v, cached, time.Now(), "signature")
		must(settle(v, p.token(old, jwt.MapClaims{"sub": "in the backlog"}), before))
	}
}

func TestOutage(t *testing.T) {
	known, fresh := newSigner("known"), newSigner("fresh")
	p := newProvider(t, known)
	warm := newVerifier(t, p.entry(""))
	must(settle(warm, p.token(known, nil), time.Now()))

	p.down.Store(true)
	p.publish(known, fresh)
	cold, stored := newVerifier(t, p.entry("")), time.Now()
	wantRefusal(t, warm, p.token(newSigner("known"), nil), stored, "signature") // which takes a failed fetch
	must(warm.Verify(p.token(known, jwt.MapClaims{"sub": "budi"}), stored))
	for _, v := range []*issuers.Verifier{warm, cold} {
		if _, err := v.Verify(p.token(fresh, nil), stored); !errors.Is(err, issuers.ErrKeysUnavailable) {
			t.Errorf("a valid token must wait, got %v", err)
		}
	}
	p.down.Store(false)
	must(settle(warm, p.token(fresh, nil), stored))
	must(settle(cold, p.token(fresh, nil), stored))
}

func TestOneFetchSettlesABacklogOfForgedKeyIDs(t *testing.T) {
	s := newSigner("a")
	p := newProvider(t, s)
	v := newVerifier(t, p.entry(""))
	must(settle(v, p.token(s, nil), time.Now()))
	stored, before := time.Now(), p.fetches.Load()
	for i := range 200 {
		wantRefusal(t, v, p.token(newSigner(fmt.Sprint(i)), nil), stored, "signature")
	}
	if fetches := p.fetches.Load() - before; fetches > 3 {
		t.Errorf("%d fetches", fetches)
	}
	wantRefusal(t, v, p.token(newSigner("x"), nil), stored.Add(30*time.Minute), "signature") // a broker whose clock is ahead
}

func TestSharedSecret(t *testing.T) {
	p := newProvider(t)
	s := must(settings.Parse("", []byte("auth: {issuers: ["+p.entry("secretEnv: SHOP_SECRET")+"]}")))
	t.Setenv("SHOP_SECRET", "short")
	if _, err := issuers.New(t.Context(), s.Auth, localKey, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), "SHOP_SECRET") {
		t.Errorf("got %v", err)
	}
	secret := strings.Repeat("s", 32)
	t.Setenv("SHOP_SECRET", secret)
	v := must(issuers.New(t.Context(), s.Auth, localKey, zerolog.Nop()))
	must(v.Verify(p.token(signer{"", jwt.SigningMethodHS256, []byte(secret)}, nil), time.Now()))
	wantRefusal(t, v, p.token(signer{"", jwt.SigningMethodHS256, localKey}, nil), time.Now(), "signature")
}

func TestLocalTokens(t *testing.T) {
	v, now := newVerifier(t), time.Now()
	grant := issuers.Grant{Services: []identity.Kind{identity.Channel, identity.Ops}, Roles: []string{"customer", "lead"}}
	token := must(issuers.Mint(localKey, grant, time.Minute))
	if got := must(v.Verify(token, now)); got.Kinds != identity.KindsOf(grant.Services...) || !slices.Equal(got.Roles, grant.Roles) {
		t.Errorf("got %+v", got)
	}
	if allocations := testing.AllocsPerRun(100, func() { must(v.Verify(token, now)) }); allocations != 0 {
		t.Errorf("a cached token costs %v allocations", allocations)
	}
	wantRefusal(t, v, token, time.Now().Add(61*time.Second), "expired")
}

func BenchmarkVerifyCached(b *testing.B) {
	s := newSigner("a")
	p := newProvider(b, s)
	v, token, now := newVerifier(b, p.entry("")), p.token(s, jwt.MapClaims{"padding": strings.Repeat("x", 600)}), time.Now()
	must(settle(v, token, now))
	for b.Loop() {
		must(v.Verify(token, now))
	}
}
