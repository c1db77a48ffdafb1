package broker

import (
	"github.com/nats-io/nats-server/v2/server"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
)

// byChannel are the kinds whose events are routed by channel.
var byChannel = identity.KindsOf(identity.User, identity.Channel)

// exported lists the subjects whose messages leave the processor's account.
func (r *rights) exported() []string {
	return []string{r.ns.String() + ".out.>", r.ns.String() + ".live.>", r.ns.String() + ".replay.>", inboxes}
}

// filter matches the events of one type. An empty route matches every route.
func (r *rights) filter(spec *events.EventSpec, route string) string {
	if spec.Live {
		return r.ns.Live(route, "")
	}
	return r.ns.OutFilter(spec.Type, route, "")
}

// heard lists the subjects whose messages an account for these kinds imports. It is the
// allow list of types. No two subjects overlap, or a client would hear an event twice.
func (r *rights) heard(kinds identity.Kinds) (subjects []string) {
	if kinds.Has(identity.Ops) {
		subjects = []string{r.ns.String() + ".out.>", r.ns.String() + ".replay.>", inboxes} // push consumers deliver to an inbox
	}
	for i := range events.Events {
		spec := &events.Events[i]
		switch {
		case kinds.Has(identity.Ops) && !spec.Live:
		case spec.Heard&kinds&byChannel != 0:
			subjects = append(subjects, r.filter(spec, ""))
		default:
			for _, route := range serviceRoutes() {
				if identity.KindsHear(kinds, spec.Type, route) {
					subjects = append(subjects, r.filter(spec, route))
				}
			}
		}
	}
	return subjects
}

func serviceRoutes() (routes []string) {
	for _, service := range events.Services {
		if service.Route() != "" {
			routes = append(routes, service.Route())
		}
	}
	return routes
}

// subscribing narrows what an account imports to one user, and keeps the services' routes
// from those who import every route.
func (r *rights) subscribing(p *identity.Principal) *server.SubjectPermission {
	out, live := r.ns.String()+".out.", r.ns.String()+".live."
	may := &server.SubjectPermission{Allow: []string{inboxes}}
	switch {
	case p.Kinds.Has(identity.User):
		may.Allow = append(may.Allow, r.ns.OutFilter("", "", p.UserID), r.ns.Live("", p.UserID))
	case p.Kinds.Has(identity.Channel):
		may.Allow = append(may.Allow, out+"*.>", live+">")
	}
	if p.Kinds.Has(identity.Ops) {
		may.Allow = append(may.Allow, out+">", r.ns.String()+".replay.>")
	}
	for _, route := range serviceRoutes() {
		var hearsStored bool
		var unheard []string
		for i := range events.Events {
			spec := &events.Events[i]
			switch {
			case !identity.KindsHear(p.Kinds, spec.Type, route):
				unheard = append(unheard, r.filter(spec, route))
			case spec.Live:
				may.Allow = append(may.Allow, live+route+".>")
			default:
				hearsStored = true
			}
		}
		if hearsStored {
			may.Allow = append(may.Allow, out+"*."+route+".>")
		} else {
			unheard = []string{out + "*." + route + ".>", live + route + ".>"}
		}
		if p.Kinds&byChannel != 0 {
			may.Deny = append(may.Deny, unheard...)
		}
	}
	if p.Kinds&byChannel == 0 || p.Kinds.Has(identity.Ops) {
		return may
	}
	// These are not imported either. Denying them gives the client an error in place of silence.
	// NATS would apply it to pulled events too, so those who pull them are spared.
	for _, spec := range events.Events {
		if spec.Heard&byChannel == 0 && (spec.Heard|spec.Queued)&p.Kinds == 0 {
			may.Deny = append(may.Deny, out+string(spec.Type)+".>")
		}
	}
	return may
}
