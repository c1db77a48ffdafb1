package redaction

import "strings"

// lookUp finds a word of ASCII letters in any case.
func lookUp[V any](table map[string]V, word string) (value V) {
	var lower [maxCueLen]byte
	if len(word) > len(lower) {
		return value
	}
	for i := range len(word) {
		lower[i] = word[i] | 0x20
	}
	return table[string(lower[:len(word)])]
}

func setOf(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// tableOf maps each word of the lists to the union of the flags that list it.
func tableOf[Flags ~uint16 | ~uint32](lists map[Flags]string) map[string]Flags {
	table := map[string]Flags{}
	for flags, list := range lists {
		for word := range strings.FieldsSeq(list) {
			table[word] |= flags
		}
	}
	return table
}

// wordFilter rules out most words that are not in a set, far quicker than a map.
// It goes by a word's length and its first two and last letters.
type wordFilter [1024]uint64

func filterBit(word string) (index int, bit uint64) {
	return int(word[0]&31)<<5 | int(word[1]&31), 1 << ((int(word[len(word)-1]&31) + 11*len(word)) & 63)
}

func (f *wordFilter) add(word string) {
	index, bit := filterBit(word)
	f[index] |= bit
}

func (f *wordFilter) mayHave(word string) bool {
	if len(word) < 2 {
		return false
	}
	index, bit := filterBit(word)
	return f[index]&bit != 0
}
