package ops

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

const exportVersion = 1

// exportUser sends one JSON object a piece at a time, since a user's journal can be larger than memory.
const exportUser rpc.Verb[ExportRequest, exportPiece, Exported] = "user-export"

// ExportRequest says whom to export.
type ExportRequest struct {
	User string `json:"user"`
	// Redacted leaves out what holds real values: the originals and the events.
	Redacted bool `json:"redacted,omitzero"`
}

// MarshalZerologObject describes the request in the audit log.
func (r ExportRequest) MarshalZerologObject(e *zerolog.Event) {
	audit(e.Bool("redacted", r.Redacted), r.User, "")
}

// Exported says what an export holds.
type Exported struct {
	// Held means that the user has a state or a key.
	Held bool `json:"held"`
	// Damaged means that the state, or some entries, could not be read.
	Damaged bool `json:"damaged"`
}

// exportPiece is the members of an object, or the start of a list, or an element of that list.
type exportPiece struct {
	Members jsontext.Value `json:"members,omitzero"`
	List    string         `json:"list,omitzero"`
	Element jsontext.Value `json:"element,omitzero"`
}

type exportHead struct {
	Version    int       `json:"version"`
	ExportedAt time.Time `json:"exportedAt"`
	state.View
	SetAside bool `json:"setAside,omitzero"`
}

type exportedEntry struct {
	Time    time.Time      `json:"time"`
	Sender  string         `json:"sender"`
	Role    string         `json:"role,omitzero"`
	Locale  string         `json:"locale,omitzero"`
	Trace   string         `json:"traceparent,omitzero"`
	Refused bool           `json:"rejected,omitzero"`
	Command jsontext.Value `json:"command"`
}

func (s *Service) exportUser(ctx context.Context, r ExportRequest, answer rpc.Answer[exportPiece]) (result Exported, err error) {
	if r.User == "" { // as a filter, it would match everyone
		return result, errors.New("name the user to export")
	}
	u, err := s.Current(ctx, r.User)
	if err != nil {
		return result, err
	}
	head := exportHead{exportVersion, time.Now().UTC(), state.View{UserID: r.User}, u.Secrets.Aside}
	if u.State != nil {
		head.View = s.Env.Rulebook.Current.Describe(u.State)
	}
	for i := range head.Sessions {
		if r.Redacted {
			head.Sessions[i].Originals = nil
		}
	}
	members, err := json.Marshal(head, rpc.Lenient)
	if err != nil {
		return result, err
	}
	if err := sendAll(answer, []exportPiece{{Members: members}, {List: "journal"}}); err != nil {
		return result, err
	}
	unreadable, err := s.Entries(ctx, r.User, func(e *state.Entry) error { return exportEntry(answer, e) }, answer.Progress)
	if result = (Exported{u.Key != nil, u.Damage != nil || unreadable > 0}); err != nil || r.Redacted {
		return result, err
	}
	if err := answer.Send(exportPiece{List: "events"}); err != nil {
		return result, err
	}
	return result, s.Streams.Events.Scan(ctx, s.Env.Settings.Namespace.OutFilter("", "", r.User), 1, 0, func(m store.Message) error {
		return answer.Send(exportPiece{Element: m.Data})
	})
}

func exportEntry(answer rpc.Answer[exportPiece], e *state.Entry) error {
	if e.Command.Type == "" { // only timers fired
		return nil
	}
	command, err := e.Command.Encode()
	if err != nil {
		return err
	}
	element, err := json.Marshal(exportedEntry{e.Time, e.Sender.Kind.String(), e.Sender.Role, e.Sender.Locale, e.Trace, e.Rejected(), command}, rpc.Lenient)
	if err != nil {
		return err
	}
	return answer.Send(exportPiece{Element: element})
}

// Export writes everything held for a user as one JSON object. After an error it is not valid JSON.
func Export(ctx context.Context, c rpc.Caller, r ExportRequest, to io.Writer) (Exported, error) {
	out := jsontext.NewEncoder(to, jsontext.WithIndent("  "), rpc.Lenient)
	endList := func() error {
		if out.StackDepth() < 2 {
			return nil
		}
		return out.WriteToken(jsontext.EndArray)
	}
	result, err := exportUser.Call(ctx, c, r, func(piece exportPiece) error {
		switch {
		case piece.Members != nil:
			return openObject(out, piece.Members)
		case piece.List != "":
			return errors.Join(endList(), out.WriteToken(jsontext.String(piece.List)), out.WriteToken(jsontext.BeginArray))
		default:
			return out.WriteValue(piece.Element)
		}
	})
	if err != nil {
		return result, err
	}
	return result, errors.Join(endList(), out.WriteToken(jsontext.EndObject))
}

// openObject writes an object without its closing brace.
func openObject(out *jsontext.Encoder, object jsontext.Value) error {
	in := jsontext.NewDecoder(bytes.NewReader(object), rpc.Lenient)
	for {
		token, err := in.ReadToken()
		if err != nil || in.StackDepth() == 0 {
			return err
		}
		if err := out.WriteToken(token); err != nil {
			return err
		}
	}
}
