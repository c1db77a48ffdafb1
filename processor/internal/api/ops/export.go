package ops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/query"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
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

type exportStart struct {
	Version    int       `json:"version"`
	ExportedAt time.Time `json:"exportedAt"`
	state.View
	Quarantined bool `json:"setAside,omitzero"`
}

type exportedEntry struct {
	Time    time.Time `json:"time"`
	Sender  string    `json:"sender"`
	Role    string    `json:"role,omitzero"`
	Locale  string    `json:"locale,omitzero"`
	Trace   string    `json:"traceparent,omitzero"`
	Refused bool      `json:"rejected,omitzero"`
	// Forgotten says that the command lacks what the user has had forgotten.
	Forgotten bool           `json:"forgotten,omitzero"`
	Command   jsontext.Value `json:"command"`
}

type exportedItem struct {
	SessionID string `json:"sessionId"`
	query.Item
}

func (s *Service) exportUser(ctx context.Context, r ExportRequest, answer rpc.Answer[exportPiece]) (result Exported, err error) {
	if r.User == "" { // as a filter, it would match everyone
		return result, errors.New("name the user to export")
	}
	u, err := s.Current(ctx, r.User)
	if err != nil {
		return result, err
	}
	start := exportStart{exportVersion, time.Now().UTC(), state.View{UserID: r.User}, u.Secrets.Quarantined()}
	if u.State != nil {
		start.View = s.Env.History.Current().Rules.Describe(u.State)
	}
	for i := range start.Sessions {
		if r.Redacted {
			start.Sessions[i].Originals = nil
		}
	}
	members, err := json.Marshal(start, rpc.Lenient)
	if err != nil {
		return result, err
	}
	if err := sendAll(answer, []exportPiece{{Members: members}, {List: "transcript"}}); err != nil {
		return result, err
	}
	if err := errors.Join(s.exportTranscript(ctx, u.State, r.Redacted, answer), answer.Send(exportPiece{List: "journal"})); err != nil {
		return result, err
	}
	forgotten, unreadable, err := s.Entries(ctx, r.User, func(j replay.Journaled) error { return exportEntry(answer, j) }, answer.Progress)
	result = Exported{u.Key != nil, u.Damage != nil || unreadable > 0}
	if err != nil || r.Redacted {
		return result, err
	}
	if err := answer.Send(exportPiece{List: "events"}); err != nil {
		return result, err
	}
	return result, s.Streams.Events.Scan(ctx, s.Env.Settings.Namespace.OutFilter("", "", r.User), 1, 0, func(m store.Message) error {
		if forgotten.Covers(m.Data) { // its owner is about to delete it
			return nil
		}
		return answer.Send(exportPiece{Element: m.Data})
	})
}

// exportTranscript takes a state that is the caller's own, or nil.
func (s *Service) exportTranscript(ctx context.Context, u *state.User, redacted bool, answer rpc.Answer[exportPiece]) error {
	if u == nil {
		return nil
	}
	rules := s.Env.History.Current().Rules
	reader := query.ReadTranscript(ctx, s.Env, s.Locate(u.ID()).Partition, u.ID(), u.Transcript())
	for sessionID, stored := range reader.Walk("", 0, false) {
		item := query.ItemOf(stored)
		item.EachText(func(text *string, inJSON bool) { *text = query.Show(rules, u, *text, !redacted, inJSON) })
		if err := sendElement(answer, exportedItem{sessionID, item}); err != nil {
			return err
		}
	}
	if err := reader.Err(); err != nil {
		return fmt.Errorf("read the transcript, which may have changed meanwhile; run the export again: %w", err)
	}
	return nil
}

func exportEntry(answer rpc.Answer[exportPiece], j replay.Journaled) error {
	e := j.Entry
	if e.Command.Type == "" { // only timers fired
		return nil
	}
	command, err := j.Command.Encode()
	if err != nil {
		return err
	}
	return sendElement(answer, exportedEntry{e.Time, e.Sender.Kind.String(), e.Sender.Role, e.Sender.Locale, e.Trace, e.Rejection != nil, j.Forgotten, command})
}

func sendElement(answer rpc.Answer[exportPiece], value any) error {
	element, err := json.Marshal(value, rpc.Lenient)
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
