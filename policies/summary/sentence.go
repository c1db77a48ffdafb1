package summary

import "strings"

// maxSentenceBytes is where a sentence that runs on is broken, between words.
const maxSentenceBytes = 240

type sentence struct {
	text  string
	cues  cue
	words int
}

// nextSentence reads the first sentence of text, and calls found with each
// identifier in it. A sentence never holds a line break, so no message can
// forge a line of the summary.
func nextSentence(text string, found func(identifier string)) (s sentence, rest string) {
	i := 0
	for i < len(text) {
		if text[i] == ' ' {
			if i >= maxSentenceBytes {
				break
			}
			i++
			continue
		}
		if end, form := wordAt(text, i); end > i {
			if end-i > maxSentenceBytes {
				return s.of(text[:i]), text[end:] // encoded data, not prose
			}
			if isIdentifier(text, i, end, form) {
				s.cues |= identifier
				found(text[i:end])
			}
			s.note(text, i, end, form)
			i = end
			continue
		}
		if n := lineBreakLen(text[i:]); n > 0 {
			return s.of(text[:i]), text[i+n:]
		}
		if i >= maxSentenceBytes+maxIdentifierBytes && text[i]&0xc0 != 0x80 {
			break // a script without spaces
		}
		if text[i] == '?' {
			s.cues |= question
		}
		i++
		if endsSentence(text, i) || i >= 2*maxSentenceBytes {
			break
		}
	}
	return s.of(text[:i]), text[i:]
}

// of sets the text, without the bullet or heading mark before it.
func (s sentence) of(text string) sentence {
	s.text = strings.TrimSpace(text)
	for _, bullet := range [...]string{"- ", "* ", "### "} {
		s.text = strings.TrimPrefix(s.text, bullet)
	}
	return s
}

// note records what the word from start to end says about the sentence.
func (s *sentence) note(text string, start, end int, form shape) {
	s.words++
	if form&hasDigit != 0 {
		if s.words == 1 && end-start == 1 && strings.HasPrefix(text[end:], ". ") {
			s.cues |= listItem
		} else {
			s.cues |= figure
		}
		return
	}
	c := cueOf(text[start:end])
	if before := text[:start]; text[start:end] == "like" && (strings.HasSuffix(before, "would ") || strings.HasSuffix(before, "'d ") || strings.HasSuffix(before, "’d ")) {
		c |= request
	}
	if c&opener != 0 && s.words <= 2 {
		c |= question
	}
	if c&month != 0 && (form&hasUpper != 0 && s.words > 1 || isDigit(at(text, start-2)) || isDigit(at(text, end+1))) {
		c |= date
	}
	s.cues |= c
}

func lineBreakLen(s string) int {
	switch {
	case s[0] < ' ' && s[0] != '\t':
		return 1
	case s[0] < 0x80:
		return 0
	case strings.HasPrefix(s, "\u0085"):
		return 2
	case strings.HasPrefix(s, "\u2028"), strings.HasPrefix(s, "\u2029"):
		return 3
	}
	return 0
}

// endsSentence reports whether the punctuation before i closes a sentence.
func endsSentence(text string, i int) bool {
	switch text[i-1] {
	case '?', '!':
		return at(text, i) == ' '
	case '.':
		start := i - 1
		for isWordByte(at(text, start-1)) {
			start--
		}
		word := text[start : i-1]
		// An initial or a list's number is no sentence.
		brief := len(word) == 1 && (!isDigit(word[0]) || start == 0)
		return at(text, i) == ' ' && !brief && cueOf(word)&abbreviation == 0
	}
	return text[i-1] >= 0x80 && strings.HasSuffix(text[:i], "。")
}
