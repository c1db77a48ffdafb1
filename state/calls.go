package state

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state/transcript"
)

// What the model gets in the place of a result.
const (
	interruptedResult = "No result yet: the conversation went on before the tool answered. It may still have run."
	timedOutResult    = "Error: timeout. The tool did not answer in time. It may still have run."
	deniedPrefix      = "Error: denied: "
)

const rememberedCalls = 2 * events.MaxToolCalls

// call is a tool call that a result or an approval may name.
type call struct {
	// Hash and ModelHash are of the callId and of the model's own id.
	Hash      uint64 `cbor:"1,keyasint"`
	ModelHash uint64 `cbor:"2,keyasint"`
	// WindowID and Tool are its id and name in windows. They, ID and TurnID are kept only while a result may come.
	WindowID string    `cbor:"3,keyasint,omitempty"`
	Tool     string    `cbor:"4,keyasint,omitempty"`
	State    callState `cbor:"5,keyasint,omitempty"`
	ID       string    `cbor:"6,keyasint,omitempty"`
	TurnID   string    `cbor:"7,keyasint,omitempty"`
	// Detached says that the conversation has gone on, so that no window waits for it.
	Detached bool `cbor:"8,keyasint,omitempty"`
	// Quiet says that the user has dropped the request, so that a late result gives no window.
	Quiet bool `cbor:"9,keyasint,omitempty"`
	// Identity is a hash of the tool and the arguments of a call that needs approval, and otherwise 0.
	Identity uint64 `cbor:"10,keyasint,omitempty"`
	// Pending is set while it waits for approval.
	Pending *grant `cbor:"11,keyasint,omitzero"`
}

type callState uint8

// The values are stored. Among calls that share a model's id, a result goes to the lowest.
const (
	callOpen      callState = iota
	callAbandoned           // it has a stand-in, which a result may replace
	callAnswered
	callRefused // denied, or answered by the fold
	callPending // it waits for approval
)

// blocks reports whether the turn's next window waits for the call.
func (c *call) blocks() bool { return (c.State == callOpen || c.State == callPending) && !c.Detached }

func (s *session) blocked() bool {
	return slices.ContainsFunc(s.Calls, func(c call) bool { return c.blocks() })
}

// end keeps only what a late answer needs to be told apart.
func (c *call) end(state callState) {
	*c = call{Hash: c.Hash, ModelHash: c.ModelHash, Identity: c.Identity, State: state}
}

// findCall returns the call that a result's id means, or nil.
func (s *session) findCall(id string) (found *call) {
	if s == nil {
		return nil
	}
	hash := xxhash.Sum64String(id)
	for i := len(s.Calls) - 1; i >= 0; i-- {
		switch c := &s.Calls[i]; {
		case c.Hash == hash:
			return c
		case c.ModelHash == hash && (found == nil || c.State < min(found.State, callAnswered)):
			found = c
		}
	}
	return found
}

// windowCalls returns the command's calls with the ids and names that they have in a window.
func (a *applier) windowCalls(s *session) []events.ToolCall {
	calls := slices.Clone(a.e.Command.ToolCalls)
	for i := range calls {
		calls[i].ID = s.History.CallID(calls[i].ID, a.callID(i), calls[:i])
		// A result may still come for a call that has left the window.
		if slices.ContainsFunc(s.Calls, func(c call) bool { return c.WindowID == calls[i].ID }) {
			calls[i].ID = s.History.CallID("", a.callID(i), calls[:i])
		}
		calls[i].Function.Name = a.catalog.OfferedName(calls[i].Function.Name)
	}
	return calls
}

// startCalls authorizes, holds, denies or answers each call of an assistant turn.
func (a *applier) startCalls(s *session, editor *window.Editor, calls []events.ToolCall) {
	excess := len(s.Calls) + len(calls) - rememberedCalls
	s.Calls = slices.DeleteFunc(s.Calls, func(c call) bool {
		excess--
		return excess >= 0 && c.State != callPending && c.State != callOpen
	})
	for i, v := range a.e.Verdicts {
		asked, id := &a.e.Command.ToolCalls[i], a.callID(i)
		c := call{
			Hash: xxhash.Sum64String(id), ModelHash: xxhash.Sum64String(asked.ID),
			WindowID: calls[i].ID, Tool: calls[i].Function.Name, ID: id, TurnID: s.Turn.ID,
		}
		if asked.Function.Name != window.Reader {
			a.transcribe(s, a.callItem(i))
		}
		switch {
		case v.Approver != "":
			a.requestApproval(s, editor, &c, v.grant)
		case v.Tool != "":
			a.authorize(s, &c, v.grant, "")
		case v.Denial != "":
			editor.SetResult(c.WindowID, "", events.Text(deniedPrefix+v.Denial))
			configured, _ := a.persona(s).Bind(s.Turn.Role, a.u.id, asked.Function.Name, nil)
			a.emitDenial(s, &c, cmp.Or(configured.Name, asked.Function.Name), v.Denial)
			c.end(callRefused)
		default:
			editor.SetResult(c.WindowID, "", events.Text(v.Answer))
			a.runBuiltin(s, v.Builtin)
			c.end(callRefused)
		}
		s.Calls = append(s.Calls, c)
	}
}

// authorize hands a call to the tool runners. approver names who approved it, if anyone had to.
func (a *applier) authorize(s *session, c *call, g grant, approver string) {
	c.State, c.Pending = callOpen, nil
	s.Deadlines.set(deadline{Kind: stepToolTimeout, At: after(a.now, a.toolTimeout)})
	event := a.event(events.ToolAuthorized, s)
	event.TurnID, event.CallID, event.Name, event.Arguments = c.TurnID, c.ID, g.Tool, g.Arguments
	event.Role, event.DataScope, event.Approver = cmp.Or(g.Role, s.Turn.Role), g.DataScope, approver
	a.emitRestored(&event, g.Tool, s, g.RealArguments)
}

func (a *applier) emitDenial(s *session, c *call, tool, reason string) {
	event := a.event(events.ToolDenied, s)
	event.TurnID, event.CallID, event.Name, event.Reason = c.TurnID, c.ID, tool, reason
	a.emit(&event, tool)
}

func (d *decider) checkToolTurn(s *session) *events.Rejection {
	switch found := s.findCall(d.e.Command.ToolCallID); {
	case found == nil || found.State == callRefused || found.State == callPending:
		return errUnknownCall
	case found.State == callAnswered:
		return errCallAnswered
	default:
		return nil
	}
}

func (a *applier) toolTurn(s *session) {
	c := &a.e.Command
	found := s.findCall(c.ToolCallID)
	if found == nil {
		a.out.Incomplete = true
		return
	}
	a.transcribeFor(s, found.TurnID, transcript.Item{Kind: transcript.Result, CallID: found.ID, Name: found.Tool, Content: c.Content})
	found.Quiet = found.Quiet || a.e.EarlierFold() // which gave a late result no window, and the entries after it rely on that
	editor := a.edit(s)
	a.settleCall(s, &editor, found, callAnswered, c.Content)
	a.endEdit(s, &editor)
	s.Active, s.Spoke = a.now, a.now
}

// settleCall gives a call its outcome, and the model a window if it was waiting for that or has yet to tell the user.
func (a *applier) settleCall(s *session, editor *window.Editor, c *call, next callState, result events.Content) {
	was := *c
	c.State, c.Pending = next, nil
	if next != callAbandoned {
		c.end(next)
	}
	s.stopToolTimeout()
	late := !was.blocks() && !was.Quiet
	if late && s.botIsIdle() {
		s.Turn.ID = cmp.Or(s.Turn.ID, was.TurnID) // the latest turn may have been forgotten
		editor.AddLateResult(was.WindowID, was.Tool, result)
		a.askModel(s, editor)
		return
	}
	editor.SetResult(was.WindowID, was.Tool, result)
	if was.blocks() && !s.blocked() {
		a.askModel(s, editor)
		return
	}
	s.Windows.Untold = s.Windows.Untold || late && s.Windows.Awaiting != ""
	editor.Trim()
}

// stopToolTimeout clears the timeout once no call is running.
func (s *session) stopToolTimeout() {
	if !slices.ContainsFunc(s.Calls, func(c call) bool { return c.State == callOpen }) {
		s.Deadlines.clear(stepToolTimeout)
	}
}

// abandonCalls lets the conversation go on without the calls that block it. Running ones get a stand-in.
func (a *applier) abandonCalls(s *session, editor *window.Editor) {
	for i := range s.Calls {
		switch c := &s.Calls[i]; {
		case !c.blocks():
		case c.State == callPending || c.Identity != 0: // its stand-in is there, and its timeout still counts
			c.Detached = true
		default:
			c.State = callAbandoned
			editor.SetResult(c.WindowID, c.Tool, events.Text(interruptedResult))
		}
	}
	s.stopToolTimeout()
}

// dropCalls is for a request that the user has dropped: nothing more runs for it, and no result gives a window.
func (a *applier) dropCalls(s *session, editor *window.Editor, why string) {
	a.denyPending(s, editor, why, func(*call) bool { return true })
	a.abandonCalls(s, editor)
	for i := range s.Calls {
		s.Calls[i].Quiet = s.Calls[i].WindowID != ""
	}
}

func (a *applier) timeOutCalls(s *session) {
	editor := a.edit(s)
	for i := range s.Calls {
		if c := &s.Calls[i]; c.State == callOpen {
			a.settleCall(s, &editor, c, callAbandoned, events.Text(timedOutResult))
		}
	}
	s.Deadlines.clear(stepToolTimeout)
	a.endEdit(s, &editor)
}
