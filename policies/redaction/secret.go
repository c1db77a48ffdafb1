package redaction

import (
	"strings"
	"unicode/utf8"
)

const (
	// maxSecretWords is how far after "password" its value may come.
	maxSecretWords = 7
	maxSecretLen   = 4096
	minPasswordLen = 4
)

// secretLabel works out what the cue word at start announces, from the words beside it.
func secretLabel(text string, start, end int, c cue) cue {
	beside := cueBefore(text, start) | cueAfter(text, end)
	if word := text[start:end]; len(lastHump(word)) < len(word) {
		beside |= cueBefore(text, end-len(lastHump(word)))
	}
	switch {
	case c&codeWord != 0 && beside&codeQualifier != 0:
		return pinCue
	case c&codeWord != 0, c&(passCue|keyCue) != 0 && beside&harmless != 0:
		return 0
	}
	return c | beside&keyQualifier
}

// secretAfter looks for the value that the cue word from start to end announces.
func (s *scanner) secretAfter(start, end int, c cue) {
	label := secretLabel(s.text, start, end, c)
	if label&secretCues == 0 || end < s.secretEnd {
		return
	}
	// A sentence ends the search, and nothing but the value is read further than this.
	text := s.text
	t := tie{direct: true, linked: label&(link|possessive) != 0}
	skipValue := false
	for i, words := end, 0; words < maxSecretWords; words++ {
		var ok bool
		if i, ok = t.readGap(text, i); !ok {
			return
		}
		value, next := readValue(text, i, t)
		word := text[value.start:value.end]
		if word == "" || isStandIn(word) && (t.direct || t.linked) {
			return
		}
		c := cueOf(word)
		if kind := t.accepts(label, text, &value, c); kind != "" && !skipValue {
			s.secretEnd = s.add(value.start, value.end, kind)
			return
		}
		if c&secretCues != 0 && c&codeWord == 0 || len(word) > maxWordLen {
			return // the scan gets to that word next
		}
		skipValue = c&(accountCue|keepCues|personalCues) != 0 && !strings.EqualFold(word, "wifi") && (c&codeWord == 0 || !t.direct) && label&pinCue == 0 ||
			c&(keepCues|accountCue) != 0 && c&codeWord == 0 && label&pinCue != 0
		t = tie{direct: t.direct && c&(filler|link) != 0, linked: c&link != 0 || t.direct && c&(possessive|filler) != 0 && (t.linked || c&possessive != 0)}
		i = next
	}
}

// tie is how closely a word is bound to the label before it.
type tie struct {
	// direct means that only fillers came between.
	direct bool
	// linked means that "is" or the like came just before.
	linked bool
	// sign is the : or = that came just before, if any.
	sign byte
}

// readGap steps to the next word, and reports false at the end of a sentence.
func (t *tie) readGap(text string, i int) (next int, ok bool) {
	const maxGap = 12
	// The quote that closes a key, as in 'password': or \"password\":
	if quoted := strings.TrimLeft(text[i:min(len(text), i+3)], `\"'*]`); quoted != "" && isOneOf(quoted[0], ":=") {
		i = min(len(text), i+3) - len(quoted)
	}
	for start := i; i < len(text) && i-start < maxGap; i++ {
		switch b, after := text[i], at(text, i+1); {
		case b == ':' || b == '=':
			t.sign = b
		case b == '\n' || b == '\r':
			if t.sign == 0 && !t.linked {
				return i, false
			}
		case b == ' ', b == '\t', b == '>' && i > start, isOneOf(b, "-_'") && i == start, b == '-' && isOneOf(after, " >"), b == '*' && (after == '*' || after == ' ') && t.sign != 0:
		case b == ',' || b == ')':
			*t = tie{}
		case isOneOf(b, ".?!;&]") && (i == start || after <= ' '):
			return i, false
		default:
			return i, true
		}
	}
	return i, false
}

// secretValue is a word that may be the secret.
type secretValue struct {
	start, end int
	isQuoted   bool
}

var quotePairs = [...][2]string{{`"`, `"`}, {`'`, `'`}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {`\"`, `\"`}}

// readValue takes quoted text, or else a word without the punctuation that ends it.
func readValue(text string, start int, t tie) (value secretValue, next int) {
	for _, pair := range quotePairs {
		if rest, ok := strings.CutPrefix(text[start:min(len(text), start+2*maxWordLen)], pair[0]); ok {
			if inner, _, isClosed := strings.Cut(rest, pair[1]); isClosed && !strings.Contains(inner, "\n") {
				start += len(pair[0])
				return secretValue{start, start + len(inner), true}, start + len(inner) + len(pair[1])
			}
			start += len(pair[0])
			break
		}
	}
	limit := start + 2*maxWordLen
	if t.direct || t.linked || t.sign != 0 {
		limit = start + maxSecretLen
	}
	end := start
	for end < min(len(text), limit) && text[end] > ' ' && text[end] != '"' && !endsValue(text, end, t) {
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
	}
	end = start + len(strings.TrimRight(text[start:end], `.,;:?)}'\`+"`"))
	return secretValue{start: start, end: end}, end
}

// endsValue finds the next parameter of a link or a connection string, the
// colon of a second label, an escaped line break, or an emoji.
func endsValue(text string, i int, t tie) bool {
	switch b := text[i]; b {
	case '&', ';':
		end, _ := skip(text[:min(len(text), i+maxWordLen)], i+1, alnums|joiners)
		return t.sign == '=' && at(text, end) == '='
	case ':', '=':
		return t.sign == 0 && !t.linked && isLetter(at(text, i-1))
	case '\\':
		return at(text, i+1) == 'n'
	default:
		return b >= 0xe2
	}
}

// accepts returns the kind of secret that the value is, if it is one. For a
// PIN it widens the value to all its digits.
func (t tie) accepts(label cue, text string, value *secretValue, c cue) Kind {
	word := text[value.start:value.end]
	isTied := t.direct || t.linked || t.sign != 0
	if label&pinCue != 0 {
		if end := pinEnd(text, value.start); end > 0 {
			value.end = end
			return Password
		}
	}
	switch {
	case label&keyCue != 0:
		if isKeyValue(word, label&keyQualifier != 0 && isTied) && (isTied || label&keyQualifier != 0) {
			return APIKey
		}
	case label&(passwordCue|passCue) == 0, len(word) < minPasswordLen:
	case label&passCue != 0 && !t.direct && t.sign == 0:
	case value.isQuoted && isTied, looksLikePassword(word, isTied) && (label&passCue == 0 || t.sign != 0 || t.linked || len(word) >= 6):
		return Password
	case c != 0 && c&(passwordCue|keyCue) == 0 || !isAllLetters(word):
	case t.sign == '=' && t.direct:
		return Password
	case (t.sign != 0 || t.linked && label&passCue == 0) && (t.direct || t.sign != 0) && endsClause(text, value.end) && (t.sign != 0 || !isInflected(word)):
		return Password
	}
	return ""
}

// pinEnd returns the end of three to eight digits at i, however grouped, or 0.
func pinEnd(text string, i int) int {
	var run digitRun
	if run.read(text, i); run.count == 0 {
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
	if len(word) < minQualifiedLen || len(word) < minKeyLen && !isQualified || strings.Contains(word, "://") {
		return false
	}
	var seen charset
	for i := range len(word) {
		if seen |= charsets[word[i]]; word[i] <= ' ' || isOneOf(word[i], "([{<") {
			return false
		}
	}
	return seen&digits != 0 && (seen&letters != 0 || isQualified) || seen&letters == letters && len(word) >= 20 && !strings.ContainsAny(word, "._")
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
	return strings.HasPrefix(word, "di") || strings.HasPrefix(word, "ter") || cueOf(word) != 0
}

// endsClause reports whether nothing but a particle follows i in its clause.
func endsClause(text string, i int) bool {
	next := skipSpace(text, i)
	return at(text, next) != '?' && (!isAlnum(at(text, next)) || cueAfter(text, i)&particle != 0)
}

// isStandIn recognises what is written in place of a secret: a placeholder,
// asterisks, or a variable such as ${PASSWORD}.
func isStandIn(value string) bool {
	return tokenLen(value) > 0 || strings.Trim(value, "*•xX.") == "" || strings.HasPrefix(value, "${") || strings.HasPrefix(value, "{{") ||
		value[0] == '<' && strings.HasSuffix(value, ">")
}
