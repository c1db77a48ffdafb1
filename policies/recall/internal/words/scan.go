// Package words cuts English and Indonesian chat text into the terms that
// long-term memory is searched by. Other languages are cut into rough stems, or
// into pairs of characters where the script has no spaces.
package words

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/policies/redaction"
)

// Term identifies a stem. Inflections of one word share it.
type Term uint32

// Word is one word of a text.
type Word struct {
	Text  string
	Term  Term
	Class Class
	Role  Role
	// Rarity is how rare the word is in chat, up to embedding.MaxRarity.
	Rarity uint8
	// Opens is set on the first word of a sentence.
	Opens bool
	// Asks is set on the words of a question.
	Asks bool
	// IsImplied is set on the words that a placeholder's kind adds to the text.
	IsImplied bool
}

// Named reports whether the word is written as a name: with a capital that
// the start of a sentence does not explain.
func (w Word) Named() bool {
	r, _ := utf8.DecodeRuneInString(w.Text)
	return !w.Opens && unicode.IsUpper(r) || r == '[' && redaction.KindOf(w.Text) == redaction.Name
}

// IsFirstPerson reports whether the word is "I" or "my", or has Indonesian's -ku attached.
func (w Word) IsFirstPerson() bool {
	return w.Class == Self || len(w.Text) > len("suku") && strings.HasSuffix(w.Text, "ku")
}

const (
	hashSeed  = 14695981039346656037
	hashPrime = 1099511628211
)

// Mix adds a value to a running hash.
func Mix(hash, value uint64) uint64 {
	hash = (hash ^ value) * 0x9e3779b97f4a7c15
	return hash ^ hash>>32
}

// lowerASCII maps a letter or digit to its lower case and any other byte to 0.
var lowerASCII = func() (table [256]byte) {
	for c := byte('0'); c <= '9'; c++ {
		table[c] = c
	}
	for c := byte('a'); c <= 'z'; c++ {
		table[c], table[c-'a'+'A'] = c, c
	}
	return table
}()

// Scan appends the words of text to dst. It also returns a hash of the wording,
// which ignores letter case, spacing, articles, interjections and the
// punctuation between words, and nothing else: texts that differ in a number, a
// negation, a symbol or the order of their words differ in it.
func Scan(dst []Word, text string) (all []Word, wording uint64) {
	first := len(dst)
	sentence, clause := first, first
	for i := 0; i < len(text); {
		if text[i] == ' ' {
			i++
			continue
		}
		if text[i] == '[' || text[i] == '(' {
			if token, kindWords := placeholderAt(text[i:]); token != "" {
				dst = appendPlaceholder(dst, token, kindWords, len(dst) == sentence)
				wording = Mix(wording, xxhash.Sum64String(token))
				i += len(token)
				continue
			}
		}
		end, next, hash := wordAt(text, i)
		if end > i {
			word := Word{Text: text[i:end], Opens: len(dst) == sentence}
			word.lookUp(hash)
			if negated(text[end:]) {
				word.Class = Stop
			}
			if word.Class != Noise {
				wording = Mix(wording, hash)
			}
			dst = append(dst, word)
			i = next
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		inNumber := i > 0 && i+size < len(text) && isDigit(text[i-1]) && isDigit(text[i+size])
		switch {
		case inNumber:
			wording = Mix(wording, uint64(r))
		case r == '?' || r == '？' || r == '؟':
			if tells(dst[sentence:max(sentence, clause)]) {
				sentence = clause
			}
			markQuestion(dst[sentence:])
			sentence = len(dst)
			wording = Mix(wording, '?')
		case r == '.' || r == '!' || r == '\n' || r == '。' || r == '！':
			sentence = len(dst)
		case r == ',':
			clause = len(dst)
		case r != '\'' && r != '’' && r != '"' && !unicode.IsSpace(r):
			wording = Mix(wording, uint64(r))
		}
		i += size
	}
	if unmarkedQuestion(dst[sentence:]) {
		markQuestion(dst[sentence:])
	}
	settleCourtesy(dst[first:])
	return dst, wording
}

// settleCourtesy makes content of words such as "morning" if the text has other
// content, or asks about its speaker. In "good morning, admin" they stay what they are.
func settleCourtesy(text []Word) {
	if !slices.ContainsFunc(text, func(w Word) bool { return w.Class == Content || w.Asks && w.Class == Self && text[0].interrogative() }) {
		return
	}
	for i := range text {
		if text[i].Class == Courtesy {
			text[i].Class = Content
		}
	}
}

func (w Word) interrogative() bool { return w.Class == Question || w.Class == When }

// tells reports whether the clauses before a question's last comma are a
// statement, as in "my parcel is late, can you check?".
func tells(lead []Word) bool {
	return len(lead) >= 3 && !slices.ContainsFunc(lead, Word.interrogative)
}

// unmarkedQuestion recognizes a short question typed without its mark. English
// starts with the question word, and Indonesian often ends with it.
func unmarkedQuestion(sentence []Word) bool {
	n := len(sentence)
	if n < 2 || n > 10 {
		return false
	}
	return sentence[0].interrogative() || sentence[n-1].interrogative() || sentence[n-2].interrogative() && sentence[n-1].Class != Content
}

func markQuestion(question []Word) {
	for i := range question {
		question[i].Asks = true
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// negated reports whether rest begins with the 't of "won't" or "haven't",
// whose first halves would otherwise pass for content.
func negated(rest string) bool {
	if len(rest) < 2 || rest[0] == ' ' {
		return false
	}
	return rest[:2] == "'t" || len(rest) >= 4 && rest[:4] == "’t"
}

// wordAt returns the end of the word at start (start itself if there is none),
// where to look for the next, and the hash of the word in lower case.
func wordAt(text string, start int) (end, next int, hash uint64) {
	hash = hashSeed
	for end = start; end < len(text); {
		if c := lowerASCII[text[end]]; c != 0 {
			hash = (hash ^ uint64(c)) * hashPrime
			end++
			continue
		}
		if text[end] < utf8.RuneSelf {
			break
		}
		r, size := utf8.DecodeRuneInString(text[end:])
		if unspaced(r) {
			if end > start {
				break
			}
			return pairAt(text, start)
		}
		if !unicode.IsLetter(r) && !unicode.IsNumber(r) && (end == start || !unicode.IsMark(r)) {
			break
		}
		hash = (hash ^ uint64(unicode.ToLower(r))) * hashPrime
		end += size
	}
	return end, end, hash
}

// pairAt is wordAt for scripts without spaces, where overlapping pairs of
// characters stand in for words.
func pairAt(text string, start int) (end, next int, hash uint64) {
	first, size := utf8.DecodeRuneInString(text[start:])
	next = start + size
	second, size := utf8.DecodeRuneInString(text[next:])
	if !unspaced(second) {
		return next, next, Mix(hashSeed, uint64(first))
	}
	end = next + size
	if third, _ := utf8.DecodeRuneInString(text[end:]); !unspaced(third) {
		next = end
	}
	return end, next, Mix(Mix(hashSeed, uint64(first)), uint64(second))
}

func unspaced(r rune) bool {
	return r >= 0x0e00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}
