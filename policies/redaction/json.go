package redaction

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxJSONDepth is how many layers of JSON inside a JSON string are opened.
// Anything deeper is scanned as plain text.
const maxJSONDepth = 6

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// JSON is Text for every string, key and number of a JSON value. A key counts
// as the label of its value, a number that is replaced becomes a string, and
// every other byte stays as it was. Input that is not JSON is redacted as text.
// When nothing is found, the result is raw itself.
func (r *Redactor) JSON(raw []byte, replace func(kind Kind, value string) string) []byte {
	before := string(raw)
	p := pass{Redactor: r}
	var after string
	if jsontext.Value(raw).IsValid(lenient...) {
		after = p.json(before, "", 1, replace)
	} else {
		after = p.text(before, place{depth: maxJSONDepth}, replace)
	}
	if after == before {
		return raw
	}
	return []byte(after)
}

func isJSONContainer(s string) bool {
	s = strings.TrimSpace(s)
	first, last := at(s, 0), at(s, len(s)-1)
	return (first == '{' && last == '}' || first == '[' && last == ']') && jsontext.Value(s).IsValid(lenient...)
}

// jsonWalk rewrites one valid JSON text. It steps over the tokens itself, as
// it must leave spacing and escapes untouched and allocate nothing for them.
type jsonWalk struct {
	source string
	out    []byte
	copied int
	// renamed counts the uses of each redacted key in each object, since two
	// keys that become [EMAIL] would make the object invalid to most parsers.
	renamed map[objectKey]int
}

type objectKey struct {
	object int
	name   string
}

// container is an open object or array, and the key whose value it is.
type container struct {
	start int
	key   string
}

func (p *pass) json(source, key string, depth int, replace func(Kind, string) string) string {
	w := jsonWalk{source: source}
	var room [8]container
	open := room[:0]
	for i := 0; i < len(source); {
		end := i + 1
		switch b := source[i]; {
		case b == '{' || b == '[':
			open = append(open, container{i, key})
		case b == '}' || b == ']':
			key, open = open[len(open)-1].key, open[:len(open)-1]
		case b == '"':
			var text string
			text, end = unquoteAt(source, i)
			if isKeyEnd(source, end) {
				parent := open[len(open)-1]
				w.rewriteKey(i, end, text, p.text(text, place{depth: depth, isKey: true}, replace), parent.start)
				// In "phone": {"number": …} the outer key is the label.
				key = text
				if cueOf(text)&numberWord != 0 || text == "value" {
					key = parent.key
				}
			} else {
				w.rewriteValue(i, end, text, p.value(text, place{key: key, outerKey: outerKey(open), depth: depth}, replace))
			}
		case isDigit(b) || b == '-':
			for isDigit(at(source, end)) || isOneOf(at(source, end), ".eE+-") {
				end++
			}
			if digitsEnd, _ := skip(source, i, digits); digitsEnd == end {
				w.rewriteValue(i, end, source[i:end], p.value(source[i:end], place{key: key, depth: depth, isNumber: true}, replace))
			}
		}
		i = end
	}
	if w.copied == 0 {
		return source
	}
	return string(append(w.out, source[w.copied:]...))
}

// unquoteAt returns the text of the string that starts at i, and its end.
func unquoteAt(source string, start int) (text string, end int) {
	isEscaped := false
	for end = start + 1; source[end] != '"'; end++ {
		if source[end] == '\\' {
			isEscaped = true
			end++
		}
	}
	end++
	if !isEscaped {
		return source[start+1 : end-1], end
	}
	// The only possible error is invalid UTF-8, which comes out as U+FFFD.
	unquoted, _ := jsontext.AppendUnquote(nil, source[start:end])
	return string(unquoted), end
}

func isKeyEnd(source string, i int) bool {
	for isOneOf(at(source, i), " \t\r\n") {
		i++
	}
	return at(source, i) == ':'
}

func outerKey(open []container) string {
	if len(open) == 0 {
		return ""
	}
	return open[len(open)-1].key
}

func (w *jsonWalk) rewriteKey(start, end int, name, redacted string, object int) {
	if redacted == name {
		return
	}
	if w.renamed == nil {
		w.renamed = map[objectKey]int{}
	}
	w.renamed[objectKey{object, redacted}]++
	if uses := w.renamed[objectKey{object, redacted}]; uses > 1 {
		redacted += " " + strconv.Itoa(uses)
	}
	w.rewrite(start, end, redacted)
}

// value redacts a string or a number of a JSON text.
func (p *pass) value(text string, at place, replace func(Kind, string) string) string {
	kind := secretUnderKey(at.key, text)
	if kind == "" || p.keep.hasKind(kind) || p.keep.hasValue(text, span{0, len(text), kind}) {
		return p.text(text, at, replace)
	}
	return replace(kind, text)
}

func (w *jsonWalk) rewriteValue(start, end int, text, redacted string) {
	if redacted != text {
		w.rewrite(start, end, redacted)
	}
}

func (w *jsonWalk) rewrite(start, end int, text string) {
	w.out = append(w.out, w.source[w.copied:start]...)
	w.out, _ = jsontext.AppendQuote(w.out, text) // as in unquoteAt
	w.copied = end
}

// secretUnderKey returns the kind of a value that its key declares secret as
// a whole. Only the key's last word counts, so password_hint and token_type do not.
func secretUnderKey(key, value string) Kind {
	start, _ := skipBack(key, len(key), letters)
	word := lastHump(key[start:])
	if !mayTrigger(word) || value == "" || isStandIn(value) {
		return ""
	}
	c := cueOf(word)
	if c&secretCues == 0 {
		return ""
	}
	switch label := secretLabel(key, len(key)-len(word), len(key), c); {
	case label&passwordCue != 0, label&pinCue != 0 && pinEnd(value, 0) == len(value), label&passCue != 0 && looksLikePassword(value, true):
		return Password
	case label&keyCue == 0:
	case label&keyQualifier != 0 && len(value) >= minPasswordLen, !strings.EqualFold(word, "key") && isKeyValue(value, true):
		return APIKey
	}
	return ""
}
