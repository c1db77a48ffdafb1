package redaction

import (
	"strings"
	"unicode/utf8"
)

const (
	minIBANLen = 15
	maxIBANLen = 34
)

// ibanLengths gives the length of an IBAN by its country.
var ibanLengths = func() map[string]int {
	table := map[string]int{}
	for length, countries := range map[int]string{
		15: "no", 16: "be", 18: "dk fi fk fo gl nl sd", 19: "mk si", 20: "at ba ee kz lt lu mn xk",
		21: "ch hr li lv", 22: "bg bh cr de gb ge ie me rs va", 23: "ae gi il iq om so tl",
		24: "ad cz es md pk ro sa se sk tn vg", 25: "ly pt st", 26: "is tr", 27: "bi dj fr gr it mc mr sm",
		28: "al az by cy do gt hn hu lb ni pl sv", 29: "br eg ps qa ua", 30: "jo kw mu ye", 31: "mt sc", 32: "lc", 33: "ru",
	} {
		for country := range strings.FieldsSeq(countries) {
			table[country] = length
		}
	}
	return table
}()

// iban looks at two letters followed by a digit. An IBAN has its country's
// length and a right checksum, or else is labelled as one or typed in fours.
func (s *scanner) iban(start int) int {
	text := s.text
	if !isDigit(at(text, start+3)) {
		return 0
	}
	wanted := lookUp(ibanLengths, text[start:start+2])
	var room [maxIBANLen]byte
	chars, labelledEnd := room[:0], 0
	for i := start; ; {
		end, seen := skip(text[:min(len(text), i+maxIBANLen+1)], i, alnums)
		if end == i || len(chars)+end-i > maxIBANLen {
			break
		}
		chars = append(chars, text[i:end]...)
		if len(chars) == wanted {
			if passesMod97(chars) || at(text, start+4) == ' ' && at(text, start+9) == ' ' && seen&digits != 0 {
				return s.add(start, end, IBAN)
			}
		}
		if seen&digits == 0 && len(chars) > 8 {
			break // a word of the sentence
		}
		if len(chars) >= minIBANLen {
			labelledEnd = end
		}
		r, size := utf8.DecodeRuneInString(text[end:])
		if !isOneOf(separatorOf(r), " -") {
			break
		}
		i = end + size
	}
	if labelledEnd > 0 && s.contextBefore(start).calls(ibanCue) {
		return s.add(start, labelledEnd, IBAN)
	}
	return 0
}

func passesMod97(iban []byte) bool {
	remainder := 0
	for i := range iban {
		if b := iban[(i+4)%len(iban)]; isDigit(b) {
			remainder = (10*remainder + int(b-'0')) % 97
		} else {
			remainder = (100*remainder + int(b|0x20-'a') + 10) % 97
		}
	}
	return remainder == 1
}
