package state

import (
	"cmp"
	"strconv"

	"github.com/turnfold/turnfold/events"
)

// applier carries an entry out. It is the only thing that changes a user, and it takes
// no decision that depends on anything outside the entry and the session concerned.
type applier struct {
	*work
	// now and cause belong to the events being made: the command's, or a step's.
	now   int64
	cause string
	// budgetSpent says that the user may have no more windows today.
	budgetSpent bool
	out         Outcome
}

// step is something that happened before an entry's command.
type step struct {
	Kind stepKind `cbor:"1,keyasint,omitempty"`
	// Episode is 0 for a step that concerns the whole user.
	Episode uint64 `cbor:"2,keyasint,omitempty"`
	Time    int64  `cbor:"3,keyasint,omitempty"`
	// Seq is the user's last event before it, which a replay that lacks other sessions cannot count.
	Seq uint64 `cbor:"4,keyasint,omitempty"`
	// ByCommand says that the entry's command led to it, and not a timer.
	ByCommand  bool `cbor:"5,keyasint,omitempty"`
	OverBudget bool `cbor:"6,keyasint,omitempty"`
	// Call belongs to stepApprovalTimeout, and Gone and Kept to stepEndValues. Reason is why values or a turn ended.
	Call   uint64   `cbor:"7,keyasint,omitempty"`
	Reason string   `cbor:"8,keyasint,omitempty"`
	Gone   tokenSet `cbor:"9,keyasint,omitempty"`
	Kept   tokenSet `cbor:"10,keyasint,omitempty"`
}

type stepKind uint8

// The values are stored.
const (
	stepToolTimeout stepKind = iota
	stepCloseIdle
	stepCloseFull
	stepCloseCrowded
	stepExpire
	stepEndValues
	stepFail
	stepGiveUp
	stepEndBurst
	stepHandoffTimeout
	stepApprovalTimeout
	stepForget
)

// take adds a step that has just been decided to the entry, and applies it.
func (a *applier) take(next step) {
	next.Seq = a.u.seq
	a.e.Steps = append(a.e.Steps, next)
	a.step(next)
}

func (a *applier) step(next step) {
	u := a.u
	u.seq = next.Seq
	switch next.Kind {
	case stepExpire:
		a.expire(next.Time)
		return
	case stepEndValues:
		a.endValues(next)
		return
	}
	a.adapt()
	s := u.episode(next.Episode)
	if s == nil || !s.isOpen() && next.Kind != stepForget {
		a.out.Incomplete = true
		return
	}
	a.now, u.Now = next.Time, max(u.Now, next.Time)
	a.cause, a.budgetSpent = a.e.Command.ID, next.OverBudget
	if !next.ByCommand {
		// A timer's cause is unlike any before it, so a worker's replyTo names its window alone.
		a.cause = "timer-" + strconv.FormatUint(u.seq+1, 10)
	}
	switch next.Kind {
	case stepToolTimeout:
		a.timeOutCalls(s)
	case stepCloseIdle:
		a.close(s, events.ReasonIdle)
	case stepCloseFull:
		a.close(s, events.ReasonMaxTurns)
	case stepCloseCrowded:
		a.close(s, events.ReasonMaxSessions)
	case stepFail:
		a.failTurn(s, next.Reason)
	case stepGiveUp:
		a.giveUp(s, next.Reason)
	case stepEndBurst:
		a.endBurst(s)
	case stepHandoffTimeout:
		a.timeOutHandoff(s)
	case stepApprovalTimeout:
		a.timeOutApproval(s, next.Call)
	case stepForget:
		a.forgetIn(s)
	}
	s.measure()
}

// command applies the entry's command, after its steps.
func (a *applier) command() {
	u, e, c := a.u, a.e, &a.e.Command
	a.now, a.cause, a.budgetSpent = e.At, c.ID, e.OverBudget
	if !e.OnlyRejects() {
		u.seq = e.CommandSeq
	}
	switch {
	case e.Rejection != nil:
		a.emitRejection()
		return
	case c.Type == "":
		return
	case e.Erases() || e.Bare:
		behaviourOf(c).apply(a, nil)
		return
	}
	a.adapt()
	s := u.episode(e.Episode)
	if s == nil && e.Episode != 0 && !e.Opens {
		a.out.Incomplete = true
		return
	}
	u.Now, u.Active = max(u.Now, a.now), a.now
	u.Seen.add(commandHash(c.ID, e.Sender.Kind), e.Fingerprint)
	u.issue(e.Issued)
	if e.Opens {
		s = a.open()
	}
	if e.Audience != nil {
		s.Audience, s.preamble = *e.Audience, nil
	}
	behaviourOf(c).apply(a, s)
	if s != nil {
		s.measure()
	}
}

// adapt brings the counts and the vectors held in line with the tokenizer and the embedder in use.
func (a *applier) adapt() {
	u := a.u
	if name := a.settings.Conversation.Window.Tokenizer; u.Tokenizer != name {
		u.Tokenizer = name
		for _, s := range u.Sessions {
			s.History.Recount(a.counter)
		}
	}
	if model := cmp.Or(a.e.Embedder, a.model, u.Embedder); u.Embedder != model {
		u.Embedder = model
		for _, s := range u.Sessions {
			s.History.DropVectors()
			s.Topics.dropVectors()
		}
		if a.local != nil {
			u.memory.Reembed(a.local)
		}
	}
}
