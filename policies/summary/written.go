package summary

import (
	"strings"
	"time"
)

// Written is a model's summary. It is shown in the place of the spoken lines
// that it covers. Those stay stored, so that the record is whole again if the
// summary has to go, and the calls among them stay in view.
type Written struct {
	Text string `cbor:"1,keyasint,omitempty"`
	// Covers is the Number of the first line that the model did not see.
	Covers int `cbor:"2,keyasint,omitempty"`
	// Oldest is the time of the oldest thing that the model saw.
	Oldest int64 `cbor:"3,keyasint,omitempty"`
}

func (r *Record) covers(l *Line) bool { return r.Written != nil && l.Number < r.Written.Covers }

// Invents reports whether a summary has an identifier, an amount or a date in
// figures that the record does not.
func (r *Record) Invents(text string) bool {
	known := wordSet{}
	for i := range r.Lines {
		l := &r.Lines[i]
		known.add(l.Name, l.Text, l.Outcome, l.CallID)
		if afterPause(r.Lines, i) {
			// The model saw this date in the user's zone, which is within a day of UTC.
			for _, days := range [...]int{-1, 0, 1} {
				known.add(time.Unix(0, l.Time).UTC().AddDate(0, 0, days).Format(time.DateOnly))
			}
		}
	}
	if r.Written != nil {
		known.add(r.Written.Text)
	}
	for identifier := range identifiers(text) {
		if !known.has(identifier) && !isClockTime(identifier) {
			return true
		}
	}
	return false
}

// lostIdentifiers lists those of the covered lines that the rendered record would otherwise lack.
func (r *Record) lostIdentifiers() (lost []string) {
	shown := wordSet{}
	shown.add(r.Written.Text)
	for i := range r.Lines {
		if l := &r.Lines[i]; l.Kind == Call {
			shown.add(l.Text, l.Outcome)
		}
	}
	for i := 0; i < len(r.Lines) && r.covers(&r.Lines[i]); i++ {
		for identifier := range identifiers(r.Lines[i].Text) {
			if !shown.has(identifier) {
				shown.add(identifier)
				lost = append(lost, identifier)
			}
		}
	}
	return lost
}

// wordSet holds words without their case and punctuation, so that Rp250.000 is found as 250,000.
type wordSet map[string]bool

func (s wordSet) add(texts ...string) {
	for _, text := range texts {
		for i := 0; i < len(text); {
			end, _ := wordAt(text, i)
			if end > i {
				s[bare(text[i:end])] = true
				for part := range strings.FieldsFuncSeq(text[i:end], func(r rune) bool { return r == '-' || r == '/' }) {
					s[bare(part)] = true
				}
			}
			i = max(end, i+1)
		}
	}
}

func (s wordSet) has(word string) bool { return s[bare(word)] }

func bare(word string) string {
	if isPriceOrTime(word) {
		word = strings.TrimPrefix(word, "Rp")
	}
	return strings.Map(func(r rune) rune {
		if r < 0x80 && isWordByte(byte(r)) {
			return r
		}
		return -1
	}, strings.ToLower(word))
}

func isClockTime(word string) bool {
	_, err := time.Parse("15:04", word)
	return err == nil
}
