package summary

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// A text of up to shortBytes is never cut, so its fields keep their order.
	shortBytes = 120
	maxDepth   = 32
)

// outcomeKeys name the fields in which APIs usually say how a call ended.
var outcomeKeys = wordsOf("ok success succeeded status state error errors code message reason berhasil sukses gagal pesan")

// Flatten writes JSON without the quotes that a reader does not need, in about
// two thirds of the tokens. In a long text each object starts with its outcome
// and its short fields, so that a cut keeps them. Other text stays as it is.
func Flatten(text string) string {
	if trimmed := strings.TrimSpace(text); trimmed == "" || trimmed[0] != '{' && trimmed[0] != '[' {
		return text
	}
	f := flattener{decoder: jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true)), reorder: len(text) > shortBytes}
	flat, ok := f.value()
	if !ok || strings.TrimSpace(text[f.decoder.InputOffset():]) != "" {
		return text
	}
	return flat
}

type flattener struct {
	decoder *jsontext.Decoder
	reorder bool
}

func (f *flattener) value() (string, bool) {
	token, err := f.decoder.ReadToken()
	if err != nil || f.decoder.StackDepth() > maxDepth {
		return "", false
	}
	switch token.Kind() {
	case '{':
		return f.members("{", '}')
	case '[':
		return f.members("[", ']')
	case '"':
		text := token.String()
		if text == "" || strings.ContainsAny(text, `,{}[]"→`) || strings.Contains(text, ": ") {
			return `"` + strings.ReplaceAll(text, `"`, `\"`) + `"`, true
		}
		return text, true
	default:
		return token.String(), true
	}
}

func (f *flattener) members(open string, end jsontext.Kind) (string, bool) {
	var outcomes, short, long []string
	for f.decoder.PeekKind() != end {
		first, ok := f.value()
		member, into := first, &short
		if ok && end == '}' {
			var value string
			value, ok = f.value()
			member += ": " + value
			switch {
			case !f.reorder:
			case len(value) > shortBytes && !strings.HasPrefix(strings.ToLower(first), "error"):
				into = &long
			case outcomeKeys[strings.ToLower(first)]:
				into = &outcomes
			}
		}
		if !ok {
			return "", false
		}
		*into = append(*into, member)
	}
	_, err := f.decoder.ReadToken()
	return open + strings.Join(slices.Concat(outcomes, short, long), ", ") + string(rune(end)), err == nil
}
