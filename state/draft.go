package state

import (
	"maps"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/placeholders"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/window"
)

// maxUnmaskedBytes is how much of one sentence a draft holds back before it masks what it has.
const maxUnmaskedBytes = 1 << 10

// Draft turns the chunks of one attempt at an answer into the text of its deltas. It
// shares nothing with the user, and is not safe for concurrent use.
type Draft struct {
	rules  *Rules
	event  events.Event
	values copiedValues
	names  []string
	filter window.AnswerFilter
	// clean has passed the filter, and mended is its first settled bytes, mended. The first masked bytes of that are out in redacted form.
	clean, mended   strings.Builder
	settled, masked int
}

type copiedValues struct {
	last   map[redaction.Kind]int
	values map[string]string
}

func (v copiedValues) Last(kind redaction.Kind) int { return v.last[kind] }

func (v copiedValues) Value(token string) (string, bool) {
	value, ok := v.values[token]
	return value, ok
}

// Draft starts an attempt at the answer to a window. It returns nil unless that window awaits one.
func (r *Rules) Draft(u *User, sessionID, replyTo string) *Draft {
	s := u.session(sessionID)
	if checkAnswer(s, replyTo) != nil {
		return nil
	}
	known := values{u, s.Episode}
	d := &Draft{rules: r, values: copiedValues{maps.Clone(u.Issued), map[string]string{}}, names: slices.Clone(u.originals.names)}
	for token := range u.originals.byToken {
		if value, ok := known.Value(token); ok {
			d.values.values[token] = value
		}
	}
	d.event = events.Event{
		Type: events.Delta, UserID: u.id, Time: timeOf(u.Now), CauseID: replyTo,
		SessionID: s.ID, TurnID: s.Turn.ID, Channel: s.Turn.Channel, Metadata: s.Turn.Metadata,
	}
	return d
}

// Event returns a delta with all but its id, attempt, index and text. Its metadata is redacted.
func (d *Draft) Event() events.Event { return d.event }

// Write takes the next chunk, and returns what may now be shown. The real texts, joined,
// are a start of the reply's content. The redacted text comes a sentence at a time, since
// a model may write a value that it was never given as a placeholder.
func (d *Draft) Write(chunk string) (restored, redacted string) {
	d.clean.WriteString(d.filter.Write(chunk))
	clean, from := d.clean.String(), d.mended.Len()
	if d.rules.keepsOriginals() {
		end := d.rules.kinds.Settled(clean, d.settled, d.values)
		text, _ := d.rules.kinds.Mend(clean[:end], d.settled, d.values)
		d.mended.WriteString(text)
		d.settled = end
		return placeholders.Restore(d.mended.String(), from, d.values), d.maskSentences(from)
	}
	text := clean[d.settled:]
	d.mended.WriteString(text)
	d.settled = len(clean)
	if d.rules.redactor != nil { // a reply has masks too
		text = d.maskSentences(from)
	}
	return text, text
}

// maskSentences returns the sentences that have ended since a byte of mended.
func (d *Draft) maskSentences(since int) string {
	text, end := d.mended.String(), d.masked
	for i := max(since, d.masked+1); i < len(text); i++ {
		if text[i] == '\n' || text[i] == ' ' && (i-d.masked > maxUnmaskedBytes || endsSentence(text[d.masked:i])) {
			end = i
		}
	}
	text, d.masked = text[d.masked:end], end
	if text == "" {
		return ""
	}
	return d.rules.redactor.TextIn(redaction.Context{Names: d.names}, text, maskValue)
}

// endsSentence is false after a short word, which may be an abbreviation inside a value, as in "Jl. Kenanga No. 12".
func endsSentence(text string) bool {
	const longestAbbreviation = len("Komp.")
	word := text[strings.LastIndexAny(text, " \n")+1:]
	return strings.HasSuffix(word, "!") || strings.HasSuffix(word, "?") || strings.HasSuffix(word, ".") && len(word) > longestAbbreviation
}

// Seen returns the text so far, for [Input.Partial].
func (d *Draft) Seen() string { return d.mended.String() }
