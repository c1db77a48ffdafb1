// Package identity decides who may send which command about which user. It
// works on tokens that are already verified.
package identity

import (
	"time"

	"github.com/turnfold/turnfold/policies/settings"
)

// Kind is a kind of sender. The numbers are stored, so they never change.
type Kind uint8

// The kinds of sender. All but User are services, and are granted by a scope.
const (
	User Kind = iota
	Channel
	Worker
	Tool
	Ops
)

var kindNames = [...]string{"user", "channel", "worker", "tool", "ops"}

func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return "unknown"
	}
	return kindNames[k]
}

// Scope is the OAuth scope that grants a service's kind.
func (k Kind) Scope() string { return settings.ScopePrefix + k.String() }

// ParseService returns the service with a name such as "worker".
func ParseService(name string) (Kind, bool) {
	for k := Channel; k <= Ops; k++ {
		if name == k.String() {
			return k, true
		}
	}
	return User, false
}

// Kinds is a set of kinds.
type Kinds uint8

// KindsOf makes a set.
func KindsOf(kinds ...Kind) (set Kinds) {
	for _, k := range kinds {
		set |= 1 << k
	}
	return set
}

// Has reports whether k is in the set.
func (s Kinds) Has(k Kind) bool { return s&(1<<k) != 0 }

// Principal is the holder of a verified token: one user or a service, never both.
// It is shared between goroutines and must not be changed.
type Principal struct {
	Kinds Kinds
	// UserID is empty for a service, whose sub therefore names no user.
	UserID string
	// Subject is the token's sub with its issuer's prefix, for audit logs.
	Subject string
	// Roles are a user's own, or those that a channel may assert.
	Roles  []string
	Locale string
	// The token is good from NotBefore until just before Expires, leeway included.
	NotBefore, Expires time.Time
}

// Sender is what the fold knows about the origin of a command.
type Sender struct {
	Kind Kind
	// Role and Locale are the user's, and are set on user turns only.
	Role, Locale string
}
