package issuers

import (
	"context"
	"fmt"
	"os"

	"github.com/turnfold/turnfold/policies/settings"
)

// trust is one version of the issuers, with the verdicts that were reached under it.
type trust struct {
	issuers map[string]*issuer
	cache   cache
}

type issuer struct {
	settings.Issuer
	auth *settings.Auth
	// foreign lists the longer prefixes of other issuers, whose users this one must not name.
	foreign []string
	secret  *key    // or else
	keys    *keySet // published keys
}

// Prepare checks new settings and returns the function that puts them in force. An issuer
// whose keys come from the same place keeps the keys that it has. One caller at a time
// may go from Prepare to apply.
func (v *Verifier) Prepare(auth settings.Auth) (apply func(), err error) {
	before := v.trust.Load()
	next := &trust{issuers: map[string]*issuer{settings.LocalIssuer: before.issuers[settings.LocalIssuer]}}
	for _, configured := range auth.Issuers {
		i := &issuer{Issuer: configured, auth: &auth}
		for _, other := range auth.Issuers {
			if len(other.Prefix()) > len(i.Prefix()) {
				i.foreign = append(i.foreign, other.Prefix())
			}
		}
		switch old := before.issuers[configured.Issuer]; {
		case i.SecretEnv != "":
			secret := os.Getenv(i.SecretEnv)
			if len(secret) < minSecretBytes {
				return nil, fmt.Errorf("set %s to the secret shared with issuer %s; it needs at least %d bytes", i.SecretEnv, configured.Issuer, minSecretBytes)
			}
			i.secret = &key{material: []byte(secret)}
		case old != nil && old.keys != nil && old.JWKSURL == i.JWKSURL && old.AllowHTTP == i.AllowHTTP:
			i.keys = old.keys
		default:
			i.keys = newKeySet(configured, v.log)
		}
		next.issuers[configured.Issuer] = i
	}
	return func() {
		for _, i := range next.issuers {
			if i.keys != nil && i.keys.stop == nil {
				ctx, stop := context.WithCancel(v.running)
				i.keys.stop = stop
				go i.keys.run(ctx)
			}
		}
		v.trust.Store(next)
		for name, old := range before.issuers {
			if kept := next.issuers[name]; old.keys != nil && (kept == nil || kept.keys != old.keys) {
				old.keys.stop()
			}
		}
	}, nil
}

// Unreachable lists the issuers whose keys could not be fetched at the last try.
func (v *Verifier) Unreachable() (names []string) {
	for name, i := range v.trust.Load().issuers {
		if i.keys != nil && i.keys.current.Load().failing {
			names = append(names, name)
		}
	}
	return names
}
