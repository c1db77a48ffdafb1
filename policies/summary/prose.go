package summary

import (
	"strings"
	"unicode"
)

// The word lists only choose what goes first when a record is out of room. They
// are English and Indonesian; in another language the next steps make the room.

func wordsOf(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

var (
	// Agreement, such as "ok" or "ya", is no small talk: it may be a decision.
	pleasantries = wordsOf(`hi hello hey thanks thank thx you so much very a lot good morning afternoon evening night bye goodbye cheers lol haha
		there again halo hallo hai pagi siang sore malam selamat terima kasih makasih mksh trims banyak permisi assalamualaikum
		kak kakak min mas mbak pak bu gan sis wkwk wkwkwk hehe hmm`)
	// binding words make a sentence a promise, a refusal, a condition or a report of something done.
	binding = wordsOf(`will ll shall not no never cannot t unable unless however but only must been
		akan nanti segera tidak tak nggak gak ga belum bukan jangan kecuali namun tapi tetapi hanya harus sudah udah telah`)
)

func lowerWords(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// isSmallTalk reports whether a text is nothing but greetings and thanks.
func isSmallTalk(text string) bool {
	const longest = 48
	if len(text) > longest {
		return false
	}
	words := lowerWords(text)
	for _, word := range words {
		if !pleasantries[word] {
			return false
		}
	}
	return len(words) > 0
}

// binds reports whether an assistant's text asks, promises, refuses or gives a figure.
func binds(text string) bool {
	if strings.ContainsAny(text, "?？0123456789") {
		return true
	}
	for range identifiers(text) {
		return true
	}
	for _, word := range lowerWords(text) {
		if binding[word] {
			return true
		}
	}
	return false
}

// withoutProse keeps an answer's first sentence and those that bind, and marks the gaps.
func withoutProse(text string) string {
	var out strings.Builder
	inGap := false
	for rest := text; rest != ""; {
		end := sentenceEnd(rest)
		switch sentence := rest[:end]; {
		case len(rest) == len(text) || binds(sentence):
			out.WriteString(sentence)
			inGap = false
		case !inGap:
			out.WriteString(gap[1:])
			inGap = true
		}
		rest = rest[end:]
	}
	return strings.TrimSpace(out.String())
}

// sentenceEnd returns where the second sentence starts. A list stays with the
// sentence that introduces it, whose "not" may govern every item.
func sentenceEnd(text string) int {
	const shortestWord = 4 // or it may be an abbreviation
	for i := 1; i < len(text)-1; i++ {
		switch {
		case text[i] == ':' && strings.HasPrefix(text[i+1:], lineBreak):
			return len(text)
		case text[i+1] != ' ':
		case text[i] == '!', text[i] == '?', text[i] == '.' && i-strings.LastIndexByte(text[:i], ' ') > shortestWord:
			return i + 2
		}
	}
	return len(text)
}
