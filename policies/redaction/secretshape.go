package redaction

import "strings"

// pinEnd returns the end of three to eight digits at i, however grouped, or 0.
func pinEnd(text string, i int) int {
	var run digitRun
	run.read(text, i)
	if run.count == 0 {
		return 0
	}
	c := run.first(run.count)
	if len(c.group(0)) >= 4 && !c.grouped(4, 4) || len(c.group(0)) == 3 && !c.grouped(3, 3) && run.count > 1 && run.groups[1].separator == ' ' {
		c = run.first(1)
	}
	if !c.between(3, 8) || !c.separatedBy(" -") || isAlnum(at(text, c.end())) || cueAfter(text, c.end())&unit != 0 {
		return 0
	}
	return c.end()
}

// looksLikePassword wants a mix that no ordinary word has. A word that is not
// tied to the label must not be a number, an address or a date.
func looksLikePassword(word string, isTied bool) bool {
	var seen charset
	hasSymbol, hasInnerCapital := false, false
	for i := range len(word) {
		b := word[i]
		seen |= charsets[b]
		hasSymbol = hasSymbol || isOneOf(b, "@#$%^&*+~_") || b == '!' && isAlnum(at(word, i+1))
		hasInnerCapital = hasInnerCapital || isUpper(b) && isLower(at(word, i-1))
	}
	atSign := strings.IndexByte(word, '@')
	isEmail := atSign > 0 && readDomain(word, atSign+1).end > 0
	isCount := seen&digits != 0 && len(word) < 6 && isDigit(word[0]) && seen&letters != 0 // 3x, 24jam
	switch {
	case strings.Contains(word, "://"), isCount, isEmail && (!isTied || readDomain(word, atSign+1).isProvider || strings.HasSuffix(word, ".com")):
		return false
	case seen&letters == 0:
		return isTied && seen&digits != 0 && !strings.ContainsAny(word, "-/:.")
	case !isTied:
		return len(word) >= 6 && (seen&digits != 0 || hasSymbol) && (seen&lowers != 0 || hasSymbol)
	}
	return seen&digits != 0 || hasSymbol || hasInnerCapital && len(word) >= 8 && cueOf(word) == 0 || strings.Count(word, "-") >= 2
}

// isKeyValue wants a long run of key characters with a digit or mixed case in it.
func isKeyValue(word string, isQualified bool) bool {
	const minQualifiedLen = 8
	if len(word) < minQualifiedLen || len(word) < minKeyLen && !isQualified || strings.Contains(word, "://") || !isQualified && strings.Count(word, ":") > 1 {
		return false
	}
	var seen charset
	for i := range len(word) {
		seen |= charsets[word[i]]
		if word[i] <= ' ' || isOneOf(word[i], "([{<") {
			return false
		}
	}
	return seen&digits != 0 && (seen&letters != 0 || isQualified) || seen&letters == letters && len(word) >= minKeyLen && !strings.ContainsAny(word, "._")
}

func isAllLetters(word string) bool {
	end, _ := skip(word, 0, letters)
	return end > 0 && strings.Trim(word[end:], "!") == ""
}

// isInflected spots "expired", "failing", "diblokir" and "terkunci", which
// describe a password rather than give it.
func isInflected(word string) bool {
	word = strings.ToLower(strings.TrimRight(word, "!"))
	for _, suffix := range [...]string{"ed", "ing", "ly", "able", "nya", "kan"} {
		if strings.HasSuffix(word, suffix) {
			return true
		}
	}
	return strings.HasPrefix(word, "di") || strings.HasPrefix(word, "ter") ||
		strings.HasPrefix(word, "ke") && strings.HasSuffix(word, "an") || cueOf(word) != 0
}

// isStandIn recognises what is written in place of a secret: a placeholder,
// asterisks, or a variable such as ${PASSWORD}.
func isStandIn(value string) bool {
	return TokenLen(value) > 0 || strings.Trim(value, "*•xX.") == "" || strings.HasPrefix(value, "${") || strings.HasPrefix(value, "{{") ||
		value[0] == '<' && strings.HasSuffix(value, ">")
}
