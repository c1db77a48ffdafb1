package redaction

import (
	"strconv"
	"strings"
)

// Kind names a sort of personal data, as it is written in a placeholder.
type Kind string

// The kinds that are built in. An operator's pattern adds a kind of its own name.
const (
	Email    Kind = "EMAIL"
	Phone    Kind = "PHONE"
	Card     Kind = "CARD"
	IBAN     Kind = "IBAN"
	NIK      Kind = "NIK"
	NPWP     Kind = "NPWP"
	SSN      Kind = "SSN"
	IP       Kind = "IP"
	Password Kind = "PASSWORD"
	APIKey   Kind = "API_KEY"

	Address     Kind = "ADDRESS"
	BankAccount Kind = "BANK_ACCOUNT"
	BirthDate   Kind = "BIRTH_DATE"
	Passport    Kind = "PASSPORT"
	Name        Kind = "NAME"
)

var builtinKinds = []Kind{Email, Phone, Card, IBAN, NIK, NPWP, SSN, IP, Password, APIKey, Address, BankAccount, BirthDate, Passport, Name}

// Words names the kind in a sentence, such as "email address".
func (k Kind) Words() string {
	switch k {
	case Email:
		return "email address"
	case Phone, Card, Passport:
		return strings.ToLower(string(k)) + " number"
	case IBAN, NIK, NPWP, SSN:
		return string(k)
	case IP:
		return "IP address"
	case APIKey:
		return "API key"
	case Address:
		return "street address"
	case BankAccount:
		return "bank account number"
	case BirthDate:
		return "date of birth"
	}
	return strings.ReplaceAll(strings.ToLower(string(k)), "_", " ")
}

const (
	maxKindLen = 32
	// maxTokenLen allows for the brackets, an underscore and any number.
	maxTokenLen = maxKindLen + 23
)

// Placeholder returns the token for the nth value of a kind, such as [EMAIL_1].
func Placeholder(kind Kind, n int) string {
	return "[" + string(kind) + "_" + strconv.Itoa(n) + "]"
}

// Mask returns the token that tells only the kind, such as [EMAIL].
func Mask(kind Kind) string {
	return "[" + string(kind) + "]"
}

// ReplacePlaceholders replaces everything in s that has the form of a
// placeholder, whatever its kind, with what f returns for it. The token comes
// with its brackets, and what f returns is not searched again.
func ReplacePlaceholders(s string, f func(token string) string) string {
	var out strings.Builder
	copied := 0
	for i := 0; ; {
		open := strings.IndexByte(s[i:], '[')
		if open < 0 {
			break
		}
		i += open
		n := PlaceholderLen(s[i:])
		if n == 0 {
			i++
			continue
		}
		if value := f(s[i : i+n]); value != s[i:i+n] {
			out.WriteString(s[copied:i])
			out.WriteString(value)
			copied = i + n
		}
		i += n
	}
	if copied == 0 {
		return s
	}
	out.WriteString(s[copied:])
	return out.String()
}

// PlaceholderLen returns the length of the placeholder that s starts with, or 0.
func PlaceholderLen(s string) int {
	n := TokenLen(s)
	if n == 0 {
		return 0
	}
	name := strings.TrimRight(s[:n-1], "0123456789")
	if len(name) == n-1 || name[len(name)-1] != '_' {
		return 0
	}
	return n
}

// KindOf returns the kind that a placeholder or a mask names.
func KindOf(token string) Kind {
	if PlaceholderLen(token) > 0 {
		return Kind(token[1:strings.LastIndexByte(token, '_')])
	}
	return Kind(strings.Trim(token, "[]"))
}

// TokenLen returns the length of the placeholder or mask that s starts with, or 0.
func TokenLen(s string) int {
	if at(s, 0) != '[' || !isUpper(at(s, 1)) {
		return 0
	}
	i := 2
	for i < maxTokenLen && (isUpper(at(s, i)) || isDigit(at(s, i)) || at(s, i) == '_') {
		i++
	}
	if at(s, i) != ']' {
		return 0
	}
	return i + 1
}
