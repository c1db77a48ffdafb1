package httpapi

import (
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/api/console"
)

// Console is what the routes for agents and operators need beside [Options].
type Console struct {
	// Conn hears every event, and its inbox is one that operators' calls answer to.
	Conn  *nats.Conn
	Codes console.Codes
	// Mint signs a local token.
	Mint func(issuers.Grant, time.Duration) (string, error)
}

const maxSignInBytes = 1 << 10

func init() {
	register(route{pattern: "GET /console/{file...}", public: true, handle: serveConsole}, route{pattern: "POST /api/sign-in", public: true, handle: (*Server).signIn, doc: operation{
		id: "signIn", summary: "Exchange a sign-in code for its token", description: `"turnfold console" makes a code, which works once and for five minutes.`,
		body: schemaOf[signInRequest], result: schemaOf[signedIn],
	}}, route{pattern: "GET /api/me", handle: describeToken, doc: operation{
		id: "describeToken", summary: "Get who holds the token, and its scopes", result: schemaOf[tokenHolder],
	}})
}

func serveConsole(_ *Server, r *request) error {
	body, mediaType, found := console.File(r.PathValue("file"))
	if !found {
		return notFound("the console has no such file; its page is /console/")
	}
	r.w.Header().Set("Content-Security-Policy", console.Policy)
	r.w.Header().Set("Referrer-Policy", "same-origin")
	r.w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	r.write(http.StatusOK, mediaType, body)
	return nil
}

type signInRequest struct {
	Code string `json:"code"`
}

type signedIn struct {
	Token string `json:"token"`
}

func (s *Server) signIn(r *request) error {
	body, err := r.readBody(maxSignInBytes)
	if err != nil {
		return err
	}
	var asked signInRequest
	if json.Unmarshal(body, &asked) != nil || asked.Code == "" {
		return invalid("code", `send {"code": "..."}, with the code from the link that "turnfold console" prints`)
	}
	r.token, err = s.Console.Codes.Redeem(r.ctx, asked.Code)
	if errors.Is(err, console.ErrBadCode) {
		return events.Reject(events.CodeUnauthenticated, `this link has been used or has expired; "turnfold console" prints a new one`)
	}
	if err != nil {
		return err
	}
	r.principal, err = s.Verifier.Verify(r.token, time.Now())
	if err != nil {
		return err
	}
	s.audit(r, "", "").Msg("signed in with a code")
	return r.writeJSON(http.StatusOK, signedIn{r.token})
}

type tokenHolder struct {
	Subject   string    `json:"subject"`
	Scopes    []string  `json:"scopes" jsonschema:"The services that the token may act as. A user's token has none."`
	ExpiresAt time.Time `json:"expiresAt"`
}

func describeToken(_ *Server, r *request) error {
	holder := tokenHolder{Subject: r.principal.Subject, ExpiresAt: r.principal.Expires.UTC()}
	for _, service := range events.Services {
		if r.principal.Kinds.Has(service) {
			holder.Scopes = append(holder.Scopes, service.String())
		}
	}
	return r.writeJSON(http.StatusOK, holder)
}

// isStaff reports whether the caller is an agent or an operator.
func (r *request) isStaff() bool {
	return r.principal.Kinds.Has(identity.Agent) || r.principal.Kinds.Has(identity.Ops)
}

// forOperators refuses a route to every other token.
func forOperators(handle func(*Server, *request) error) func(*Server, *request) error {
	return func(s *Server, r *request) error {
		if !r.principal.Kinds.Has(identity.Ops) {
			return forbidden("this route takes the scope %s", identity.Ops.Scope())
		}
		return handle(s, r)
	}
}

// audit starts a line about what the caller did, which is logged at any level. Add no text to it.
func (s *Server) audit(r *request, user, session string) *zerolog.Event {
	who := "operator"
	if r.principal.Kinds.Has(identity.Agent) {
		who = "agent"
	}
	line := s.Log.Log().Str(zerolog.LevelFieldName, "info").Str(who, identity.Pseudonym(r.principal.Subject))
	if user != "" {
		line.Str("user", identity.Pseudonym(user))
	}
	if session != "" {
		line.Str("session", identity.Pseudonym(session))
	}
	return line
}

// logAction puts an agent's or an operator's command on record.
func (s *Server) logAction(r *request, user string, command *events.Command) {
	if !r.isStaff() {
		return
	}
	line := s.audit(r, user, command.SessionID).Str("command", string(command.Type))
	if command.To != "" {
		line.Str("to", string(command.To))
	}
	if command.Approved != nil {
		line.Bool("approved", *command.Approved)
	}
	line.Msg("command sent over HTTP")
}
