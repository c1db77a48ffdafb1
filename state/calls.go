package state

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
)

// What the model gets in the place of a result.
const (
	interruptedResult = "No result yet: the conversation went on before the tool answered. It may still have run."
	timedOutResult    = "Error: timeout. The tool did not answer in time. It may still have run."
	deniedPrefix      = "Error: denied: "
	unheldDenial      = "the arguments hold a placeholder whose value is not known, as after a session has closed; ask the user for the value again"
	oversizeDenial    = "the arguments are too long; shorten them and call again"
)

const (
	rememberedCalls = 2 * events.MaxToolCalls
	// maxReadBytes bounds what one turn reads back of offloaded results, since its entry holds it.
	maxReadBytes   = 24 << 10
	maxDenialBytes = 400
)

// call is a tool call that a result may name.
type call struct {
	// Hash and ModelHash are of the callId and of the model's own id.
	Hash      uint64 `cbor:"1,keyasint"`
	ModelHash uint64 `cbor:"2,keyasint"`
	// WindowID and Tool are kept only while a result may come.
	WindowID string    `cbor:"3,keyasint,omitempty"`
	Tool     string    `cbor:"4,keyasint,omitempty"`
	State    callState `cbor:"5,keyasint,omitempty"`
}

type callState uint8

// The values are stored. Among calls that share a model's id, a result goes to the lowest.
const (
	callOpen      callState = iota
	callAbandoned           // it has a stand-in, which a result may replace
	callAnswered
	callRefused // denied, or answered by the fold
)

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
			calls[i].ID = a.callID(i)
		}
		calls[i].Function.Name = a.catalog.OfferedName(calls[i].Function.Name)
	}
	return calls
}

// startCalls authorizes, denies or answers each call of an assistant turn.
func (a *applier) startCalls(s *session, editor *window.Editor, calls []events.ToolCall) {
	s.Calls = slices.Delete(s.Calls, 0, max(len(s.Calls)+len(calls)-rememberedCalls, 0))
	for i, v := range a.e.Verdicts {
		asked, id := &a.e.Command.ToolCalls[i], a.callID(i)
		started := call{Hash: xxhash.Sum64String(id), ModelHash: xxhash.Sum64String(asked.ID), State: callRefused}
		switch {
		case v.Tool != "":
			started.WindowID, started.Tool, started.State = calls[i].ID, calls[i].Function.Name, callOpen
			s.Deadlines.set(deadline{Kind: stepToolTimeout, At: after(a.now, a.toolTimeout)})
			event := a.event(events.ToolAuthorized, s)
			event.CallID, event.Name, event.Arguments, event.Role, event.DataScope = id, v.Tool, v.Arguments, s.Turn.Role, v.DataScope
			a.emitRestored(&event, v.Tool, s, v.RealArguments)
		case v.Denial != "":
			editor.SetResult(calls[i].ID, "", events.Text(deniedPrefix+v.Denial))
			event := a.event(events.ToolDenied, s)
			configured, _ := a.persona(s).Bind(s.Turn.Role, a.u.id, asked.Function.Name, nil)
			event.CallID, event.Name, event.Reason = id, cmp.Or(configured.Name, asked.Function.Name), v.Denial
			a.emit(&event, event.Name)
		default:
			editor.SetResult(calls[i].ID, "", events.Text(v.Answer))
		}
		s.Calls = append(s.Calls, started)
	}
}

func (a *applier) toolTurn(s *session) {
	c := &a.e.Command
	found := s.findCall(c.ToolCallID)
	if found == nil {
		a.out.Incomplete = true
		return
	}
	editor := a.edit(s)
	editor.SetResult(found.WindowID, found.Tool, c.Content)
	wasOpen := found.State == callOpen
	found.WindowID, found.Tool, found.State = "", "", callAnswered
	if wasOpen && !slices.ContainsFunc(s.Calls, func(c call) bool { return c.State == callOpen }) {
		s.Deadlines.clear(stepToolTimeout)
		a.emitWindow(s, &editor, topic.Decision{ID: s.Topics.Current})
	} else {
		editor.Trim()
	}
	a.endEdit(s, &editor)
	s.Active, s.Spoke = a.now, a.now
}

// abandonCalls gives each open call a stand-in.
func (s *session) abandonCalls(editor *window.Editor, standIn string) {
	if !s.Deadlines.has(stepToolTimeout) {
		return
	}
	s.Deadlines.clear(stepToolTimeout)
	for i := range s.Calls {
		if c := &s.Calls[i]; c.State == callOpen {
			c.State = callAbandoned
			editor.SetResult(c.WindowID, c.Tool, events.Text(standIn))
		}
	}
}

func (a *applier) timeOutCalls(s *session) {
	editor := a.edit(s)
	s.abandonCalls(&editor, timedOutResult)
	a.emitWindow(s, &editor, topic.Decision{ID: s.Topics.Current})
	a.endEdit(s, &editor)
	if after(s.Active, a.idle) <= a.now {
		s.Active = a.now // or the session would close before the model could answer
	}
}
