package query

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
	"github.com/turnfold/turnfold/state"
	"github.com/turnfold/turnfold/state/transcript"
)

// reading is one read on the instance that owns the user's partition. The partition waits
// only while the state is copied and while placeholders are replaced, not while pieces are fetched.
type reading struct {
	ctx       context.Context
	env       *partition.Env
	runner    *partition.Runner
	partition int
	backfills *backfills
	caller

	// statuses are those of the sessions that the state holds, as of begin.
	statuses map[string]Status
	// texts wait for finish.
	texts []pendingText
}

// pendingText is a field of the result that may hold placeholders.
type pendingText struct {
	text           *string
	reveal, inJSON bool
}

// held calls read with the user's state, unless nothing is held. The partition waits for it.
func (r *reading) held(read func(*state.User, *state.Rules)) error {
	err := r.runner.Read(r.ctx, r.UserID, func(u *state.User, rules *state.Rules) {
		if u != nil {
			read(u, rules)
		}
	})
	if err != nil && !errors.Is(err, ErrQuarantined) && r.ctx.Err() == nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}

// begin takes the transcript, and the status of one session or of all for "", at one moment.
func (r *reading) begin(sessionID string) (*transcript.Reader, error) {
	if err := r.backfills.ensure(r.ctx, r.runner, r.partition, r.UserID); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	log := &transcript.Log{}
	r.statuses = map[string]Status{}
	err := r.held(func(u *state.User, rules *state.Rules) {
		log = u.Transcript().Clone()
		for _, view := range rules.OutlineSessions(u, sessionID) {
			r.statuses[view.SessionID] = statusOf(&view, u.Progress(view.SessionID))
		}
	})
	return ReadTranscript(r.ctx, r.env, r.partition, r.UserID, log), err
}

// ReadTranscript returns a reader of a user's transcript that hides what is past retention
// and fetches stored pieces. The log must be the caller's own copy.
func ReadTranscript(ctx context.Context, env *partition.Env, index int, userID string, log *transcript.Log) *transcript.Reader {
	// The fold expires items only now and then.
	log.Expire(env.Now().Add(-env.History.Current().Settings.Retention.History()).UnixNano())
	pieces := users.PieceReader{Buckets: env.Buckets(index), Ref: env.Ring.Ref(userID)}
	return log.Reader(func(name string) ([]byte, error) {
		piece, err := pieces.Read(ctx, name)
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		return piece, err
	})
}

// seesReal applies the rule for a session's real values. An agent's reading is logged.
func (r *reading) seesReal(sessionID string) bool {
	if r.Kinds.Has(identity.User) || r.Kinds.Has(identity.Channel) {
		return true
	}
	status := r.status(sessionID)
	if !r.Kinds.Has(identity.Agent) || status.State == events.StateBot && len(status.Approvals) == 0 {
		return false
	}
	r.env.Log.Log().Str(zerolog.LevelFieldName, "info").Str("agent", identity.Pseudonym(r.Subject)).
		Str("user", identity.Pseudonym(r.UserID)).Str("session", identity.Pseudonym(sessionID)).Msg("real values shown to an agent")
	return true
}

func (r *reading) status(sessionID string) Status {
	if status, held := r.statuses[sessionID]; held {
		return status
	}
	return Status{State: events.StateBot}
}

// show has finish replace the placeholders in a field of the result.
func (r *reading) show(text *string, reveal, inJSON bool) {
	if strings.Contains(*text, "[") {
		r.texts = append(r.texts, pendingText{text, reveal, inJSON})
	}
}

// finish returns the transcript reader's error, if there is one, or else completes the result's texts.
func (r *reading) finish(reader *transcript.Reader) error {
	switch err := reader.Err(); {
	case errors.Is(err, transcript.ErrOtherRevision):
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	case err != nil:
		return err
	}
	return r.replacePlaceholders()
}

func (r *reading) replacePlaceholders() error {
	if len(r.texts) == 0 {
		return nil
	}
	return r.held(func(u *state.User, rules *state.Rules) {
		for _, t := range r.texts {
			*t.text = Show(rules, u, *t.text, t.reveal, t.inJSON)
		}
	})
}

// Show returns stored text with real values or with placeholders. Either way, words stand for the values that are gone.
func Show(rules *state.Rules, u *state.User, text string, reveal, inJSON bool) string {
	if reveal {
		return rules.Reveal(u, text, inJSON)
	}
	return rules.Redacted(u, text)
}
