package redaction

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxLocalLen  = 128
	maxDomainLen = 255
)

// atSign tells how the @ of an address was written.
type atSign uint8

const (
	plainAt atSign = iota // @, or a deliberate disguise such as [at]
	looseAt               // the word "at", or an @ with a space only before it
)

// spelledEmail looks at the word "at".
func (s *scanner) spelledEmail(start, end int) int {
	before, after := at(s.text, start-1), at(s.text, end)
	switch {
	case before == ' ' && after == ' ':
		return s.email(start, end, looseAt)
	case isOneOf(before, "([{<") && isOneOf(after, ")]}>"):
		if at(s.text, start-2) == ' ' {
			start--
		}
		return s.email(start-1, skipSpace(s.text, end+1), plainAt)
	}
	return 0
}

// email looks for an address around the @ that lies between signStart and signEnd.
func (s *scanner) email(signStart, signEnd int, sign atSign) int {
	text := s.text
	if at(text, signStart-1) == ' ' {
		signStart--
		if at(text, signEnd) != ' ' {
			sign = looseAt // more often a handle: "follow @shop.id"
		}
	}
	signEnd = skipSpace(text, signEnd)
	d := readDomain(text, signEnd)
	if d.end == 0 {
		return 0
	}
	start := s.localStart(signStart)
	if start == signStart {
		return 0
	}
	if isRemote(text, start, d.end) || text[signStart] == ' ' && !d.isProvider && !d.isSpelled && !hasCommonTLD(text[:d.end]) {
		return 0
	}
	if sign == looseAt {
		name := text[start:signStart]
		if cueOf(name)&(ordinary|filler|emailCue) != 0 || at(text, d.end) == '@' {
			return 0
		}
		isUserName := isLetter(name[0]) && strings.ContainsAny(name, "._") && at(text, signStart+1) != '@'
		if !d.isProvider && !d.isSpelled && !isUserName && !s.contextBefore(start).calls(emailCue) {
			return 0
		}
	}
	return s.add(start, d.end, Email)
}

// localStart returns the start of the name that ends at end.
func (s *scanner) localStart(end int) int {
	text, start := s.text, end
	floor := max(0, end-maxLocalLen)
	if s.escapeEnd <= end && at(text, s.escapeEnd-3) != '%' {
		floor = max(floor, s.escapeEnd)
	}
	for start > floor {
		r, size := utf8.DecodeLastRuneInString(text[:start])
		if !isNameRune(r) && !strings.ContainsRune("._-+%", r) && (r != '\'' || !isLetter(at(text, start-2))) {
			size = spelledDotBefore(text, start)
			if size == 0 || start == end {
				break
			}
		}
		if r == '.' && at(text, start-2) == '.' {
			break
		}
		start -= size
	}
	for start < end && isOneOf(text[start], ".-' ") {
		start++
	}
	return start
}

// isNameRune leaves out the scripts that are written without spaces, where
// the letters next to an address are the rest of the sentence.
func isNameRune(r rune) bool {
	const firstUnspacedScript = 0x0e00
	if r < utf8.RuneSelf {
		return isAlnum(byte(r))
	}
	return (r < firstUnspacedScript || unicode.Is(unicode.Latin, r)) && (unicode.IsLetter(r) || unicode.IsMark(r))
}

var spelledDots = [...]string{" dot ", " titik ", " [dot] ", " (dot) ", " (titik) ", "[dot]", "(dot)", "(titik)", "[.]", "(.)"}

func spelledDotBefore(text string, end int) int {
	for _, dot := range spelledDots {
		if end > len(dot) && strings.EqualFold(text[end-len(dot):end], dot) {
			return len(dot)
		}
	}
	return 0
}

func spelledDotAt(text string, i int) int {
	for _, dot := range spelledDots {
		if len(text)-i > len(dot) && text[i] == dot[0] && strings.EqualFold(text[i:i+len(dot)], dot) {
			return len(dot)
		}
	}
	return 0
}

type domain struct {
	// end is 0 if there is no domain.
	end                   int
	isProvider, isSpelled bool
}

// readDomain takes labels up to the last that can be a top-level domain. A
// well-known provider needs none, and is forgiven typos such as gmail,com.
func readDomain(text string, start int) (d domain) {
	text = text[:min(len(text), start+maxDomainLen)]
	isSpelled := false
	for i, labels := start, 1; ; labels++ {
		end, hasDigit := labelEnd(text, i)
		label := text[i:end]
		if label == "" {
			return d
		}
		if labels == 1 {
			d.isProvider = cueOf(label)&mailProvider != 0
		}
		if labels == 1 && d.isProvider || labels > 1 && len(label) > 1 && !hasDigit && !isImageSuffix(label) {
			d.end, d.isSpelled = end, isSpelled
		}
		switch dot := spelledDotAt(text, end); {
		case at(text, end) == '.' && at(text, end+1) != ' ':
			i = end + 1
		case dot > 0:
			i, isSpelled = end+dot, true
		case labels == 1:
			if mistyped := mistypedComEnd(text, end); mistyped > 0 {
				d.end = mistyped
			}
			return d
		default:
			return d
		}
	}
}

func labelEnd(text string, i int) (end int, hasDigit bool) {
	for i < len(text) {
		r, size := utf8.DecodeRuneInString(text[i:])
		if !isNameRune(r) && (r != '-' || !isAlnum(at(text, i+1)) && at(text, i+1) != '-') {
			break
		}
		hasDigit = hasDigit || isDigit(text[i])
		i += size
	}
	return i, hasDigit
}

// isImageSuffix keeps logo@2x.png from being an address.
func isImageSuffix(label string) bool {
	return label == "png" || label == "jpg" || label == "jpeg" || label == "svg" || label == "webp" || label == "gif"
}

// mistypedComEnd reads ",com", " .com", ". com" or " com".
func mistypedComEnd(text string, i int) int {
	start := i
	for i-start < 3 && isOneOf(at(text, i), " .,") {
		i++
	}
	if end, _ := skip(text, i, letters); strings.EqualFold(text[i:end], "com") {
		return end
	}
	return 0
}
