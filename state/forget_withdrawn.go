package state

import (
	"slices"

	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/state/transcript"
)

// forgetWithdrawn removes what is left of a user turn that an edit or a hard reset took out of
// the transcript: its calls, its facts, its real values, and its place in the journal and the stored events.
func (d *decider) forgetWithdrawn(id string) bool {
	var sessions []string
	elsewhere := map[string]bool{}
	collect := d.collector(elsewhere)
	for sessionID, item := range d.u.transcript.Reader(nil).Walk("", 0, false) {
		if item.TurnID != id {
			collect(textOf(item))
		} else if !slices.Contains(sessions, sessionID) {
			sessions = append(sessions, sessionID)
		}
	}
	if len(sessions) == 0 && !d.u.sentTurn(id) {
		return false
	}
	for _, sessionID := range append(sessions, "") {
		d.e.Removals = append(d.e.Removals, removal{SessionID: sessionID, Turns: []string{id}})
	}
	d.e.Forgetting.Since = 0

	// Its text is gone, so its values are known only as those that nothing else holds.
	d.u.memory.Rewrite(collect)
	d.forgottenTokens = map[string]bool{}
	for token := range d.u.originals.byToken {
		d.forgottenTokens[token] = !elsewhere[token]
	}
	return true
}

// sentTurn reports whether a user turn with that id is among the latest commands.
func (u *User) sentTurn(id string) bool {
	return slices.ContainsFunc([]identity.Kind{identity.User, identity.Channel}, func(sender identity.Kind) bool {
		content, _ := u.Seen.find(commandHash(id, sender))
		return content != 0
	})
}

// textOf returns all of an item that may hold a placeholder.
func textOf(item *transcript.Item) string {
	return item.Content.String() + " " + item.Arguments + " " + item.Name + " " + item.Reason
}
