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
	services  = identity.KindsOf(events.Services...)
	everybody = services | identity.KindsOf(identity.User)
	operators = identity.KindsOf(identity.Ops)
	workers   = identity.KindsOf(identity.Worker)
)

// request is a subject in the processor's account on which some kinds may call.
type request struct {
	subject  string
	who      identity.Kinds
	streamed bool // it may have several replies
	proxied  bool // its body is checked by forwardConsumerRequest
}

// rights turns [events.Events] and the list of requests into subjects.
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
		{subject: commandsOf(ns), who: everybody},
		{subject: ns.Chunks(""), who: workers},
		// A tool runner outside serve reports the schemas that it has learnt.
		{subject: ns.String() + ".tools", who: identity.KindsOf(identity.Tool)},

		// Clients look these up before they bind to a durable.
		{subject: api + "INFO", who: services},
		{subject: api + "STREAM.NAMES", who: services},
		{subject: api + "STREAM.INFO." + out, who: services},
		{subject: api + "CONSUMER.INFO." + out + ".*", who: services},
		// The last window of a user, with which a worker skips a stale one.
		{subject: api + "DIRECT.GET." + out + "." + ns.OutFilter(events.Window, "", ""), who: workers, streamed: true},

		{subject: ns.String() + ".ops.>", who: operators, streamed: true},
		{subject: api + "STREAM.INFO." + ns.Stream("IN"), who: operators},
		{subject: api + "STREAM.MSG.GET." + out, who: operators},
		{subject: api + "DIRECT.GET." + out, who: operators, streamed: true},
		{subject: api + "DIRECT.GET." + out + ".>", who: operators, streamed: true},
		{subject: api + "CONSUMER.NAMES." + out, who: operators},
		{subject: api + "CONSUMER.LIST." + out, who: operators},
		{subject: api + "CONSUMER.CREATE." + out, who: operators, proxied: true},
		{subject: api + "CONSUMER.CREATE." + out + ".>", who: operators, proxied: true},
		{subject: api + "CONSUMER.DURABLE.CREATE." + out + ".*", who: operators, proxied: true},
		{subject: api + "CONSUMER.DELETE." + out + ".*", who: operators},
		{subject: "$JS.FC." + out + ".>", who: operators},
		{subject: api + "CONSUMER.MSG.NEXT." + out + ".*", who: operators, streamed: true},
		{subject: "$JS.ACK." + out + ".*.>", who: operators},
	}}
}

// commandsOf matches the subjects of all users' commands.
func commandsOf(ns events.Namespace) string { return ns.String() + ".in.*" }

// consuming lists the subjects with which a client reads from a consumer.
func (r *rights) consuming(name string) (info, next, ack string) {
	consumer := r.out + "." + name
	return api + "CONSUMER.INFO." + consumer, api + "CONSUMER.MSG.NEXT." + consumer, "$JS.ACK." + consumer + ".>"
}

// imported lists the requests that an account for these kinds imports. No two overlap.
func (r *rights) imported(kinds identity.Kinds) []request {
	return slices.DeleteFunc(slices.Clone(r.requests), func(q request) bool {
		covered := kinds.Has(identity.Ops) && q.who&operators == 0 && strings.HasPrefix(q.subject, api)
		return q.who&kinds == 0 || covered
	})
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
	standard := []string{events.WorkersConsumer, events.ToolsConsumer, events.AgentsConsumer}
	for _, channel := range r.channels {
		standard = append(standard, events.ChannelConsumer(channel))
	}
	for _, name := range standard {
		may.Deny = append(may.Deny, api+"CONSUMER.DELETE."+r.out+"."+name)
	}
	for _, name := range slices.Concat(standard, durables) {
		if p.Kinds.Has(identity.ReaderOf(name)) {
			continue
		}
		info, next, ack := r.consuming(name)
		may.Deny = append(may.Deny, next, ack)
		if !p.Kinds.Has(identity.Ops) {
			may.Deny = append(may.Deny, info)
		}
	}
	return may
}
