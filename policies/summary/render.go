package summary

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/turnfold/turnfold/policies/tokens"
)

// Every rendered line starts with a letter and ends in a line break. No token
// spans such a join, so the lines' counts add up.

const (
	// Reader names the built-in tool that reads a stored result.
	Reader = "read_tool_result"

	// A silence of pause puts the date and time above the next line.
	pause      = 15 * time.Minute
	dateLayout = "Monday 2006-01-02 15:04\n"
	dateTokens = 14

	droppedLabel = "Older messages are left out."
	mentionLabel = "Mentioned earlier:"
	lineBreak    = " ↵ "
)

var labels = [...]string{User: "User", Assistant: "Assistant", Human: "Human agent", Note: "Note"}

func (l *Line) appendTo(dst []byte) []byte {
	switch l.Kind {
	case Mention:
		return append(append(dst, ' '), l.Text...)
	case ForgottenCall:
		dst = append(append(append(dst, "Called "...), l.Name...), "; the details were removed on request."...)
	case Call:
		dst = append(append(dst, "Called "...), l.Name...)
		if l.Text != "" {
			dst = append(append(dst, ' '), l.Text...)
		}
		dst = append(append(dst, " → "...), l.Outcome...)
		if l.Stored {
			dst = append(append(append(dst, " [whole: "+Reader+" id "...), l.CallID...), ']')
		}
	default:
		dst = append(dst, labels[int(l.Kind)%len(labels)]...)
		if l.Name != "" {
			dst = append(append(append(dst, " ("...), l.Name...), ')')
		}
		dst = append(append(dst, ": "...), l.Text...)
	}
	return append(dst, '\n')
}

func afterPause(lines []Line, i int) bool {
	return i == 0 || lines[i-1].Kind == Mention || lines[i].Time-lines[i-1].Time >= int64(pause)
}

// Append writes the record to dst, dated in zone. It also returns the tokens
// written, or slightly more.
func (r *Record) Append(dst []byte, zone *time.Location, counter *tokens.Counter) (_ []byte, count int) {
	start := len(dst)
	dst = r.appendOpening(dst)
	count = counter.Count(string(dst[start:]))

	var last, midnight int64
	for i := range r.Lines {
		l := &r.Lines[i]
		if l.Kind == Mention || r.covers(l) && !l.isCall() {
			continue
		}
		if l.Time != 0 && (l.Time >= midnight || l.Time-last >= int64(pause)) {
			t := time.Unix(0, l.Time).In(zone)
			year, month, day := t.Date()
			midnight = time.Date(year, month, day+1, 0, 0, 0, 0, zone).UnixNano()
			dst, count = t.AppendFormat(dst, dateLayout), count+dateTokens
		}
		dst, count, last = l.appendTo(dst), count+l.Tokens, l.Time
	}
	return dst, count
}

func (l *Line) isCall() bool { return l.Kind == Call || l.Kind == ForgottenCall }

// appendOpening writes what stands for the lines that are not shown.
func (r *Record) appendOpening(dst []byte) []byte {
	var mentions []byte
	if r.Written != nil {
		dst = append(append(append(dst, "Summary: "...), r.Written.Text...), '\n')
		for _, identifier := range r.lostIdentifiers() {
			mentions = append(append(mentions, ' '), identifier...)
		}
	} else if r.Dropped {
		dst = append(dst, droppedLabel+"\n"...)
	}
	for i := 0; i < len(r.Lines) && r.Lines[i].Kind == Mention; i++ {
		if !r.covers(&r.Lines[i]) {
			mentions = r.Lines[i].appendTo(mentions)
		}
	}
	if len(mentions) == 0 {
		return dst
	}
	return append(append(append(dst, mentionLabel...), mentions...), '\n')
}

// OneLine marks each run of line breaks with an arrow, so that no text can
// forge a line of the record, and turns other control characters into spaces.
func OneLine(text string) string {
	text = strings.TrimFunc(text, func(r rune) bool { return r == ' ' || isControl(r) })
	at := strings.IndexFunc(text, isControl)
	if at < 0 {
		return text
	}
	var out strings.Builder
	out.Grow(len(text) + 2*len(lineBreak))
	for ; at >= 0; at = strings.IndexFunc(text, isControl) {
		out.WriteString(strings.TrimRight(text[:at], " "))
		rest := strings.TrimLeftFunc(text[at:], func(r rune) bool { return r == ' ' || isControl(r) })
		if strings.ContainsAny(text[at:len(text)-len(rest)], "\n\r\v\f\u0085\u2028\u2029") {
			out.WriteString(lineBreak)
		} else {
			out.WriteByte(' ')
		}
		text = rest
	}
	out.WriteString(text)
	return out.String()
}

func isControl(r rune) bool {
	return r < ' ' || r >= utf8.RuneSelf-1 && (unicode.IsControl(r) || r == '\u2028' || r == '\u2029')
}
