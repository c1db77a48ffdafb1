package simulation

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// harm is what the world did to the stored data, and what was said about it.
type harm struct {
	// what is empty while nothing was harmed.
	what string
	// victim is the only user who may suffer, or nil if all may.
	victim *person
	// stopped says that a partition stopped on a loss.
	stopped bool
}

// harmStore restarts everything, with one stream cut or one record damaged meanwhile.
func (w *world) harmStore() {
	w.instances, w.inFlight = nil, nil
	w.catchUpReplicas()
	streams := map[string]*log{"journal": w.journal, "output": w.events, "secrets": w.secrets, "sessions": w.sessions, "timers": w.timers}
	name := pick(w, "journal", "output", "secrets", "sessions", "timers")
	l := streams[name]
	switch w.rng.IntN(5) {
	case 0:
		if len(w.subjectOf) == 0 { // until a command is committed, only the start-up can tell, which is not simulated
			return
		}
		w.harm.what = "the inbox was made anew"
		w.inbox.stored = nil
	case 1, 2:
		keep := l.end() - min(l.end(), pick(w, 1, 2, 5, 20, l.end()))
		w.harm.what = fmt.Sprintf("the %s stream was cut from %d to %d", name, l.end(), keep)
		l.stored = l.stored[:keep]
	case 3:
		w.damage(w.journal, w.subjects.Journal)
	default:
		w.harm.victim = pick(w, w.people...)
		buckets, ref := w.env.Buckets(0), w.env.Ring.Ref(w.harm.victim.id)
		if w.rng.IntN(2) == 0 {
			w.damage(w.secrets, buckets.SecretsSubject(ref))
		} else {
			w.damage(w.sessions, buckets.StateFilter(ref))
		}
	}
}

// damage removes one of the last messages on filter, or makes it unreadable.
func (w *world) damage(l *log, filter string) {
	msgs := l.on(filter, 1, l.end())
	if len(msgs) == 0 {
		return
	}
	m := &l.stored[pick(w, msgs[max(len(msgs)-6, 0):]...).Seq-1]
	m.purged, m.Data = w.rng.IntN(2) == 0, bytes.Repeat([]byte{0xff}, len(m.Data))
	w.harm.what = fmt.Sprintf("message %d on %s was damaged (removed: %v)", m.Seq, m.Subject, m.purged)
}

// claimFailed plays the operator, who accepts a loss.
func (w *world) claimFailed(err error) {
	loss, isLoss := errors.AsType[*partition.Loss](err)
	if !isLoss {
		if !w.faulty && w.fenced && !errors.Is(err, store.ErrConflict) {
			w.t.Fatalf("claim without faults: %v (%s)", err, w.harm.what)
		}
		return
	}
	w.harm.stopped = true
	fmt.Fprintln(&w.log, loss)
	if losses, err := partition.Losses(w.t.Context(), w.env); err == nil && len(losses) > 0 {
		_ = partition.AcceptLosses(w.t.Context(), w.env, losses) // it is tried again
	}
}

func (w *world) reported() bool {
	return w.harm.stopped || strings.Contains(w.log.String(), `"level":"error"`)
}

// settings returns a configuration with new limits, timeouts and wording.
func (w *world) settings() *settings.Settings {
	config := *baseSettings
	config.Conversation.MaxTurnsPerSession = 3 + w.rng.IntN(20)
	config.Conversation.IdleTimeoutMinutes = pick(w, 5.0, 15.0)
	config.Conversation.ToolTimeoutSeconds = pick(w, 20.0, 300.0)
	config.Conversation.MaxStepsPerTurn = pick(w, 3, 30)
	config.Conversation.History.MaxTurns, config.Conversation.History.Step = 2+w.rng.IntN(9), 1
	config.Limits.Burst, config.Limits.TurnsPerMinute = pick(w, 25, 500, 500), pick(w, 30.0, 600.0)
	return &config
}

var baseSettings = must(settings.Parse("simulation.yaml", []byte(`
conversation: {topicSwitch: {detection: "off"}, handoffTimeoutMinutes: 10, approvalTimeoutMinutes: 10}
channels: {default: {}, bursts: {debounceSeconds: 2}}
processor: {partitions: 1}
defaultPersona: shop
personas:
  shop: {systemPrompt: Help., allowedTools: [find, refund, handoff_to_human]}
tools:
  refund: {approval: agent}
`)))

func pick[T any](w *world, options ...T) T { return options[w.rng.IntN(len(options))] }

func (w *world) firstReports() string { return w.log.String()[:min(w.log.Len(), 600)] }
