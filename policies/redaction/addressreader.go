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
	if r.hasNumber && (r.street == 1 && (r.isCapitalized || r.hasLongNumber()) || r.street == 0 && r.isCapitalized && (r.isPlace || r.units > 0)) {
		sum++
	}
	// "2 small mountain bikes" counts things.
	mayCount := r.street == 1 && r.loose > 0 && !r.hasTown && tokenAfter(r.text, r.start).isDigits(1, 1)
	if r.isWholeText() && !mayCount && r.names > 0 && (r.street > 0 || r.units > 0 || r.hasTown && r.hasNumber) {
		sum++
	}
	return sum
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

// readNumbered reads "No. 12", "Blok C2", "RT03" or "Apt 4B".
func (r *addressReader) readNumbered(word token, role role) bool {
	value := word
	if !word.hasDigit() {
		value = tokenAfter(r.text, word.end)
		if roleOf(value)&numbered != 0 && !value.hasDigit() && roleOf(value)&role&dwelling != 0 { // RT/RW 03/05
			value = tokenAfter(r.text, value.end)
		}
		const longestCode = 10
		isCode := len(value.text) <= 2 && role&dwelling != 0 && (value.isCapitalized() || r.end > 0) && value.text != "" && roleOf(value)&noStreet == 0 ||
			len(value.text) == 1 && value.isCapitalized() && r.end > 0 || isRoman(value.text) && r.end > 0
		if value.gap > stopGap || !value.hasDigit() && !isCode || len(value.text) > longestCode || value.isDigits(maxHouseNumberLen, longestCode) ||
			value.isNumber() && role&dwelling != 0 && !isHouseNumber(r.text, value) {
			return false
		}
	}
	name := strings.ToLower(word.text)
	switch {
	case name == "box" && (postOfficeStart(r.text, word) >= 0 || r.units > 0 || r.hasNumber && r.loose == 0):
		r.street, r.hasNumber = 2, true
	case role&dwelling != 0 && (name != "box" && name != "flat" || r.end > 0):
		r.units++
		isNeighbourhood := name[0] == 'r'
		r.isIndonesian = r.isIndonesian || isNeighbourhood || name[0] == 'k' || name == "blok"
		if isNeighbourhood && (strings.Contains(value.text, "/") || r.units > 1) {
			r.street, r.units = max(r.street, 1), max(r.units, 2)
		}
	case r.street == 0 && r.end > 0 && r.loose > 0 && !r.isIndonesian && r.labelled == 0:
		return false
	default:
		r.hasNumber = true
		if r.isIndonesian && r.street == 1 && name != "km" {
			r.street = 2
		}
	}
	if r.street <= 1 {
		r.names += r.loose
	}
	r.take(value)
	r.awaitsNumber = !value.isNumber() // Blok C 12
	return true
}

func isRoman(word string) bool {
	return word != "" && len(word) <= 5 && strings.Trim(word, "IVX") == ""
}

// readNamed reads a word such as "Jl." or "Kec." and the name after it.
func (r *addressReader) readNamed(word token, role role) bool {
	last, count := word, 0
	for ; count <= maxStreetWords; count++ {
		t := tokenAfter(r.text, last.end)
		if !r.continuesName(last, t, count, role) {
			break
		}
		last = t
	}
	if count == 0 {
		return false
	}
	r.isIndonesian = r.isIndonesian || !lookUp(foreignStreets, word.text)
	if role&district != 0 {
		r.districts++
	} else {
		r.noteStreet(role)
		r.isCapitalized = r.isCapitalized || last.isCapitalized() && (word.isCapitalized() || r.isIndonesian)
		r.hasNumber = r.hasNumber || last.hasDigit() && r.street == 2
	}
	r.names += count
	r.take(last)
	r.awaitsNumber = role&district == 0
	return true
}

var (
	foreignStreets = setOf(`rue rua calle avenida avda av via viale piazza corso strada ul ulica carrer paseo travessa chemin quai route highway hwy`)
	// nameLinks are the lower-case words inside a capitalized name.
	nameLinks = setOf(`de del della dei di da do dos das du des la le van von bin`)
)

// continuesName reports whether t is the next word of a name of count words that ends with last.
func (r *addressReader) continuesName(last, t token, count int, kind role) bool {
	const longestTitle = 4 // Jend., Prof., H.
	if t.text == "" || t.gap > stopGap || t.gap == stopGap && count > 0 && (len(last.text) > longestTitle && !strings.EqualFold(last.text, "letjen") || last.hasDigit()) {
		return false
	}
	role, next := roleOf(t), tokenAfter(r.text, t.end)
	switch {
	case t.isNumber(): // Jl. 17 Agustus, Gang 5, Route 66
		return count == 0 && kind&district == 0 && isHouseNumber(r.text, t) && (kind&ambiguous == 0 || r.end > 0)
	case role&numbered != 0 && (t.hasDigit() || next.hasDigit() || role&dwelling != 0):
		return false
	case count == 0 || last.isNumber():
		return isStreetWord(t) && (count == 0 || t.isCapitalized() && !isTown(r.text, t)) || kind&ambiguous == 0 && role&inner != 0 ||
			lookUp(months, t.text) || len(t.text) == 1 && t.isCapitalized() ||
			lookUp(nameLinks, t.text) && next.isCapitalized() && !strings.EqualFold(t.text, "di")
	case role&(district|townBefore) != 0, role&streetBefore != 0 && role&ambiguous == 0:
		return false
	case lookUp(nameLinks, t.text):
		return next.isCapitalized() && !isTown(r.text, next) && t.text != "di"
	case last.isCapitalized() && !t.isCapitalized():
		return isStreetWord(t) && next.hasDigit() && next.gap == spaceGap && kind&ambiguous == 0
	case isTown(r.text, t): // part of the name in "Jl. Raya Bogor" and "Jl. Lama Depok No. 4"
		return strings.EqualFold(last.text, "raya") && count == 1 || next.gap <= stopGap && (roleOf(next)&numbered != 0 || next.isDigits(1, 3))
	}
	return isStreetWord(t) || len(t.text) == 1 && t.isCapitalized() || t.hasDigit() && len(t.text) <= len("VIII/12a") || role&inner != 0 && t.isCapitalized() ||
		strings.EqualFold(last.text, "pasar")
}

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
