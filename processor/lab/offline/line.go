package offline

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/chatfile"
)

type members map[string]jsontext.Value

// parse adds the inputs of one record: a command, or a transcript.
func (r *reader) parse(record chatfile.Record) {
	r.line, r.element, r.rules = record.Line, record.Element, nil
	if record.Fault != nil {
		r.reject("", record.Fault)
		return
	}
	line := record.Data
	var e chatfile.Envelope
	if fault := chatfile.Decode(line, &e); fault != nil {
		command, _ := events.DecodeCommand(line)
		user := e.Owner()
		_ = checkUser(&user) // the line's own fault comes first
		r.add(user, command, fault)
		return
	}
	// An array may be all on one line, so its elements are numbered as lines would be.
	generated := "line-" + strconv.Itoa(cmp.Or(record.Element, record.Line))
	user, timeFault := e.Owner(), r.setClock(e.When(nil))
	if chatfile.IsAbsent(e.Type) && e.HasMessages() {
		id := cmp.Or(chatfile.TextOf(e.ID), generated)
		user = cmp.Or(user, id)
		if rejection := cmp.Or(checkUser(&user), timeFault); rejection != nil {
			r.reject(user, rejection)
		} else {
			r.transcript(user, id, line, &e)
		}
		return
	}
	switch {
	case len(e.ID) == 0 && len(e.Type) > 0:
		line = slices.Concat([]byte(`{"id":"`+generated+`",`), line[1:])
	case chatfile.IsAbsent(e.ID):
		line = withMembers(line, members{"id": quote(generated)})
	}
	command, rejection := events.DecodeCommand(line)
	if chatfile.IsAbsent(e.Type) && !e.IsMessage() {
		rejection = events.Reject(events.CodeInvalid, "the line is neither a command, with a type, nor a transcript; the known formats are %s", chatfile.Known)
	}
	r.add(user, command, cmp.Or(rejection, checkUser(&user), timeFault))
}

// transcript adds each message of a conversation as a command. System messages become the task.
func (r *reader) transcript(user, id string, line []byte, e *chatfile.Envelope) {
	messages, rejection := e.Conversation(line, time.UTC)
	if rejection == nil {
		r.rules, rejection = r.toolRules.of(e.ToolsJSON())
	}
	if rejection != nil {
		r.reject(user, rejection)
		return
	}
	var shared struct {
		SessionID   jsontext.Value `json:"sessionId,omitzero"`
		Claims      jsontext.Value `json:"claims,omitzero"`
		Channel     jsontext.Value `json:"channel,omitzero"`
		Metadata    jsontext.Value `json:"metadata,omitzero"`
		RequestType jsontext.Value `json:"requestType,omitzero"`
		Profile     jsontext.Value `json:"profile,omitzero"`
	}
	_ = json.Unmarshal(line, &shared, chatfile.Options) // the line has been read once
	if session := e.Session(); session != "" {
		shared.SessionID = quote(session)
	}
	sharedJSON, _ := json.Marshal(&shared, chatfile.Options)
	var instructions []string
	for _, m := range messages {
		if fault := cmp.Or(m.Fault, r.setClock(m.Time, m.TimeFault)); fault != nil {
			r.reject(user, fault)
			continue
		}
		if m.Original == nil {
			m.Original, _ = json.Marshal(m.PastMessage, chatfile.Options)
		}
		var fields members
		_ = json.Unmarshal(sharedJSON, &fields, chatfile.Options)
		_ = json.Unmarshal(m.Original, &fields, chatfile.Options)
		fields["type"], fields["id"] = quote(string(events.CommandTurn)), quote(commandID(id, &m))
		if m.Role == events.RoleSystem {
			instructions = append(instructions, m.Content.String())
			fields["type"], fields["instructions"] = quote(string(events.CommandTask)), quote(strings.Join(instructions, "\n\n"))
		}
		body, _ := json.Marshal(fields, chatfile.Options, json.Deterministic(true))
		command, rejection := events.DecodeCommand(body)
		if rejection != nil {
			rejection = events.Reject(rejection.Code, "messages[%d]: %s", m.Index, rejection.Message)
		}
		r.add(user, command, rejection)
	}
}

func commandID(conversation string, m *chatfile.Message) string {
	switch {
	case m.Index < 0:
		return conversation + ".system"
	case m.Part > 0:
		return conversation + "." + strconv.Itoa(m.Index) + "." + strconv.Itoa(m.Part)
	default:
		return conversation + "." + strconv.Itoa(m.Index)
	}
}

// setClock moves the clock to a time that was read, backwards too, so that a file may list
// one user's months after another's. It returns the fault of reading it.
func (r *reader) setClock(t time.Time, fault *events.Rejection) *events.Rejection {
	if !t.IsZero() {
		r.clock = t
	}
	return fault
}

// checkUser clears an id that is too long to repeat.
func checkUser(user *string) *events.Rejection {
	if size := len(*user); size > events.MaxIDBytes {
		*user = ""
		return events.Reject(events.CodeTooLarge, "userId has %d bytes and the limit is %d; shorten it", size, events.MaxIDBytes)
	}
	if *user == "" {
		return events.Reject(events.CodeInvalid, "userId is missing; give each line the id of its user as a string")
	}
	return nil
}

func quote(s string) jsontext.Value { return events.AppendString(nil, s) }

// withMembers returns a JSON object with some members set, and anything else as it is.
func withMembers(object []byte, set members) []byte {
	var fields members
	if json.Unmarshal(object, &fields, chatfile.Options) != nil || fields == nil {
		return object
	}
	maps.Copy(fields, set)
	changed, _ := json.Marshal(fields, chatfile.Options, json.Deterministic(true))
	return changed
}
