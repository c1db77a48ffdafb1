package chatfile

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

// Options match names as a command's are matched: in any letter case, with or without underscores.
var Options = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.MatchCaseInsensitiveNames(true))

// Decode reads a record into a struct, or says why it cannot without quoting it.
func Decode(record []byte, into any) *events.Rejection {
	err := json.Unmarshal(record, into, Options)
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !utf8.Valid(record):
		return invalid("the line is not UTF-8; save the file in that encoding")
	case err == nil && record[0] == '{':
		return nil
	case errors.Is(err, jsontext.ErrDuplicateName):
		return invalid("a field is given twice; give each field once")
	case bytes.Contains(record, []byte("}\r{")):
		return invalid("the file's lines end in CR alone; save it with LF or CRLF")
	case malformed && record[0] == '{':
		return invalid("the JSON is not valid near byte %d; each line must hold one whole object", syntax.ByteOffset)
	default:
		return invalid("the line is not a JSON object; the known formats are %s", Known)
	}
}

func invalid(format string, args ...any) *events.Rejection {
	return events.Reject(events.CodeInvalid, format, args...)
}

// IsAbsent reports whether a member is missing or null.
func IsAbsent(value jsontext.Value) bool { return len(value) == 0 || value.Kind() == 'n' }

// TextOf returns a string's text, a number as it is written, and "" for anything else.
func TextOf(value jsontext.Value) string {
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

// first returns the first of the names that formats give one thing which is present.
func first(values ...jsontext.Value) jsontext.Value {
	for _, value := range values {
		if !IsAbsent(value) {
			return value
		}
	}
	return nil
}

// textOrJSON returns a string's text, and any other value as compact JSON.
func textOrJSON(value jsontext.Value) string {
	if IsAbsent(value) || value.Kind() == '"' {
		return TextOf(value)
	}
	value = value.Clone()
	_ = value.Compact() // it has been read once
	return string(value)
}

// The years that a time may name. Later ones, with a retention added, pass what the state's clock can hold.
const firstYear, lastYear = 1971, 2150

// ParseTime reads RFC 3339 and its near relatives, or a Unix time in seconds or milliseconds.
// A time without a zone is in zone, and is refused if that is nil. An absent one is the zero time.
func ParseTime(value jsontext.Value, zone *time.Location) (time.Time, *events.Rejection) {
	if IsAbsent(value) {
		return time.Time{}, nil
	}
	// RFC 3339 also allows lower case, and a space for the T.
	text := strings.Replace(strings.ToUpper(strings.TrimSpace(TextOf(value))), " ", "T", 1)
	t, zoned := parseTime(text, zone)
	switch {
	case t.Year() < firstYear || t.Year() > lastYear:
		return time.Time{}, invalid("time must be in RFC 3339 with a zone, such as 2026-01-31T09:30:00+07:00, or a Unix time, from %d to %d", firstYear, lastYear)
	case !zoned && zone == nil:
		return time.Time{}, invalid("time has no zone; add one, as in 2026-01-31T09:30:00+07:00, or import with --timezone")
	}
	return t, nil
}

func parseTime(text string, zone *time.Location) (t time.Time, zoned bool) {
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05 Z0700", "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, strings.Replace(text, " UTC", "Z", 1)); err == nil {
			return t, true
		}
	}
	if zone == nil {
		zone = time.UTC
	}
	for _, layout := range [...]string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t, false
		}
	}
	// As seconds, a count of milliseconds would be far past lastYear.
	switch n, _ := strconv.ParseFloat(text, 64); {
	case n > 0 && n < 1e10:
		return time.UnixMicro(int64(n * 1e6)).UTC(), true
	case n > 0 && n < 1e13:
		return time.UnixMilli(int64(n)).UTC(), true
	}
	return time.Time{}, false
}

// stamps are the names that a time goes by.
type stamps struct {
	Time       jsontext.Value `json:"time"`
	Timestamp  jsontext.Value `json:"timestamp"`
	CreatedAt  jsontext.Value `json:"createdAt"`
	CreateTime jsontext.Value `json:"createTime"`
	Created    jsontext.Value `json:"created"`
}

func (s *stamps) stamp() jsontext.Value {
	return first(s.Time, s.Timestamp, s.CreatedAt, s.CreateTime, s.Created)
}

// stampIn returns the time in an object such as a message's metadata.
func stampIn(object jsontext.Value) jsontext.Value {
	var inner stamps
	if object.Kind() != '{' || json.Unmarshal(object, &inner, Options) != nil {
		return nil
	}
	if _, rejection := ParseTime(inner.stamp(), time.UTC); rejection != nil { // metadata may use these names for anything
		return nil
	}
	return inner.stamp()
}
