package redaction

import "strings"

// scanner goes over a text once. A detector runs only where a word or a sign
// calls for it, and looks a bounded way around that place.
type scanner struct {
	text string
	// key is the JSON key whose value the text is, if any.
	key string
	// isJSONNumber says that the text is a number in JSON, which takes a label to be a phone number.
	isJSONNumber bool
	// asked is what the question before the text asked for.
	asked request
	found []span
	// escapeEnd is where the latest escape such as \n or %20 ends. What follows
	// one starts a new word.
	escapeEnd int
	// keyEnd is how far the search for API keys has read.
	keyEnd int
	// secretEnd is where the latest labelled secret ends.
	secretEnd int
	// addressEnd is where the latest street address ends.
	addressEnd int
	// towns are the places that close addresses. They stay, and are no one's name.
	towns []span
}

func (s *scanner) add(start, end int, kind Kind) int {
	s.found = append(s.found, span{start, end, kind})
	return end
}

// addOutsideTokens adds a match unless it is empty or lies within a placeholder.
func (s *scanner) addOutsideTokens(start, end int, kind Kind) {
	if start >= end {
		return
	}
	from := max(0, start-maxTokenLen)
	if open := strings.LastIndexByte(s.text[from:start+1], '['); open >= 0 {
		if from+open+PlaceholderLen(s.text[from+open:]) >= end {
			return
		}
	}
	s.add(start, end, kind)
}

func (s *scanner) scan() {
	text := s.text
	for i := 0; i < len(text); {
		next := 0
		switch b := text[i]; {
		case b == ' ':
		case isLetter(b):
			next = s.word(i)
		case isDigit(b):
			next = s.numeral(i)
		case b == '@':
			next = s.email(i, i+1, plainAt)
		case b == ':':
			next = s.colon(i)
		case b == '[':
			next = i + PlaceholderLen(text[i:])
		case b == '\\' || b == '%':
			next = s.escape(i)
		case b >= 0xd9: // the first byte of the digits of other scripts, and of ＠
			if strings.HasPrefix(text[i:], "＠") {
				next = s.email(i, i+len("＠"), plainAt)
			} else if _, size := digitAt(text, i); size > 0 {
				next = s.number(i)
			}
		}
		i = max(next, i+1)
	}
}

// word handles what starts with a letter, and returns where to go on.
func (s *scanner) word(start int) int {
	text := s.text
	lettersEnd, _ := skip(text, start, letters)
	end, _ := skip(text, lettersEnd, alnums)
	if end-start >= minKeyLen || charsets[at(text, end)] == joiners || at(text, end) == '.' {
		if keyEnd := s.apiKey(start, end); keyEnd > 0 {
			return keyEnd
		}
	}
	word := text[start:lettersEnd]
	var c cue
	if mayTrigger(word) {
		c = lookUp(cues, word)
	}
	if c == 0 && isOneOf(at(text, end), `:="'`) {
		c = cueOf(lastHump(word)) & secretCues // dbPassword=…
	}
	if c&secretCues != 0 && (lettersEnd == end || c&pinCue != 0) {
		s.secretAfter(start, lettersEnd, c)
	}
	const dotted = "d.o.b"
	if len(word) == 1 && strings.EqualFold(text[start:min(len(text), start+len(dotted))], dotted) {
		s.birthDateNear(start, start+len(dotted), birthCue)
	}
	if c&(birthCue|birthdayCue) != 0 {
		s.birthDateNear(start, lettersEnd, c)
	}
	if c&passportCue != 0 {
		s.passportNear(start, lettersEnd)
	}
	if c&addressWord != 0 && start >= s.addressEnd {
		s.addressNear(start)
	}
	switch {
	case lettersEnd < end:
		return max(end, s.code(start, lettersEnd))
	case c&digitWord != 0:
		return max(end, s.number(start))
	case c&atWord != 0:
		return max(end, s.spelledEmail(start, end))
	case word == "BEGIN":
		return max(end, s.privateKey(start))
	}
	return end
}

// code handles letters that run straight into digits.
func (s *scanner) code(start, digitsStart int) int {
	switch digitsStart - start {
	case 1:
		if s.text[start]|0x20 == 'o' {
			return s.number(start) // o812…, with the letter for a zero
		}
	case 2:
		if end := s.iban(start); end > 0 {
			return end
		}
	}
	return s.number(digitsStart)
}

// numeral handles what starts with a digit.
func (s *scanner) numeral(start int) int {
	end, seen := skip(s.text, start, alnums)
	if seen == alnums && end-start >= minKeyLen {
		if keyEnd := s.apiKey(start, end); keyEnd > 0 {
			return keyEnd
		}
	}
	if end-start <= maxHouseNumberLen && start >= s.addressEnd {
		s.addressAtNumber(start, end)
	}
	return max(end, s.number(start))
}

func (s *scanner) colon(i int) int {
	switch next := at(s.text, i+1); {
	case strings.HasPrefix(s.text[i:], "://"):
		return s.urlPassword(i + len("://"))
	case strings.HasPrefix(s.text[i:], ":AA") && isDigit(at(s.text, i-1)):
		return s.botToken(i)
	case next == ':' || isHex(next):
		return s.ipv6(i)
	}
	return 0
}

// escape steps over an escape left in plain text, as in a link or a log line.
func (s *scanner) escape(i int) int {
	rest := s.text[i:]
	var size int
	switch {
	case rest[0] == '%' && isHex(at(rest, 2)) && (isOneOf(at(rest, 1), "234") || at(rest, 1) == '0' && isLetter(at(rest, 2))):
		size = len("%20")
	case rest[0] == '%':
		return 0
	case isOneOf(at(rest, 1), "nrt"):
		size = len(`\n`)
	case at(rest, 1) == 'u' && isHex(at(rest, 2)) && isHex(at(rest, 3)) && isHex(at(rest, 4)) && isHex(at(rest, 5)):
		size = len(`\u0020`)
	default:
		return 0
	}
	if escape := rest[:size]; escape == "%40" || escape == `\u0040` {
		if end := s.email(i, i+size, plainAt); end > 0 {
			return end
		}
	}
	s.escapeEnd = i + size
	return s.escapeEnd
}

// lastHump returns the last word of a camelCase name.
func lastHump(name string) string {
	for i := len(name) - 1; i > 0; i-- {
		if isUpper(name[i]) && isLower(name[i-1]) {
			return name[i:]
		}
	}
	return name
}
