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
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/topic"
	"github.com/turnfold/turnfold/policies/window"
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
func (f *fold) hashID(domain byte, a, b uint64, detail string) [32]byte {
	var room [128]byte
	in := append(room[:0], domain)
	for _, n := range [...]uint64{a, b, uint64(f.now), uint64(len(f.u.id))} {
		in = binary.LittleEndian.AppendUint64(in, n)
	}
	sum := sha256.Sum256(append(append(in, f.u.id...), detail...))
	var id [32]byte
	hex.Encode(id[:], sum[:16])
	return id
}

func (f *fold) callID(index int) string {
	id := f.hashID(callDomain, f.e.commandSeq, uint64(index), "")
	return "call_" + string(id[:24])
}

// event starts the user's next event, about a session unless s is nil.
func (f *fold) event(t events.Type, s *session) events.Event {
	f.u.seq++
	id := f.hashID(eventDomain, f.u.seq, 0, "")
	e := events.Event{Type: t, ID: string(id[:]), UserID: f.u.id, Time: timeOf(f.now), CauseID: f.cause, Seq: f.u.seq}
	if s != nil {
		e.SessionID, e.TurnID, e.Channel, e.Metadata = s.ID, s.TurnID, s.Channel, s.Metadata
	}
	return e
}

func (f *fold) emit(e *events.Event, route string) {
	body := encodeEvent(e)
	f.out.Digest = f.out.Digest*0x9E3779B97F4A7C15 + xxhash.Sum64(body)
	f.out.Events = append(f.out.Events, Output{
		Type: e.Type, Route: route, SessionID: e.SessionID, JSON: body, Code: e.Code, Change: e.Topic.Change, Tokens: e.Tokens.Total,
	})
}

func encodeEvent(e *events.Event) []byte {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer = e.AppendJSON((*buffer)[:0])
	return bytes.Clone(*buffer)
}

// emitRestored emits a reply or an authorized call with real values in the place of the session's placeholders.
func (f *fold) emitRestored(e *events.Event, route string, s *session, realArguments string) {
	f.emit(e, route)
	if len(f.u.originals.byToken) == 0 {
		return
	}
	valueOf, restored := f.u.originals.of(s.Run), *e
	restoreJSON := func(redacted []byte, verbatim string) []byte {
		value, ok := valueOf(verbatim)
		if !ok {
			value, _ = f.restore(string(redacted), true, valueOf)
		}
		return []byte(value)
	}
	if s.RealMetadata != "" {
		restored.Metadata = restoreJSON(e.Metadata, s.RealMetadata)
	}
	restored.Arguments = restoreJSON(e.Arguments, realArguments)
	restored.Content, _ = f.restore(e.Content, false, valueOf)
	if restored.Content == e.Content && bytes.Equal(restored.Arguments, e.Arguments) && bytes.Equal(restored.Metadata, e.Metadata) {
		return
	}
	if body := encodeEvent(&restored); len(body) <= maxEventBytes {
		f.out.Events[len(f.out.Events)-1].JSON = body
	}
}

func (f *fold) emitWindow(s *session, editor *window.Editor, decision topic.Decision) {
	request := scratch.Get().(*[]byte)
	defer scratch.Put(request)
	var made window.Window
	*request, made = editor.Render((*request)[:0])

	e := f.event(events.Window, s)
	e.Request, e.Persona, e.Tokens, e.StablePrefix = *request, f.persona(s).Name, made.Tokens, made.StablePrefix
	e.Topic = events.Topic{ID: decision.ID, Change: decision.Change.String(), Score: decision.Score}
	for i := range s.Recalled {
		if memory := &s.Recalled[i]; s.History.Shows(memory) {
			e.Memories = append(e.Memories, eventMemory(memory))
		}
	}
	f.emit(&e, e.Persona)
	s.Awaiting = f.cause
}

// answerSender emits an event on the route of whoever sent the command.
func (f *fold) answerSender(e events.Event) {
	switch f.e.Sender.Kind {
	case identity.Worker:
		f.emit(&e, events.RouteWorker)
	case identity.Tool:
		f.emit(&e, events.RouteTool)
	case identity.Ops:
		f.emit(&e, events.RouteOps)
	default:
		e.Channel = cmp.Or(f.e.Command.Channel, f.defaultChannel)
		f.emit(&e, e.Channel)
	}
}

// reject strips the entry of all that the command said, and emits the rejection.
func (f *fold) reject(rejection *events.Rejection) {
	e, c := f.e, f.e.Command
	e.dropCommand()
	e.Command = events.Command{Type: c.Type, ID: c.ID, SessionID: c.SessionID, Channel: c.Channel}
	e.SessionID, e.rejection = c.SessionID, rejection
	f.emitRejection()
}

func (f *fold) emitRejection() {
	e := f.e
	f.now = e.Time.UnixNano()
	id := f.hashID(rejectionDomain, e.Seq, e.position, e.Command.ID+"\x00"+string(e.rejection.Code))
	message := strings.ToValidUTF8(e.rejection.Message, "")
	if e.line > 0 {
		message = fmt.Sprintf("line %d: %s", e.line, message)
	}
	f.answerSender(events.Event{
		Type: events.Rejected, ID: string(id[:]), UserID: e.UserID, Time: e.Time, CauseID: e.Command.ID,
		SessionID: e.SessionID, Code: e.rejection.Code, Message: message, Line: e.line,
	})
}
