package httpapi

import (
	"errors"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
)

func init() {
	register(route{pattern: "POST /api/commands", handle: (*Server).postCommand, doc: operation{
		id: "sendCommand", summary: "Store a command",
		description: "Takes any command that the token may send. 202 means stored, not accepted: " +
			"the processor may still answer with a rejected event, whose causeId is the id returned here.",
		params: []parameter{userParameter, idempotencyParameter},
		body:   commandSchema, status: http.StatusAccepted, result: schemaOf[storedCommand],
	}})
}

type storedCommand struct {
	ID string `json:"id" jsonschema:"The command's id, which its events have as causeId."`
}

func (s *Server) postCommand(r *request) error {
	user, err := r.user()
	if err != nil {
		return err
	}
	command, err := r.readCommand()
	if err != nil {
		return err
	}
	if _, err := s.store(r, user, &command); err != nil {
		return err
	}
	return r.writeJSON(http.StatusAccepted, storedCommand{command.ID})
}

// readCommand decodes the body, and gives the command its id.
func (r *request) readCommand() (events.Command, error) {
	body, err := r.readBody(events.MaxCommandBytes)
	if err != nil {
		return events.Command{}, err
	}
	command, rejection := events.DecodeCommand(body)
	if rejection != nil && command.ID == "" {
		command, rejection = events.DecodeCommand(withID(body, r.commandID()))
	}
	if rejection != nil {
		return command, rejection
	}
	if r.Header.Get(idempotencyHeader) != "" {
		command.ID = r.commandID()
	}
	return command, nil
}

// withID adds an id to a JSON object that has none, and returns anything else as it is.
func withID(body []byte, id string) []byte {
	fields, err := decodeObject(body)
	if err != nil || fields["id"] != nil {
		return body
	}
	fields["id"] = events.AppendString(nil, id)
	if completed, err := json.Marshal(fields, lenient); err == nil {
		return completed
	}
	return body
}

// admit refuses at once what the processor would reject without looking at the user.
func (r *request) admit(user string, command *events.Command) error {
	rejection := command.Validate()
	if rejection == nil {
		_, rejection = identity.Authorize(r.settings, r.principal, user, command)
	}
	if rejection != nil {
		return rejection
	}
	return nil
}

// store puts a command in the inbox with the caller's token, and returns its sequence there.
func (s *Server) store(r *request, user string, command *events.Command) (uint64, error) {
	if err := r.admit(user, command); err != nil {
		return 0, err
	}
	if command.Role == events.RoleUser && !r.stored && s.Overloaded() {
		return 0, errOverloaded
	}
	s.logAction(r, user, command)
	ctx := r.ctx
	if trace := r.Header.Get(events.TraceHeader); trace != "" {
		ctx = client.WithTrace(ctx, trace)
	}
	position, err := s.Client.WithToken(r.token).Store(ctx, user, *command)
	r.stored = r.stored || !errors.Is(err, client.ErrRefused)
	return position, err
}
