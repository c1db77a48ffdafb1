package redaction

import (
	"strings"
)

// maxLabelDistance is how many words may stand between a label and its date or passport number.
const maxLabelDistance = 6

var months = setOf(`january february march april may june july august september october november december
	januari februari pebruari maret mei juni juli agustus oktober nopember desember
	jan feb mar apr jun jul aug agu agt ags agust sep sept oct okt nov nop dec des`)

// birthDateNear looks for the date that the word from start to end labels.
func (s *scanner) birthDateNear(start, end int, c cue) {
	previous := token{text: s.text[start:end], end: end}
	if strings.EqualFold(previous.text, "ulang") { // only "ulang tahun" is a birthday
		previous = tokenAfter(s.text, end)
		if !strings.HasPrefix(strings.ToLower(previous.text), "tahun") {
			return
		}
	}
	isBirthday := c&birthCue == 0
	for range maxLabelDistance {
		t := tokenAfter(s.text, previous.end)
		if endsSentence(previous, t) && (previous.end != end || t.text == "") { // the label may be abbreviated
			break
		}
		if dateEnd, hasYear := readDate(s.text, t, true); dateEnd > 0 {
			if hasYear || !isBirthday {
				s.add(t.start, dateEnd, BirthDate)
			}
			return
		}
		// "born in Bandung on" may have any words, but "birthday party on" is another date.
		word := cueOf(t.text)
		if word&(keepCues|personalCues|birthCue) != 0 || isBirthday && word&(filler|link) == 0 && !strings.EqualFold(t.text, "on") && word&accountCue == 0 ||
			lookUp(otherEvents, t.text) {
			break
		}
		previous = t
	}
	s.birthDateBefore(start)
}

// otherEvents show that a date near "birth" is not the day of the birth.
var otherEvents = setOf(`certificate control appointment due expires moved akta akte batin pindah jadwal`)

// birthDateBefore finds the date in "12/03/1990 is my date of birth".
func (s *scanner) birthDateBefore(label int) {
	isLinked := false
	t := token{start: label}
	for range maxLabelDistance + 2 {
		t = tokenBefore(s.text, t.start)
		if t.gap > commaGap {
			return
		}
		isLinked = isLinked || cueOf(t.text)&link != 0 || strings.EqualFold(t.text, "itu")
		if end, hasYear := readDate(s.text, t, false); hasYear && isLinked && cueOf(tokenAfter(s.text, end).text)&filler != 0 {
			s.add(t.start, end, BirthDate)
			return
		}
	}
}

// readDate returns the end of the date that starts with t, or 0. Six or eight
// digits in a row count only if isLabelled.
func readDate(text string, t token, isLabelled bool) (end int, hasYear bool) {
	const maxParts = 3
	var (
		numbers  [maxParts][]byte
		count    int
		hasMonth bool
	)
	// A date is up to three numbers and month names, however they are joined.
	i := t.start
	for parts := 0; parts < maxParts; parts++ {
		set := letters
		if isDigit(at(text, i)) {
			set = digits
		}
		partEnd, _ := skip(text[:min(len(text), i+maxCueLen)], i, set)
		part := text[i:partEnd]
		if isDigit(at(part, 0)) && (parts < 2 || at(text, partEnd) != ':' && cueAfter(text, partEnd)&unit == 0) {
			numbers[count] = []byte(part)
			count++
		} else if hasMonth || !lookUp(months, part) {
			break
		} else {
			hasMonth = true
		}
		end = skipOrdinal(text, partEnd)
		i = skipDateGap(text, end)
	}
	a, b, c := numbers[0], numbers[1], numbers[2]
	isDay := func(digits []byte) bool { return len(digits) <= 2 && valueOf(digits) >= 1 && valueOf(digits) <= 31 }
	switch {
	case hasMonth && count == 2 && (isDay(a) && isBirthYear(b) || isYear(a) && isDay(b)):
		return end, true
	case hasMonth && count == 1 && isDay(a):
		return end, false
	case hasMonth:
	case count == 3 && (isDate(a, b, c) || isBirthYear(c) && isDate(anyYear, a, b)):
		return end, true
	case isLabelled && t.isDigits(8, 8) && (isDate(a[:4], a[4:6], a[6:]) || isDate(a[4:], a[:2], a[2:4])),
		isLabelled && t.isDigits(6, 6) && isDate(anyYear, a[:2], a[2:4]):
		return t.end, true
	}
	return 0, false
}

var anyYear = []byte("2000")

func isBirthYear(digits []byte) bool { return len(digits) == 2 || isYear(digits) }

// skipOrdinal steps over the "th" of "12th".
func skipOrdinal(text string, i int) int {
	end, _ := skip(text[:min(len(text), i+3)], i, letters)
	if isOrdinalSuffix(text[i:end]) {
		return end
	}
	return i
}

func isOrdinalSuffix(word string) bool {
	return len(word) == 2 && (strings.EqualFold(word, "st") || strings.EqualFold(word, "nd") || strings.EqualFold(word, "rd") || strings.EqualFold(word, "th"))
}

// skipDateGap steps over what joins two parts of a date.
func skipDateGap(text string, i int) int {
	if strings.HasPrefix(text[i:], " of ") {
		return i + len(" of ")
	}
	for limit := i + 3; i < limit && isOneOf(at(text, i), " ,./-"); {
		i++
	}
	return i
}
