package state

import (
	"cmp"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state/internal/positional"
)

// A snapshot of format 1 is turned into today's form as it is read, and stored so by the next Save.

func decodeRoot1(body []byte, into *root) error {
	r := positional.NewReader(body)
	*into = root{UserID: r.Text(), Seq: r.Uint(), Pieces: positional.List(r, r.Text), Core: r.Bytes()}
	return r.End()
}

func decodeCore1(body []byte, into *core) error {
	var old struct {
		Now      int64             `cbor:"1,keyasint"`
		Active   int64             `cbor:"2,keyasint"`
		Runs     uint64            `cbor:"3,keyasint"`
		Sessions []cbor.RawMessage `cbor:"4,keyasint"`
		Seen     struct {
			_      struct{} `cbor:",toarray"`
			Hashes []byte
			Oldest int
		} `cbor:"5,keyasint"`
		Issued    map[redaction.Kind]int `cbor:"6,keyasint"`
		Profile   map[string]string      `cbor:"7,keyasint"`
		Frequent  *topic.Frequent        `cbor:"8,keyasint"`
		Returning bool                   `cbor:"9,keyasint"`
		Model     string                 `cbor:"10,keyasint"`
		Tokenizer string                 `cbor:"11,keyasint"`
	}
	if err := decoder.Unmarshal(body, &old); err != nil {
		return err
	}
	*into = core{
		Now: old.Now, Active: old.Active, Episodes: old.Runs, Seen: seen{Hashes: old.Seen.Hashes, Oldest: old.Seen.Oldest},
		Issued: old.Issued, Profile: old.Profile, Frequent: old.Frequent, Returning: old.Returning, Embedder: old.Model, Tokenizer: old.Tokenizer,
		DeadPlaceholders: len(old.Issued) > 0,
	}
	for _, stored := range old.Sessions {
		s := &session{}
		if err := decodeSession1(stored, s); err != nil {
			return err
		}
		into.Sessions = append(into.Sessions, s)
	}
	return nil
}

type session1 struct {
	ID           string          `cbor:"1,keyasint"`
	Run          uint64          `cbor:"2,keyasint"`
	Open         bool            `cbor:"3,keyasint"`
	Active       int64           `cbor:"4,keyasint"`
	Spoke        int64           `cbor:"5,keyasint"`
	TurnID       string          `cbor:"-1,keyasint"`
	Channel      string          `cbor:"-2,keyasint"`
	Role         string          `cbor:"-3,keyasint"`
	Locale       string          `cbor:"-4,keyasint"`
	RequestType  string          `cbor:"-5,keyasint"`
	Metadata     []byte          `cbor:"-6,keyasint"`
	RealMetadata string          `cbor:"-7,keyasint"`
	Instructions string          `cbor:"7,keyasint"`
	Plan         string          `cbor:"8,keyasint"`
	History      cbor.RawMessage `cbor:"9,keyasint"`
	Turns        int             `cbor:"10,keyasint"`
	Language     string          `cbor:"11,keyasint"`
	Audience     audience        `cbor:"12,keyasint"`
	Tracker      topic.Tracker   `cbor:"13,keyasint"`
	Topic        int             `cbor:"14,keyasint"`
	Openers      []struct {
		_      struct{} `cbor:",toarray"`
		Text   string
		Vector embedding.Vector
	} `cbor:"15,keyasint"`
	Recalled []struct {
		_                 struct{} `cbor:",toarray"`
		ID, Text, Speaker string
		Score             float64
		Time              int64
		SourceIDs         []string
	} `cbor:"16,keyasint"`
	Awaiting string   `cbor:"17,keyasint"`
	Answered []uint64 `cbor:"18,keyasint"`
	Calls    []struct {
		_              struct{} `cbor:",toarray"`
		ID, ModelID    uint64
		WindowID, Tool string
		State          callState
	} `cbor:"19,keyasint"`
	CallDeadline int64 `cbor:"20,keyasint"`
}

func decodeSession1(body []byte, s *session) error {
	var old session1
	if err := decoder.Unmarshal(body, &old); err != nil {
		return err
	}
	*s = session{
		ID: old.ID, Episode: old.Run, Active: old.Active, Spoke: old.Spoke, Instructions: old.Instructions, Plan: old.Plan, Language: old.Language,
		Turn: userTurn{
			ID: old.TurnID, Channel: old.Channel, Role: old.Role, Locale: old.Locale, RequestType: old.RequestType,
			Metadata: old.Metadata, RealMetadata: old.RealMetadata,
		},
		episode: episode{
			Turns: old.Turns, Audience: old.Audience,
			Topics:  topics{Tracker: old.Tracker, Current: old.Topic},
			Windows: windows{Awaiting: old.Awaiting, Answered: old.Answered, Owed: old.Awaiting != "" || old.CallDeadline != 0},
		},
	}
	if old.Open {
		s.Phase = phaseBot
	}
	for _, o := range old.Openers {
		s.Topics.Openers = append(s.Topics.Openers, opener{Text: o.Text, Vector: o.Vector})
	}
	for _, m := range old.Recalled {
		s.Recalled = append(s.Recalled, window.Memory{ID: m.ID, Text: m.Text, Speaker: m.Speaker, Score: m.Score, Time: m.Time, SourceIDs: m.SourceIDs})
	}
	for _, c := range old.Calls {
		s.Calls = append(s.Calls, call{Hash: c.ID, ModelHash: c.ModelID, WindowID: c.WindowID, Tool: c.Tool, TurnID: old.TurnID, State: c.State})
	}
	if old.CallDeadline != 0 {
		s.Deadlines.set(deadline{Kind: stepToolTimeout, At: old.CallDeadline})
	}
	var err error
	s.History, err = window.DecodeFormat1(old.History, cmp.Or(old.Spoke, old.Active))
	s.measure()
	return err
}

// decodeResults1 needs the user's sessions, since format 1 kept results by episode.
func (u *User) decodeResults1(body []byte, into *resultsPiece) error {
	var old struct {
		_      struct{} `cbor:",toarray"`
		Number int
		Run    uint64
		Bodies []struct {
			_        struct{} `cbor:",toarray"`
			ID, Text string
		}
	}
	err := decoder.Unmarshal(body, &old)
	*into = resultsPiece{Number: old.Number}
	if s := u.episode(old.Run); s != nil {
		into.SessionID = s.ID
	}
	for _, b := range old.Bodies {
		into.Bodies = append(into.Bodies, window.Body{ID: b.ID, Text: b.Text})
	}
	return err
}

func decodeOriginals1(body []byte, into *[]original) error {
	var old []struct {
		_            struct{} `cbor:",toarray"`
		Run          uint64
		Token, Value string
	}
	err := decoder.Unmarshal(body, &old)
	*into = slices.Grow(*into, len(old))
	for _, o := range old {
		held := original{Token: o.Token, Value: o.Value}
		if endsWithEpisode(held.kind()) {
			held.Episode = o.Run
		}
		*into = append(*into, held)
	}
	return err
}
