package offline

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

// The years that a line may name. Later ones, with a retention added, pass what the state's clock can hold.
const firstYear, lastYear = 1971, 2150

// Names match as they do in a command.
var lineOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.MatchCaseInsensitiveNames(true))

// envelope is what a line holds beside a command.
type envelope struct {
	UserID   jsontext.Value `json:"userId"`
	Time     jsontext.Value `json:"time"`
	ID       jsontext.Value `json:"id"`
	Type     jsontext.Value `json:"type"`
	Messages jsontext.Value `json:"messages"`
}

type members map[string]jsontext.Value

func (r *reader) parse(line []byte) {
	var e envelope
	if err := json.Unmarshal(line, &e, lineOptions); err != nil || !utf8.Valid(line) {
		command, _ := events.DecodeCommand(line)
		user := textOf(e.UserID)
		_ = checkUser(&user) // the line's own fault comes first
		r.add(user, command, explain(line, err))
		return
	}
	generated := func() string { return "line-" + strconv.Itoa(r.line) }
	user, timeErr := textOf(e.UserID), r.setClock(e.Time)
	if isAbsent(e.Type) && !isAbsent(e.Messages) {
		id := cmp.Or(textOf(e.ID), generated())
		user = cmp.Or(user, id)
		if rejection := cmp.Or(checkUser(&user), timeErr); rejection != nil {
			r.reject(user, rejection)
		} else {
			r.transcript(user, id, line, e.Messages)
		}
		return
	}
	switch {
	case len(e.ID) == 0 && len(e.Type) > 0:
		line = slices.Concat([]byte(`{"id":"`+generated()+`",`), line[1:])
	case isAbsent(e.ID):
		line = withMembers(line, members{"id": quote(generated())})
	}
	command, rejection := events.DecodeCommand(line)
	rejection = cmp.Or(rejection, checkUser(&user), timeErr)
	r.add(user, command, rejection)
}

// explain says why a line is unreadable, without quoting it.
func explain(line []byte, err error) *events.Rejection {
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !utf8.Valid(line):
		return events.Reject(events.CodeInvalid, "the line is not UTF-8; save the file in that encoding")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return events.Reject(events.CodeInvalid, "a field is given twice; give each field once")
	case bytes.Contains(line, []byte("}\r{")):
		return events.Reject(events.CodeInvalid, "the file's lines end in CR alone; save it with LF or CRLF")
	case malformed && line[0] == '{':
		return events.Reject(events.CodeInvalid, "the JSON is not valid near byte %d; each line must hold one whole object", syntax.ByteOffset)
	default:
		return events.Reject(events.CodeInvalid, "the line is not a JSON object; write JSON Lines, one object a line, as jq -c '.[]' does for an array")
	}
}

// transcript adds each message of an OpenAI transcript as a command. System messages become the task.
func (r *reader) transcript(user, id string, line []byte, list jsontext.Value) {
	var messages []jsontext.Value
	if json.Unmarshal(list, &messages, lineOptions) != nil {
		r.reject(user, events.Reject(events.CodeInvalid, "messages must be an array of chat messages"))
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
	_ = json.Unmarshal(line, &shared, lineOptions) // the line has been read once
	sharedJSON, _ := json.Marshal(&shared, lineOptions)
	var instructions []string
	for i, message := range messages {
		var fields members
		_ = json.Unmarshal(sharedJSON, &fields, lineOptions)
		if json.Unmarshal(message, &fields, lineOptions) != nil || fields == nil {
			r.reject(user, events.Reject(events.CodeInvalid, "messages[%d] must be an object with a role and content", i))
			continue
		}
		fields["type"], fields["id"] = quote(string(events.CommandTurn)), quote(id+"."+strconv.Itoa(i))
		if role := textOf(fields["role"]); role == string(events.RoleSystem) || role == "developer" {
			var content events.Content
			if json.Unmarshal(fields["content"], &content, lineOptions) == nil {
				instructions = append(instructions, content.String())
				fields["type"], fields["instructions"] = quote(string(events.CommandTask)), quote(strings.Join(instructions, "\n\n"))
			}
		}
		body, _ := json.Marshal(fields, lineOptions, json.Deterministic(true))
		command, rejection := events.DecodeCommand(body)
		if rejection != nil {
			rejection = events.Reject(rejection.Code, "messages[%d]: %s", i, rejection.Message)
		}
		r.add(user, command, rejection)
	}
}

// setClock moves the clock, backwards too, so that a file may list one user's months after another's.
func (r *reader) setClock(value jsontext.Value) *events.Rejection {
	if isAbsent(value) {
		return nil
	}
	// RFC 3339 also allows lower case, and a space for the T.
	text := strings.Replace(strings.ToUpper(textOf(value)), " ", "T", 1)
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = time.Parse("2006-01-02T15:04:05Z0700", text) // as strftime's %z writes the zone
	}
	if err != nil || t.Year() < firstYear || t.Year() > lastYear {
		return events.Reject(events.CodeInvalid, "time must be in RFC 3339 with a zone, such as 2026-01-31T09:30:00+07:00, from %d to %d", firstYear, lastYear)
	}
	r.clock = t
	return nil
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

func isAbsent(value jsontext.Value) bool { return len(value) == 0 || value.Kind() == 'n' }

// textOf returns a string's text, a number as it is written, and "" for anything else.
func textOf(value jsontext.Value) string {
	switch value.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // fails only on bad Unicode, which it replaces
		return string(text)
	case '0':
		return string(value)
	default:
		return ""
	}
}

func quote(s string) jsontext.Value { return events.AppendString(nil, s) }

// withMembers returns a JSON object with some members set, and anything else as it is.
func withMembers(object []byte, set members) []byte {
	var fields members
	if json.Unmarshal(object, &fields, lineOptions) != nil || fields == nil {
		return object
	}
	maps.Copy(fields, set)
	changed, _ := json.Marshal(fields, lineOptions, json.Deterministic(true))
	return changed
}
