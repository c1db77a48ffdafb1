package live

import (
	"cmp"
	"slices"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/state"
)

// Claimed implements [partition.Observer].
func (r *Relay) Claimed(index int) { r.shards[index].reset(true) }

// Lost implements [partition.Observer].
func (r *Relay) Lost(index int) { r.shards[index].reset(false) }

// Folding implements [partition.Observer]. Before a command that ends an answer it sends
// the last delta, so that none follows the reply, and a cancel keeps just what was shown.
func (r *Relay) Folding(index int, _ *state.Rules, u *state.User, in *state.Input) {
	sh, c := &r.shards[index], &in.Command
	if !sh.populated.Load() || u == nil || c.ReplyTo == "" && c.Type != events.CommandCancel {
		return
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	s := sh.find(u.ID(), c.SessionID)
	if s == nil || s.draft == nil {
		return
	}
	d, progress := s.draft, u.Progress(c.SessionID)
	cancels := c.Type == events.CommandCancel && (c.TurnID == "" || c.TurnID == progress.TurnID)
	if progress.Awaiting != d.replyTo || !cancels && c.ReplyTo != d.replyTo {
		return
	}
	r.flush(s)
	d.held = true
	if cancels {
		in.Partial = d.restorer.Seen()
	}
}

// Dropped implements [partition.Observer].
func (r *Relay) Dropped(index int, userID string, in *state.Input) {
	if in.Command.Channel != events.APIChannel {
		return
	}
	sh := &r.shards[index]
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.rejections[in.Position] = rejection{in.Rejection, userID, time.Now()}
}

// Published implements [partition.Observer].
func (r *Relay) Published(p partition.Published) {
	sh, c := &r.shards[p.Partition], &p.Entry.Command
	overHTTP := c.Channel == events.APIChannel
	if !overHTTP && !sh.populated.Load() {
		return
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if !overHTTP && sh.users[p.UserID] == nil {
		return
	}
	for i := range p.Outputs {
		if t := p.Outputs[i].Type; t == events.Erased || t == events.Forgotten {
			sh.forget(&p)
			return
		}
	}
	if refusal := rejectionIn(p.Outputs); refusal != nil {
		if overHTTP {
			sh.rejections[p.Position] = rejection{refusal, p.UserID, time.Now()}
		}
		c = &events.Command{SessionID: c.SessionID}
	}
	// What fell due before the command may concern any of the user's sessions.
	for i := range p.Outputs {
		o := &p.Outputs[i]
		if s := sh.find(p.UserID, o.SessionID); s != nil && s.id != c.SessionID {
			sh.apply(s, &p, o, &events.Command{})
			r.settle(sh, s, &p)
		}
	}
	if s := sh.find(p.UserID, c.SessionID); s != nil || overHTTP {
		r.command(sh, sh.ensure(p.UserID, c.SessionID), &p, c)
	}
}

func rejectionIn(outputs []state.Output) *events.Rejection {
	for i := range outputs {
		if outputs[i].Type == events.Rejected {
			return decode(&outputs[i]).Rejection()
		}
	}
	return nil
}

// forget removes all of a user's text. What the history still has is rebuilt on demand.
func (sh *shard) forget(p *partition.Published) {
	if c := &p.Entry.Command; c.All {
		sh.ensure(p.UserID, c.SessionID).deleted = time.Now()
	}
	for _, s := range sh.users[p.UserID] {
		if p.Entry.Erases() {
			s.deleted = time.Time{}
		}
		sh.dropText(s)
		sh.release(s)
	}
}

// command applies an entry to the session that its command names.
func (r *Relay) command(sh *shard, s *session, p *partition.Published, c *events.Command) {
	now, progress := p.Entry.Time, progressOf(p.User, s.id)
	restarts := c.Role == events.RoleUser || c.Type == events.CommandRegenerate
	if restarts || c.Type == events.CommandReset {
		sh.endAll(s, Result{Outcome: Superseded, Time: now})
		sh.dropDraft(s)
	}
	if c.Replaces != "" || c.Type == events.CommandRegenerate || c.Type == events.CommandReset {
		sh.evictAll(s) // they hold text that may have been withdrawn
	}
	if c.Channel == events.APIChannel && (restarts || c.Type == events.CommandApprove) {
		header := Header{ID: c.ID, TurnID: progress.TurnID, Time: now, RequestType: c.RequestType, Metadata: c.Metadata, Original: true}
		if c.Role == events.RoleUser {
			header.TurnID, s.deleted = c.ID, time.Time{}
		}
		s.start(newLog(header))
	}
	for i := range p.Outputs {
		if o := &p.Outputs[i]; o.SessionID == s.id && (!restarts || !endsEarlierTurn(o, c)) {
			sh.apply(s, p, o, c)
		}
	}
	awaitsPerson := !progress.Working && progress.Approvals > 0
	if awaitsPerson && (c.Type == events.CommandApprove || c.Type == events.CommandTurn && !restarts) {
		sh.endAll(s, Result{Outcome: AwaitingApproval, Time: now})
	}
	// The draft is made ahead, so that the first chunk need not wait for a commit.
	if len(s.open) > 0 && progress.Awaiting != "" && (s.draft == nil || s.draft.replyTo != progress.Awaiting) {
		if restorer := p.Rules.Draft(p.User, s.id, progress.Awaiting); restorer != nil {
			r.install(sh, s, &draft{replyTo: progress.Awaiting}, restorer)
		}
	}
	r.settle(sh, s, p)
}

// endsEarlierTurn reports whether an event in the entry of a new turn is about what came before it.
func endsEarlierTurn(o *state.Output, c *events.Command) bool {
	switch o.Type {
	case events.Closed:
		return true
	case events.Failed:
		e := decode(o)
		return e.CauseID != c.ID || c.Role == events.RoleUser && e.TurnID != c.ID
	}
	return false
}

// apply adds one event to a session's unfinished logs.
func (sh *shard) apply(s *session, p *partition.Published, o *state.Output, c *events.Command) {
	for _, l := range s.open {
		l.usage.Add(o.Usage)
	}
	if len(s.open) == 0 || o.Abridged {
		return
	}
	end := func(result Result) {
		result.Time = p.Entry.Time
		sh.endAll(s, result)
	}
	switch o.Type {
	case events.Reply:
		e := decode(o)
		if unprompted := c.ReplyTo == "" && c.Channel != ""; e.Human || unprompted {
			return
		}
		for _, l := range s.open {
			l.complete(cmp.Or(c.ReplyTo, c.ID), e.Content, e.Interim)
		}
		handsOver := slices.ContainsFunc(p.Outputs, func(o state.Output) bool { return o.Type == events.Handoff && o.SessionID == s.id })
		if !e.Interim && !handsOver {
			end(Result{Outcome: Answered, FinishReason: e.FinishReason})
		}
	case events.Failed:
		end(failure(decode(o).Reason))
	case events.ApprovalRequested:
		if e := decode(o); e.Approver == events.ApproverUser {
			for _, l := range s.open {
				l.ask(&Call{e.CallID, e.Name, string(e.Arguments)})
			}
		}
	case events.Handoff:
		if e := decode(o); e.State != events.StateBot {
			end(Result{Outcome: HandedOff, State: e.State})
		}
	case events.Message:
		end(Result{Outcome: HandedOff, State: progressOf(p.User, s.id).State})
	case events.Closed:
		end(Result{Outcome: Superseded})
	}
}

// settle drops a draft whose window no longer awaits an answer, and lets any other go on.
func (r *Relay) settle(sh *shard, s *session, p *partition.Published) {
	s.changes++
	if d := s.draft; d != nil && d.replyTo != progressOf(p.User, s.id).Awaiting {
		sh.dropDraft(s)
	} else if d != nil && d.held {
		d.held = false
		r.flush(s)
	}
	sh.release(s)
}

func failure(reason string) Result {
	if reason == events.ReasonCancelled {
		return Result{Outcome: Cancelled}
	}
	return Result{Outcome: Failed, Reason: reason}
}

func progressOf(u *state.User, sessionID string) state.Progress {
	if u == nil {
		return state.Progress{}
	}
	return u.Progress(sessionID)
}

func decode(o *state.Output) *events.Event {
	e, err := events.DecodeEvent(o.JSON)
	if err != nil { // the fold writes valid JSON
		return &events.Event{Type: o.Type}
	}
	return e
}
