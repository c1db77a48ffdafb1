package broker

import (
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
)

const (
	api     = "$JS.API."
	inboxes = "_INBOX.>"
)

var (
	services  = identity.KindsOf(identity.Channel, identity.Worker, identity.Tool, identity.Ops)
	everybody = services | identity.KindsOf(identity.User)
	operators = identity.KindsOf(identity.Ops)
)

// request is a subject in the processor's account on which some kinds may call.
type request struct {
	subject  string
	who      identity.Kinds
	streamed bool // it may have several replies
	gated    bool // it goes through the gate
}

// hearers says who may hear which events by plain subscription. Operators hear all.
var hearers = map[events.Type]identity.Kinds{
	events.Reply:            identity.KindsOf(identity.User, identity.Channel),
	events.Failed:           identity.KindsOf(identity.User, identity.Channel),
	events.Reset:            identity.KindsOf(identity.User, identity.Channel),
	events.Closed:           identity.KindsOf(identity.User, identity.Channel),
	events.Erased:           identity.KindsOf(identity.User, identity.Channel),
	events.Recalled:         identity.KindsOf(identity.User, identity.Worker, identity.Tool),
	events.Rejected:         everybody,
	events.Window:           0,
	events.SummaryRequested: 0,
	events.ToolAuthorized:   0,
	events.ToolDenied:       0,
}

var serviceRoutes = map[identity.Kind]string{identity.Worker: events.RouteWorker, identity.Tool: events.RouteTool, identity.Ops: events.RouteOps}

// rights turns the table of who may do what into subjects.
//
// A reply goes to a subject of the caller's choice in the caller's account,
// where it can enter any import but the one that it came from, whatever the
// permissions say. So a service's account imports nothing that its token may not
// publish to, and a user's account has one import only.
type rights struct {
	ns       events.Namespace
	out      string // the stream of events
	channels []string
	requests []request
}

func newRights(ns events.Namespace, channels []string) *rights {
	out := ns.Stream("OUT")
	return &rights{ns: ns, out: out, channels: channels, requests: []request{
		{subject: ns.String() + ".in.*", who: everybody},

		// Clients look these up before they bind to a durable.
		{subject: api + "INFO", who: services},
		{subject: api + "STREAM.NAMES", who: services},
		{subject: api + "STREAM.INFO." + out, who: services},
		{subject: api + "CONSUMER.INFO." + out + ".*", who: services},
		// The last window of a user, with which a worker skips a stale one.
		{subject: api + "DIRECT.GET." + out + "." + ns.OutFilter(events.Window, "", ""), who: identity.KindsOf(identity.Worker), streamed: true},

		{subject: ns.String() + ".ops.>", who: operators, streamed: true},
		{subject: api + "STREAM.INFO." + ns.Stream("IN"), who: operators},
		{subject: api + "STREAM.MSG.GET." + out, who: operators},
		{subject: api + "DIRECT.GET." + out, who: operators, streamed: true},
		{subject: api + "DIRECT.GET." + out + ".>", who: operators, streamed: true},
		{subject: api + "CONSUMER.NAMES." + out, who: operators},
		{subject: api + "CONSUMER.LIST." + out, who: operators},
		{subject: api + "CONSUMER.CREATE." + out, who: operators, gated: true},
		{subject: api + "CONSUMER.CREATE." + out + ".>", who: operators, gated: true},
		{subject: api + "CONSUMER.DURABLE.CREATE." + out + ".*", who: operators, gated: true},
		{subject: api + "CONSUMER.DELETE." + out + ".*", who: operators},
		{subject: "$JS.FC." + out + ".>", who: operators},
		{subject: api + "CONSUMER.MSG.NEXT." + out + ".*", who: operators, streamed: true},
		{subject: "$JS.ACK." + out + ".*.>", who: operators},
	}}
}

// consuming lists the subjects with which a client reads from a consumer.
func (r *rights) consuming(name string) (info, next, ack string) {
	consumer := r.out + "." + name
	return api + "CONSUMER.INFO." + consumer, api + "CONSUMER.MSG.NEXT." + consumer, "$JS.ACK." + consumer + ".>"
}

// owner says from a consumer's name which service reads it. Other names are operators' own.
func owner(consumer string) identity.Kind {
	switch family, _, _ := strings.Cut(consumer, "-"); {
	case family == events.WorkersConsumer:
		return identity.Worker
	case family == events.ToolsConsumer:
		return identity.Tool
	case strings.HasPrefix(consumer, events.ChannelConsumer("")):
		return identity.Channel
	}
	return identity.Ops
}

// imported lists the requests that an account for these kinds imports. No two overlap.
func (r *rights) imported(kinds identity.Kinds) []request {
	return slices.DeleteFunc(slices.Clone(r.requests), func(q request) bool {
		covered := kinds.Has(identity.Ops) && q.who&operators == 0
		return q.who&kinds == 0 || covered
	})
}

// heard lists the subjects whose messages an account for these kinds imports.
func (r *rights) heard(kinds identity.Kinds) (subjects []string) {
	if kinds.Has(identity.Ops) {
		return []string{r.ns.String() + ".out.>", r.ns.String() + ".replay.>", inboxes} // push consumers deliver to an inbox
	}
	for t, who := range hearers {
		if who&kinds != 0 {
			subjects = append(subjects, r.ns.OutFilter(t, "", ""))
		}
	}
	return subjects
}

// permissions narrow an account to one token. durables are the services' consumers that exist.
func (r *rights) permissions(p *identity.Principal, durables []string) *server.Permissions {
	return &server.Permissions{Publish: r.publishing(p, durables), Subscribe: r.subscribing(p)}
}

func (r *rights) publishing(p *identity.Principal, durables []string) *server.SubjectPermission {
	if p.Kinds.Has(identity.User) {
		return &server.SubjectPermission{Allow: []string{r.ns.In(p.UserID)}}
	}
	// Consumers can be added while the client is connected, so the account's imports are what limits them.
	_, next, ack := r.consuming("*")
	may := &server.SubjectPermission{Allow: []string{next, ack}}
	for _, q := range r.imported(p.Kinds) {
		may.Allow = append(may.Allow, q.subject)
	}
	standard := []string{events.WorkersConsumer, events.ToolsConsumer}
	for _, channel := range r.channels {
		standard = append(standard, events.ChannelConsumer(channel))
	}
	for _, name := range standard {
		may.Deny = append(may.Deny, api+"CONSUMER.DELETE."+r.out+"."+name)
	}
	for _, name := range slices.Concat(standard, durables) {
		if info, next, ack := r.consuming(name); !p.Kinds.Has(owner(name)) {
			may.Deny = append(may.Deny, next, ack)
			if !p.Kinds.Has(identity.Ops) {
				may.Deny = append(may.Deny, info)
			}
		}
	}
	return may
}

func (r *rights) subscribing(p *identity.Principal) *server.SubjectPermission {
	out := r.ns.String() + ".out."
	may := &server.SubjectPermission{Allow: []string{inboxes}}
	switch {
	case p.Kinds.Has(identity.Ops):
		return &server.SubjectPermission{Allow: r.heard(p.Kinds)}
	case p.Kinds.Has(identity.User):
		may.Allow = append(may.Allow, r.ns.OutFilter("", "", p.UserID))
	case p.Kinds.Has(identity.Channel):
		may.Allow = append(may.Allow, out+"*.>")
	}
	for kind, route := range serviceRoutes {
		if p.Kinds.Has(kind) {
			may.Allow = append(may.Allow, out+"*."+route+".>")
		} else {
			may.Deny = append(may.Deny, out+"*."+route+".>")
		}
	}
	// These are not imported either. Denying them gives the client an error in place of silence.
	// NATS would apply it to pulled events too, so those who pull them are spared.
	pulls := p.Kinds.Has(identity.Worker) || p.Kinds.Has(identity.Tool)
	for t, who := range hearers {
		if who == 0 && !pulls {
			may.Deny = append(may.Deny, out+string(t)+".>")
		}
	}
	return may
}
