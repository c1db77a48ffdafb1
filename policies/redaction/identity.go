package redaction

// judgeIdentity recognises cards and national numbers. A labelled number of
// about the right length counts even if its checksum fails, since a mistyped
// card number still gives most of the card away.
func judgeIdentity(c candidate, x context) (kind Kind, sure bool) {
	isNIK, isCard := c.isNIK(), c.isCard()
	switch {
	case c.grouped(2, 3, 3, 1, 3, 3), c.grouped(3, 3, 3, 1, 3, 3):
		return NPWP, true
	case !c.separatedBy(" -") && (!c.separatedBy(".") || c.isDecimal()) && x.label&(nikCue|npwpCue) == 0:
		return "", false
	case x.label&bankCue != 0 && x.near&cardCue == 0 && isBankAccount(c, x):
		return BankAccount, true
	case x.calls(npwpCue) && c.between(15, 16):
		return NPWP, true
	case x.calls(nikCue) && c.between(15, 17):
		return NIK, len(c.digits) == 16
	case isCard && !x.denies(cardCue) && (!isNIK || x.calls(cardCue) || len(c.groups) > 1):
		return Card, true
	case isNIK && !x.denies(nikCue) && !x.calls(cardCue):
		return NIK, true
	case x.calls(cardCue) && c.between(12, 19) && !c.isIndonesianMobile() && !c.isThousands():
		return Card, c.passesLuhn()
	case x.isUnexplained && c.count == 1 && c.isShortMaestro():
		return Card, false
	case c.grouped(4, 4, 4, 4) && c.count == 4 && c.hasCardIssuer() && !x.calls(keepCues):
		return Card, false
	case c.grouped(3, 2, 4) && !x.denies(ssnCue) && !x.calls(phoneCue), x.calls(ssnCue) && len(c.digits) == 9:
		return SSN, true
	}
	return "", false
}

func (c candidate) isCard() bool {
	if !c.between(13, 19) || !c.hasCardIssuer() || c.isThousands() {
		return false
	}
	// Cards are typed whole, digit by digit, in pairs, or starting with four digits.
	first := len(c.group(0))
	isRegular := len(c.groups)*first == len(c.digits) && len(c.group(len(c.groups)-1)) == first
	// Six or seven groups of four are a parcel's number; eight are two cards.
	isPartOfCode := c.count > 5 && c.count < 8 && c.first(c.count).isEvenlyGrouped()
	return (isRegular || first == 4 && len(c.group(1)) >= 4) && !isPartOfCode && c.passesLuhn()
}

// isShortMaestro checks twelve digits, a length that parcel numbers share.
func (c candidate) isShortMaestro() bool {
	issuer := valueOf(c.digits[:2])
	return len(c.digits) == 12 && (issuer == 50 || issuer >= 56 && issuer <= 69) && !c.isIndonesianMobile() && c.passesLuhn()
}

// hasCardIssuer checks the leading digits against those of the card networks.
func (c candidate) hasCardIssuer() bool {
	switch prefix := valueOf(c.digits[:4]); {
	case prefix >= 3000 && prefix < 7000, prefix == 1946: // 1946 is Indonesia's GPN
		return true
	case prefix >= 2200 && prefix <= 2720:
		return len(c.digits) == 16
	default:
		return (prefix == 1800 || prefix == 2131) && len(c.digits) == 15 // older JCB
	}
}

func (c candidate) passesLuhn() bool {
	sum := 0
	for i, digit := range c.digits {
		value := int(digit - '0')
		if (len(c.digits)-i)%2 == 0 {
			value = 2*value%10 + value/5
		}
		sum += value
	}
	return sum%10 == 0
}

// isNIK checks the province, and the date of birth in digits 7 to 12, where
// women add 40 to the day.
func (c candidate) isNIK() bool {
	if len(c.digits) != 16 {
		return false
	}
	day, month := valueOf(c.digits[6:8]), valueOf(c.digits[8:10])
	if day > 40 {
		day -= 40
	}
	return isProvince(valueOf(c.digits[:2])) && day >= 1 && day <= 31 && month >= 1 && month <= 12
}

func isProvince(code int) bool {
	// The last province of each island group; the first is always 1.
	lastInGroup := [10]int{1: 9, 2: 1, 3: 6, 5: 3, 6: 5, 7: 6, 8: 2, 9: 7}
	return code%10 >= 1 && code%10 <= lastInGroup[code/10]
}
