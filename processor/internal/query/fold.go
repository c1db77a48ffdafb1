package query

import (
	"github.com/turnfold/turnfold/state"
	"github.com/turnfold/turnfold/state/transcript"
)

func transcriptOf(u *state.User) *transcript.Log {
	if held, ok := any(u).(interface{ Transcript() *transcript.Log }); ok {
		return held.Transcript()
	}
	return &transcript.Log{}
}

func replace(rules *state.Rules, u *state.User, text string, reveal, inJSON bool) string {
	shows, ok := any(rules).(interface {
		Reveal(*state.User, string, bool) string
		Redacted(*state.User, string) string
	})
	switch {
	case !ok:
		return text
	case reveal:
		return shows.Reveal(u, text, inJSON)
	}
	return shows.Redacted(u, text)
}
