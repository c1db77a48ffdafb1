package redaction

import "strings"

const (
	minKeyLen = 16
	// A word of random letters and digits in this range is taken for a key even
	// with no label. Longer ones are encoded data.
	minRandomLen, maxRandomLen = 32, 128
)

// keyPrefixes are the openings that providers give their secret keys.
var keyPrefixes = func() (byFirstByte [128][]string) {
	for prefix := range strings.FieldsSeq(`sk- sk_ rk_ pk_live_ pk_test_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxb- xoxp- xoxa- xoxs- xapp-
		hf_ gsk_ xai- pplx- r8_ npm_ pypi- shpat_ shpss_ dop_v1_ dckr_pat_ key- SG. ya29. GOCSPX- AIza AKIA ASIA
		xnd_ Mid-server- SB-Mid-server-`) {
		byFirstByte[prefix[0]] = append(byFirstByte[prefix[0]], prefix)
	}
	return byFirstByte
}()

// apiKey looks at the word from start to wordEnd for a key that needs no label.
func (s *scanner) apiKey(start, wordEnd int) int {
	text := s.text
	if start < s.keyEnd {
		return 0
	}
	if strings.HasPrefix(text[start:], "eyJ") {
		return s.jwt(start)
	}
	for _, prefix := range keyPrefixes[text[start]] {
		if !strings.HasPrefix(text[start:], prefix) || isOneOf(at(text, start-1), "+-") && start > 1 && isAlnum(text[start-2]) {
			continue
		}
		s.keyEnd = dottedEnd(text, start)
		if body := text[start+len(prefix) : max(s.keyEnd, start+len(prefix))]; isKeyBody(prefix, body) {
			return s.add(start, s.keyEnd, APIKey)
		}
	}
	if wordEnd-start < minRandomLen || wordEnd-start > maxRandomLen || isOneOf(at(text, start-1), "/+_-,") || isOneOf(at(text, wordEnd), "/+=_-") {
		return 0
	}
	if isRandom(text[start:wordEnd]) && s.contextBefore(start).label&keepCues == 0 && !s.isIDValue(start) {
		return s.add(start, wordEnd, APIKey)
	}
	return 0
}

// isIDValue reports whether the value at start is labelled as an id.
func (s *scanner) isIDValue(start int) bool {
	label := strings.TrimRight(s.text[max(0, start-maxContextBytes):start], ` :="'`)
	if label == "" {
		label = s.key
	}
	return cueBefore(label, len(label))&accountCue != 0
}

func isKeyBody(prefix, body string) bool {
	const awsBodyLen, minBodyLen = 16, 12
	_, seen := skip(body, 0, alnums|joiners)
	switch prefix {
	case "AKIA", "ASIA":
		return len(body) == awsBodyLen && seen&(lowers|joiners) == 0
	case "AIza":
		return len(body) >= minKeyLen && len(body) <= maxWordLen
	}
	// Words joined by hyphens, as in sk-learn-tutorial-2024, are no key.
	for part := range strings.FieldsFuncSeq(body, func(r rune) bool { return !isAlnum(byte(r)) }) {
		if _, seen := skip(part, 0, alnums); len(part) >= 8 && seen != lowers && len(body) >= minBodyLen || len(part) >= minKeyLen {
			return true
		}
	}
	return false
}

// isRandom tells random characters from a long camelCase name, by how often
// the class of character changes.
func isRandom(word string) bool {
	changes := 0
	for i := 1; i < len(word); i++ {
		if charsets[word[i]] != charsets[word[i-1]] {
			changes++
		}
	}
	_, seen := skip(word, 0, alnums)
	return seen == alnums && 5*changes >= 2*len(word) && !strings.HasPrefix(word, "0x")
}

// dottedEnd returns the end of base64url parts joined by dots.
func dottedEnd(text string, i int) int {
	for {
		i, _ = skip(text, i, alnums|joiners)
		if at(text, i) != '.' || charsets[at(text, i+1)] == 0 {
			return i
		}
		i++
	}
}

// jwt takes a token whose first part is encoded JSON, signed or not.
func (s *scanner) jwt(start int) int {
	s.keyEnd = dottedEnd(s.text, start)
	if !strings.Contains(s.text[start:s.keyEnd], ".") {
		return 0
	}
	return s.add(start, s.keyEnd, APIKey)
}

// botToken takes a Telegram bot's token, given the colon after its number.
func (s *scanner) botToken(colon int) int {
	const secretLen = 30
	start, _ := skipBack(s.text, colon, digits)
	if end, _ := skip(s.text, colon+1, alnums|joiners); end-colon > secretLen {
		return s.add(start, end, APIKey)
	}
	return 0
}

// privateKey takes a PEM block, given its BEGIN, up to its END line or as far
// as it was pasted.
func (s *scanner) privateKey(begin int) int {
	const dashes = "-----"
	text := s.text
	title, _, isClosed := strings.Cut(text[begin:min(len(text), begin+maxWordLen)], dashes)
	if !isClosed || !strings.HasSuffix(text[:begin], dashes) || !strings.Contains(title, "PRIVATE KEY") {
		return 0
	}
	end := begin + len(title) + len(dashes)
	body, rest, hasEnd := strings.Cut(text[end:], dashes)
	if !hasEnd {
		return s.add(begin-len(dashes), len(text), APIKey)
	}
	end += len(body)
	if closing := "END" + strings.TrimPrefix(title, "BEGIN") + dashes; strings.HasPrefix(rest, closing) {
		end += len(dashes) + len(closing)
	}
	return s.add(begin-len(dashes), end, APIKey)
}
