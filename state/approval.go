package state

import (
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state/transcript"
)

// The bounds of one session's approvals.
const (
	maxPendingCalls = 32
	// rememberedGated is for how many of its gated calls a session knows the model's id.
	rememberedGated = 256
)

// What the model gets in the place of a result.
const (
	pendingResult  = "Pending: this call waits for approval and has not run. Do not call it again; you will be told the outcome."
	approvedResult = "Approved, and now running. There is no result yet. Do not call it again."
	unknownResult  = "Approved, but the session closed before its result came. It may have run: check before you call it again."
	repeatedResult = "Not run: an identical call already waits for approval or is running. Do not call it again; you will be told the outcome."
	tooManyPending = "too many calls wait for approval; wait for their outcome"
)

var (
	errNoSuchApproval = events.Reject(events.CodeUnknownCall,
		"callId names no call of this session that waits for approval; send the callId and sessionId of the approval-requested event")
	errAmbiguousCall = events.Reject(events.CodeUnknownCall,
		"more than one call of this session has had that id; send the callId of the approval-requested event")
	errDecided = events.Reject(events.CodeAlreadyAnswered, "that call has been decided, and the first decision stands")
)

// pendingCalls yields the calls that wait for approval.
func (s *session) pendingCalls(yield func(*call) bool) {
	for i := range s.Calls {
		if c := &s.Calls[i]; c.State == callPending && !yield(c) {
			return
		}
	}
}

// identity is the same for calls that differ only in the order of their arguments. It is never 0.
func (g *grant) identity() uint64 {
	arguments := jsontext.Value(slices.Clone(g.Arguments))
	_ = arguments.Format(jsontext.ReorderRawObjects(true), jsontext.CanonicalizeRawFloats(true), jsontext.PreserveRawStrings(false)) // a grant's are valid
	return xxhash.Sum64(append(arguments, g.Tool...)) | 1
}

// limitApprovals turns the verdict on a call that needs approval into an answer or a denial, if it must not be requested.
func (d *decider) limitApprovals(s *session, v verdict, earlier []verdict) verdict {
	hash, pending, repeated := v.identity(), 0, false
	for i := range s.Calls {
		c := &s.Calls[i]
		repeated = repeated || c.Identity == hash && c.WindowID != "" && c.State != callAbandoned
		if c.State == callPending {
			pending++
		}
	}
	for _, other := range earlier {
		if other.Approver != "" {
			repeated, pending = repeated || other.identity() == hash, pending+1
		}
	}
	switch {
	case repeated:
		return verdict{Answer: repeatedResult}
	case pending >= maxPendingCalls:
		return verdict{Denial: tooManyPending}
	}
	v.Role = s.Turn.Role
	return v
}

func (a *applier) requestApproval(s *session, editor *window.Editor, c *call, g grant) {
	c.State, c.Pending, c.Identity = callPending, &g, g.identity()
	if len(s.Gated) < rememberedGated {
		s.Gated = append(s.Gated, uint32(c.ModelHash))
	}
	s.Deadlines = append(s.Deadlines, deadline{Kind: stepApprovalTimeout, At: after(a.now, a.approvalTimeout), Call: c.Hash})
	editor.SetResult(c.WindowID, c.Tool, events.Text(pendingResult))
	event, route := a.event(events.ApprovalRequested, s), s.Turn.Channel
	if g.Approver == events.ApproverAgent {
		route = events.RouteAgent
	}
	event.CallID, event.Name, event.Arguments, event.Approver = c.ID, g.Tool, g.Arguments, g.Approver
	event.EarlierTurnIDs = s.Windows.earlierTurns()
	a.emitRestored(&event, route, s, g.RealArguments)
}

// findGated returns the call that an approval names. A model's own id counts only if no other call
// ever had it, since a yes that comes late must not go to a newer call.
func (s *session) findGated(id string) (*call, *events.Rejection) {
	if s == nil {
		return nil, errNoSuchApproval
	}
	hash, sharing, gated := xxhash.Sum64String(id), 0, 0
	var found *call
	for i := range s.Calls {
		switch c := &s.Calls[i]; {
		case c.Hash == hash && c.Identity != 0:
			return c, nil
		case c.ModelHash == hash:
			found, sharing = c, sharing+1
		}
	}
	for _, earlier := range s.Gated {
		if earlier == uint32(hash) {
			gated++
		}
	}
	switch {
	case sharing > 1 || gated > 1 || found != nil && len(s.Gated) == rememberedGated:
		return nil, errAmbiguousCall
	case found == nil || found.Identity == 0:
		return nil, errNoSuchApproval
	}
	return found, nil
}

func (d *decider) checkApprove(s *session) *events.Rejection {
	found, rejection := s.findGated(d.e.Command.CallID)
	switch sender := d.e.Sender; {
	case rejection != nil:
		return rejection
	case found.State != callPending:
		return errDecided
	case sender.Trusted:
	case found.Pending.Approver == events.ApproverAgent && sender.Kind != identity.Agent:
		return events.Reject(events.CodeForbidden, "this call needs an agent's approval, with the scope %s", identity.Agent.Scope())
	case found.Pending.Approver == events.ApproverUser && sender.Kind == identity.Agent && !sender.AlsoChannel:
		return events.Reject(events.CodeForbidden, "this call needs the user's approval, from the user's own token or a channel's")
	}
	return nil
}

func (a *applier) approve(s *session) {
	c := &a.e.Command
	found, _ := s.findGated(c.CallID)
	if found == nil || found.State != callPending {
		a.out.Incomplete = true
		return
	}
	editor, g := a.edit(s), *found.Pending
	approver := g.Approver
	if sender := a.e.Sender; sender.Subject != "" {
		if sender.AlsoChannel && g.Approver == events.ApproverUser {
			sender.Kind = identity.Channel
		}
		approver = sender.Kind.String() + ":" + sender.Subject
	}
	if s.Phase == phaseHuman && g.Approver == events.ApproverAgent {
		a.renewHandoff(s)
	}
	if *c.Approved {
		a.endApproval(s, found, transcript.Item{Approved: true, Approver: approver, Reason: c.Reason})
		editor.SetResult(found.WindowID, found.Tool, events.Text(approvedResult))
		a.authorize(s, found, g, approver)
	} else {
		reason := "the " + g.Approver + " did not approve it"
		if c.Reason != "" {
			reason += ": " + c.Reason
		}
		a.deny(s, &editor, found, approver, reason)
	}
	a.endEdit(s, &editor)
	s.Active = a.now
}

func (a *applier) endApproval(s *session, c *call, decision transcript.Item) {
	s.Deadlines = slices.DeleteFunc(s.Deadlines, func(d deadline) bool { return d.Call == c.Hash })
	decision.Kind, decision.CallID, decision.Name = transcript.Approval, c.ID, c.Pending.Tool
	a.transcribeFor(s, c.TurnID, decision)
}

func (a *applier) deny(s *session, editor *window.Editor, c *call, approver, reason string) {
	a.endApproval(s, c, transcript.Item{Approver: approver, Reason: reason})
	a.emitDenial(s, c, c.Pending.Tool, reason)
	a.settleCall(s, editor, c, callRefused, events.Text(deniedPrefix+reason+". It has not run."))
}

// denyPending denies calls that wait for approval, with no window to follow.
func (a *applier) denyPending(s *session, editor *window.Editor, why string, match func(*call) bool) {
	for c := range s.pendingCalls {
		if match(c) {
			c.Detached, c.Quiet = true, true
			a.deny(s, editor, c, "", why+" before it was approved")
		}
	}
}

func (a *applier) timeOutApproval(s *session, hash uint64) {
	editor := a.edit(s)
	for c := range s.pendingCalls {
		if c.Hash == hash {
			a.deny(s, &editor, c, "", "nobody approved it in time")
		}
	}
	a.endEdit(s, &editor)
}
