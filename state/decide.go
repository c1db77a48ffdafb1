package state

import (
	"cmp"

	"github.com/turnfold/turnfold/events"
)

// decider writes an entry. It changes nothing of the user: what must happen before the
// next decision, it hands to the applier.
type decider struct {
	*work
	// recorded is the entry whose command, already redacted, is being decided afresh. It is nil for a new command.
	recorded *Entry
	// refusal, unless nil, rejects the command whatever the state.
	refusal *events.Rejection
	// mint has the command's new originals, and written its calls before redaction. Neither reaches the entry.
	mint    *mint
	written []events.ToolCall
}

func (d *decider) decide(a *applier) {
	u, e, c := d.u, d.e, &d.e.Command
	e.setTime(max(e.At, u.Now, 1))
	if c.Type == events.CommandErase && d.refusal == nil && !d.isRepeat() {
		return // nothing that fell due matters any more
	}
	for next, ok := d.dueStep(); ok; next, ok = d.dueStep() {
		a.take(next)
	}
	if d.refusal != nil {
		e.reject(d.refusal)
		return
	}
	if c.Type == "" || d.isRepeat() || u.erased() && (c.Type == events.CommandReset || c.Type == events.CommandClose) {
		e.dropCommand()
		return
	}

	s, b := d.session(), behaviourOf(c)
	rollsOver := c.Role == events.RoleUser && s.isOpen() && s.Turns >= d.settings.Conversation.MaxTurnsPerSession
	d.place(s, rollsOver || b.opens && !s.isOpen())
	if rejection := d.admit(s, b); rejection != nil {
		e.reject(rejection)
		return
	}

	if !e.Bare {
		a.adapt()
	}
	if rollsOver {
		a.take(step{Kind: stepCloseFull, Episode: s.Episode, Time: e.At, ByCommand: true})
	}
	for other := d.crowding(s); other != nil; other = d.crowding(s) {
		a.take(step{Kind: stepCloseCrowded, Episode: other.Episode, Time: e.At, ByCommand: true})
	}
	if e.Opens && s != nil {
		e.Inherited = encode(nil, sessionVersion, s)
	} else if e.Opens {
		s = d.blankSession()
	}
	if b.decide != nil {
		b.decide(d, s)
	}
	if d.mint != nil {
		e.Issued = d.mint.issued
		a.storeOriginals(d.mint)
	}
}

func (d *decider) isRepeat() bool { return d.u.Seen.has(commandHash(d.e.Command.ID, d.e.Sender.Kind)) }

// session returns the command's session, which may be closed or nil.
func (d *decider) session() *session {
	if s := d.u.session(d.e.SessionID); s != nil || d.recorded == nil {
		return s
	}
	return d.recorded.inheritance()
}

// place decides which episode the command goes to.
func (d *decider) place(s *session, opens bool) {
	e := d.e
	switch {
	case opens:
		e.Opens, e.Episode = true, d.u.Episodes+1
	case e.Command.Type == events.CommandRecall:
		e.Bare = d.u.erased()
	case s != nil:
		e.Episode = s.Episode
	}
}

// admit redacts the command, unless it is rejected.
func (d *decider) admit(s *session, b behaviour) *events.Rejection {
	if b.apply == nil {
		return events.Reject(events.CodeInvalid, "this release does not take that command")
	}
	if b.check != nil {
		if rejection := b.check(d, s); rejection != nil {
			return rejection
		}
	}
	d.redact()
	return cmp.Or(d.checkTask(s), d.checkSize(s))
}

// crowding returns a session to close while the user has too many beside the one in use.
func (d *decider) crowding(inUse *session) *session {
	limit := maxOpenSessions
	if d.e.Opens {
		limit--
	}
	if s := d.u.excess(true, limit); s != inUse {
		return s
	}
	return nil
}
