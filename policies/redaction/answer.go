package redaction

import "strings"

// maxAnswerWords is how far into an answer its value may stand.
const maxAnswerWords = 12

// mayBeAnswer spares most turns the reading of the question before them. A
// value that no word labels has a digit in it, or is most of a short turn.
func mayBeAnswer(text string) bool {
	const shortAnswerBytes = 60
	return len(text) <= shortAnswerBytes || len(text) <= maxAnswerBytes && strings.ContainsAny(text, "0123456789")
}

// findRequested finds the dates, passport numbers and addresses that only a
// question or a JSON key labels.
func (s *scanner) findRequested(r request) {
	if r&wantsAddress != 0 {
		s.requestedAddress(r&wholeValue != 0)
	}
	if r&(wantsBirthDate|wantsPassport) == 0 {
		return
	}
	for t := range answerTokens(s.text) {
		if end, _ := readDate(s.text, t, true); end > 0 && r&wantsBirthDate != 0 {
			s.add(t.start, end, BirthDate)
			r &^= wantsBirthDate
		} else if end := passportEnd(s.text, t); end > 0 && r&wantsPassport != 0 && s.contextBefore(t.start).label&keepCues == 0 {
			s.add(t.start, end, Passport)
		}
	}
}

// answerTokens yields the first tokens of a text, across the ends of sentences.
func answerTokens(text string) func(yield func(token) bool) {
	return func(yield func(token) bool) {
		text := text[:min(len(text), maxAnswerBytes)]
		for i, n := 0, 0; i < len(text) && n < maxAnswerWords; {
			t := tokenAfter(text, i)
			if t.text == "" {
				i += max(1, TokenLen(text[i:]))
				continue
			}
			if !yield(t) {
				return
			}
			i = t.end
			n++
		}
	}
}

// findBareSecret finds the short number or the password that a question asked
// for. It must run after scan, since it leaves what that has found.
func (s *scanner) findBareSecret() {
	switch {
	case s.asked&(wantsPIN|wantsSSN) != 0 && (s.asked&asksOutright != 0 || len(s.text) <= len("yes, 481 516")):
		s.bareCode()
	case s.asked&wantsBankAccount != 0:
		// Some accounts are shorter than any number that scan looks at.
		if t := tokenAfter(s.text, 0); t.isDigits(6, 6) && tokenAfter(s.text, t.end).text == "" {
			s.add(t.start, t.end, BankAccount)
		}
	}
	if s.asked&wantsPassword != 0 {
		s.barePassword()
	}
}

func (s *scanner) isFound(i int) bool {
	for _, found := range s.found {
		if found.start <= i && i < found.end {
			return true
		}
	}
	return false
}

func (s *scanner) bareCode() {
	kind := SSN // its last four digits
	if s.asked&wantsPIN != 0 {
		kind = Password
	}
	for t := range answerTokens(s.text) {
		if s.isFound(t.start) || s.contextBefore(t.start).label&keepCues != 0 || followsCurrency(s.text, t.start) {
			continue
		}
		end := pinEnd(s.text, t.start)
		if _, seen := skip(t.text, 0, alnums); end == 0 && kind == Password && seen&digits != 0 && seen&uppers != 0 && len(t.text) >= 5 && len(t.text) <= 8 {
			end = t.end // G-481516, X7K2PQ
		}
		if end >= t.end {
			s.add(t.start, end, kind)
			return
		}
	}
}

// barePassword takes any word that looks like a password. A plain word counts
// only as the whole answer to an outright request.
func (s *scanner) barePassword() {
	var plain span
	plainWords, position := 0, 0
	for word := range strings.FieldsSeq(s.text) {
		position += strings.Index(s.text[position:], word)
		trimmed := strings.TrimLeft(word, `"'`+"`")
		start := position + len(word) - len(trimmed)
		position += len(word)
		word = strings.TrimRight(trimmed, `"'.,?`+"`")
		switch {
		case word == "" || isStandIn(word) || s.isFound(start) || cueOf(strings.TrimRight(word, "!")) != 0 || lookUp(replies, strings.ReplaceAll(word, "'", "")):
		case len(word) >= minPasswordLen && looksLikePassword(word, true) && s.contextBefore(start).label&keepCues == 0:
			s.add(start, start+len(word), Password)
			return
		default:
			plain = span{start, start + len(word), Password}
			plainWords++
		}
	}
	word := s.text[plain.start:plain.end]
	if plainWords == 1 && s.asked&asksOutright != 0 && len(word) >= minPasswordLen && !isInflected(word) && !strings.Contains(s.text, "?") &&
		len(strings.Fields(s.text)) <= 3 {
		s.add(plain.start, plain.end, Password)
	}
}

// replies are the short answers that give no value.
var replies = setOf(`its sure yeah yep nope done sorry wait forgot dunno dont cant wont know remember never hello help cancel skip later thank
	iya oke baik siap maaf bentar sebentar tunggu ingat inget tahu tau mau makasih halo batal nanti`)
