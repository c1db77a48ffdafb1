package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/state"
)

// UserRequest picks the memories of a [User].
type UserRequest struct {
	// Search keeps the memories that hold each of its words, in any letter case.
	Search string `json:"search"`
	// After is the Next of the page before.
	After string `json:"after"`
	Limit int    `json:"limit"`
}

// User is what is known of a user beside the sessions.
type User struct {
	ID             string            `json:"id"`
	Profile        map[string]string `json:"profile"`
	FrequentTopics []string          `json:"frequentTopics"`
	Timezone       string            `json:"timezone,omitzero"`
	// Usage totals what workers reported, by persona. TokensToday counts towards limits.tokensPerDay.
	Usage       map[string]events.Usage `json:"usage"`
	TokensToday int                     `json:"tokensToday"`
	// Memories are a page of MemoryCount that match, newest first. Next is "" on the last page.
	Memories    []events.Memory `json:"memories"`
	MemoryCount int             `json:"memoryCount"`
	Next        string          `json:"next"`
	// Redacted says that the texts hold placeholders. Only the user and a channel get real values.
	Redacted bool `json:"redacted"`
}

// User returns a user's profile, usage and a page of memories, or [ErrNotFound] if nothing is held.
func (s *Service) User(ctx context.Context, p *identity.Principal, userID string, request UserRequest) (User, error) {
	return getUser.ask(ctx, s, p, userID, request)
}

var getUser = define("user", func(r *reading, request UserRequest) (User, error) {
	limit, err := pageLimit(request.Limit)
	if err != nil {
		return User{}, err
	}
	after, err := parseCursor(request.After)
	if err != nil {
		return User{}, err
	}
	var user User
	err = r.held(func(u *state.User, rules *state.Rules) {
		if !u.Empty() {
			v := rules.Describe(u)
			user = User{ID: v.UserID, Profile: maps.Clone(v.Profile), FrequentTopics: slices.Clone(v.FrequentTopics), Timezone: v.Timezone,
				Usage: maps.Clone(v.Usage), TokensToday: v.TokensToday, Memories: v.Memories}
		}
	})
	if err != nil {
		return User{}, err
	}
	if user.ID == "" {
		return User{}, fmt.Errorf("%w: nothing is held for this user", ErrNotFound)
	}
	user.pageMemories(strings.Fields(strings.ToLower(request.Search)), after, limit)
	reveal := r.seesReal("")
	user.Redacted = !reveal
	for i := range user.Memories {
		r.show(&user.Memories[i].Text, reveal, false)
	}
	err = r.replacePlaceholders()
	return user, err
})

func (u *User) pageMemories(words []string, after *cursor, limit int) {
	place := func(m events.Memory) cursor { return cursor{m.Time.UnixNano(), m.ID} }
	u.Memories = slices.DeleteFunc(u.Memories, func(m events.Memory) bool {
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(m.Text), word) })
	})
	u.MemoryCount = len(u.Memories)
	u.Memories, u.Next = pageOf(u.Memories, place, after, limit)
}
