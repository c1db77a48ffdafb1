package summary

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	gap           = " … "
	mentionsOpen  = "(mentions "
	mentionsClose = ")"
)

// Length is how many bytes of a text stay as written, and how many more list the identifiers of the rest.
type Length struct{ Text, Identifiers int }

// The lengths of a result or an answer, from its first day in the record to its last.
var (
	Full  = Length{Text: 2400, Identifiers: 600}
	Brief = Length{Text: 160, Identifiers: 480}
	least = Length{Text: 80, Identifiers: 40}
)

// Shorten returns text if it is within the length. Otherwise it keeps the
// start, lists the identifiers that follow, and of prose also keeps the end,
// where a question or an error tends to be.
func Shorten(text string, length Length) string {
	const marks = 2*len(gap) + len(mentionsOpen+mentionsClose)
	if len(text) <= length.Text+marks {
		return text
	}
	headBytes, tailAt := length.Text, len(text)
	if text[0] != '{' && !strings.HasPrefix(text, "[{") && !strings.HasPrefix(text, "[[") {
		headBytes = length.Text / 2
		tailAt = wordStart(text, len(text)-headBytes)
	}
	// An earlier cut is not cut through.
	head := text[:wordEnd(text, headBytes)]
	head, _, _ = strings.Cut(head, gap+mentionsOpen)
	if i := strings.LastIndex(text[tailAt:], mentionsClose+gap); i >= 0 {
		tailAt += i + len(mentionsClose+gap)
	}
	short := head + gap
	if list := mentions(text[len(head):tailAt], length.Identifiers, head+" "+text[tailAt:]); list != "" {
		short += mentionsOpen + list + mentionsClose + gap
	}
	short = strings.TrimSpace(short + text[tailAt:])
	if len(short) < len(text) {
		return short
	}
	return text
}

// wordEnd returns a place at or shortly before i where text may end, so that no identifier is cut in two.
func wordEnd(text string, i int) int {
	if space := strings.LastIndexByte(text[:i+1], ' '); space >= 0 && i-space <= maxIdentifierBytes {
		return space
	}
	for i > 0 && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

// wordStart is wordEnd for the start of a text's last part.
func wordStart(text string, i int) int {
	if space := strings.IndexByte(text[i-1:], ' '); space >= 0 && space <= maxIdentifierBytes {
		return i + space
	}
	for i < len(text) && !utf8.RuneStart(text[i]) {
		i++
	}
	return i
}

// mentions lists, in at most maxBytes, the identifiers of text that are not in
// shown. Codes come before plain figures, which mean little without their sentence.
func mentions(text string, maxBytes int, shown string) string {
	var codes, figures []string
	codeBytes, figureBytes := 0, 0
	for identifier := range identifiers(text) {
		list, size := &codes, &codeBytes
		if !isCode(identifier) {
			list, size = &figures, &figureBytes
		}
		if *size <= maxBytes && !isPriceOrTime(identifier) && !slices.Contains(*list, identifier) && !containsWord(shown, identifier) {
			*list, *size = append(*list, identifier), *size+len(identifier)+1
		}
		if codeBytes > maxBytes {
			break
		}
	}
	all, size := slices.Concat(codes, figures), codeBytes+figureBytes
	for size > maxBytes+1 {
		size -= len(all[len(all)-1]) + 1
		all = all[:len(all)-1]
	}
	return strings.Join(all, " ")
}

// isCode tells an identifier that names one thing from a figure, a date or a label such as one_way.
func isCode(identifier string) bool {
	return strings.Trim(identifier, "0123456789.,:-/$T") != "" && strings.Trim(identifier, "abcdefghijklmnopqrstuvwxyz_") != ""
}

func codesOf(text string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(identifiers(text)), func(s string) bool { return !isCode(s) }), " ")
}

// containsWord does not take ORD-77 to be in a text that has ORD-7731.
func containsWord(text, word string) bool {
	for from := 0; ; from++ {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return false
		}
		from += i
		if !isWordByte(at(text, from-1)) && !isWordByte(at(text, from+len(word))) {
			return true
		}
	}
}
