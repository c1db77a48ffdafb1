package names

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/turnfold/turnfold/policies/embedding"
)

// Word is a word, a number or a punctuation mark.
type Word struct {
	Start, End int
	// Text is the word as written. It is "0" for a number, and "_" for a link, a code or a placeholder.
	Text string
}

// maxWordBytes is the length above which a run of letters is taken for a code.
const maxWordBytes = 40

// IsLetters reports whether the word could be part of a name at all.
func (w Word) IsLetters() bool {
	r, _ := utf8.DecodeRuneInString(w.Text)
	return unicode.IsLetter(r)
}

// IsCapitalized reports whether the word starts with a capital.
func (w Word) IsCapitalized() bool {
	r, _ := utf8.DecodeRuneInString(w.Text)
	return unicode.IsUpper(r)
}

// Split cuts a text into words.
func Split(text string) []Word {
	var all []Word
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		word := Word{i, i + size, text[i : i+size]}
		switch {
		case r == '\n' && len(all) > 0 && all[len(all)-1].Text != "\n":
		case unicode.IsSpace(r):
			i += size
			continue
		case isInWord(r), r == '@':
			word = wordAt(text, i)
		}
		all = append(all, word)
		i = word.End
	}
	return all
}

func isInWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '_'
}

func wordAt(text string, start int) Word {
	const longestTitle = 3 // Mrs.Smith is two words, and user.name one
	end, hasLetter, isCode := start, false, false
	for end < len(text) {
		r, size := utf8.DecodeRuneInString(text[end:])
		if !isInWord(r) {
			next, nextSize := utf8.DecodeRuneInString(text[end+size:])
			afterNext, _ := utf8.DecodeRuneInString(text[end+size+nextSize:])
			joinsName := r == '-' || (r == '\'' || r == '’') && unicode.IsLetter(afterNext) && end-start == 1
			joinsCode := r == '@' || (r == '.' || r == '/') && (isCode || end-start > longestTitle && unicode.IsLower(next))
			if strings.HasPrefix(text[end:], "://") {
				size, joinsCode = len("://"), true
			} else if !isInWord(next) || !joinsName && !joinsCode {
				break
			}
			isCode = isCode || joinsCode
		}
		hasLetter = hasLetter || unicode.IsLetter(r)
		isCode = isCode || r == '_' || unicode.IsDigit(r)
		end += size
	}
	end = max(end, start+1)
	switch {
	case !hasLetter:
		return Word{start, end, "0"}
	case isCode, end-start > maxWordBytes, strings.HasPrefix(text[end:], "()"):
		return Word{start, end, "_"}
	}
	return Word{start, end, text[start:end]}
}

// Features is what the network reads of one word.
type Features struct {
	// Identity is the row of the word itself, and Rows are those of its spelling and its place.
	Identity uint32
	Rows     []uint32
	Vector   embedding.Vector
}

// Casing says how much the capitals of a text can be trusted.
type Casing uint8

// CasingOf tells text in lower case, ordinary text, and text that is mostly in capitals apart.
func CasingOf(words []Word) Casing {
	const fewestToTell = 4
	letters, capitals := 0, 0
	for _, word := range words {
		if word.IsLetters() {
			letters++
		}
		if word.IsCapitalized() {
			capitals++
		}
	}
	switch {
	case capitals == 0:
		return 0
	case letters > fewestToTell && 4*capitals > 3*letters:
		return 2
	}
	return 1
}

func hash(kind byte, text string) uint32 {
	h := (2166136261 ^ uint32(kind)) * 16777619
	for i := range len(text) {
		h = (h ^ uint32(text[i])) * 16777619
	}
	return (h ^ h>>15) * 0x2c1b3c6d >> 8
}

func row(kind byte, text string) uint32 { return hash(kind, text) % Rows }

func rowOf(kind byte, values ...byte) uint32 { return row(kind, string(values)) }

// Read fills f for the word at position i, reusing f.Rows.
func (f *Features) Read(words []Word, i int, casing Casing, common *WordSet) {
	word := words[i]
	lower := strings.ToLower(word.Text)
	opens := i == 0 || strings.Contains(".!?\n\":", words[i-1].Text)
	var shape byte
	for bit, holds := range [...]bool{word.IsCapitalized(), len(lower) > 1 && word.Text == strings.ToUpper(lower), opens, word.IsLetters()} {
		if holds {
			shape |= 1 << bit
		}
	}
	f.Identity, f.Vector = row('w', lower), nil
	f.Rows = append(f.Rows[:0], rowOf('s', shape, byte(casing)), rowOf('n', byte(min(len(words), 8)), byte(min(i, 2))))
	if !word.IsLetters() {
		return
	}
	scanner := embedding.Scan(lower)
	scanner.Next()
	_, rarity := scanner.Sense()
	var isCommon byte
	if common.Has(lower) {
		isCommon = 1
	}
	f.Vector = embedding.Builtin().Vector(lower)
	f.Rows = append(f.Rows, rowOf('r', byte((rarity+1)/8), isCommon), rowOf('c', isCommon, shape, byte(casing)), rowOf('l', byte(min(len(lower), 14))))
	for n := 2; n <= min(4, len(lower)-1); n++ {
		f.Rows = append(f.Rows, row('e', lower[len(lower)-n:]), row('b', lower[:n]))
	}
	for at := 1; at+3 < len(lower); at++ {
		f.Rows = append(f.Rows, row('t', lower[at:at+3]))
	}
}

// WordSet is a Bloom filter of words in lower case.
type WordSet [1 << 16]byte

func bitsOf(word string) [3]uint32 {
	const size = 8 * uint32(len(WordSet{}))
	return [...]uint32{hash(1, word) % size, hash(2, word) % size, hash(3, word) % size}
}

// Add puts a word in the set.
func (s *WordSet) Add(word string) {
	for _, bit := range bitsOf(word) {
		s[bit/8] |= 1 << (bit % 8)
	}
}

// Has reports whether a word is in the set. It is wrong for under one in a thousand other words.
func (s *WordSet) Has(word string) bool {
	for _, bit := range bitsOf(word) {
		if s[bit/8]&(1<<(bit%8)) == 0 {
			return false
		}
	}
	return true
}
