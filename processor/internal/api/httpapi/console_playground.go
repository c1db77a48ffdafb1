package httpapi

import (
	"net/http"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
)

// playgroundTokenLife needs to last only until the command is stored.
const playgroundTokenLife = time.Minute

func init() {
	register(route{pattern: "POST /api/playground/commands", handle: forOperators((*Server).postPlaygroundCommand), doc: operation{
		id: "sendPlaygroundCommand", summary: "Store a command of a made-up user",
		description: "For operators. It is sent as the user's own, in any role, and its replies reach no channel. " +
			"The user's id must start with " + identity.PlaygroundPrefix + " The tools that it leads to do run.",
		params: []parameter{
			userParameter, idempotencyParameter,
			{name: "role", description: "The user's role, or else the default one."}, {name: "locale", description: "The user's locale, or else the default one."},
		},
		body: commandSchema, status: http.StatusAccepted, result: schemaOf[storedCommand],
	}})
}

// postPlaygroundCommand keeps the user's token to itself, so an operator gains none that works elsewhere.
func (s *Server) postPlaygroundCommand(r *request) error {
	user, err := r.user()
	if err != nil {
		return err
	}
	if !identity.InPlayground(user) {
		return forbidden("a playground user's id starts with %s", identity.PlaygroundPrefix)
	}
	grant := issuers.Grant{User: user, Locale: r.param("locale")}
	role := r.param("role")
	if max(len(role), len(grant.Locale)) > events.MaxNameBytes {
		return invalid("", "role and locale take at most %d bytes", events.MaxNameBytes)
	}
	if role != "" {
		grant.Roles = []string{role}
	}
	command, err := r.readCommand()
	if err != nil {
		return err
	}
	command.Channel = events.APIChannel

	asUser := *r
	asUser.token, err = s.Console.Mint(grant, playgroundTokenLife)
	if err != nil {
		return err
	}
	asUser.principal, err = s.Verifier.Verify(asUser.token, time.Now())
	if err != nil {
		return invalid(userHeader, "that user cannot have a token: %s", err)
	}
	s.audit(r, user, command.SessionID).Str("command", string(command.Type)).Str("role", role).Msg("playground command sent")
	if _, err := s.store(&asUser, user, &command); err != nil {
		return err
	}
	return r.writeJSON(http.StatusAccepted, storedCommand{command.ID})
}
