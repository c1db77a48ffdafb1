package summary

import (
	"iter"
	"strings"

	"github.com/turnfold/turnfold/policies/redaction"
)

const (
	maxIdentifierBytes = 96
	// minDigits is the length from which a bare number is taken for a code.
	minDigits = 4
)

// shape is the set of character classes in a word.
type shape uint8

const (
	hasLower shape = 1 << iota
	hasUpper
	hasDigit
	hasUnderscore
	hasJoiner
	isPlaceholder
)

var shapes = func() (table [256]shape) {
	for b := range byte(26) {
		table['a'+b], table['A'+b], table['0'+b%10] = hasLower, hasUpper, hasDigit
	}
	table['_'] = hasUnderscore
	return table
}()

func isWordByte(b byte) bool { return shapes[b] != 0 }
func isDigit(b byte) bool    { return shapes[b] == hasDigit }

func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// identifiers yields the identifiers of a text, in order.
func identifiers(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(text); {
			end, form := wordAt(text, i)
			if end > i && isIdentifier(text, i, end, form) && !isKey(text, end, form) && !yield(text[i:end]) {
				return
			}
			i = max(end, i+1)
		}
	}
}

// isKey tells the name of a field, such as order_id, from a value.
func isKey(text string, end int, form shape) bool {
	return form&(hasDigit|isPlaceholder|hasJoiner) == 0 && form&hasUnderscore != 0 && (at(text, end) == ':' || strings.HasPrefix(text[end:], `":`))
}

// wordAt returns the end of the word that starts at i, or i if none does.
// Punctuation inside a code, a number or a link belongs to the word.
func wordAt(s string, i int) (end int, form shape) {
	switch b := s[i]; {
	case b == '[':
		return i + redaction.PlaceholderLen(s[i:]), isPlaceholder
	case (b == '#' || b == '$') && isDigit(at(s, i+1)):
		i, form = i+1, hasJoiner
	case !isWordByte(b):
		return i, 0
	}
	for {
		for i < len(s) && isWordByte(s[i]) {
			form |= shapes[s[i]]
			i++
		}
		if at(s, i) == ' ' {
			return i, form
		}
		if strings.HasPrefix(s[i:], "://") {
			return linkEnd(s, i), form | hasJoiner | hasUnderscore
		}
		if !joins(s, i) {
			return i, form
		}
		i, form = i+1, form|hasJoiner
	}
}

func joins(s string, i int) bool {
	next := at(s, i+1)
	switch at(s, i) {
	case '-', '/', '@':
		return isWordByte(next)
	case '.':
		return shapes[next]&(hasLower|hasDigit) != 0
	case ',', ':':
		return isDigit(s[i-1]) && isDigit(next)
	}
	return false
}

func linkEnd(s string, i int) int {
	end := i
	for end < len(s) && s[end] > ' ' && s[end] < 0x7f && !strings.ContainsRune(`"<>[]()\`, rune(s[end])) {
		end++
	}
	return i + max(1, len(strings.TrimRight(s[i:end], ".,;!?'")))
}

// isIdentifier recognises order and booking numbers, user ids, links,
// placeholders, and longer numbers such as amounts and dates in figures.
func isIdentifier(s string, start, end int, form shape) bool {
	word := s[start:end]
	switch {
	case form&^hasJoiner == hasLower && !strings.Contains(word, "@"), len(word) < 3, len(word) > maxIdentifierBytes:
		return false
	case form == isPlaceholder:
		return true
	case form&hasDigit == 0:
		if form&^hasJoiner == hasUpper {
			return isCapitalCode(s, start, end)
		}
		return form&hasUnderscore != 0 && word[0] != '_' || form&hasJoiner != 0 && strings.Contains(word, "@")
	case form == hasDigit:
		return len(word) >= minDigits
	}
	return !isOrdinaryWithDigit(word)
}

// isCapitalCode tells a booking code of letters alone from shouting, by the
// words beside it.
func isCapitalCode(s string, start, end int) bool {
	const shortest, longest = 5, 12
	if end-start < shortest || end-start > longest {
		return false
	}
	isShouted := func(word string) bool {
		return len(word) > 1 && strings.Trim(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" && word != "ID" && word != "PNR"
	}
	before := strings.TrimSuffix(s[max(0, start-longest):start], " ")
	after := strings.TrimPrefix(s[end:min(len(s), end+longest)], " ")
	before = before[strings.LastIndexByte(before, ' ')+1:]
	after, _, _ = strings.Cut(after, " ")
	return !isShouted(before) && !isShouted(strings.TrimRight(after, ".,!?"))
}

// isOrdinaryWithDigit knows ordinals, hours, and the Indonesian habit of
// writing a doubled word with a 2 (kira2, anak2).
func isOrdinaryWithDigit(word string) bool {
	if stem, doubled := strings.CutSuffix(word, "2"); doubled && strings.Trim(stem, "abcdefghijklmnopqrstuvwxyz") == "" {
		return true
	}
	switch suffix := strings.TrimLeft(word, "0123456789"); suffix {
	case "st", "nd", "rd", "th", "am", "pm", "AM", "PM":
		return len(word)-len(suffix) <= 2
	}
	return false
}

// isPriceOrTime marks figures that mean little outside their sentence.
func isPriceOrTime(word string) bool {
	figures := strings.TrimPrefix(strings.TrimPrefix(word, "$"), "Rp")
	return strings.Trim(figures, "0123456789.,:") == "" && (figures != word || strings.ContainsAny(word, ".,:"))
}
