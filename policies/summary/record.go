// Package summary keeps the record of a conversation: what has left the recent
// history, dated and in order, with no model.
//
// A [Record] grows at its end, so that a provider's cache keeps its start.
// Only when it is out of room is it compacted, in one big step, and what users
// said and how calls ended are the last things to go. Whatever is left out is
// marked as left out.
package summary

import (
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/tokens"
)

// Kind says whose a line is. The values are stored.
type Kind uint8

// The kinds of line.
const (
	User Kind = iota
	Assistant
	// Human is a person who answered in the assistant's place.
	Human
	Call
	// ForgottenCall keeps only the tool's name.
	ForgottenCall
	Note
	// Mention holds the identifiers of a line that was dropped. Such lines come first.
	Mention
)

// Line is one message or one tool call. Its texts must have passed through [OneLine].
type Line struct {
	Kind Kind `cbor:"1,keyasint,omitempty"`
	// Text is what was said, or a call's arguments.
	Text string `cbor:"2,keyasint,omitempty"`
	Time int64  `cbor:"3,keyasint,omitempty"` // Unix nanoseconds
	// ID names the message that the line came from, and TurnID the user turn that it served.
	ID     string `cbor:"4,keyasint,omitempty"`
	TurnID string `cbor:"5,keyasint,omitempty"`
	// Name is the speaker's, or the tool's.
	Name    string `cbor:"6,keyasint,omitempty"`
	CallID  string `cbor:"7,keyasint,omitempty"`
	Outcome string `cbor:"8,keyasint,omitempty"`
	// Stored says that the whole of a shortened outcome can be read under CallID.
	Stored bool `cbor:"9,keyasint,omitempty"`
	// Cut says that Text is not all that was said.
	Cut bool `cbor:"10,keyasint,omitempty"`
	// Untraced marks a line whose message is not known, as in format 1.
	Untraced bool `cbor:"11,keyasint,omitempty"`
	// Number counts the lines ever added before this one.
	Number int `cbor:"12,keyasint,omitempty"`
	// Tokens is the count of the rendered line. Whoever changes the line must call [Line.Count].
	Tokens int `cbor:"13,keyasint,omitempty"`
}

// Record is a list of lines, oldest first. The zero value is empty.
type Record struct {
	Lines []Line `cbor:"1,keyasint,omitempty"`
	// Added is the Number of the next line.
	Added int `cbor:"2,keyasint,omitempty"`
	// Dropped says that the oldest lines were dropped for lack of room.
	Dropped bool     `cbor:"3,keyasint,omitempty"`
	Written *Written `cbor:"4,keyasint,omitempty"`
}

// Add appends a line, which must have been counted.
func (r *Record) Add(line Line) {
	line.Number = r.Added
	r.Lines = append(r.Lines, line)
	r.Added++
}

// Count sets l.Tokens.
func (l *Line) Count(counter *tokens.Counter) {
	l.Tokens = counter.Count(string(l.appendTo(nil)))
}

// CountKnowing is Count for a spoken line whose text is known to have
// textTokens. Only the first and the last word can count differently in a line.
func (l *Line) CountKnowing(textTokens int, counter *tokens.Counter) {
	first, last := strings.IndexByte(l.Text, ' '), strings.LastIndexByte(l.Text, ' ')
	if first == last || l.Text[last-1] <= ' ' || l.Text[last-1] >= 0x80 || l.Text[first-1] >= 0x80 {
		l.Count(counter)
		return
	}
	var room [128]byte
	ends := Line{Kind: l.Kind, Name: l.Name, Text: l.Text[:first] + l.Text[last:]}
	l.Tokens = textTokens - counter.Count(ends.Text) + counter.Count(string(ends.appendTo(room[:0])))
}

// Call returns the line of the call with this id, or nil.
func (r *Record) Call(id string) *Line {
	for i := len(r.Lines) - 1; i >= 0; i-- {
		if r.Lines[i].CallID == id {
			return &r.Lines[i]
		}
	}
	return nil
}

// Shows reports whether the rendered record has a spoken line, whole, that is wanted.
func (r *Record) Shows(wanted func(*Line) bool) bool {
	for i := len(r.Lines) - 1; i >= 0 && !r.covers(&r.Lines[i]); i-- {
		if l := &r.Lines[i]; l.Kind <= Human && !l.Cut && wanted(l) {
			return true
		}
	}
	return false
}

// Empty reports whether there is nothing to render.
func (r *Record) Empty() bool { return len(r.Lines) == 0 && r.Written == nil }

// Clone returns a copy that can be compacted without changing r.
func (r *Record) Clone() Record {
	clone := *r
	clone.Lines = slices.Clone(r.Lines)
	return clone
}

// Spoken returns a record of the messages alone. A written summary and the mentions are left out, since they tell of calls too.
func (r *Record) Spoken() Record {
	return Record{Dropped: r.Dropped, Lines: slices.DeleteFunc(slices.Clone(r.Lines), func(l Line) bool { return l.Kind > Human })}
}

// Oldest returns the time of the oldest thing that r tells, or 0.
func (r *Record) Oldest() int64 {
	var oldest int64
	for i := 0; i < len(r.Lines) && oldest == 0; i++ {
		oldest = r.Lines[i].Time
	}
	if w := r.Written; w != nil && w.Oldest != 0 && (oldest == 0 || w.Oldest < oldest) {
		return w.Oldest
	}
	return oldest
}

// Expire removes what tells of a time before the given one, and reports whether there was any.
func (r *Record) Expire(before int64) bool {
	lines, written := len(r.Lines), r.Written
	r.Lines = slices.DeleteFunc(r.Lines, func(l Line) bool { return l.Time < before })
	if written != nil && written.Oldest < before {
		r.Written = nil
	}
	return len(r.Lines) < lines || r.Written != written
}

// Size estimates the bytes of heap that r holds.
func (r *Record) Size() int {
	size := sizeOf(r.Lines).Bytes
	if r.Written != nil {
		size += len(r.Written.Text)
	}
	return size
}

// Room is an amount of a window's tokens and of a session's bytes.
type Room struct{ Tokens, Bytes int }

// Part returns the given eighths of r.
func (r Room) Part(eighths int) Room { return Room{r.Tokens * eighths / 8, r.Bytes * eighths / 8} }

func (r Room) plus(s Room) Room   { return Room{r.Tokens + s.Tokens, r.Bytes + s.Bytes} }
func (r Room) minus(s Room) Room  { return Room{r.Tokens - s.Tokens, r.Bytes - s.Bytes} }
func (r Room) within(s Room) bool { return r.Tokens <= s.Tokens && r.Bytes <= s.Bytes }

// Within reports whether the lines fit the room.
func (r *Record) Within(room Room) bool { return sizeOf(r.Lines).within(room) }

func (l *Line) size() Room {
	const lineBytes = 136
	return Room{l.Tokens, lineBytes + len(l.Text) + len(l.ID) + len(l.TurnID) + len(l.Name) + len(l.CallID) + len(l.Outcome)}
}

// sizeAt is the size of a line with the date above it, if it follows a pause.
func sizeAt(lines []Line, i int) Room {
	size := lines[i].size()
	if lines[i].Kind != Mention && afterPause(lines, i) {
		size.Tokens += dateTokens
	}
	return size
}

func sizeOf(lines []Line) (total Room) {
	for i := range lines {
		total = total.plus(sizeAt(lines, i))
	}
	return total
}
