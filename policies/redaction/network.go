package redaction

import (
	"net/netip"
	"strings"
)

// ipv4 looks for an address in the first four groups of a run. Loopback
// addresses and netmasks identify nobody, and stay.
func (s *scanner) ipv4(run candidate) int {
	const octets = 4
	if len(run.groups) < octets || run.plus || len(run.groups) > octets && run.groups[octets].separator == '.' {
		return 0
	}
	c := run.first(octets)
	if !c.separatedBy(".") {
		return 0
	}
	isPadded := false
	for i := range octets {
		octet := c.group(i)
		if len(octet) > 3 || valueOf(octet) > 255 {
			return 0
		}
		isPadded = isPadded || len(octet) > 1 && octet[0] == '0'
	}
	x := s.contextBefore(c.start)
	if isPadded && (!x.calls(ipCue) || string(c.group(3)) == "000") || x.label&phoneCue != 0 && len(c.digits) >= 8 {
		return 0
	}
	first := valueOf(c.group(0))
	isInWord := isLetter(at(s.text, c.start-1)) && c.start != s.escapeEnd || at(s.text, c.start-1) == '.' && isDigit(at(s.text, c.start-2))
	// Versions have small numbers, so those need less to be taken for one.
	isVersion := first < 10 && len(c.digits) <= octets+1 || x.calls(versionCue) && first < 30 && first != 10
	switch {
	case first == 0, first == 127, first == 255:
	case x.label&ipCue != 0, x.calls(ipCue) && !isInWord:
		return s.add(c.start, c.end(), IP)
	case x.label&(versionCue|moneyCue) != 0, isVersion, isInWord, followsCurrency(s.text, c.start):
	default:
		return s.add(c.start, c.end(), IP)
	}
	return c.end()
}

// ipv6 looks for an address whose first colon is at i.
func (s *scanner) ipv6(i int) int {
	const longest, shortest = 45, 7
	text := s.text
	start, _ := skipBack(text, i, alnums)
	if i-start > 4 {
		return 0
	}
	end, colons := start, 0
	for ; end-start <= longest && (isHex(at(text, end)) || isOneOf(at(text, end), ":.")); end++ {
		if text[end] == ':' {
			colons++
		}
	}
	address := strings.TrimRight(text[start:end], ".")
	if !strings.HasSuffix(address, "::") {
		address = strings.TrimSuffix(address, ":")
	}
	end = start + len(address)
	isComplete := colons >= 7 || strings.Contains(address, "::")
	if !isComplete || len(address) < shortest || isAlnum(at(text, end)) || !strings.ContainsAny(address, "0123456789") {
		return 0
	}
	if _, err := netip.ParseAddr(address); err != nil {
		return 0
	}
	return s.add(start, end, IP)
}

// urlPassword finds the password of scheme://user:password@host, given where
// the user starts.
func (s *scanner) urlPassword(start int) int {
	authority := s.text[start:] // the next :// ends it, so nothing is read twice
	if end := strings.IndexAny(authority, "/ \t\r\n\"'<>"); end >= 0 {
		authority = authority[:end]
	}
	colon, atSign := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
	if colon < 0 || atSign <= colon+1 {
		return 0
	}
	if !isStandIn(authority[colon+1 : atSign]) {
		s.add(start+colon+1, start+atSign, Password)
	}
	return start + atSign + 1
}

func isIPAddress(value string) bool {
	_, err := netip.ParseAddr(value)
	return err == nil
}
