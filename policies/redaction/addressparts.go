package redaction

import "strings"

// This file reads the parts of an address that a word such as "No." or "Jl." marks.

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
		return isStreetWord(t) && (count == 0 || t.isCapitalized() && !isTown(r.text, t)) || kind&ambiguous == 0 && (role&inner != 0 || count == 0 && t.hasDigit()) ||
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
