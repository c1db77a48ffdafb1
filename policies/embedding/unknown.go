package embedding

import (
	"encoding/binary"
	"slices"
	"unicode"
)

// MaxRarity is the rarity of a word that the built-in model lacks.
const MaxRarity = 127

const (
	maxPieceRunes  = 12
	minStemRunes   = 3
	numberWeight   = 20
	spellingWeight = 70
)

// Endings and beginnings that chat adds to known words, Indonesian first. Trying none comes first.
var (
	endings    = runesOf("", "nya", "ny", "ku", "mu", "lah", "kah", "in", "kan", "an", "kannya", "annya", "innya", "i", "2", "2nya", "s", "es", "d", "ed", "ing")
	beginnings = runesOf("", "di", "ke", "ter", "ber", "se", "nge", "ku", "me")
)

func runesOf(words ...string) [][]rune {
	all := make([][]rune, len(words))
	for i, word := range words {
		all[i] = []rune(word)
	}
	return all
}

// Sense returns a number that the spellings of the current word share, such as "udh" and "sudah",
// and how rare the word is in chat, from 0 to MaxRarity.
func (s *Scanner) Sense() (sense Key, rarity int) {
	e := builtin.find(s.Key)
	if e == 0 && s.Mark == 0 {
		e = builtin.findStem(s.spelling())
	}
	if e == 0 {
		return s.Key, MaxRarity
	}
	return Key(e.row()), e.rarity()
}

// addUnknown handles a word that has no row. Whatever else is found, its spelling adds a direction
// of its own, so that two texts with the same name or code come out close.
func (t *table) addUnknown(sum *rowSum, word *Scanner) {
	if e := t.findStem(word.spelling()); e != 0 {
		sum.add(t.rowOf(e), e.weight())
		return
	}
	switch {
	case word.Letters == 0 && word.Digits < 5:
		addSpelling(sum, word.Key, numberWeight)
	case word.runes[0] < unicode.MaxLatin1 && word.Digits > 0:
		addSpelling(sum, word.Key, spellingWeight)
	default:
		t.addPieces(sum, word)
	}
}

// findStem looks for the word without stretched letters ("makasihhh") and without affixes.
func (t *table) findStem(word []rune) entry {
	if len(word) < minStemRunes || word[0] < 'a' || word[0] > 'z' {
		return 0
	}
	for _, beginning := range beginnings {
		if len(word) < len(beginning) || !slices.Equal(word[:len(beginning)], beginning) {
			continue
		}
		for _, ending := range endings {
			end := len(word) - len(ending)
			if end-len(beginning) < minStemRunes || !slices.Equal(word[end:], ending) {
				continue
			}
			if e := t.find(keyOf(word[len(beginning):end])); e != 0 {
				return e
			}
		}
	}
	var buffer [maxWordRunes]rune
	if short := slices.Compact(append(buffer[:0], word...)); len(short) < len(word) {
		return t.find(keyOf(short))
	}
	return 0
}

// addPieces covers the word with the longest known words, from the left.
func (t *table) addPieces(sum *rowSum, word *Scanner) {
	rest := word.spelling()
	length, shortest := len(rest), 1
	spaced := !word.Unspaced()
	if spaced {
		shortest = minStemRunes
		addSpelling(sum, word.Key, spellingWeight)
	}
	for len(rest) >= shortest {
		e, n := t.longestPrefix(rest, shortest)
		switch {
		case e != 0 && spaced: // a piece speaks for its share of the word
			sum.add(t.rowOf(e), e.weight()*uint64(n)/uint64(length))
		case e != 0:
			sum.add(t.rowOf(e), e.weight())
		case !spaced:
			addSpelling(sum, keyOf(rest[:min(2, len(rest))]), numberWeight)
		}
		rest = rest[n:]
	}
}

// longestPrefix returns the entry and its length, or no entry and 1.
func (t *table) longestPrefix(runes []rune, shortest int) (entry, int) {
	var keys [maxPieceRunes]Key
	n, key := min(len(runes), maxPieceRunes), wordSeed
	for i, r := range runes[:n] {
		key = key.add(r)
		keys[i] = key
	}
	for ; n >= shortest; n-- {
		if e := t.find(keys[n-1]); e != 0 {
			return e, n
		}
	}
	return 0, 1
}

func addSpelling(sum *rowSum, key Key, weight uint64) {
	var row [rowBytes]byte
	for i := 0; i < rowBytes; i += 8 {
		key = Key(key.add(1).Mixed())
		binary.LittleEndian.PutUint64(row[i:], uint64(key))
	}
	sum.add(string(row[:]), weight/2+1) // uniform values spread about twice as far as a row's
}
