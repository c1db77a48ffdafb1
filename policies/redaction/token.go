package redaction

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// token is a word or a number, for the detectors that read several in a row.
type token struct {
	text       string
	start, end int
	// gap is what parts it from the token that the reader came from.
	gap gap
}

// gap is what stands between two tokens, from the weakest to the strongest break.
type gap uint8

const (
	spaceGap gap = iota
	// stopGap is a full stop, which may also close an abbreviation.
	stopGap
	commaGap
	lineGap
	// hardGap ends any value: the end of the text, a question mark, a placeholder.
	hardGap
)

const maxGapBytes = 8

func (t token) isNumber() bool { return isDigit(at(t.text, 0)) }

func (t token) hasDigit() bool { return strings.ContainsAny(t.text, "0123456789") }

func (t token) isCapitalized() bool {
	r, _ := utf8.DecodeRuneInString(t.text)
	return unicode.IsUpper(r)
}

// isDigits reports whether the token is nothing but fewest to most digits.
func (t token) isDigits(fewest, most int) bool {
	end, _ := skip(t.text, 0, digits)
	return end == len(t.text) && end >= fewest && end <= most
}

func isWordRune(r rune) bool {
	return r < utf8.RuneSelf && isAlnum(byte(r)) || r >= utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsMark(r))
}

// joinsWord reports whether the byte at i holds one token together, as in 12/3, B-12 and O'Neil.
func joinsWord(text string, i int) bool {
	before, after := at(text, i-1), at(text, i+1)
	switch at(text, i) {
	case '-', '\'':
		return isAlnum(before) && isAlnum(after)
	case '/':
		return isAlnum(before) && isDigit(after)
	case '.', ':', ',':
		return isDigit(before) && isDigit(after)
	}
	return false
}

func gapOf(r rune) gap {
	switch r {
	case ' ', '\t', '\u00a0', ':', '#', '/', '-', '–', '*', '\'', '’', '=', '>', '_':
		return spaceGap
	case '.':
		return stopGap
	case ',', '(', ')', '"':
		return commaGap
	case '\n', '\r':
		return lineGap
	}
	return hardGap
}

// tokenAfter returns the first token at or after i. Its text is empty if a hardGap comes first.
func tokenAfter(text string, i int) token {
	t := token{start: i}
	for {
		r, size := utf8.DecodeRuneInString(text[t.start:])
		if isWordRune(r) {
			break
		}
		t.gap = max(t.gap, gapOf(r))
		if t.gap == hardGap || t.start-i >= maxGapBytes {
			return token{start: i, end: i, gap: hardGap}
		}
		t.start += size
	}
	for t.end = t.start; t.end-t.start < maxWordLen; {
		r, size := utf8.DecodeRuneInString(text[t.end:])
		if !isWordRune(r) && !joinsWord(text, t.end) {
			break
		}
		t.end += size
	}
	t.text = text[t.start:t.end]
	return t
}

// tokenBefore is tokenAfter for the last token that ends at or before i.
func tokenBefore(text string, i int) token {
	t := token{end: i}
	for {
		r, size := utf8.DecodeLastRuneInString(text[:t.end])
		if isWordRune(r) {
			break
		}
		t.gap = max(t.gap, gapOf(r))
		if t.gap == hardGap || i-t.end >= maxGapBytes {
			return token{start: i, end: i, gap: hardGap}
		}
		t.end -= size
	}
	for t.start = t.end; t.end-t.start < maxWordLen; {
		r, size := utf8.DecodeLastRuneInString(text[:t.start])
		if !isWordRune(r) && !joinsWord(text, t.start-1) {
			break
		}
		t.start -= size
	}
	t.text = text[t.start:t.end]
	return t
}

// endsSentence reports whether the gap between two tokens is the end of a sentence.
func endsSentence(before, after token) bool {
	const longestAbbreviation = 4
	return after.gap == hardGap || after.gap == stopGap && len(before.text) > longestAbbreviation
}
