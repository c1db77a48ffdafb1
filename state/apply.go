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
	out   Outcome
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
	ByCommand bool `cbor:"5,keyasint,omitempty"`
}

type stepKind uint8

// The values are stored.
const (
	stepToolTimeout stepKind = iota
	stepCloseIdle
	stepCloseFull
	stepCloseCrowded
	stepExpire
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
	if next.Kind == stepExpire {
		a.expire(next.Time)
		return
	}
	a.adapt()
	s := u.episode(next.Episode)
	if !s.isOpen() {
		a.out.Incomplete = true
		return
	}
	a.now, u.Now = next.Time, max(u.Now, next.Time)
	a.cause = a.e.Command.ID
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
	}
	s.measure()
}

// command applies the entry's command, after its steps.
func (a *applier) command() {
	u, e, c := a.u, a.e, &a.e.Command
	a.now, a.cause = e.At, c.ID
	if !e.OnlyRejects() {
		u.seq = e.CommandSeq
	}
	switch {
	case e.Rejection != nil:
		a.emitRejection()
		return
	case c.Type == "":
		return
	case e.Erases():
		a.erase()
		return
	case e.Bare:
		a.recall(nil)
		return
	}
	a.adapt()
	s, b := u.episode(e.Episode), behaviourOf(c)
	if b.apply == nil || s == nil && e.Episode != 0 && !e.Opens {
		a.out.Incomplete = true
		return
	}
	u.Now, u.Active = max(u.Now, a.now), a.now
	u.Seen.add(commandHash(c.ID, e.Sender.Kind))
	u.issue(e.Issued)
	if e.Opens {
		s = a.open()
	}
	b.apply(a, s)
	if s != nil {
		s.measure()
	}
}

// storeOriginals gives the user the real values of a new command. A replay gets them
// from [User.SetOriginals], since no entry holds them.
func (a *applier) storeOriginals(m *mint) {
	dropped := a.u.dropUnissuedOriginals()
	a.out.OriginalsChanged = m.store() || dropped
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
