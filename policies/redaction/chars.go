package redaction

import (
	"strings"
	"unicode/utf8"
)

// charset is a set of ASCII character classes.
type charset uint8

const (
	lowers charset = 1 << iota
	uppers
	digits
	// joiners are the - and _ inside a key or a code.
	joiners

	letters = lowers | uppers
	alnums  = letters | digits
)

var charsets = func() (table [256]charset) {
	for b := range byte(26) {
		table['a'+b], table['A'+b], table['0'+b%10] = lowers, uppers, digits
	}
	table['-'], table['_'] = joiners, joiners
	return table
}()

func isLower(b byte) bool  { return charsets[b] == lowers }
func isUpper(b byte) bool  { return charsets[b] == uppers }
func isDigit(b byte) bool  { return charsets[b] == digits }
func isLetter(b byte) bool { return charsets[b]&letters != 0 }
func isAlnum(b byte) bool  { return charsets[b]&alnums != 0 }
func isHex(b byte) bool    { return isDigit(b) || (b|0x20)-'a' < 6 }

func isOneOf(b byte, set string) bool { return strings.IndexByte(set, b) >= 0 }

// at returns the byte at i, or 0 outside s.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// skip returns the end of the run of set at i, and the classes in it.
func skip(s string, i int, set charset) (end int, seen charset) {
	for i < len(s) && charsets[s[i]]&set != 0 {
		seen |= charsets[s[i]]
		i++
	}
	return i, seen
}

// maxWordLen bounds every look back over a word, which keeps the scan linear.
const maxWordLen = 64

// skipBack returns the start of the run of set that ends at end.
func skipBack(s string, end int, set charset) (start int, seen charset) {
	for start = end; start > max(0, end-maxWordLen) && charsets[s[start-1]]&set != 0; start-- {
		seen |= charsets[s[start-1]]
	}
	return start, seen
}

// skipSpace steps over one space, if there is one.
func skipSpace(s string, i int) int {
	if at(s, i) == ' ' {
		return i + 1
	}
	return i
}

// separatorOf returns the ASCII form of a character that groups digits, or 0.
// A number copied from a phone's contact list has no-break spaces and hyphens.
func separatorOf(r rune) byte {
	switch {
	case r == ' ', r == '-', r == '.', r == '(', r == ')':
		return byte(r)
	case r == '\u00a0', r == '\u202f', r == '\u2060', r == '\u3000', r >= '\u2002' && r <= '\u200d':
		return ' '
	case r == '_', r >= '\u2010' && r <= '\u2015', r == '\u2212', r == '\uff0d':
		return '-'
	}
	return 0
}

// digitAt reads an ASCII, full-width or Arabic digit and returns its ASCII
// form and its size, or a size of 0.
func digitAt(s string, i int) (digit byte, size int) {
	b := at(s, i)
	if isDigit(b) {
		return b, 1
	}
	if b < utf8.RuneSelf {
		return 0, 0
	}
	r, size := utf8.DecodeRuneInString(s[i:])
	for _, zero := range [...]rune{'０', '٠', '۰'} {
		if r >= zero && r <= zero+9 {
			return '0' + byte(r-zero), size
		}
	}
	return 0, 0
}
