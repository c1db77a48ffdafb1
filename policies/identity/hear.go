package identity

import (
	"strings"

	"github.com/turnfold/turnfold/events"
)

// Hears reports whether p may hear an event of a type that is published on a route for
// a user. It covers listening, not what a service takes from its durable consumer.
// Route and user are unescaped.
func Hears(p *Principal, t events.Type, route, user string) bool {
	if p.Kinds.Has(User) && p.UserID != user {
		return false
	}
	return KindsHear(p.Kinds, t, route)
}

// KindsHear is [Hears] for a holder of these kinds, and for a user's own events.
func KindsHear(kinds Kinds, t events.Type, route string) bool {
	spec := t.Spec()
	switch {
	case spec == nil:
		return false
	case kinds.Has(Ops) && (!spec.Live || route == events.RouteAgent):
		return true
	case !strings.HasPrefix(route, "_"):
		return spec.Heard&kinds&KindsOf(User, Channel) != 0
	}
	for _, service := range events.Services {
		if service.Route() == route {
			return kinds.Has(service) && spec.Heard.Has(service)
		}
	}
	return false
}

// ReaderOf says from a consumer's name which service reads it: "workers" and
// "workers-support" are workers'. A name of no service's is an operator's own.
func ReaderOf(consumer string) Kind {
	switch family, _, _ := strings.Cut(consumer, "-"); {
	case family == events.WorkersConsumer:
		return Worker
	case family == events.ToolsConsumer:
		return Tool
	case family == events.AgentsConsumer:
		return Agent
	case strings.HasPrefix(consumer, events.ChannelConsumer("")):
		return Channel
	}
	return Ops
}
