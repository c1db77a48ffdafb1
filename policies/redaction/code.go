package redaction

import (
	"math/bits"
	"slices"
	"strings"
)

// This file tells source code, arithmetic and lists from the values that they resemble.

// codeWords stand after "password:" or "password =" in source code.
var codeWords = setOf(`str string text varchar char bytes int bool boolean any optional secretstr await new function async lambda`)

// codeRoots start the usual paths to a secret in source code.
var codeRoots = setOf(`self this req request process os env config cfg settings args params props form data body var secrets`)

// isExpression reports whether the unquoted value after a secret's label and a
// sign is source code that fetches or declares the secret, not the secret itself.
func isExpression(text string, value secretValue, t tie) bool {
	word := strings.TrimLeft(text[value.start:value.end], "$&*")
	if word == "" || !isLetter(word[0]) && word[0] != '_' {
		return false
	}
	end, seen := 0, charset(0)
	for isAlnum(at(word, end)) || at(word, end) == '_' || at(word, end) == '.' && isLetter(at(word, end+1)) {
		seen |= charsets[word[end]]
		end++
	}
	path, rest := word[:end], text[value.end-len(word)+end:]
	root, _, isDotted := strings.Cut(path, ".")
	lastStart, _ := skipBack(path, len(path), letters)
	namesSecret := cueOf(lastHump(path[lastStart:]))&secretCues != 0
	isAssigned := t.sign == '=' && at(text, value.start-1) == ' '
	switch {
	case isOneOf(at(rest, 0), "(["):
		return opensArguments(rest) && (seen&digits == 0 || isDotted || isAssigned)
	case seen&digits != 0, strings.Trim(word[end:], "),;") != "":
		return false
	case isDotted:
		return lookUp(codeRoots, root) || namesSecret || isAssigned
	case lookUp(codeWords, path):
		return true
	case text[value.start] == '$':
		return seen&lowers == 0 || namesSecret || isAssigned
	}
	isCompound := strings.Contains(path, "_") || isLower(path[0]) && seen&uppers != 0
	return isAssigned && (isCompound || namesSecret) || namesSecret && isOneOf(at(rest, 0), "),;")
}

// isAttributeValue recognises the word in type="password", which labels nothing.
func isAttributeValue(text string, start, end int) bool {
	return at(text, start-2) == '=' && isOneOf(at(text, start-1), `"'`) && at(text, end) == text[start-1]
}

// opensArguments reports whether the bracket that text starts with closes on
// its line, with nothing but more code directly after it.
func opensArguments(text string) bool {
	line, _, _ := strings.Cut(text[:min(len(text), judgedLen)], "\n")
	closer := strings.IndexAny(line, ")]")
	return len(line) == 1 || closer > 0 && !isAlnum(at(line, closer+1))
}

// isRemote recognises git@host:path and "ssh user@host", which name no mailbox.
func isRemote(text string, start, end int) bool {
	if strings.HasPrefix(text[start:], "git@") {
		return true
	}
	before := text[max(0, start-maxContextBytes):start]
	line := before[strings.LastIndexAny(before, "\n`")+1:]
	return at(text, end) == ':' && isOneOf(at(text, end+1), "/~") || strings.HasPrefix(line, "ssh -") ||
		strings.HasSuffix(line, "ssh://") || strings.HasSuffix(line, "ssh ") || strings.HasSuffix(line, "sftp ")
}

// hasCommonTLD tells "budi @ example.com" from the matrix product "x @ self.weights".
func hasCommonTLD(domain string) bool {
	start, _ := skipBack(domain, len(domain), letters)
	tld := strings.ToLower(domain[start:])
	return len(tld) <= 2 || slices.Contains([]string{"com", "net", "org", "edu", "gov", "biz", "info", "dev", "app", "xyz", "example"}, tld)
}

// isOperand reports whether a number stands in a calculation.
func (s *scanner) isOperand(c candidate) bool {
	if c.hasPrefix("0") || c.bracket || c.plus || len(c.groups) > 1 && !c.isSubtraction(s.text) {
		return false
	}
	if len(c.groups) > 1 {
		return true
	}
	signBefore, before := s.neighbour(c.start, -1)
	signAfter, after := s.neighbour(c.end(), 1)
	// A slash or a dash also parts two phone numbers, or a card from its expiry date.
	calculates := func(sign string, digits int) bool {
		if sign == "/" || sign == "-" {
			return digits > 0 && digits < minPhoneDigits && len(c.digits) < 13 && !c.isIndonesianMobile()
		}
		return digits > 0 && slices.Contains(operators, sign)
	}
	return calculates(signAfter, after) || signBefore != "-" && calculates(signBefore, before)
}

var operators = []string{"+", "*", "**", "x", "×", "÷", "^", "%", "=", "==", "<", ">", "<<", ">>", "//", "mod"}

// isSubtraction recognises 500 - 120 - 1000 = ?, which has a phone number's groups.
func (c candidate) isSubtraction(text string) bool {
	return strings.HasPrefix(text[c.groups[0].end:], " - ") && isOneOf(at(text, skipSpace(text, c.end())), "=+*")
}

// neighbour returns the sign next to a number's edge, looking left for a step of
// -1 and right for 1, and how many digits stand beyond that sign.
func (s *scanner) neighbour(edge, step int) (sign string, digits int) {
	const maxGap = 6
	from := edge + min(step, 0)
	i := from
	for n := 0; n < maxGap && at(s.text, i) >= ' ' && !isDigit(s.text[i]); n++ {
		i += step
	}
	if step > 0 {
		sign = s.text[from:i]
	} else {
		sign = s.text[i+1 : edge]
	}
	for digits < maxRunDigits && isDigit(at(s.text, i+digits*step)) {
		digits++
	}
	return strings.Trim(sign, " ()"), digits
}

// isListed reports whether a comma joins a number to one of another length.
// Phone numbers in a list are equally long, and one follows a short number only by chance.
func (s *scanner) isListed(c candidate) bool {
	signBefore, before := s.neighbour(c.start, -1)
	signAfter, after := s.neighbour(c.end(), 1)
	listsBefore, listsAfter := signBefore == "," && before > 0, signAfter == "," && after > 0
	if listsAfter && cueAfter(s.text, skipSpace(s.text, c.end()+1)+after)&unit != 0 {
		listsAfter = false // "4155550123, 5 pm"
	}
	return len(c.groups) == 1 && (listsBefore && before != len(c.digits) || listsAfter && after != len(c.digits))
}

// isSeries recognises numbers with spaces between them that are too many or too
// regular for the groups of one value, such as 12 18 24 30 36 42 48 or 100 250 1000.
func (c candidate) isSeries() bool {
	if len(c.groups) < 3 || c.plus || c.bracket || !c.separatedBy(" ") || c.hasPrefix("62") && len(c.group(0)) == 2 {
		return false
	}
	// A group with a leading zero is no number of its own, except in a lottery's draw.
	mayBeDraw := c.grouped(2, 2, 2, 2, 2, 2) && !c.isIndonesianMobile()
	rises, isRound, longest := true, true, 0
	for i := range c.groups {
		group := c.group(i)
		if len(group) > 4 || group[0] == '0' && (len(group) > 1 || i == 0) && !mayBeDraw {
			return false
		}
		longest = max(longest, len(group))
		isRound = isRound && valueOf(group)%10 == 0
		rises = rises && (i == 0 || valueOf(group) > valueOf(c.group(i-1)))
	}
	switch {
	case isRound, c.isYears():
		return true
	case len(c.groups) < 5, longest == 1:
		return false
	}
	// Cards come in fours, and two phone numbers in a row have three groups each.
	return !c.isEvenlyGrouped() && !c.grouped(3, 3, 4, 3, 3, 4) && (rises || longest < 4 && !c.isCard() && !c.hasPrefix("0"))
}

func (c candidate) isYears() bool {
	for i := range c.groups {
		if !isYear(c.group(i)) {
			return false
		}
	}
	return true
}

// isNearPowerOfTwo recognises the limits that programmers quote, such as 2147483647.
func (c candidate) isNearPowerOfTwo() bool {
	value := uint64(valueOf(c.digits))
	return bits.OnesCount64(value) == 1 || bits.OnesCount64(value+1) == 1
}
