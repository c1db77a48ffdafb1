package redaction

// readPostcode reads the postcode that closes an address. After a town it becomes a value of its own.
func (r *addressReader) readPostcode(t token) bool {
	end := postcodeEnd(r.text, t)
	if end == 0 || r.awaitsNumber && !r.hasNumber && len(t.text) < 5 || r.street == 0 && r.loose == 0 && r.units == 0 && !r.hasTown {
		return false
	}
	r.hasState = r.loose > 1 && len(r.last.text) == 2 && len(t.text) > 3
	if r.end == r.last.end {
		r.end, r.hasTown = end, true
	} else {
		r.postcode = span{t.start, end, Address}
	}
	r.last = token{text: t.text, start: t.start, end: end}
	return true
}

// postcodeEnd returns the end of the postcode that starts with t, or 0: 40135, 94306-1234, SW1A 2AA, K1A 0B1.
func postcodeEnd(text string, t token) int {
	next := tokenAfter(text, t.end)
	digitsEnd, _ := skip(t.text, 0, digits)
	switch {
	case next.gap == spaceGap && (cueOf(next.text)&unit != 0 || next.isDigits(3, 4) && digitsEnd < 5), followsCurrency(text, t.start):
	case t.isDigits(4, 6) && (t.text[0] != '0' || !next.isNumber()), digitsEnd == 5 && len(t.text) == len("94306-1234") && t.text[5] == '-':
		return t.end
	case !t.isNumber() && t.hasDigit() && len(t.text) <= 4 && next.gap == spaceGap && len(next.text) == 3 && next.isNumber() && isLetter(next.text[1]):
		return next.end
	}
	return 0
}
