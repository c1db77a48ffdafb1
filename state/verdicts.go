package state

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/persona"
	"github.com/turnfold/turnfold/policies/placeholders"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/window"
)

const (
	unresolvedDenial = "the arguments hold a placeholder whose value is not kept, or that could mean several; copy a placeholder exactly, or ask the user for the value again"
	oversizeDenial   = "the arguments are too long; shorten them and call again"

	// maxAnswerBytes bounds what one turn reads back of offloaded results and memory, since its entry holds it.
	maxAnswerBytes = 24 << 10
	maxDenialBytes = 400
)

// verdict is the decision on one call. Exactly one of Tool, Denial and Answer is set.
type verdict struct {
	grant
	Denial string `cbor:"5,keyasint,omitempty"`
	// Answer is the result of a call that Turnfold answers itself, and Builtin what else that does.
	Answer  string      `cbor:"6,keyasint,omitempty"`
	Builtin builtinCall `cbor:"7,keyasint,omitzero"`
}

// grant is a call that may run, at once or when Approver has said yes.
type grant struct {
	Tool      string `cbor:"1,keyasint,omitempty"`
	DataScope string `cbor:"2,keyasint,omitempty"`
	// Arguments are redacted. If placeholders cannot restore them, RealArguments names their original.
	Arguments     []byte `cbor:"3,keyasint,omitempty"`
	RealArguments string `cbor:"4,keyasint,omitempty"`
	Approver      string `cbor:"8,keyasint,omitempty"`
	// Role is the user's when approval was asked for.
	Role string `cbor:"9,keyasint,omitempty"`
}

func (d *decider) judgeCalls(s *session) {
	calls := d.e.Command.ToolCalls
	readers := 0
	for i := range calls {
		if name := calls[i].Function.Name; name == window.Reader || name == persona.SearchMemoryTool {
			readers++
		}
	}
	for i := range calls {
		d.e.Verdicts = append(d.e.Verdicts, d.judgeCall(s, i, maxAnswerBytes/max(readers, 1)))
	}
}

func (d *decider) judgeCall(s *session, i, maxBytes int) verdict {
	function, p := d.e.Command.ToolCalls[i].Function, d.persona(s)
	if function.Name == window.Reader {
		editor := d.editAt(d.u.id, s, d.e.At)
		return verdict{Answer: editor.Read(function.Arguments, maxBytes, func(id string) (string, bool) { return d.u.results.get(s.ID, id) })}
	}
	// A placeholder need not fit where the real value does, so the schema judges the real arguments.
	redacted, denial := p.Bind(s.Turn.Role, d.u.id, function.Name, []byte(function.Arguments))
	var restored persona.Grant
	if denial == "" {
		restored, denial = d.checkRealCall(s, i)
	}
	if denial == "" && max(len(restored.Arguments), len(redacted.Arguments)) > maxReplyBytes {
		denial = oversizeDenial
	}
	switch {
	case denial != "":
		return verdict{Denial: strings.ToValidUTF8(d.mask(denial[:min(len(denial), maxDenialBytes)]), "")}
	case redacted.Builtin:
		return d.judgeBuiltin(s, redacted, maxBytes)
	}
	v := verdict{grant: grant{Tool: redacted.Name, DataScope: redacted.DataScope, Arguments: redacted.Arguments, Approver: redacted.Approver}}
	if d.mint != nil {
		v.RealArguments = d.mint.keepExact(placeholders.RestoreJSON(string(v.Arguments), d.mint), string(restored.Arguments))
	}
	if v.Approver != "" {
		return d.limitApprovals(s, v, d.e.Verdicts)
	}
	return v
}

// checkRealCall judges a call with its real values, as the tool would get them.
func (d *decider) checkRealCall(s *session, i int) (persona.Grant, string) {
	function, p := d.e.Command.ToolCalls[i].Function, d.persona(s)
	check := func(arguments string) (persona.Grant, string) {
		return p.Check(s.Turn.Role, d.u.id, function.Name, []byte(arguments))
	}
	switch {
	case !d.keepsOriginals():
		return check(function.Arguments)
	case d.recorded != nil && d.recorded.Verdicts[i].Denial == unresolvedDenial, d.unresolved[i]:
		return persona.Grant{}, unresolvedDenial
	case d.recorded != nil && d.kinds.In(function.Arguments): // the values are not at hand, so only a denial that was given then can stand
		if _, denial := check(function.Arguments); denial == d.recorded.Verdicts[i].Denial {
			return persona.Grant{}, denial
		}
		return persona.Grant{}, ""
	case d.recorded != nil:
		return check(function.Arguments)
	}
	written := d.written.ToolCalls[i].Function.Arguments
	restored := placeholders.RestoreJSON(written, d.mint)
	grant, denial := check(restored)
	if denial != "" && restored != written {
		return check(placeholders.RestoreJSON(d.withNumbers(written, p.NumbersWanted(function.Name, []byte(restored))), d.mint))
	}
	return grant, denial
}

// withNumbers puts numbers in the place of the placeholders at some places of a JSON value, where their values are numbers.
func (d *decider) withNumbers(arguments string, places []jsontext.Pointer) string {
	var out strings.Builder
	copied := 0
	for dec := jsontext.NewDecoder(strings.NewReader(arguments)); len(places) > 0; {
		token, err := dec.ReadToken()
		if err != nil {
			break
		}
		if token.Kind() != '"' {
			continue
		}
		name, end := token.String(), int(dec.InputOffset())
		value, held := d.mint.Value(name)
		if !held || !slices.Contains(places, dec.StackPointer()) || !strings.HasSuffix(arguments[:end], `"`+name+`"`) {
			continue
		}
		kind, _ := placeholders.Parse(name)
		if number := jsontext.Value(strings.TrimPrefix(redaction.Canonical(kind, value), "+")); number.Kind() == '0' && number.IsValid() {
			out.WriteString(arguments[copied:end-len(name)-len(`""`)] + string(number))
			copied = end
		}
	}
	return out.String() + arguments[copied:]
}

// mendCalls repairs the placeholders in a model's calls, and notes the calls in which that is not possible.
func (d *decider) mendCalls(calls []events.ToolCall) []events.ToolCall {
	calls = slices.Clone(calls)
	for i := range calls {
		arguments := &calls[i].Function.Arguments
		mended, unresolved := d.kinds.Mend(*arguments, 0, d.mint)
		*arguments = mended
		if unresolved || placeholders.HoldsGone(mended) {
			if d.unresolved == nil {
				d.unresolved = map[int]bool{}
			}
			d.unresolved[i] = true
		}
	}
	return calls
}
