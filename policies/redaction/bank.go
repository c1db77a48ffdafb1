package redaction

import "strings"

// isBankAccount goes by the words around a number alone, since account numbers
// have no shape of their own. What reads as a sum of money is left.
func isBankAccount(c candidate, x context) bool {
	const fewest, fewestUnlabelled, most = 7, 8, 18
	isRound := string(c.digits[len(c.digits)-3:]) == "000"
	switch {
	case !x.calls(bankCue | bankName), !c.between(fewest, most), !c.separatedBy(" -."), c.isDecimal(), c.isRange():
		return false
	case isRound && (len(c.digits) < 10 || c.isThousands()), c.isThousands() && len(c.digits) < 10:
		return false
	case x.label&bankCue != 0:
		return true
	case x.label&bankName != 0 && x.near&referenceCue != 0 && x.near&bankCue == 0 && len(c.digits) > 15:
		return false // a virtual account, which names a payment and no person
	}
	return len(c.digits) >= fewestUnlabelled && !c.isCompactDate() && !c.isIndonesianMobile() && (x.label != 0 || !c.hasPhoneGrouping() || x.near&phoneCue == 0)
}

// namesHolder reports whether text starts with "a.n." or "atas nama", which follow an account number.
func namesHolder(text string) bool {
	text = strings.TrimLeft(text[:min(len(text), maxCueLen)], " ,(")
	for _, phrase := range [...]string{"a.n", "a/n", "atas nama"} {
		if len(text) >= len(phrase) && strings.EqualFold(text[:len(phrase)], phrase) {
			return true
		}
	}
	return false
}
