package state

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/placeholders"
)

// scratch holds buffers to write in, so that each event is allocated once, at its exact size.
var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Event ids and call ids are hashes, each of its own domain.
const (
	eventDomain byte = iota
	callDomain
	rejectionDomain
)

// hashID names something of this user and this moment. Time tells it from what
// had the same numbers before the user was forgotten. The hash is
// cryptographic because tools take these ids as idempotency keys across users.
func (a *applier) hashID(domain byte, first, second uint64, detail string) [32]byte {
	var room [128]byte
	in := append(room[:0], domain)
	for _, n := range [...]uint64{first, second, uint64(a.now), uint64(len(a.u.id))} {
		in = binary.LittleEndian.AppendUint64(in, n)
	}
	sum := sha256.Sum256(append(append(in, a.u.id...), detail...))
	var id [32]byte
	hex.Encode(id[:], sum[:16])
	return id
}

func (a *applier) callID(index int) string {
	id := a.hashID(callDomain, a.e.CommandSeq, uint64(index), "")
	return "call_" + string(id[:24])
}

// event starts the user's next event, about a session unless s is nil.
func (a *applier) event(t events.Type, s *session) events.Event {
	a.u.seq++
	id := a.hashID(eventDomain, a.u.seq, 0, "")
	e := events.Event{Type: t, ID: string(id[:]), UserID: a.u.id, Time: timeOf(a.now), CauseID: a.cause, Seq: a.u.seq}
	if s != nil {
		e.SessionID, e.TurnID, e.Channel, e.Metadata = s.ID, s.Turn.ID, s.Turn.Channel, s.Turn.Metadata
	}
	return e
}

func (a *applier) emit(e *events.Event, route string) {
	body := encodeEvent(e)
	a.out.Digest = a.out.Digest*0x9E3779B97F4A7C15 + xxhash.Sum64(body)
	a.out.Events = append(a.out.Events, Output{
		Type: e.Type, Route: route, SessionID: e.SessionID, JSON: body, Code: e.Code, Change: e.Topic.Change, Tokens: e.Tokens.Total,
	})
}

func encodeEvent(e *events.Event) []byte {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer = e.AppendJSON((*buffer)[:0])
	return bytes.Clone(*buffer)
}

// emitRestored emits an event that may hold real values. exact, unless it is "", names the original of its content or its arguments.
func (a *applier) emitRestored(e *events.Event, route string, s *session, exact string) {
	a.emit(e, route)
	if len(a.u.originals.byToken) == 0 {
		return
	}
	known, restored := values{a.u, s.Episode}, *e
	restoreJSON := func(redacted []byte, exact string) []byte {
		if value, ok := known.Value(exact); ok && len(redacted) > 0 {
			return []byte(value)
		}
		return []byte(placeholders.RestoreJSON(string(redacted), known))
	}
	restored.Metadata, restored.Arguments = restoreJSON(e.Metadata, s.Turn.RealMetadata), restoreJSON(e.Arguments, exact)
	if e.CallID == "" {
		var ok bool
		restored.Content, ok = known.Value(exact)
		if !ok {
			restored.Content = placeholders.Restore(e.Content, 0, known)
		}
		restored.Name = placeholders.Restore(e.Name, 0, known)
	}
	if restored.Content == e.Content && restored.Name == e.Name && bytes.Equal(restored.Arguments, e.Arguments) && bytes.Equal(restored.Metadata, e.Metadata) {
		return
	}
	body := encodeEvent(&restored)
	if len(body) > maxEventBytes { // a value is repeated hundreds of times; no placeholder may go out
		restored.Content = a.kinds.Retire(e.Content, values{u: &User{}})
		body = encodeEvent(&restored)
	}
	a.out.Events[len(a.out.Events)-1].JSON = body
}

// answerSender emits an event on the route of whoever sent the command.
func (a *applier) answerSender(e events.Event) {
	route := a.e.Sender.Kind.Route()
	if route == "" {
		route = cmp.Or(a.e.Command.Channel, a.defaultChannel)
		e.Channel = route
	}
	a.emit(&e, route)
}

func (a *applier) emitRejection() {
	e := a.e
	a.now = e.At
	id := a.hashID(rejectionDomain, e.Seq, e.Position, e.Command.ID+"\x00"+string(e.Rejection.Code))
	message := strings.ToValidUTF8(e.Rejection.Message, "")
	if e.Line > 0 {
		message = fmt.Sprintf("line %d: %s", e.Line, message)
	}
	a.answerSender(events.Event{
		Type: events.Rejected, ID: string(id[:]), UserID: e.UserID, Time: e.Time, CauseID: e.Command.ID,
		SessionID: e.SessionID, Code: e.Rejection.Code, Message: message, Line: e.Line,
	})
}
