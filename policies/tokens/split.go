package tokens

import (
	"unicode"
	"unicode/utf8"
)

// class is what the encodings' split patterns ask about a character.
type class uint8

const (
	upper    class = 1 << iota // Lu, Lt
	lower                      // Ll
	caseless                   // Lm, Lo
	mark                       // M
	number                     // N
	newline                    // CR, LF
	space                      // any other white space
	symbol                     // everything else

	letter = upper | lower | caseless
)

var asciiClasses = func() (classes [utf8.RuneSelf]class) {
	for r := range classes {
		classes[r] = classOf(rune(r))
	}
	return classes
}()

func classOf(r rune) class {
	switch {
	case unicode.IsLetter(r):
		if unicode.IsLower(r) {
			return lower
		}
		if unicode.IsUpper(r) || unicode.IsTitle(r) {
			return upper
		}
		return caseless
	case r == '\r' || r == '\n':
		return newline
	case unicode.IsSpace(r):
		return space
	case unicode.IsMark(r):
		return mark
	case unicode.IsNumber(r):
		return number
	}
	return symbol
}

// classAt returns the class of the character at i and where the next one
// starts. The end of the text has no class.
func classAt(s string, i int) (class, int) {
	if i >= len(s) {
		return 0, i
	}
	if b := s[i]; b < utf8.RuneSelf {
		return asciiClasses[b], i + 1
	}
	r, size := utf8.DecodeRuneInString(s[i:])
	return classOf(r), i + size
}

// skip returns the end of the run of characters of the given classes at i.
func skip(s string, i int, classes class) int {
	for i < len(s) {
		if b := s[i]; b < utf8.RuneSelf {
			if asciiClasses[b]&classes == 0 {
				break
			}
			i++
			continue
		}
		c, next := classAt(s, i)
		if c&classes == 0 {
			break
		}
		i = next
	}
	return i
}

// o200kPieceLen splits words where lower case turns to upper case, and keeps
// marks and a contraction with their word.
func o200kPieceLen(s string) int {
	c, next := classAt(s, 0)
	i := 0
	if c&(space|symbol) != 0 {
		i = next
		c, next = classAt(s, i)
	}
	if c&(letter|mark) == 0 {
		return nonWordLen(s, true)
	}
	lastCaseless := 0
	for c&(upper|caseless|mark) != 0 {
		if c != upper {
			lastCaseless = next
		}
		i = next
		c, next = classAt(s, i)
	}
	switch {
	case c == lower:
		i = skip(s, next, lower|caseless|mark)
	case lastCaseless > 0:
		i = lastCaseless // the capitals after it open the next word
	}
	if i < len(s) && s[i] == '\'' {
		i += contractionLen(s[i:])
	}
	return i
}

// cl100kPieceLen takes a contraction or a run of letters as a piece.
func cl100kPieceLen(s string) int {
	if s[0] == '\'' {
		if n := contractionLen(s); n > 0 {
			return n
		}
	}
	if c, next := classAt(s, 0); c&(number|newline) == 0 {
		if end := skip(s, next, letter); end > next || c&letter != 0 {
			return end
		}
	}
	return nonWordLen(s, false)
}

// contractionLen measures 's, 't, 'm, 'd, 're, 've or 'll in any letter case,
// in a text that starts with an apostrophe.
func contractionLen(s string) int {
	if len(s) < 2 {
		return 0
	}
	first := s[1] | 0x20
	if first == 's' || first == 't' || first == 'm' || first == 'd' {
		return 2
	}
	if len(s) < 3 {
		return 0
	}
	second := s[2] | 0x20
	if (first == 'r' || first == 'v') && second == 'e' || first == 'l' && second == 'l' || s[1:3] == "ſ" {
		return 3
	}
	return 0
}

// nonWordLen measures up to three digits, a run of symbols with the line ends
// (and for o200k_base the slashes) that follow it, or white space.
func nonWordLen(s string, trailingSlashes bool) int {
	c, next := classAt(s, 0)
	if c == number {
		for range 2 {
			if c, after := classAt(s, next); c == number {
				next = after
			}
		}
		return next
	}
	start := 0
	if s[0] == ' ' {
		start = 1
	}
	end := skip(s, start, symbol|mark)
	if end == start {
		return whiteSpaceLen(s)
	}
	for end < len(s) && (s[end] == '\r' || s[end] == '\n' || s[end] == '/' && trailingSlashes) {
		end++
	}
	return end
}

// whiteSpaceLen runs to the last line end, or else leaves the last space to
// the word that follows.
func whiteSpaceLen(s string) int {
	last, end, lineEnd := 0, 0, 0
	for c, next := classAt(s, 0); c&(space|newline) != 0; c, next = classAt(s, end) {
		last, end = end, next
		if c == newline {
			lineEnd = end
		}
	}
	switch {
	case lineEnd > 0:
		return lineEnd
	case last > 0 && end < len(s):
		return last
	}
	return end
}
