package redaction

import (
	"strings"
	"unicode/utf8"
)

const (
	// maxSecretWords is how far after "password" its value may come.
	maxSecretWords = 7
	// judgedLen is how much of a value is read to decide on it.
	judgedLen      = 128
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
	text := s.text
	if isAttributeValue(text, start, end) {
		return
	}
	if label&passwordCue != 0 {
		s.passwordBefore(start)
	}
	t := tie{direct: true, linked: label&(link|possessive) != 0}
	skipValue := false
	for i, words := end, 0; words < maxSecretWords; words++ {
		var ok bool
		i, ok = t.readGap(text, i)
		if !ok {
			return
		}
		value, next := readValue(text, i, t)
		word := text[value.start:value.end]
		if word == "" || isStandIn(word) && (t.direct || t.linked) {
			return
		}
		if (t.sign != 0 || strings.HasSuffix(word, ")") && t.direct && !t.linked) && !value.isQuoted && isExpression(text, value, t) {
			return
		}
		c := cueOf(word)
		if kind := t.accepts(label, text, &value, c); kind != "" && !skipValue && !isStandIn(word) {
			if value.isCut {
				rest, _ := wordEnd(text, value.start, len(text), t)
				value.end = max(value.end, rest)
			}
			s.secretEnd = s.add(value.start, value.end, kind)
			return
		}
		if c&secretCues != 0 && c&codeWord == 0 || len(word) > maxWordLen {
			return // the scan gets to that word next
		}
		// What follows "user" or "error" is a name or a code, not the secret.
		skipValue = c&(accountCue|keepCues) != 0 && (c&codeWord == 0 || !t.direct)
		t, i = t.after(c), next
	}
}

// passwordBefore finds the value in "Hunter2 is my password".
func (s *scanner) passwordBefore(label int) {
	const maxWords = 3
	isLinked := false
	for end, words := label, 0; words <= maxWords && at(s.text, end-1) == ' '; words++ {
		end--
		floor := max(0, end-maxWordLen)
		start := floor + strings.LastIndexAny(s.text[floor:end], " \t\n") + 1
		word := s.text[start:end]
		switch strings.ToLower(word) {
		case "is", "was", "as", "itu", "adalah", "sebagai":
			isLinked = true
		case "my", "the", "new", "old":
		default:
			if isLinked && len(word) < maxWordLen && looksLikePassword(word, false) && !isStandIn(word) {
				s.add(start, end, Password)
			}
			return
		}
		end = start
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

// after returns the tie of the word that follows one with cue c.
func (t tie) after(c cue) tie {
	direct := t.direct && c&(filler|link) != 0
	return tie{direct: direct, linked: c&link != 0 || direct && (t.linked || c&possessive != 0)}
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
		case b == ',', b == ')' && i == start:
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
	start, end      int
	isQuoted, isCut bool
}

var quotePairs = [...][2]string{{`"`, `"`}, {`'`, `'`}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {`\"`, `\"`}}

// readValue takes quoted text, or else a word without the punctuation that ends it.
func readValue(text string, start int, t tie) (value secretValue, next int) {
	for _, pair := range quotePairs {
		if rest, ok := strings.CutPrefix(text[start:min(len(text), start+judgedLen)], pair[0]); ok {
			if inner, _, isClosed := strings.Cut(rest, pair[1]); isClosed && !strings.Contains(inner, "\n") {
				start += len(pair[0])
				return secretValue{start: start, end: start + len(inner), isQuoted: true}, start + len(inner) + len(pair[1])
			}
			start += len(pair[0])
			break
		}
	}
	end, isCut := wordEnd(text, start, start+judgedLen, t)
	return secretValue{start: start, end: end, isCut: isCut}, end
}

// wordEnd reads a word up to limit, and reports whether the limit stopped it.
func wordEnd(text string, start, limit int, t tie) (end int, isCut bool) {
	end = start
	for end < min(len(text), limit) && text[end] > ' ' && text[end] != '"' && !endsValue(text, end, t) {
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
	}
	closers := ".,;:?}'\\`"
	if before := text[max(0, start-maxContextBytes):start]; strings.LastIndexByte(before, '(') > strings.LastIndexByte(before, ')') {
		closers = ".,;:?}'\\`)"
	}
	return start + len(strings.TrimRight(text[start:end], closers)), end >= limit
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
	isAssigned := t.direct && t.sign == '='
	switch {
	case label&keyCue != 0:
		isQualified := label&keyQualifier != 0
		if (isTied || isQualified) && isKeyValue(word, isTied && isQualified) {
			return APIKey
		}
	case label&(passwordCue|passCue) == 0, label&passCue != 0 && !t.direct && t.sign == 0:
	case isAssigned && c&ordinary == 0:
		return Password
	case len(word) < minPasswordLen:
	case value.isQuoted && isTied, looksLikePassword(word, isTied) && (label&passCue == 0 || t.sign != 0 || t.linked || len(word) >= 6):
		return Password
	case c&^(passwordCue|keyCue) != 0 || !isAllLetters(word):
	case t.sign != 0, t.direct && t.linked && label&passCue == 0 && !isInflected(word):
		if end := phraseEnd(text, value.end, t.sign != 0); end > 0 {
			value.end = end
			return Password
		}
	}
	return ""
}

// phraseEnd decides on a password of plain words, whose first ends at i. It
// must fill its clause and hold no word that would make it a sentence. Without
// a colon before it, two words are more often a remark than a passphrase.
func phraseEnd(text string, i int, hasSign bool) int {
	const maxWords = 6
	for words := 1; words <= maxWords; words++ {
		next := skipSpace(text, i)
		end, _ := skip(text[:min(len(text), next+maxWordLen)], next, alnums)
		c := cueOf(text[next:end])
		switch {
		case at(text, next) == '?':
			return 0
		case end == next, c&particle != 0, at(text, end) == ':':
			if words == 2 && !hasSign {
				return 0
			}
			return i
		case c&(ordinary|filler|link) != 0:
			return 0
		}
		i = end
	}
	return 0
}
