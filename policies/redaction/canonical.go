package redaction

import (
	"net/netip"
	"strings"
)

// Canonical returns a form under which two spellings of one value are equal,
// for giving both the same placeholder. It only evens out what cannot change
// the meaning: the grouping of digits, the case of an IBAN, a mail domain, a
// name or a street, and the notation of an IP address. So 0812… and +62812… stay apart, since
// other countries have numbers that start with 08, and secrets stay exact.
func Canonical(kind Kind, value string) string {
	switch kind {
	case Phone, Card, NIK, NPWP, SSN, BankAccount:
		return withoutGrouping(value)
	case Name, Address:
		return strings.ToLower(strings.Join(strings.Fields(value), " "))
	case IBAN, Passport:
		return strings.ToUpper(withoutGrouping(value))
	case Email:
		if i := strings.LastIndexByte(value, '@'); i >= 0 {
			return value[:i] + strings.ToLower(value[i:])
		}
	case IP:
		if address, err := netip.ParseAddr(value); err == nil {
			return address.String()
		}
	}
	return value
}

func withoutGrouping(value string) string {
	return strings.Map(func(r rune) rune {
		if separatorOf(r) != 0 {
			return -1
		}
		return r
	}, value)
}
