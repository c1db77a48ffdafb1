package redaction

import "strings"

const (
	minPhoneDigits = 7
	maxValueDigits = 19
)

// number looks for a value at the start of the digits at i, and returns where
// to go on.
func (s *scanner) number(i int) int {
	if end, _ := skip(s.text, i, digits); end > i && end-i < minPhoneDigits && !continuesNumber(s.text, end) {
		return end
	}
	var run digitRun
	run.read(s.text, i)
	if run.count == 0 {
		return i
	}
	whole := run.first(run.count)
	if end := s.ipv4(whole); end > 0 {
		return end
	}
	if len(whole.digits) < minPhoneDigits {
		return whole.end()
	}
	if groups := whole.leadingDate(); groups > 0 {
		return run.groups[groups-1].end
	}
	x, isCode := s.contextOfNumber(run.start)
	if x.nearest&personalCues == 0 && whole.isSeries() {
		return whole.end()
	}
	// A space, a bracket or a slash may end one value and start another, so
	// each such place is tried as the end, from the last to the first.
	firstPart, weak := run.count, span{}
	for groups := run.count; groups > 0 && !isCode; groups-- {
		if groups < run.count && !whole.mayEndBefore(groups) {
			continue
		}
		firstPart = groups
		c := run.first(groups)
		if !c.between(minPhoneDigits, maxValueDigits) {
			continue
		}
		kind, sure := s.judge(c, x)
		if sure && (kind != Phone || !c.hasStrayTail(s.text)) {
			return s.addNumber(span{run.start, c.end(), kind})
		}
		if kind != "" && (weak.kind == "" || sure) {
			weak = span{run.start, c.end(), kind}
		}
	}
	switch {
	case weak.kind != "":
		return s.addNumber(weak)
	case isCode, whole.isEvenlyGrouped() && run.count < maxGroups:
		return whole.codeEnd()
	}
	return run.groups[firstPart-1].end
}

// continuesNumber is a quick test for more digits after a short group.
func continuesNumber(text string, i int) bool {
	switch b := at(text, i); {
	case b == ' ' && isLetter(at(text, i+1)):
		end, _ := skip(text[:min(len(text), i+maxCueLen)], i+1, letters)
		return mayTrigger(text[i+1:end]) || isDigit(at(text, end))
	case b >= 0x80:
		return true
	default:
		return isOneOf(b, " -_./()oOlI")
	}
}

func (s *scanner) addNumber(found span) int {
	if found.kind == Phone {
		found.end = extensionEnd(s.text, found.end)
	}
	return s.add(found.start, found.end, found.kind)
}

// extensionEnd steps over "x123" or "ext. 123" after a phone number.
func extensionEnd(text string, end int) int {
	const maxDigits = 6
	i := skipSpace(text, end)
	for _, word := range [...]string{"ext.", "ext", "x"} {
		if len(text)-i < len(word) || !strings.EqualFold(text[i:i+len(word)], word) {
			continue
		}
		start := i + len(word)
		if word != "x" {
			start = skipSpace(text, start)
		}
		if last, _ := skip(text, start, digits); last > start && last-start <= maxDigits {
			return last
		}
	}
	return end
}

// contextOfNumber also reports whether the number is the tail of a code such
// as INV/2024/0812345678 or of a decimal, and so no value of its own.
func (s *scanner) contextOfNumber(start int) (x context, isCode bool) {
	text := s.text
	if start == s.escapeEnd && start > 0 {
		return s.contextBefore(strings.LastIndexAny(text[:start], `\%`)), false
	}
	x = s.contextBefore(start)
	if followsCurrency(text, start) {
		return context{label: moneyCue, nearest: moneyCue}, false
	}
	end := start
	if isOneOf(at(text, start-1), "-_/") {
		end--
	}
	wordStart, seen := skipBack(text, end, alnums)
	afterValue := len(s.found) > 0 && s.found[len(s.found)-1].end == end
	switch {
	case !isAlnum(text[start]) && text[start] < 0x80, afterValue:
	case seen != 0 && cueOf(text[wordStart:end])&personalCues != 0: // wa0812…
	case strings.HasSuffix(text[:start], "wa.me/"):
		x.label, x.nearest = phoneCue, phoneCue
	case seen&digits != 0, seen == uppers:
		return x, true
	case seen != 0: // budi-0812…, where only an unmistakable shape counts
		x.nearest = referenceCue
	case at(text, start-1) == '#' && x.label == 0:
		x.label, x.nearest = referenceCue, referenceCue
	}
	return x, false
}

// judge names the kind of a candidate, and says whether its shape alone bears that out.
func (s *scanner) judge(c candidate, x context) (kind Kind, sure bool) {
	end := c.end()
	after := cueAfter(s.text, end)
	if tailEnd, seen := skip(s.text[:min(len(s.text), end+maxWordLen)], end, alnums); tailEnd > end && extensionEnd(s.text, end) == end {
		if seen != lowers && after&(phoneCue|lineCue) == 0 {
			return "", false // the digits open a longer code
		}
	}
	if at(s.text, end) == ':' && isDigit(at(s.text, end+1)) && len(c.group(len(c.groups)-1)) <= 2 {
		return "", false // the last group is an hour
	}
	switch {
	case x.nearest&personalCues == 0 && s.isOperand(c):
		return "", false
	case after&unit != 0 && !c.hasPrefix("0") && len(c.groups) == 1 && x.label&personalCues == 0:
		return "", false
	case x.label == 0 && (after&(bankCue|bankName) != 0 || namesHolder(s.text[end:])):
		x.nearest |= bankName
	case after&keepCues != 0, x.isUnexplained && s.isListed(c):
		x.isUnexplained = false
	case after&(phoneCue|lineCue) != 0 && x.label == 0 && (x.nearest == 0 || len(c.groups) > 1):
		x.nearest = phoneCue
	}
	if !c.plus && !c.bracket {
		kind, sure = judgeIdentity(c, x)
		if kind != "" {
			return kind, sure
		}
		if isBankAccount(c, x) {
			return BankAccount, true
		}
	}
	return judgePhone(c, x)
}

// mayEndBefore reports whether a value may end before group i.
func (c candidate) mayEndBefore(i int) bool {
	separator := c.groups[i].separator
	isLong := int(c.groups[i-1].total) >= 10 && len(c.group(i)) >= 10
	return isOneOf(separator, " (/") || isLong
}

// hasStrayTail reports whether the last group of a phone number is more likely
// the start of something else, as in "081234567890 2" or "0812 3456 789 2 kali".
func (c candidate) hasStrayTail(text string) bool {
	const wholePhone = 10
	last := len(c.groups) - 1
	if last == 0 || c.groups[last].separator != ' ' || len(c.group(last)) > 2 {
		return false
	}
	return len(c.group(last-1)) >= wholePhone || cueAfter(text, c.end())&unit != 0
}

// isEvenlyGrouped recognises a long code in fours, such as a parcel's. No
// value is looked for inside one.
func (c candidate) isEvenlyGrouped() bool {
	for i := range len(c.groups) - 1 {
		if len(c.group(i)) != 4 {
			return false
		}
	}
	return len(c.groups) > 3
}

// codeEnd returns the end of the groups that belong to one code.
func (c candidate) codeEnd() int {
	for i := 1; i < len(c.groups) && !c.isEvenlyGrouped(); i++ {
		if isOneOf(c.groups[i].separator, " (") {
			return c.groups[i-1].end
		}
	}
	return c.end()
}

// leadingDate returns 3 if the run starts with a date in figures, else 0.
func (c candidate) leadingDate() int {
	const parts = 3
	if len(c.groups) < parts || c.plus || c.bracket || c.groups[1].separator != c.groups[2].separator {
		return 0
	}
	if len(c.groups) > parts && c.groups[parts].separator == c.groups[1].separator && c.groups[1].separator != '-' {
		return 0
	}
	year, a, b := c.group(0), c.group(1), c.group(2)
	if len(year) != 4 {
		year, b = b, year
	}
	if !isDate(year, a, b) {
		return 0
	}
	return parts
}

// isDate takes the day and the month in either order.
func isDate(year, a, b []byte) bool {
	if !isYear(year) || len(a) > 2 || len(b) > 2 {
		return false
	}
	small, large := min(valueOf(a), valueOf(b)), max(valueOf(a), valueOf(b))
	return small >= 1 && small <= 12 && large <= 31
}

func isYear(digits []byte) bool {
	return len(digits) == 4 && valueOf(digits) >= 1900 && valueOf(digits) <= 2100
}
