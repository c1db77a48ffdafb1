// Package identity decides who may send which command about which user. It
// works on tokens that are already verified.
package identity

import (
	"time"

	"github.com/turnfold/turnfold/events"
)

// Kind is a kind of sender, and Kinds a set of them.
type (
	Kind  = events.Party
	Kinds = events.Parties
)

// The kinds of sender. All but User are services, and are granted by a scope.
const (
	User    = events.PartyUser
	Channel = events.PartyChannel
	Worker  = events.PartyWorker
	Tool    = events.PartyTool
	Ops     = events.PartyOps
	Agent   = events.PartyAgent
)

// ParseService returns the service with a name such as "worker".
func ParseService(name string) (Kind, bool) {
	for _, k := range events.Services {
		if name == k.String() {
			return k, true
		}
	}
	return User, false
}

// KindsOf makes a set.
func KindsOf(kinds ...Kind) Kinds { return events.PartiesOf(kinds...) }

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
	Kind Kind `cbor:"1,keyasint,omitempty"`
	// Role and Locale are the user's, and are set on user turns. Role is also set on a user's own regenerate.
	Role   string `cbor:"2,keyasint,omitempty"`
	Locale string `cbor:"3,keyasint,omitempty"`
	// Subject is the pseudonym of the token's subject. It is set where who acted goes on
	// record: for an agent's commands, and for an approval.
	Subject string `cbor:"4,keyasint,omitempty"`
	// Trusted marks a command from a source without tokens, such as a file, which may act for every party.
	Trusted bool `cbor:"5,keyasint,omitempty"`
	// AlsoChannel marks an agent's approval whose token is a channel's too, and so may decide for the user.
	AlsoChannel bool `cbor:"6,keyasint,omitempty"`
}
