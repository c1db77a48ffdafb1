package state

import (
	"cmp"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
)

// decider writes an entry. It changes nothing of the user: what must happen before the
// next decision, it hands to the applier as a step.
type decider struct {
	*work
	// recorded is the entry whose command, already redacted, is being decided afresh. It is nil for a new command.
	recorded *Entry
	// recordedSteps counts those of its steps that have been looked at.
	recordedSteps int
	// refusal, unless nil, rejects the command whatever the state.
	refusal *events.Rejection

	// The rest never reaches the entry. mint has the command's new originals, and is nil
	// if it is not being redacted. written is what it said before redaction.
	mint    *mint
	written struct {
		Content   events.Content
		ToolCalls []events.ToolCall
	}
	// unresolved marks the calls that hold a placeholder with no value.
	unresolved map[int]bool
	// forgottenTokens and untaggedSources serve a forget command.
	forgottenTokens, untaggedSources map[string]bool
}

func (d *decider) decide(a *applier) {
	u, e, c := d.u, d.e, &d.e.Command
	if d.refusal != nil && d.recorded == nil && d.windowLeftUnanswered(d.refusal) == nil {
		e.reject(d.refusal) // without a look at the user, who may not be the sender
		return
	}
	e.setTime(max(e.At, u.Now, 1))
	if c.Type == events.CommandErase && d.refusal == nil && !d.isRepeat() {
		return // nothing that fell due matters any more
	}
	d.takeDueSteps(a)
	if d.refusal == nil && d.ignores() {
		e.dropCommand()
		return
	}
	s, b := d.session(), behaviourOf(c)
	rollsOver := d.rollsOver(s)
	d.place(s, rollsOver || !s.isOpen() && (b.opens || c.To == events.StateHuman))
	if rejection := cmp.Or(d.refusal, d.admit(s, b)); rejection != nil {
		d.reject(a, rejection)
		return
	}

	e.OverBudget = d.overBudget(u, e.At, c.Usage.TotalTokens)
	if !e.Bare {
		a.adapt()
	}
	if rollsOver {
		d.close(a, s, step{Kind: stepCloseFull, Time: e.At, ByCommand: true})
	}
	for other := d.crowding(s); other != nil; other = d.crowding(s) {
		d.close(a, other, step{Kind: stepCloseCrowded, Time: e.At, ByCommand: true})
	}
	if b.prepare != nil {
		b.prepare(d, a, s)
	}
	d.takeRecordedEnds(a, func(step) bool { return true })
	if e.Opens {
		s = d.inherit(s)
		d.audience(s)
	}
	if b.decide != nil {
		b.decide(d, s)
	}
	if d.mint != nil && !e.Bare {
		e.Issued = d.mint.issued
		a.storeOriginals(d.mint)
	}
}

func (d *decider) isRepeat() bool {
	_, repeat := d.u.Seen.find(commandHash(d.e.Command.ID, d.e.Sender.Kind))
	return repeat
}

// ignores reports whether the command is to be passed over in silence. If it reuses an id, it sets the refusal instead.
func (d *decider) ignores() bool {
	e, c := d.e, &d.e.Command
	if c.Type == "" {
		return true
	}
	if c.Role == events.RoleUser && d.recorded == nil {
		e.Fingerprint = fingerprintOf(c)
	}
	earlier, repeat := d.u.Seen.find(commandHash(c.ID, e.Sender.Kind))
	if repeat && e.Fingerprint.differsFrom(earlier) {
		d.refusal = errIDReused
		return false
	}
	return repeat || d.u.forgotten() && (c.Type == events.CommandReset || c.Type == events.CommandClose || c.Type == events.CommandCancel)
}

// reject also fails the turn if the command was a worker's answer to it, since no other will come.
func (d *decider) reject(a *applier, rejection *events.Rejection) {
	if s := d.windowLeftUnanswered(rejection); s != nil {
		a.take(step{Kind: stepGiveUp, Episode: s.Episode, Time: d.e.At, ByCommand: true, Reason: "the model's answer was rejected as " + string(rejection.Code)})
	}
	d.e.reject(rejection)
}

func (d *decider) windowLeftUnanswered(rejection *events.Rejection) *session {
	replyTo := d.e.Command.ReplyTo
	if d.recorded != nil && d.recorded.Rejection != nil { // its entry no longer has the command
		return d.recordedGiveUp()
	}
	if replyTo == "" || d.e.Sender.Kind != identity.Worker || d.e.Command.Type == events.CommandSummary ||
		rejection.Code != events.CodeInvalid && rejection.Code != events.CodeTooLarge {
		return nil
	}
	if s := d.u.session(cmp.Or(d.e.SessionID, events.DefaultSession)); checkAnswer(s, replyTo) == nil {
		return s
	}
	return nil
}

func (d *decider) recordedGiveUp() *session {
	steps := d.recorded.Steps
	s := d.u.session(cmp.Or(d.e.SessionID, events.DefaultSession))
	if len(steps) == 0 || steps[len(steps)-1].Kind != stepGiveUp || !s.isOpen() || s.Windows.Awaiting == "" {
		return nil
	}
	return s
}

// session returns the command's session, which may be closed or nil.
func (d *decider) session() *session {
	if s := d.u.session(d.e.SessionID); s != nil || d.recorded == nil {
		return s
	}
	return d.recorded.inheritance()
}

// place decides which episode the command goes to.
func (d *decider) place(s *session, opens bool) {
	switch e := d.e; {
	case opens:
		e.Opens, e.Episode = true, d.u.Episodes+1
	case e.Command.Type == events.CommandRecall || e.Command.Type == events.CommandForget:
		e.Bare = d.u.forgotten()
	case s != nil && e.Command.Type != events.CommandImport:
		e.Episode = s.Episode
	}
}

// inherit records the closed session, if any, that the entry opens, and returns what it starts from.
func (d *decider) inherit(s *session) *session {
	if s == nil {
		return d.blankSession()
	}
	d.e.Inherited = encode(nil, sessionVersion, s)
	return s
}

// admit redacts the command, unless it is rejected.
func (d *decider) admit(s *session, b behaviour) *events.Rejection {
	if d.refusal != nil {
		return nil
	}
	if b.check != nil {
		if rejection := b.check(d, s); rejection != nil {
			return rejection
		}
	}
	d.redact(s)
	return cmp.Or(d.checkProfile(), d.checkTask(s), d.checkSize(s))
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
