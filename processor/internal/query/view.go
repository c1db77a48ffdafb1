package query

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/state"
)

// Operator is a principal with the ops scope, for a caller who has verified that scope itself.
var Operator = &identity.Principal{Kinds: identity.KindsOf(identity.Ops)}

// View returns the fold's own view of a user, with one session or all for "", and without the
// memories. It is redacted and for operators only. It has no sessions if nothing is held.
func (s *Service) View(ctx context.Context, p *identity.Principal, userID, sessionID string) (view state.View, err error) {
	if !p.Kinds.Has(identity.Ops) {
		return view, fmt.Errorf("%w: it takes the scope %s", ErrForbidden, identity.Ops.Scope())
	}
	encoded, err := getView.ask(ctx, s, p, userID, sessionID)
	if err == nil {
		err = json.Unmarshal(encoded, &view, lenient)
	}
	return view, err
}

// A view shares memory with the state, so it is encoded while the partition waits.
var getView = define("view", func(r *reading, sessionID string) (encoded jsontext.Value, err error) {
	encoded = jsontext.Value("{}")
	unread := r.held(func(u *state.User, rules *state.Rules) {
		view := rules.Describe(u)
		view.Memories, view.Sessions = nil, rules.DescribeSessions(u, sessionID)
		for i := range view.Sessions {
			view.Sessions[i].Originals = nil
		}
		encoded, err = json.Marshal(view, lenient)
	})
	if unread != nil {
		return nil, unread
	}
	return encoded, err
})
