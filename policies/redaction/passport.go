package redaction

import "strings"

// passportNear looks for the number that the word from start to end labels.
func (s *scanner) passportNear(start, end int) {
	previous := token{text: s.text[start:end], end: end}
	for range maxLabelDistance {
		t := tokenAfter(s.text, previous.end)
		if endsSentence(previous, t) || cueOf(t.text)&(keepCues|personalCues) != 0 {
			break
		}
		if numberEnd := passportEnd(s.text, t); numberEnd > 0 {
			s.add(t.start, numberEnd, Passport)
			return
		}
		previous = t
	}
	// "C1234567 is my passport number"
	t := tokenBefore(s.text, start)
	for words := 0; words < 3 && cueOf(t.text)&filler != 0; words++ {
		t = tokenBefore(s.text, t.start)
		if t.gap == spaceGap && !t.isNumber() && passportEnd(s.text, t) == t.end && t.text != "" && !s.contextBefore(t.start).calls(keepCues) {
			s.add(t.start, t.end, Passport)
		}
	}
}

// passportEnd returns the end of the passport number that starts with t, or 0.
// That is six to nine letters and digits, mostly digits, perhaps with a space after the letters.
func passportEnd(text string, t token) int {
	const shortest, longest, fewestDigits = 6, 9, 5
	if next := tokenAfter(text, t.end); len(t.text) <= 2 && t.isCapitalized() && cueOf(t.text)&filler == 0 && next.gap == spaceGap && next.isDigits(6, 8) {
		return next.end
	}
	end, seen := skip(t.text, 0, alnums)
	count := 0
	for i := range end {
		if isDigit(t.text[i]) {
			count++
		}
	}
	isAmount := seen == digits && (strings.HasSuffix(t.text, "000") || end < 8) || strings.HasPrefix(strings.ToLower(t.text), "rp")
	if end < len(t.text) || end < shortest || end > longest || isAmount || count < fewestDigits && (end < longest || count < 3 || seen&lowers != 0) {
		return 0
	}
	return t.end
}
