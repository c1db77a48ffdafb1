package issuers

import (
	"context"
	"crypto"
	"crypto/rsa"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/policies/settings"
)

const (
	fetchTimeout     = 5 * time.Second
	maxDocumentBytes = 1 << 20
	maxRedirects     = 5
	minRSABits       = 2048
)

// source reads an issuer's JWKS. Addresses come from the settings and from
// discovery, never from a token.
type source struct {
	issuer     settings.Issuer
	client     *http.Client
	discovered string
}

func newSource(from settings.Issuer) *source {
	return &source{issuer: from, client: &http.Client{
		Timeout: fetchTimeout,
		CheckRedirect: func(next *http.Request, before []*http.Request) error {
			if len(before) > maxRedirects || !from.MayFetch(next.URL.String()) {
				return errors.New("redirected too often, or away from https")
			}
			return nil
		},
	}}
}

func (s *source) fetch(ctx context.Context) ([]*key, error) {
	address, err := s.address(ctx)
	if err != nil {
		return nil, err
	}
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := s.get(ctx, address, &set); err != nil {
		s.discovered = "" // it may have moved
		return nil, err
	}
	var keys []*key
	listed := map[string]bool{}
	for _, raw := range set.Keys {
		if k := signingKey(raw); k != nil && !listed[k.fingerprint] {
			keys, listed[k.fingerprint] = append(keys, k), true
		}
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s lists no public signing key (RSA needs %d bits); for a shared secret use secretEnv", address, minRSABits)
	}
	return keys, nil
}

func (s *source) address(ctx context.Context) (string, error) {
	if s.issuer.JWKSURL != "" {
		return s.issuer.JWKSURL, nil
	}
	if s.discovered != "" {
		return s.discovered, nil
	}
	var document struct {
		Issuer string `json:"issuer"`
		JWKS   string `json:"jwks_uri"`
	}
	if err := s.get(ctx, strings.TrimSuffix(s.issuer.Issuer, "/")+"/.well-known/openid-configuration", &document); err != nil {
		return "", err
	}
	if document.Issuer != s.issuer.Issuer {
		return "", fmt.Errorf("the issuer calls itself %.200q; write exactly that under auth.issuers", document.Issuer)
	}
	if !s.issuer.MayFetch(document.JWKS) {
		return "", fmt.Errorf("the issuer's jwks_uri %.200q is not https; set jwksUrl or allowHttp", document.JWKS)
	}
	s.discovered = document.JWKS
	return s.discovered, nil
}

func (s *source) get(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered with status %d", address, response.StatusCode)
	}
	if err := json.UnmarshalRead(io.LimitReader(response.Body, maxDocumentBytes), into); err != nil {
		return fmt.Errorf("%s did not answer with the expected JSON: %w", address, err)
	}
	return nil
}

// signingKey returns nil for a key of another use or an unknown type, which must not spoil the set.
func signingKey(raw []byte) *key {
	var jwk jose.JSONWebKey
	if jwk.UnmarshalJSON(raw) != nil || !jwk.IsPublic() || jwk.Use != "" && jwk.Use != "sig" {
		return nil
	}
	if public, ok := jwk.Key.(*rsa.PublicKey); ok && public.N.BitLen() < minRSABits {
		return nil
	}
	thumbprint, err := jwk.Thumbprint(crypto.SHA256)
	if err != nil {
		return nil
	}
	return &key{id: jwk.KeyID, algorithm: jwk.Algorithm, material: jwk.Key, fingerprint: string(thumbprint) + jwk.Algorithm + " " + jwk.KeyID}
}
