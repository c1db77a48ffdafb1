package state

import (
	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state/internal/positional"
)

// Format 1 wrote an entry's fields in order, with no names. Go evaluates the calls in
// a composite literal from left to right, so the order of the fields below is the format.

func decodeEntry1(body []byte, e *Entry) error {
	r := positional.NewReader(body)
	e.Fold, e.UserID, e.At = 1, r.Text(), int64(r.Uint())
	e.Seq, e.Trace, e.Digest = r.Uint(), r.Text(), r.Uint()
	e.Command = readCommand1(r)
	e.Sender = identity.Sender{Kind: identity.Kind(r.Uint()), Role: r.Text(), Locale: r.Text()}
	e.Position, e.Line = r.Uint(), r.Int()
	e.Rejection = positional.Optional(r, func() events.Rejection {
		return events.Rejection{Code: events.Code(r.Text()), Message: r.Text()}
	})
	steps := positional.List(r, func() step {
		return step{Kind: stepKind(r.Uint()), Episode: r.Uint(), Time: int64(r.Uint()), Seq: r.Uint()}
	})
	expired := r.Bool()
	e.CommandSeq = r.Uint()
	// One flag stood for retention, which ran before each step and before the command.
	for _, s := range steps {
		if expired {
			e.Steps = append(e.Steps, step{Kind: stepExpire, Time: s.Time - 1, Seq: s.Seq})
		}
		s.ByCommand = s.Kind == stepCloseFull || s.Kind == stepCloseCrowded
		e.Steps = append(e.Steps, s)
	}
	if expired {
		e.Steps = append(e.Steps, step{Kind: stepExpire, Time: e.At, Seq: e.CommandSeq})
	}
	if err := readDecisions1(r, &e.decisions); err != nil {
		return err
	}
	return r.End()
}

func readDecisions1(r *positional.Reader, d *decisions) error {
	d.Episode, d.Opens, d.Inherited, d.Bare = r.Uint(), r.Bool(), r.Bytes(), r.Bool()
	d.Issued, d.RealMetadata = positional.Map[redaction.Kind](r, r.Int), r.Text()
	if vector := r.Bytes(); vector != nil {
		if err := d.Vector.UnmarshalBinary(vector); err != nil {
			return err
		}
	}
	d.Embedder = r.Text()
	d.Topic = topicDecision{ID: r.Int(), Change: topic.Change(r.Uint()), Score: r.Float()}
	d.Audience = positional.Optional(r, func() audience {
		return audience{Profile: positional.Map[string](r, r.Text), Frequent: positional.List(r, r.Text), FirstTime: r.Bool()}
	})
	d.Memories = positional.List(r, func() window.Memory {
		return window.Memory{ID: r.Text(), Text: r.Text(), Speaker: r.Text(), Score: r.Float(), Time: int64(r.Uint()), SourceIDs: positional.List(r, r.Text)}
	})
	d.Verdicts = positional.List(r, func() verdict {
		return verdict{grant: grant{Tool: r.Text(), DataScope: r.Text(), Arguments: r.Bytes(), RealArguments: r.Text()}, Denial: r.Text(), Answer: r.Text()}
	})
	return nil
}

func readCommand1(r *positional.Reader) events.Command {
	return events.Command{
		Type: events.CommandType(r.Text()), ID: r.Text(), SessionID: r.Text(), Role: events.Role(r.Text()),
		Content: events.Content{Text: r.Text(), Parts: positional.List(r, func() events.Part { return readPart1(r) })},
		Name:    r.Text(),
		ToolCalls: positional.List(r, func() events.ToolCall {
			return events.ToolCall{ID: r.Text(), Function: events.FunctionCall{Name: r.Text(), Arguments: r.Text()}}
		}),
		ToolCallID: r.Text(), Channel: r.Text(), Metadata: r.Bytes(), RequestType: r.Text(), Profile: positional.Map[string](r, r.Text),
		ReplyTo: r.Text(), ProviderData: r.Bytes(), Instructions: positional.Optional(r, r.Text), Plan: positional.Optional(r, r.Text),
		Mode: events.Mode(r.Text()), Query: r.Text(), Limit: r.Int(), MinScore: positional.Optional(r, r.Float), Text: r.Text(), Reason: r.Text(),
	}
}

func readPart1(r *positional.Reader) events.Part {
	return events.Part{
		Type: events.PartType(r.Text()), Text: r.Text(),
		Image: positional.Optional(r, func() events.Image { return events.Image{URL: r.Text(), Detail: r.Text()} }),
		Audio: positional.Optional(r, func() events.Audio { return events.Audio{Data: r.Text(), Format: r.Text()} }),
		File:  positional.Optional(r, func() events.File { return events.File{ID: r.Text(), Name: r.Text(), Data: r.Text()} }),
	}
}
