package redaction

import "strings"

const (
	// maxAddressParts counts each street, number, district and loose word.
	maxAddressParts = 40
	// maxLooseWords is how many words that nothing marks may stand between two parts of an address.
	maxLooseWords = 7
)

// addressReader reads the parts of an address in order: streets, numbers and
// districts. Other words belong to it only if another part follows them, so
// the town at its end stays out.
type addressReader struct {
	text  string
	start int
	// labelled is the evidence of the words before the address.
	labelled int
	isPlace  bool

	// end is where the last sure part ends, and last is the last token read.
	end  int
	last token
	// loose counts the words since end. looseEnd is the end of those in the first line or clause.
	loose, looseEnd int
	// districtEnd is the end of the loose words that a comma parts from the last capitalized ones.
	districtEnd int
	steps       int
	postcode    span

	// street is 2 for a sure word for a street and 1 for an ambiguous one.
	street                            int
	names, units, districts           int
	hasNumber, hasTown, isCapitalized bool
	// hasState says that two letters stand before the postcode, as in "MA 01035".
	hasState                   bool
	isIndonesian, awaitsNumber bool
}

func (r *addressReader) evidence() int {
	sum := r.labelled + r.street + min(r.units, 2) + min(r.districts, 2)
	if r.street == 0 && r.units == 0 && r.districts < 2 && !r.hasNumber {
		return 0 // the name of a place at most
	}
	if r.hasNumber {
		sum++
	}
	if r.hasTown || r.postcode.end > 0 {
		sum++
	}
	if r.hasState {
		sum++
	}
	if r.mayCount() {
		return sum
	}
	if r.hasNumber && (r.street == 1 && (r.isCapitalized || r.hasLongNumber()) || r.street == 0 && r.isCapitalized && (r.isPlace || r.units > 0)) {
		sum++
	}
	if r.isWholeText() && r.names > 0 && (r.street > 0 || r.units > 0 || r.hasTown && r.hasNumber) {
		sum++
	}
	return sum
}

// mayCount reports whether a single digit may count the word after it, as in
// "2 small mountain bikes" and "Taman Mini 2 tiket".
func (r *addressReader) mayCount() bool {
	next := tokenAfter(r.text, r.end)
	if r.street != 1 || r.hasTown || next.gap != spaceGap || next.isCapitalized() || next.isNumber() || cueOf(next.text)&(ordinary|particle) != 0 {
		return false
	}
	return !r.isCapitalized && tokenAfter(r.text, r.start).isDigits(1, 1) || tokenBefore(r.text, r.end).isDigits(1, 1)
}

// hasLongNumber reports whether the address opens with a number too large for a count, as in "944 carriage drive".
func (r *addressReader) hasLongNumber() bool {
	t := tokenAfter(r.text, r.start)
	return t.isDigits(3, 5) && !strings.HasSuffix(t.text, "00")
}

// isWholeText reports whether the text holds nothing but the address, its town and perhaps a phone number.
func (r *addressReader) isWholeText() bool {
	isBare := func(rest string) bool {
		return len(rest) <= maxValueDigits && strings.Trim(rest, "0123456789+-,. \r\n") == ""
	}
	return isBare(r.text[:r.start]) && isBare(r.text[r.last.end:]) && (!r.isCapitalized || r.last.isCapitalized() || r.last.hasDigit())
}

func (r *addressReader) take(t token) {
	r.last, r.end, r.loose = t, t.end, 0
}

func (r *addressReader) read() {
	r.last = token{end: r.start}
	for ; r.steps < maxAddressParts; r.steps++ {
		t := tokenAfter(r.text, r.last.end)
		if r.endsBefore(t) || !r.readPart(t) {
			break
		}
	}
	if r.isIndonesian && !r.hasTown && r.districtEnd > r.end {
		r.end = r.districtEnd
	}
	if r.street == 0 && r.hasNumber && r.end > 0 && r.names == 0 && r.units == 0 {
		// "435 Hillcrest" has no word for a street to show where its name ends.
		r.end = r.looseEnd
	}
}

func (r *addressReader) endsBefore(t token) bool {
	if t.gap == stopGap && roleOf(r.last)&(streetBefore|numbered|district|townBefore) == 0 {
		// After a full stop only a marked part goes on with the address.
		return (len(r.last.text) > 3 || r.last.hasDigit()) && roleOf(t)&(numbered|district|townBefore) == 0
	}
	return t.text == "" || isOneOf(at(r.text, t.end), "@_")
}

// readPart reads the part that starts with t, and reports whether the address may go on.
func (r *addressReader) readPart(t token) bool {
	role := roleOf(t)
	switch {
	case r.end > 0 && r.readPostcode(t):
		return false
	case r.hasTown:
		return r.readLoose(t) || role&townBefore != 0
	case r.end == 0 && r.isPostOffice(t):
		r.last = t
	case role&numbered != 0 && r.readNumbered(t, role):
	case role&streetAfter != 0 && t.gap <= stopGap && (r.loose > 0 || r.awaitsNumber && !r.isIndonesian) && r.followsName(t):
		r.noteStreet(role)
		if r.hasNumber && len(t.text) == 2 { // St, Rd, Dr
			r.street = 2
		}
		r.names += r.loose
		r.isCapitalized = r.last.isCapitalized() && t.isCapitalized()
		r.take(t)
		r.awaitsNumber = true
	case role&(streetBefore|district) != 0 && r.readNamed(t, role):
	case r.end > 0 && (r.loose > 0 || r.names+r.units > 0) && (role&townBefore != 0 || isTown(r.text, t)):
		if r.loose > 0 && r.names+r.units > 0 { // the words between the street and the town are its district
			r.take(r.last)
		}
		r.last, r.hasTown = t, true
	case role&direction != 0 && len(t.text) <= 2 && r.awaitsNumber && t.gap == spaceGap:
		r.take(t)
	case t.isNumber() && !isOrdinal(r.text, t):
		return r.readNumber(t)
	default:
		return r.readLoose(t)
	}
	return true
}

// isPostOffice reports whether t is the start of "PO Box".
func (r *addressReader) isPostOffice(t token) bool {
	return strings.EqualFold(t.text, "po") && strings.EqualFold(tokenAfter(r.text, t.end).text, "box")
}

var estates = setOf(`colony complex apartments residence estate`)

// followsName keeps the town of "12 High Street, Hyde Park" from being read as a second street.
func (r *addressReader) followsName(t token) bool {
	return r.street == 0 || r.loose == 0 || roleOf(t)&ambiguous == 0 || lookUp(estates, t.text)
}

func (r *addressReader) noteStreet(role role) {
	if role&ambiguous == 0 {
		r.street = 2
	}
	r.street = max(r.street, 1)
}

func (r *addressReader) readLoose(t token) bool {
	isInitial := len(t.text) == 1 && r.last.isNumber() && t.gap == spaceGap
	isState := len(t.text) == 2 && r.loose > 0 && r.end > 0 && tokenAfter(r.text, t.end).isDigits(5, 5) // IN, OR, ME
	isInner := r.end > 0 && roleOf(t)&inner != 0
	if r.loose == maxLooseWords || !isStreetWord(t) && !isOrdinal(r.text, t) && !isInitial && !isState && !isInner && !r.isPostcodeLabel(t) {
		return false
	}
	if t.gap == commaGap && t.isCapitalized() && r.loose > 0 && r.last.isCapitalized() {
		r.districtEnd = r.last.end
	}
	if r.street == 0 && (hasStreetEnding(t.text) && (t.isCapitalized() || r.hasNumber) || r.hasNumber && r.loose > 0 && hasStreetStart(t.text)) {
		r.street, r.awaitsNumber = 2, true
		r.names++
		r.take(t)
		return true
	}
	const maxUnmarkedWords = 2
	if r.loose == 0 && r.looseEnd == 0 || r.looseEnd == r.last.end && t.gap == spaceGap && (r.loose < maxUnmarkedWords || t.isCapitalized() && r.loose < maxStreetWords) {
		r.looseEnd = t.end
		r.isCapitalized = r.isCapitalized || r.street == 0 && t.isCapitalized()
	}
	r.last, r.awaitsNumber = t, false
	r.loose++
	return true
}

var postcodeLabels = setOf(`zip postcode postal code kode pos kodepos`)

func (r *addressReader) isPostcodeLabel(t token) bool {
	return r.end > 0 && lookUp(postcodeLabels, t.text)
}

// readNumber reads a house number that no word marks.
func (r *addressReader) readNumber(t token) bool {
	switch {
	case !isHouseNumber(r.text, t), t.start == r.start && at(r.text, t.end) == ')':
		return false
	case t.start == r.start, r.street == 0 && r.loose == 0 && !r.isIndonesian && r.names == 0:
	case r.awaitsNumber && (t.gap <= stopGap || t.gap == commaGap && !r.hasNumber && at(r.text, t.end) != ')'):
	case r.street == 0 && r.names == 0 && r.loose > 0 && t.gap <= stopGap && r.looseEnd == r.last.end && (r.hasNumber || !isTown(r.text, tokenAfter(r.text, r.start)) || r.loose > 1): // "Kenanga Raya 12"
		r.names += r.loose
	default:
		return false
	}
	r.take(t)
	r.hasNumber, r.awaitsNumber = true, false
	return true
}
