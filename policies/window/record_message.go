package window

import (
	"slices"
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/summary"
)

// shownRecord is the record as windows show it, in at most limit tokens.
type shownRecord struct {
	message        Message // with no JSON if nothing fits
	limit          int
	zone           string
	pointsToReader bool
	// whole holds the ids of the messages that the record has whole. It is made when first needed.
	whole map[string]bool
}

// holds is asked about every candidate of a memory search, so a long record keeps an index.
func (s *Summary) holds(id string) bool {
	const shortRecord = 32
	if s.shown == nil || len(s.Lines) <= shortRecord {
		return s.Shows(func(l *summary.Line) bool { return l.ID == id })
	}
	if s.shown.whole == nil {
		s.shown.whole = make(map[string]bool, len(s.Lines))
		s.Shows(func(l *summary.Line) bool {
			s.shown.whole[l.ID] = true
			return false
		})
	}
	return s.shown.whole[id]
}

// appendRecord writes the record's lines in at most limit tokens, and counts them.
func (e *Editor) appendRecord(dst []byte, limit int) (_ []byte, count int, shown *summary.Record) {
	if e.Summary == nil {
		return dst, 0, nil
	}
	return e.appendWithin(dst, &e.Summary.Record, limit)
}

func (e *Editor) appendWithin(dst []byte, whole *summary.Record, limit int) (_ []byte, count int, shown *summary.Record) {
	shown = whole
	for goal := limit; goal > 0 && !shown.Empty(); goal = goal * 3 / 4 {
		out, count := shown.Append(dst, e.layout.Zone, e.counter.Counter)
		if count <= limit {
			return out, count, shown
		}
		shown = new(whole.Clone())
		if w := shown.Written; w != nil {
			short := *w
			short.Text = e.counter.CutMiddle(w.Text, goal/2, " … ")
			shown.Written = &short
		}
		summary.Compactor{Counter: e.counter.Counter}.Fit(shown, summary.Room{Tokens: goal * 7 / 8, Bytes: maxRecordBytes})
	}
	return dst, 0, nil
}

// SummaryText returns the record as a window would quote it.
func (e *Editor) SummaryText() string {
	text, _, _ := e.appendRecord(nil, e.recordLimit-recordFraming)
	return strings.TrimSpace(string(text))
}

// SpokenText is [Editor.SummaryText] for the user's eyes: it has no calls, results or notes.
func (e *Editor) SpokenText() string {
	if e.Summary == nil {
		return ""
	}
	text, _, _ := e.appendWithin(nil, new(e.Summary.Spoken()), e.recordLimit-recordFraming)
	return strings.TrimSpace(string(text))
}

// recordMessage returns the message that quotes the record, or nil.
func (e *Editor) recordMessage() *Message {
	s := e.Summary
	if s == nil {
		return nil
	}
	if s.shown == nil || s.shown.limit != e.recordLimit || s.shown.zone != e.layout.Zone.String() {
		s.shown = e.showRecord()
	}
	if s.shown.message.JSON == "" {
		return nil
	}
	return &s.shown.message
}

func (e *Editor) showRecord() *shownRecord {
	shown := &shownRecord{limit: e.recordLimit, zone: e.layout.Zone.String()}
	framing := e.preamble.frame.recordFraming
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	text, count, record := e.appendRecord((*buffer)[:0], e.recordLimit-framing)
	if record == nil {
		return shown
	}
	quoted := wrap(recordTag, recordIntro, string(text))
	*buffer = append(events.AppendString(append(text[:0], `{"role":"user"`+contentKey...), quoted), '}')
	shown.message = Message{Kind: Note, JSON: string(*buffer), ContentEnd: int32(len(*buffer) - 1), Tokens: int32(framing + count)}
	shown.pointsToReader = slices.ContainsFunc(record.Lines, func(l summary.Line) bool { return l.Stored })
	return shown
}
