package identity

import (
	"strings"

	"github.com/turnfold/turnfold/events"
)

// PlaygroundPrefix starts the id of each made-up user as whom an operator can chat.
const PlaygroundPrefix = "turnfold-playground:"

// InPlayground reports whether a user id is reserved for the playground.
func InPlayground(userID string) bool { return strings.HasPrefix(userID, PlaygroundPrefix) }

// leavesPlayground reports whether a command would send a playground user's replies to a real channel.
func leavesPlayground(user string, c *events.Command) bool {
	return InPlayground(user) && c.Channel != events.APIChannel && (c.Channel != "" || isUserTurn(c))
}
