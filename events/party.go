package events

// Party is a kind of client: one that sends commands and hears events. The
// numbers are stored, so they never change.
type Party uint8

// The parties. All but PartyUser are services, which a token's scope grants.
const (
	PartyUser Party = iota
	PartyChannel
	PartyWorker
	PartyTool
	PartyOps
	PartyAgent
)

// Services lists every party but the user.
var Services = []Party{PartyChannel, PartyWorker, PartyTool, PartyOps, PartyAgent}

// ScopePrefix starts every scope that makes a token a service's.
const ScopePrefix = "turnfold:"

var partyNames = [...]string{"user", "channel", "worker", "tool", "ops", "agent"}

func (p Party) String() string {
	if int(p) >= len(partyNames) {
		return "unknown"
	}
	return partyNames[p]
}

// Scope is the OAuth scope that makes a token this service's.
func (p Party) Scope() string { return ScopePrefix + p.String() }

// Route is the route of the events that are meant for this party alone. It is
// "" for users and channels, whose events are routed by channel.
func (p Party) Route() string {
	if p == PartyUser || p == PartyChannel {
		return ""
	}
	return "_" + p.String()
}

// Parties is a set of parties.
type Parties uint8

const (
	user Parties = 1 << iota
	channel
	worker
	tool
	ops
	agent
)

// PartiesOf makes a set.
func PartiesOf(parties ...Party) (set Parties) {
	for _, p := range parties {
		set |= 1 << p
	}
	return set
}

// Has reports whether p is in the set.
func (s Parties) Has(p Party) bool { return s&(1<<p) != 0 }
