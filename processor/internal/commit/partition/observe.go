package partition

import (
	"context"
	"errors"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
	"github.com/turnfold/turnfold/state"
)

// ErrQuarantined means that a user's stored data cannot be read.
var ErrQuarantined = errors.New("this user's data needs an operator")

// Observer follows an instance's partitions as they work. Each partition calls it on its
// own goroutine and waits, so it must be safe for concurrent use and must not block.
type Observer interface {
	// Claimed comes before any other call about a partition's users, and Lost after the last.
	Claimed(partition int)
	Lost(partition int)
	// Folding is called just before a command that is not refused is folded. It may set
	// in.Partial, and must change nothing else. The user is nil if nothing is held.
	Folding(partition int, rules *state.Rules, u *state.User, in *state.Input)
	// Dropped is called for a refused command that gets no rejection, because its user has had too many.
	Dropped(partition int, userID string, in *state.Input)
	// Published is called for each entry, in order, once its events are stored.
	Published(Published)
}

// Published is one entry and its events, if it has any.
type Published struct {
	Partition int
	UserID    string
	Entry     *state.Entry
	// Position is the command's sequence in the inbox, or 0 if that is not known.
	Position uint64
	Outputs  []state.Output
	// User may include later entries. It is nil for a stranger and after an erasure.
	// The observer must not change it or keep it past the call.
	User  *state.User
	Rules *state.Rules
}

// Read calls read with a user's current state between two commits. The state is nil if
// nothing is held. The partition waits for read, which must be quick and must not change
// or keep the state. A panic in it is returned as an error.
func (r *Runner) Read(ctx context.Context, userID string, read func(*state.User, *state.Rules)) error {
	var failure error
	err := r.Do(ctx, func(ctx context.Context, p *Partition) error {
		ref := p.Ring.Ref(userID)
		if err := p.load(ctx, []keyring.Ref{ref}); err != nil {
			return err
		}
		if s := p.cache.users[ref]; s.Secrets.Quarantine {
			failure = ErrQuarantined
		} else {
			failure = users.Safely(func() { read(s.State, p.History.Current().Rules) })
		}
		return nil
	})
	return errors.Join(err, failure)
}

// announce tells the metrics and the observer of an entry's published events.
func (p *Partition) announce(e effect) {
	if len(e.events) > 0 {
		p.Metrics.Latency.Observe(p.Now().Sub(e.arrived).Seconds())
	}
	for i := range e.events {
		if !e.events[i].Abridged {
			p.count(&e.events[i])
		}
	}
	if p.Observer != nil && e.entry != nil {
		p.Observer.Published(Published{p.index, e.entry.UserID, e.entry, e.position, e.events, e.user.State, p.config.Rules})
	}
}

func (p *Partition) count(output *state.Output) {
	p.Metrics.Events.WithLabelValues(string(output.Type)).Inc()
	if usage := &output.Usage; *usage != (events.Usage{}) {
		p.Metrics.ModelTokens.WithLabelValues(output.Persona, "prompt").Add(float64(usage.PromptTokens))
		p.Metrics.ModelTokens.WithLabelValues(output.Persona, "cached").Add(float64(usage.Prompt.CachedTokens))
		p.Metrics.ModelTokens.WithLabelValues(output.Persona, "completion").Add(float64(usage.CompletionTokens))
	}
	switch output.Type {
	case events.Rejected:
		p.Metrics.Rejections.WithLabelValues(string(output.Code)).Inc()
	case events.Window:
		p.Metrics.WindowTokens.Observe(float64(output.Tokens))
		if output.Change != "" && output.Change != events.TopicNone {
			p.Metrics.TopicChanges.WithLabelValues(output.Change).Inc()
		}
	}
}
