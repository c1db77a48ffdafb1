package redaction

import "strings"

// This file decides where an address may start and whether there is enough
// evidence for it. addressReader finds where it ends.

const (
	maxHouseNumberLen = 6
	maxStreetWords    = 4
	// enoughEvidence is the sum that makes an address: see addressReader.evidence.
	enoughEvidence = 3
	// What the words before an address add to that sum.
	labelEvidence, deliveryEvidence = 2, 1
)

// addressNear looks for an address around a word of addressRoles.
func (s *scanner) addressNear(start int) {
	t := tokenAfter(s.text, start)
	r := roleOf(t)
	if joinsWord(s.text, start-1) || isOneOf(at(s.text, start-1), "_@") {
		return
	}
	switch {
	case r&addressLabel != 0:
		if (requestWord(tokenBefore(s.text, start).text)|requestWord(tokenAfter(s.text, t.end).text))&notPersonal == 0 {
			s.addressAfterLabel(t.end)
		}
	case strings.EqualFold(t.text, "box") && s.tryAddress(postOfficeStart(s.text, t), labelEvidence):
	case r&streetAfter != 0 && s.tryAddress(s.streetStart(t), 0):
	case r&(dwelling|district) != 0 && s.tryAddress(s.streetStartBeforeUnit(t), 0):
	case r&(streetBefore|dwelling|district) != 0:
		_ = s.tryAddress(s.houseNumberBefore(t), 0) || s.tryAddress(start, 0)
	}
}

// addressAtNumber looks for a street that no word for a street marks: "Hauptstraße 12",
// "Kenanga No. 5, Depok", or capitalized words and a number after "lives at".
func (s *scanner) addressAtNumber(start, end int) {
	if !isOneOf(at(s.text, start-1), " .\n") && start > 0 {
		return
	}
	number, before := token{text: s.text[start:end], start: start, end: end}, tokenBefore(s.text, start)
	first := start
	switch {
	case before.gap <= stopGap && before.isCapitalized() && isStreetWord(before):
		first = s.streetStart(number)
	case strings.EqualFold(before.text, "no") && before.start == 0:
		first = 0
	case strings.EqualFold(before.text, "no"):
		first = s.streetStart(before)
	case at(s.text, end) != ' ', start > 0 && !isUpper(at(s.text, end+1)):
		return
	}
	s.tryAddress(first, 0)
}

// addressAfterLabel reads the address that follows "my address is" or the like.
func (s *scanner) addressAfterLabel(i int) bool {
	const maxLeadWords = 6
	for range maxLeadWords {
		t := tokenAfter(s.text, i)
		if t.text == "" {
			break
		}
		if roleOf(t)&lead == 0 {
			return s.tryAddress(t.start, labelEvidence)
		}
		i = t.end
	}
	return false
}

// requestedAddress reads an answer or a JSON value that should be an address.
func (s *scanner) requestedAddress(isWhole bool) {
	if s.addressAfterLabel(0) || !isWhole {
		return
	}
	if value := strings.TrimSpace(s.text); value != "" && !isStandIn(value) {
		start := strings.Index(s.text, value)
		s.addressEnd = s.add(start, start+len(value), Address)
	}
}

// postOfficeStart returns where the "P.O." before "Box" starts, or -1.
func postOfficeStart(text string, box token) int {
	t := tokenBefore(text, box.start)
	if p := tokenBefore(text, t.start); strings.EqualFold(t.text, "o") && strings.EqualFold(p.text, "p") {
		return p.start
	}
	if strings.EqualFold(t.text, "po") {
		return t.start
	}
	return -1
}

// streetStart walks back from a word such as "Street" over the street's name and
// the house number. It returns -1 if no name stands there.
func (s *scanner) streetStart(last token) int {
	first := last
	for range maxStreetWords {
		t := tokenBefore(s.text, first.start)
		isAbbreviation := t.gap == stopGap && len(t.text) <= 3
		if t.gap > spaceGap && !isAbbreviation || t.start < s.addressEnd || !isStreetWord(t) && !isOrdinal(s.text, t) ||
			first != last && first.isCapitalized() && !t.isCapitalized() && !t.isNumber() {
			break
		}
		first = t
	}
	if first == last {
		return -1
	}
	return s.houseNumberBefore(first)
}

// streetStartBeforeUnit finds the street in "Kenanga Raya 12 RT 03" and "Skolevej 4, Apt. 2".
func (s *scanner) streetStartBeforeUnit(unit token) int {
	t := tokenBefore(s.text, unit.start)
	if t.start < s.addressEnd || t.text == "" {
		return -1
	}
	if !t.hasDigit() {
		t = unit
	} else if before := tokenBefore(s.text, t.start); roleOf(before)&numbered != 0 {
		t = before
	}
	if start := s.streetStart(t); start >= 0 || t != unit {
		return start
	}
	// The unit has a line of its own.
	t = tokenBefore(s.text, unit.start)
	if t.isCapitalized() && isStreetWord(t) {
		return s.streetStart(token{start: t.end})
	}
	return -1
}

// houseNumberBefore returns where the numbers before a street start, as in "Flat 2, No. 14 High Street".
func (s *scanner) houseNumberBefore(first token) int {
	start := first.start
	for n := range 2 {
		number := tokenBefore(s.text, start)
		if len(number.text) == 1 && !number.isNumber() && n == 0 { // 23 A Vincent Road
			number = tokenBefore(s.text, number.start)
		}
		if number.gap > commaGap || number.gap == stopGap || strings.Contains(s.text[number.end:start], ")") || number.start < s.addressEnd || !isHouseNumber(s.text, number) || s.isInValue(number.start) {
			break
		}
		word := tokenBefore(s.text, number.start)
		switch {
		case word.gap <= stopGap && roleOf(word)&numbered != 0 && !strings.EqualFold(word.text, "number"):
			start = word.start
		case n == 0 && cueOf(word.text)&keepCues == 0:
			start = number.start
		default:
			return start
		}
	}
	return start
}

// isInValue reports whether i lies in the value that was found last.
func (s *scanner) isInValue(i int) bool {
	return len(s.found) > 0 && s.found[len(s.found)-1].start <= i && i < s.found[len(s.found)-1].end
}

// tryAddress adds the address that starts at start, if there is one.
func (s *scanner) tryAddress(start, labelled int) bool {
	if start < s.addressEnd {
		return false
	}
	r := addressReader{text: s.text, start: start, labelled: labelled, isPlace: labelled > 0}
	if labelled == 0 {
		r.labelled, r.isPlace = s.labelBefore(start)
	}
	r.read()
	if r.end == 0 || r.evidence() < enoughEvidence {
		// So many parts without evidence are noise, and reading them again from each word would be slow.
		const manyParts = 10
		if r.steps > manyParts {
			s.addressEnd = r.last.end
		}
		return false
	}
	s.addressEnd = s.add(start, r.end, Address)
	if r.hasTown || r.postcode.end > 0 || r.loose > 0 && r.last.isCapitalized() && at(r.text, r.end) == ',' {
		s.towns = append(s.towns, span{start: r.end, end: r.last.end})
	}
	if r.postcode.end > 0 {
		s.addressEnd = s.add(r.postcode.start, r.postcode.end, Address)
	}
	return true
}

// labelBefore weighs the words that lead up to a possible address, and says
// whether they leave little doubt that a place comes next.
func (s *scanner) labelBefore(start int) (evidence int, isPlace bool) {
	const maxWords = 6
	t := tokenBefore(s.text, start)
	if roleOf(t)&(lead|addressLabel) == 0 {
		return 0, false
	}
	isAfterPreposition := lookUp(prepositions, t.text)
	for words := 0; words < maxWords && t.text != ""; words++ {
		switch r := roleOf(t); {
		case r&addressLabel != 0 && requestWord(tokenBefore(s.text, t.start).text)&notPersonal == 0:
			return labelEvidence, true
		case r&delivery != 0:
			return deliveryEvidence, isAfterPreposition && r&moving == 0
		}
		t = tokenBefore(s.text, t.start)
		if t.gap == stopGap {
			break
		}
	}
	return 0, false
}

var prepositions = setOf(`at on to in of di ke`)

// isStreetWord reports whether a token can be a word of the name of a street or a place.
func isStreetWord(t token) bool {
	return t.text != "" && !t.hasDigit() && roleOf(t)&(noStreet|addressLabel) == 0 && cueOf(t.text)&(unit|keepCues|secretCues) == 0 &&
		!lookUp(months, t.text) && (t.isCapitalized() || !strings.HasSuffix(t.text, "nya") && roleOf(t)&delivery == 0)
}

// isOrdinal recognises the "5th" of "5th Avenue", also typed as "5 th".
func isOrdinal(text string, t token) bool {
	end, _ := skip(t.text, 0, digits)
	if end == len(t.text) {
		next := tokenAfter(text, t.end)
		return end > 0 && isOrdinalSuffix(next.text) && roleOf(tokenAfter(text, next.end))&streetAfter != 0
	}
	return end > 0 && isOrdinalSuffix(t.text[end:])
}

// isHouseNumber recognises 12, 12A, 12-14 and 03/05, unless it is a price, a time or a quantity.
func isHouseNumber(text string, t token) bool {
	const longest = 9
	end, _ := skip(t.text, 0, digits)
	rest := t.text[end:]
	if end == 0 || end > maxHouseNumberLen || len(t.text) > longest || strings.ContainsAny(rest, ".,:") || len(rest) > 1 && isLetter(rest[1]) && isLetter(rest[0]) {
		return false
	}
	next := tokenAfter(text, t.end)
	isQuantity := next.gap == spaceGap && cueOf(next.text)&unit != 0 && (roleOf(next)&numbered == 0 || !tokenAfter(text, next.end).hasDigit())
	return !isQuantity && at(text, t.end) != '%' && !followsCurrency(text, t.start)
}
