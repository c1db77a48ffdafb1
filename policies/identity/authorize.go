package identity

import (
	"cmp"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

func allowed(c *events.Command) Kinds {
	if spec := c.Spec(); spec != nil {
		return spec.From
	}
	return 0
}

// first picks the kind that a token with several scopes acts as. An agent comes before
// a channel, since only an agent's handoff and approvals put a person in charge.
func first(kinds Kinds) Kind {
	for _, k := range [...]Kind{User, Agent, Channel, Worker, Tool, Ops} {
		if kinds.Has(k) {
			return k
		}
	}
	return User
}

func isUserTurn(c *events.Command) bool {
	return c.Type == events.CommandTurn && c.Role == events.RoleUser
}

// Authorize checks a command that p sent on the subject of user. The sender's
// Kind is set even on a rejection, so that the rejection can be routed back.
func Authorize(s *settings.Settings, p *Principal, user string, c *events.Command) (Sender, *events.Rejection) {
	usable := p.Kinds & allowed(c)
	if usable == 0 {
		return Sender{Kind: first(p.Kinds)}, events.Reject(events.CodeForbidden, "this command needs %s", describe(allowed(c)))
	}
	sender := Sender{Kind: first(usable)}
	if sender.Kind == Agent || c.Type == events.CommandApprove {
		sender.Subject = Pseudonym(p.Subject)
	}
	sender.AlsoChannel = c.Type == events.CommandApprove && sender.Kind == Agent && usable.Has(Channel)
	if sender.Kind == User && p.UserID != user {
		return sender, events.Reject(events.CodeForbidden, "a user's token may send only on that user's own subject")
	}
	if sender.Kind == User && c.Type == events.CommandRegenerate {
		sender.Role = leadingRole(s, p.Roles)
	}
	if leavesPlayground(user, c) {
		return sender, events.Reject(events.CodeForbidden, "user ids that start with %s are reserved for the playground, and have only the channel %s", PlaygroundPrefix, events.APIChannel)
	}
	if !isUserTurn(c) {
		return sender, nil
	}
	if sender.Kind == User && len(c.Context) > 0 {
		return sender, events.Reject(events.CodeForbidden, "only a channel may send context; remove it, or use the scope %s", Channel.Scope())
	}
	claims := claimsOf(c)
	role, locale := s.Auth.DefaultRole, ""
	if sender.Kind == User {
		role, locale = leadingRole(s, p.Roles), p.Locale
	}
	if claims.Role != "" && claims.Role != role {
		if sender.Kind == User {
			return sender, events.Reject(events.CodeForbidden, "a user's role comes from the token; remove claims.role")
		}
		if !slices.Contains(p.Roles, claims.Role) {
			return sender, events.Reject(events.CodeForbidden, "claims.role is not a role that this channel's token lists; issue the token with that role")
		}
		role = claims.Role
	}
	sender.Role, sender.Locale = role, cmp.Or(claims.Locale, locale, s.Auth.DefaultLocale)
	return sender, nil
}

// Trusted gives the sender of a command from a source that needs no token.
func Trusted(s *settings.Settings, c *events.Command) Sender {
	sender := Sender{Kind: first(allowed(c)), Trusted: true}
	if isUserTurn(c) {
		claims := claimsOf(c)
		sender.Role, sender.Locale = cmp.Or(claims.Role, s.Auth.DefaultRole), cmp.Or(claims.Locale, s.Auth.DefaultLocale)
	}
	return sender
}

func claimsOf(c *events.Command) events.Claims {
	if c.Claims == nil {
		return events.Claims{}
	}
	return *c.Claims
}

// leadingRole picks the one of a user's roles that counts. Identity providers
// add roles of their own, so a list with none that is configured means the default.
func leadingRole(s *settings.Settings, roles []string) string {
	if len(roles) == 1 {
		return roles[0]
	}
	for i := range s.Roles {
		if slices.Contains(roles, s.Roles[i].Name) {
			return s.Roles[i].Name
		}
	}
	for _, role := range roles {
		if _, ok := s.Personas[role]; ok {
			return role
		}
	}
	return s.Auth.DefaultRole
}

func describe(kinds Kinds) string {
	var ways []string
	if kinds.Has(User) {
		ways = append(ways, "the user's own token")
	}
	for _, k := range events.Services {
		if kinds.Has(k) {
			ways = append(ways, "the scope "+k.Scope())
		}
	}
	return cmp.Or(strings.Join(ways, " or "), "a right that no token has")
}
