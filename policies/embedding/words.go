package embedding

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxWordRunes cuts longer runs of letters, as in scripts without spaces, into several words.
const maxWordRunes = 48

// Key identifies a word: FNV-1a over its lower-case code points.
type Key uint64

const wordSeed Key = 14695981039346656037

func (k Key) add(r rune) Key { return (k ^ Key(r)) * 1099511628211 }

// Mixed spreads the key over all 64 bits, for use as an index.
func (k Key) Mixed() uint64 {
	x := (uint64(k) ^ uint64(k)>>32) * 0x9E3779B97F4A7C15
	return x ^ x>>29
}

func keyOf(runes []rune) Key {
	key := wordSeed
	for _, r := range runes {
		key = key.add(r)
	}
	return key
}

// KeyOf returns the key of a lower-case word.
func KeyOf(word string) Key { return keyOf([]rune(word)) }

// Word is a run of letters and digits, or a single other visible character.
type Word struct {
	Key        Key
	Start, End int  // byte offsets in the text
	Digits     int  // how many of its characters are digits
	Letters    int  // how many are letters
	Mark       rune // the character, if it is neither
}

// Scanner splits a text into words as the built-in model sees them, without allocating.
// A caller may skip text by raising End.
type Scanner struct {
	Word
	text  string
	runes [maxWordRunes]rune
}

// Scan starts on the first MaxTextBytes of text.
func Scan(text string) Scanner { return Scanner{text: head(text)} }

func (s *Scanner) spelling() []rune { return s.runes[:s.Digits+s.Letters] }

// Unspaced reports whether the current word is in a script such as Thai or Chinese, where one run of
// letters holds many words.
func (s *Scanner) Unspaced() bool {
	return s.runes[0] >= 0x2E80 || s.runes[0] >= 0xE00 && s.runes[0] < 0x10A0
}

// Next moves to the next word and reports whether there is one.
func (s *Scanner) Next() bool {
	text, at := s.text, s.End
	key, start, n, digits := wordSeed, at, 0, 0
scan:
	for at < len(text) && n < maxWordRunes {
		r, size := rune(text[at]), 1
		if lower := r | 0x20; lower >= 'a' && lower <= 'z' {
			r = lower
		} else {
			var kind runeKind
			r, size, kind = classify(text[at:])
			switch {
			case kind == digit:
				digits++
			case kind == letter:
			case n > 0 && kind == silent:
				at += size
				continue
			case n > 0:
				break scan
			case kind == mark:
				s.Word = Word{Key: key.add(r), Start: at, End: at + size, Mark: r}
				return true
			default:
				at += size
				start = at
				continue
			}
		}
		key, s.runes[n] = key.add(r), r
		n++
		at += size
	}
	s.Word = Word{Key: key, Start: start, End: at, Digits: digits, Letters: n - digits}
	return n > 0
}

type runeKind uint8

const (
	space runeKind = iota
	letter
	digit
	mark
	silent // apostrophes, accents and invisible characters: "don't" is "dont"
)

// classify reads the first character of text, in lower case and without its accent.
func classify(text string) (r rune, size int, kind runeKind) {
	switch c := rune(text[0]); {
	case c <= ' ':
		return c, 1, space
	case c >= '0' && c <= '9':
		return c, 1, digit
	case c == '\'':
		return c, 1, silent
	case c < utf8.RuneSelf:
		return c, 1, mark
	}
	r, size = utf8.DecodeRuneInString(text)
	switch {
	case r >= '！' && r <= '～':
		r -= '！' - '!'
	case r < 0x530 || r >= 0x1E00 && r < 0x2000: // Latin, Greek and Cyrillic
		if parts := norm.NFD.PropertiesString(text).Decomposition(); parts != nil {
			r, _ = utf8.DecodeRune(parts)
		}
	}
	switch {
	case r == '’' || r >= 0x300 && r < 0x370 || r >= 0xFE00 && r < 0xFE10:
		return r, size, silent
	case unicode.IsLetter(r) || unicode.IsMark(r):
		return unicode.ToLower(r), size, letter
	case unicode.IsDigit(r):
		return r, size, digit
	case unicode.IsSpace(r) || r == utf8.RuneError:
		return r, size, space
	case unicode.Is(unicode.Cf, r):
		return r, size, silent
	}
	return r, size, mark
}
