package redaction

import (
	"strings"
	"unicode/utf8"
)

// A run is read no further than this, which is past the longest value.
const (
	maxGroups    = 20
	maxRunDigits = 40
)

// digitRun is a series of groups of digits, as in +62 (21) 555-0123. It may
// hold more than one value.
type digitRun struct {
	// start includes a leading + or bracket.
	start         int
	plus, bracket bool
	groups        [maxGroups]group
	count         int
	digits        [maxRunDigits]byte
}

type group struct {
	end int
	// total is the number of digits up to the end of this group.
	total uint8
	// separator comes before the group: a space, a hyphen, a dot, a slash or a bracket.
	separator byte
}

// read takes the groups that start at i.
func (r *digitRun) read(text string, i int) {
	r.readPrefix(text, i)
	all := r.digits[:0]
	var separator byte
	for r.count < maxGroups {
		var end int
		all, end = appendGroup(all, text, i)
		if end == i {
			return
		}
		r.groups[r.count] = group{end, uint8(len(all)), separator}
		r.count++
		separator, i = readSeparator(text, end, isLetter(text[end-1]))
		if separator == 0 {
			return
		}
	}
}

func (r *digitRun) readPrefix(text string, i int) {
	r.start = i
	if at(text, i-1) == '(' {
		r.start--
	}
	if at(text, r.start-1) == ' ' && at(text, r.start-2) == '+' && !isDigit(at(text, r.start-4)) {
		r.start--
	}
	if at(text, r.start-1) == '+' && !isDigit(at(text, r.start-2)) {
		r.start--
		r.plus = true
	}
	// A bracket belongs to the number only if it closes after the area code.
	end, _ := skip(text[:min(len(text), i+5)], i, digits)
	r.bracket = at(text, end) == ')'
	switch {
	case r.bracket && at(text, r.start-1) == '(':
		r.start--
	case !r.plus && (!r.bracket || text[r.start] != '('):
		r.start, r.bracket = i, false
	}
}

// appendGroup adds the digits of the group at i, within the room that dst has.
// Among digits, the letters O and l stand for 0 and 1.
func appendGroup(dst []byte, text string, i int) (all []byte, end int) {
	if isLetter(at(text, i)) && !isDigit(at(text, i+1)) {
		return appendSpelled(dst, text, i)
	}
	for len(dst) < cap(dst) {
		digit, size := digitAt(text, i)
		if at(text, i)|0x20 == 'o' && (isDigit(at(text, i+1)) || isDigit(at(text, i-1)) && !isLetter(at(text, i+1))) {
			digit, size = '0', 1
		}
		if isOneOf(at(text, i), "lI") && isDigit(at(text, i-1)) && isDigit(at(text, i+1)) {
			digit, size = '1', 1
		}
		if size == 0 {
			break
		}
		dst, i = append(dst, digit), i+size
	}
	return dst, i
}

// appendSpelled reads "eight", "double five", "dua belas" or "tiga puluh".
func appendSpelled(dst []byte, text string, start int) (all []byte, end int) {
	const longest = 3
	wordAt := func(i int) (string, int) {
		end, _ := skip(text[:min(len(text), i+maxCueLen+1)], i, letters)
		return text[i:end], end
	}
	word, end := wordAt(start)
	next, nextEnd := wordAt(skipSpace(text, end))
	value := lookUp(spelledDigits, word)
	if cap(dst)-len(dst) < longest {
		return dst, start
	}
	if value == "" {
		times, repeated := lookUp(repeats, word), lookUp(spelledDigits, next)
		if times == 0 || repeated == "" {
			return dst, start
		}
		for range times {
			dst = append(dst, repeated[0])
		}
		return dst, nextEnd
	}
	switch {
	case strings.EqualFold(next, "belas"):
		return append(dst, '1', value[0]), nextEnd
	case strings.EqualFold(next, "puluh"):
		if ones, _ := wordAt(skipSpace(text, nextEnd)); lookUp(spelledDigits, ones) > "0" {
			return append(dst, value[0]), nextEnd
		}
		return append(dst, value[0], '0'), nextEnd
	}
	return append(dst, value...), end
}

var repeats = map[string]int{"double": 2, "dobel": 2, "triple": 3, "tripel": 3}

// readSeparator reads what may stand between two groups, and returns the most
// telling sign in it, or 0 if the run ends here.
func readSeparator(text string, i int, afterWord bool) (separator byte, next int) {
	const maxSigns = 3
	if at(text, i) == '/' {
		return '/', i + 1
	}
	if afterWord && at(text, i) == ',' {
		return ' ', skipSpace(text, i+1)
	}
	for signs := 0; signs < maxSigns && i < len(text); signs++ {
		r, size := utf8.DecodeRuneInString(text[i:])
		sign := separatorOf(r)
		if sign == 0 {
			break
		}
		if separator == '.' {
			return 0, i // a full stop
		}
		if separator == 0 || separator == ' ' {
			separator = sign
		}
		i += size
	}
	return separator, i
}

// candidate is the first groups of a run, taken as one value.
type candidate struct {
	*digitRun
	groups []group
	digits []byte
}

func (r *digitRun) first(groups int) candidate {
	return candidate{r, r.groups[:groups], r.digits[:r.groups[groups-1].total]}
}

func (c candidate) end() int { return c.groups[len(c.groups)-1].end }

func (c candidate) group(i int) []byte {
	if i == 0 {
		return c.digits[:c.groups[0].total]
	}
	return c.digits[c.groups[i-1].total:c.groups[i].total]
}

// grouped reports whether the groups have exactly these lengths.
func (c candidate) grouped(lengths ...int) bool {
	if len(lengths) != len(c.groups) {
		return false
	}
	for i, length := range lengths {
		if len(c.group(i)) != length {
			return false
		}
	}
	return true
}

// separatedBy reports whether every separator is one of signs.
func (c candidate) separatedBy(signs string) bool {
	for _, g := range c.groups[1:] {
		if !isOneOf(g.separator, signs) {
			return false
		}
	}
	return true
}

func (c candidate) hasPrefix(prefix string) bool {
	return len(c.digits) >= len(prefix) && string(c.digits[:len(prefix)]) == prefix
}

func (c candidate) between(fewest, most int) bool {
	return len(c.digits) >= fewest && len(c.digits) <= most
}

// valueOf converts a few digits.
func valueOf(digits []byte) int {
	value := 0
	for _, digit := range digits {
		value = 10*value + int(digit-'0')
	}
	return value
}
