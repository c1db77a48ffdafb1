package state

import (
	"cmp"
	"slices"
	"strings"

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
	_ struct{} `cbor:",toarray"`
	// ID and ModelID are hashes of the callId and of the model's own id.
	ID, ModelID uint64
	// WindowID and Tool are kept only while a result may come.
	WindowID, Tool string
	State          callState
}

type callState uint8

// The values are stored. Among calls that share a model's id, a result goes to the lowest.
const (
	callOpen      callState = iota
	callAbandoned           // it has a stand-in, which a result may replace
	callAnswered
	callRefused // denied, or answered by the fold
)

// verdict is the decision on one call. Exactly one of tool, denial and page is set.
type verdict struct {
	tool, dataScope string
	// arguments are redacted. If placeholders cannot restore them, realArguments names their original.
	arguments     []byte
	realArguments string
	denial        string
	page          string
}

// findCall returns the call that a result's id means, or nil.
func (s *session) findCall(id string) (found *call) {
	if s == nil {
		return nil
	}
	hash := xxhash.Sum64String(id)
	for i := len(s.Calls) - 1; i >= 0; i-- {
		switch c := &s.Calls[i]; {
		case c.ID == hash:
			return c
		case c.ModelID == hash && (found == nil || c.State < min(found.State, callAnswered)):
			found = c
		}
	}
	return found
}

// windowCalls returns the command's calls with the ids and names that they have in a window.
func (f *fold) windowCalls(s *session) []events.ToolCall {
	calls := slices.Clone(f.e.Command.ToolCalls)
	for i := range calls {
		calls[i].ID = s.History.CallID(calls[i].ID, f.callID(i), calls[:i])
		// A result may still come for a call that has left the window.
		if slices.ContainsFunc(s.Calls, func(c call) bool { return c.WindowID == calls[i].ID }) {
			calls[i].ID = f.callID(i)
		}
		calls[i].Function.Name = f.catalog.OfferedName(calls[i].Function.Name)
	}
	return calls
}

// startCalls authorizes, denies or answers each call of an assistant turn.
func (f *fold) startCalls(s *session, editor *window.Editor, calls []events.ToolCall) {
	if f.mode != replaying {
		f.judgeCalls(s, editor)
	}
	s.Calls = slices.Delete(s.Calls, 0, max(len(s.Calls)+len(calls)-rememberedCalls, 0))
	for i, v := range f.e.verdicts {
		asked, id := &f.e.Command.ToolCalls[i], f.callID(i)
		started := call{ID: xxhash.Sum64String(id), ModelID: xxhash.Sum64String(asked.ID), State: callRefused}
		switch {
		case v.tool != "":
			started.WindowID, started.Tool, started.State = calls[i].ID, calls[i].Function.Name, callOpen
			s.CallDeadline = after(f.now, f.toolTimeout)
			event := f.event(events.ToolAuthorized, s)
			event.CallID, event.Name, event.Arguments, event.Role, event.DataScope = id, v.tool, v.arguments, s.Role, v.dataScope
			f.emitRestored(&event, v.tool, s, v.realArguments)
		case v.denial != "":
			editor.SetResult(calls[i].ID, "", events.Text(deniedPrefix+v.denial))
			event := f.event(events.ToolDenied, s)
			configured, _ := f.persona(s).Bind(s.Role, f.u.id, asked.Function.Name, nil)
			event.CallID, event.Name, event.Reason = id, cmp.Or(configured.Name, asked.Function.Name), v.denial
			f.emit(&event, event.Name)
		default:
			editor.SetResult(calls[i].ID, "", events.Text(v.page))
		}
		s.Calls = append(s.Calls, started)
	}
}

func (f *fold) judgeCalls(s *session, editor *window.Editor) {
	calls, recorded := f.e.Command.ToolCalls, f.e.verdicts
	f.e.verdicts = make([]verdict, len(calls))
	reads := 0
	for i := range calls {
		if calls[i].Function.Name == window.Reader {
			reads++
		}
	}
	for i := range calls {
		function := calls[i].Function
		switch {
		case function.Name == window.Reader:
			find := func(id string) (string, bool) { return f.u.vault.get(s.Run, id) }
			f.e.verdicts[i].page = editor.Read(function.Arguments, maxReadBytes/reads, find)
		case f.mode == live:
			f.e.verdicts[i] = f.judgeCall(s, function, cmp.Or(f.written[i], function.Arguments))
		default:
			f.e.verdicts[i] = f.rejudgeCall(s, function, recorded[i])
		}
	}
}

// judgeCall checks the arguments as written, with real values put back, and grants the redacted ones.
func (f *fold) judgeCall(s *session, function events.FunctionCall, written string) verdict {
	p := f.persona(s)
	restored, unheld := f.restore(written, true, f.u.originals.of(s.Run))
	grant, denial := p.Check(s.Role, f.u.id, function.Name, []byte(restored))
	redacted := grant
	if restored != function.Arguments || unheld {
		var refusal string
		if redacted, refusal = p.Bind(s.Role, f.u.id, function.Name, []byte(function.Arguments)); refusal == "" && unheld {
			refusal = unheldDenial
		}
		denial = cmp.Or(refusal, denial)
	}
	if denial == "" && max(len(grant.Arguments), len(redacted.Arguments)) > maxReplyBytes {
		denial = oversizeDenial
	}
	if denial != "" {
		return verdict{denial: strings.ToValidUTF8(f.mask(denial[:min(len(denial), maxDenialBytes)]), "")}
	}
	v := verdict{tool: grant.Name, dataScope: grant.DataScope, arguments: redacted.Arguments}
	if written != function.Arguments {
		v.realArguments = f.holdVerbatim(string(grant.Arguments))
	}
	return v
}

// rejudgeCall has no real values, so where the arguments held any it checks all but the schema.
func (f *fold) rejudgeCall(s *session, function events.FunctionCall, recorded verdict) verdict {
	p := f.persona(s)
	check := p.Check
	if _, hasPlaceholders := f.restore(function.Arguments, true, new(originals).of(s.Run)); hasPlaceholders {
		check = p.Bind
	}
	grant, denial := check(s.Role, f.u.id, function.Name, []byte(function.Arguments))
	if denial == "" && recorded.denial == unheldDenial {
		return recorded
	}
	return verdict{tool: grant.Name, dataScope: grant.DataScope, arguments: grant.Arguments, denial: denial}
}

func (f *fold) toolTurn(s *session) {
	c := &f.e.Command
	found := s.findCall(c.ToolCallID)
	if found == nil {
		f.out.Incomplete = true
		return
	}
	editor := f.edit(s)
	editor.SetResult(found.WindowID, found.Tool, c.Content)
	wasOpen := found.State == callOpen
	found.WindowID, found.Tool, found.State = "", "", callAnswered
	if wasOpen && !slices.ContainsFunc(s.Calls, func(c call) bool { return c.State == callOpen }) {
		s.CallDeadline = 0
		f.emitWindow(s, &editor, topic.Decision{ID: s.Topic})
	} else {
		editor.Trim()
	}
	f.finish(s, &editor)
}

// abandonCalls gives each open call a stand-in.
func (s *session) abandonCalls(editor *window.Editor, standIn string) {
	if s.CallDeadline == 0 {
		return
	}
	s.CallDeadline = 0
	for i := range s.Calls {
		if c := &s.Calls[i]; c.State == callOpen {
			c.State = callAbandoned
			editor.SetResult(c.WindowID, c.Tool, events.Text(standIn))
		}
	}
}

func (f *fold) timeOut(s *session) {
	editor := f.edit(s)
	s.abandonCalls(&editor, timedOutResult)
	f.emitWindow(s, &editor, topic.Decision{ID: s.Topic})
	f.finish(s, &editor)
	if after(s.Active, f.idle) <= f.now {
		s.Active = f.now // or the session would close before the model could answer
	}
	s.measure()
}
