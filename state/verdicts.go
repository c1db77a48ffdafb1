package state

import (
	"cmp"
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/window"
)

// verdict is the decision on one call. Exactly one of Tool, Denial and Answer is set.
type verdict struct {
	Tool      string `cbor:"1,keyasint,omitempty"`
	DataScope string `cbor:"2,keyasint,omitempty"`
	// Arguments are redacted. If placeholders cannot restore them, RealArguments names their original.
	Arguments     []byte `cbor:"3,keyasint,omitempty"`
	RealArguments string `cbor:"4,keyasint,omitempty"`
	Denial        string `cbor:"5,keyasint,omitempty"`
	// Answer is the result of a call that Turnfold answers itself.
	Answer string `cbor:"6,keyasint,omitempty"`
}

func (d *decider) judgeCalls(s *session) {
	calls := d.e.Command.ToolCalls
	if len(calls) == 0 {
		return
	}
	d.e.Verdicts = make([]verdict, len(calls))
	reads := 0
	for i := range calls {
		if calls[i].Function.Name == window.Reader {
			reads++
		}
	}
	for i := range calls {
		switch function := calls[i].Function; {
		case function.Name == window.Reader:
			editor := d.edit(d.u.id, s)
			find := func(id string) (string, bool) { return d.u.results.get(s.ID, id) }
			d.e.Verdicts[i].Answer = editor.Read(function.Arguments, maxReadBytes/reads, find)
		case d.recorded != nil:
			d.e.Verdicts[i] = d.rejudgeCall(s, function, d.recorded.Verdicts[i])
		case d.mint != nil && !d.mint.restores(function.Arguments, d.written[i].Function.Arguments):
			d.e.Verdicts[i] = d.judgeCall(s, function, d.written[i].Function.Arguments)
		default:
			d.e.Verdicts[i] = d.judgeCall(s, function, function.Arguments)
		}
	}
}

// judgeCall checks the arguments as written, with real values put back, and grants the redacted ones.
func (d *decider) judgeCall(s *session, function events.FunctionCall, written string) verdict {
	p, restored, unheld := d.persona(s), written, false
	if d.mint != nil {
		restored, unheld = d.restore(written, true, d.mint.value)
	}
	grant, denial := p.Check(s.Turn.Role, d.u.id, function.Name, []byte(restored))
	redacted := grant
	if restored != function.Arguments || unheld {
		var refusal string
		redacted, refusal = p.Bind(s.Turn.Role, d.u.id, function.Name, []byte(function.Arguments))
		if refusal == "" && unheld {
			refusal = unheldDenial
		}
		denial = cmp.Or(refusal, denial)
	}
	if denial == "" && max(len(grant.Arguments), len(redacted.Arguments)) > maxReplyBytes {
		denial = oversizeDenial
	}
	if denial != "" {
		return verdict{Denial: strings.ToValidUTF8(d.mask(denial[:min(len(denial), maxDenialBytes)]), "")}
	}
	v := verdict{Tool: grant.Name, DataScope: grant.DataScope, Arguments: redacted.Arguments}
	if written != function.Arguments {
		v.RealArguments = d.mint.replace(verbatim, string(grant.Arguments))
	}
	return v
}

// rejudgeCall has no real values, so where the arguments held any it checks all but the schema.
func (d *decider) rejudgeCall(s *session, function events.FunctionCall, recorded verdict) verdict {
	p := d.persona(s)
	check := p.Check
	if _, hasPlaceholders := d.restore(function.Arguments, true, new(originals).of(s.Episode)); hasPlaceholders {
		check = p.Bind
	}
	grant, denial := check(s.Turn.Role, d.u.id, function.Name, []byte(function.Arguments))
	if denial == "" && recorded.Denial == unheldDenial {
		return recorded
	}
	return verdict{Tool: grant.Name, DataScope: grant.DataScope, Arguments: grant.Arguments, Denial: denial}
}
