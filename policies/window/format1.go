package window

import (
	"fmt"
	"strings"

	"github.com/fxamacker/cbor/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/summary"
	"github.com/turnfold/turnfold/policies/topic"
)

// The types of format 1, which never change.
type (
	history1 struct {
		Messages []message1 `cbor:"1,keyasint"`
		Parked   []struct {
			_        struct{} `cbor:",toarray"`
			Topic    int32
			Messages []message1
		} `cbor:"2,keyasint"`
		Summary   *summary1 `cbor:"3,keyasint"`
		Sent      []uint64  `cbor:"4,keyasint"`
		SentTools uint64    `cbor:"5,keyasint"`
	}
	message1 struct {
		_                 struct{} `cbor:",toarray"`
		JSON, ID, Speaker string
		Time              int64
		Vector            embedding.Vector
		Rare              *rare
		Tokens, Topic     int32
		Kind              Kind
		Flags             flags
		Change            topic.Change
		Score             uint16
	}
	summary1 struct {
		Written string `cbor:"1,keyasint"`
		Digest  struct {
			Lines []struct {
				_           struct{} `cbor:",toarray"`
				Kind, Worth uint8
				Text        string
			} `cbor:"1,keyasint"`
			Typed []string `cbor:"2,keyasint"`
			Seen  []string `cbor:"3,keyasint"`
		} `cbor:"2,keyasint"`
		Asked []struct {
			_              struct{} `cbor:",toarray"`
			Cause, EventID string
			Since          cbor.RawMessage
		} `cbor:"3,keyasint"`
	}
)

// Format 1 could store a text that was cut inside a character.
var decoder1, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()

// DecodeFormat1 reads the CBOR of a history in format 1. Its summary becomes
// the start of the record. That had no dates, so its lines take the time of the
// oldest message, or at, in Unix nanoseconds, if there is none.
func DecodeFormat1(history []byte, at int64) (History, error) {
	var old history1
	if err := decoder1.Unmarshal(history, &old); err != nil {
		return History{}, fmt.Errorf("a history in format 1: %w", err)
	}
	h := History{Sent: old.Sent, SentTools: old.SentTools}
	var err error
	h.Messages, err = upgradeMessages(old.Messages, at, 0)
	for i := 0; i < len(old.Parked) && err == nil; i++ {
		parked := Parked{Topic: old.Parked[i].Topic}
		parked.Messages, err = upgradeMessages(old.Parked[i].Messages, at, resumed)
		h.Parked = append(h.Parked, parked)
	}
	if err != nil {
		return History{}, err
	}
	if oldest := h.Oldest(); oldest != 0 {
		at = min(at, oldest)
	}
	if old.Summary != nil {
		h.Summary = old.Summary.upgrade(at)
	}
	return h, nil
}

func upgradeMessages(old []message1, at int64, more flags) ([]Message, error) {
	var messages []Message
	var turn Source
	for _, o := range old {
		m := Message{
			JSON: o.JSON, Source: Source{ID: o.ID, Speaker: o.Speaker, Time: o.Time, Vector: o.Vector},
			Rare: o.Rare, Tokens: o.Tokens, Topic: o.Topic, Kind: o.Kind, Flags: o.Flags | more, Change: o.Change, Score: o.Score,
		}
		if !m.findContent() {
			return nil, fmt.Errorf("a history in format 1: a %s message is not valid", m.Kind)
		}
		switch m.Kind {
		case User:
			turn = Source{TurnID: m.ID, Time: m.Time}
		case Assistant:
			turn.Time = m.Time
			if len(m.decode().ToolCalls) > 0 {
				m.Flags |= hasCalls
			}
		case LateResult:
			m.Kind = Remark // it is all that is left of its call
		}
		if m.offloaded() {
			m.Rare.Gist = summary.Shorten(asLine(withoutCutNote(m.Text())), summary.Full)
		}
		m.TurnID = turn.TurnID
		if m.Kind <= Result {
			m.Time = turn.Time
		}
		messages = append(messages, m)
	}
	// Notes and memories belong to the user message after them.
	turn = Source{Time: at}
	for i := len(messages) - 1; i >= 0; i-- {
		if m := &messages[i]; m.Kind > Result {
			m.TurnID, m.Time = turn.TurnID, turn.Time
		} else {
			turn = m.Source
		}
	}
	return messages, nil
}

// findContent sets ContentEnd, and reports whether the message is as encode writes it.
func (m *Message) findContent() bool {
	if m.JSON == "" {
		return m.Kind == Result
	}
	start := m.contentStart()
	if start >= len(m.JSON) || m.Kind == Memories && m.Rare == nil || m.Rare != nil && m.Rare.ProviderAt >= len(m.JSON) {
		return false
	}
	value, err := jsontext.NewDecoder(strings.NewReader(m.JSON[start:]), jsontext.AllowInvalidUTF8(true)).ReadValue()
	m.ContentEnd = int32(start + len(value))
	return err == nil && len(value) >= len(`""`)
}

func (old *summary1) upgrade(at int64) *Summary {
	s := &Summary{}
	add := func(kind summary.Kind, text string) {
		text = asLine(strings.ToValidUTF8(text, ""))
		if text != "" {
			s.Add(summary.Line{Kind: kind, Text: text, Time: at, Cut: true, Untraced: true})
		}
	}
	add(summary.Mention, strings.Join(old.Digest.Typed, " "))
	add(summary.Mention, strings.Join(old.Digest.Seen, " "))
	if old.Written != "" {
		add(summary.Note, "Summary: "+old.Written)
	}
	if len(old.Digest.Lines) > 0 {
		add(summary.Note, "Only some sentences were kept of the next messages, and their time is not exact.")
	}
	const assistantSaid, toolReturned = 2, 3
	for _, line := range old.Digest.Lines {
		switch line.Kind {
		case assistantSaid:
			add(summary.Assistant, line.Text)
		case toolReturned:
			add(summary.Note, "A tool's result, whose outcome was not kept, held: "+line.Text)
		default:
			add(summary.User, line.Text)
		}
	}
	for _, a := range old.Asked {
		s.Asked = append(s.Asked, asked{Cause: a.Cause, EventID: a.EventID, Oldest: at})
	}
	return s
}
