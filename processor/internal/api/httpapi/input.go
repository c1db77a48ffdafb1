package httpapi

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
)

// defaultModel stands for no request type.
const defaultModel = "default"

// input collects what is new in a request, in any protocol, for one user turn.
type input struct {
	parts   []events.Part
	name    string
	context events.Passages
}

// addText adds a text part.
func (in *input) addText(text string) {
	in.parts = append(in.parts, events.Part{Type: events.PartText, Text: text})
}

// addInstructions takes a system message as context for this turn, from a channel only.
func (in *input) addInstructions(r *request, param, text string) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	if !r.principal.Kinds.Has(identity.Channel) {
		return forbidden("a user's token may not send instructions or system messages; put them in the persona's systemPrompt, or send them with the scope %s",
			identity.Channel.Scope()).about(param)
	}
	in.context = append(in.context, events.Passage{Text: text})
	return nil
}

// userTurn makes the command. It takes model and metadata from the request's fields.
func (c *chat) userTurn(id string, in *input, fields object) (events.Command, error) {
	turn := events.Command{
		Type: events.CommandTurn, ID: id, Role: events.RoleUser, Name: in.name, Content: events.Content{Parts: in.parts},
		Context: in.context, Timezone: c.Header.Get(timezoneHeader), Claims: c.claims(),
	}
	if len(in.parts) == 1 && in.parts[0].Type == events.PartText {
		turn.Content = events.Text(in.parts[0].Text)
	}
	var model string
	if err := cmp.Or(fields.take("model", &model, "a string"), fields.take("metadata", &turn.Metadata, "an object")); err != nil {
		return turn, err
	}
	if model == "" || model == defaultModel {
		return turn, nil
	}
	models, err := c.models()
	if err == nil && !slices.Contains(models, model) {
		err = refuse(http.StatusNotFound, "model_not_found", "model must be one of: %s; the persona and the worker choose the language model",
			strings.Join(models, ", ")).about("model")
	}
	turn.RequestType = model
	return turn, err
}

func (r *request) claims() *events.Claims {
	claims := events.Claims{Role: r.Header.Get(roleHeader), Locale: r.Header.Get(localeHeader)}
	if claims == (events.Claims{}) {
		return nil
	}
	return &claims
}

// models lists the request types of the caller's role, after the default.
func (r *request) models() ([]string, error) {
	sender, rejection := identity.Authorize(r.settings, r.principal, r.principal.UserID,
		&events.Command{Type: events.CommandTurn, Role: events.RoleUser, Claims: r.claims()})
	if rejection != nil {
		return nil, rejection
	}
	var types []string
	for _, role := range r.settings.Roles {
		if role.Name == sender.Role {
			types = slices.Sorted(maps.Keys(role.RequestTypes))
		}
	}
	return append([]string{defaultModel}, slices.DeleteFunc(types, func(name string) bool { return name == defaultModel })...), nil
}
