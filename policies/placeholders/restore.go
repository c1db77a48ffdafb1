package placeholders

import (
	"strings"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/redaction"
)

const (
	// maxRestoredBytes bounds the values put into one text, which no event could carry anyway.
	maxRestoredBytes = 1 << 20
	maxURLBytes      = 2048
)

var (
	pathEscapes  = strings.NewReplacer(" ", "%20", "\n", "%0A", `"`, "%22", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E")
	queryEscapes = strings.NewReplacer("+", "%2B", "&", "%26", "#", "%23")
)

// Restore returns text from a byte on with the real value of each exact placeholder
// that has one. What comes before from is only context. A link stays a link.
func Restore(text string, from int, values Values) string { return restore(text, from, values, false) }

// RestoreJSON is [Restore] for the strings of a JSON value.
func RestoreJSON(text string, values Values) string { return restore(text, 0, values, true) }

func restore(text string, from int, values Values, inJSON bool) string {
	var out []byte
	copied, room := from, maxRestoredBytes
	for i := from; ; i++ {
		next := strings.IndexByte(text[i:], '[')
		if next < 0 {
			break
		}
		i += next
		end := i + redaction.PlaceholderLen(text[i:])
		if end == i {
			continue
		}
		value, held := values.Value(text[i:end])
		room -= len(value)
		if !held || room < 0 {
			continue
		}
		if strings.HasPrefix(text[end:], "(") {
			value = "[" + value + "]" // the brackets were also those of a Markdown link
		} else {
			kind, _ := Parse(text[i:end])
			value = forURL(urlBefore(text[:i]), kind, value)
		}
		out, copied = append(out, text[copied:i]...), end
		if inJSON {
			quoted := events.AppendString(nil, value)
			value = string(quoted[1 : len(quoted)-1])
		}
		out = append(out, value...)
	}
	if copied == from {
		return text[from:]
	}
	return string(out) + text[copied:]
}

// urlBefore returns the unfinished URL that text ends with, from its scheme on, or "".
func urlBefore(text string) string {
	text = text[max(len(text)-maxURLBytes, 0):]
	word := text[strings.LastIndexAny(text, " \t\r\n\"()<>")+1:]
	if strings.Contains(word, "://") || strings.HasPrefix(word, "mailto:") || strings.HasPrefix(word, "tel:") || strings.HasPrefix(word, "sms:") {
		return word
	}
	return ""
}

func forURL(url string, kind redaction.Kind, value string) string {
	if url == "" {
		return value
	}
	if kind == redaction.Phone && strings.ContainsAny(value, " (") {
		value = redaction.Canonical(kind, value)
	}
	if strings.Contains(url, "?") {
		value = queryEscapes.Replace(value)
	}
	return pathEscapes.Replace(value)
}
