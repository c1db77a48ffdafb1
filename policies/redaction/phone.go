package redaction

// judgePhone knows three strengths of evidence. A country code or an Indonesian
// mobile prefix is enough unless a label says otherwise. A usual grouping is
// enough unless the talk is of orders or money. Any other 7 to 15 digits need
// a word such as "call" before them, or else must be a well-formed national
// number that nothing around it explains.
func judgePhone(c candidate, x context) (kind Kind, sure bool) {
	const maxDigits = 15
	if len(c.digits) > maxDigits || !c.slashesFitPhone() {
		return "", false
	}
	isQuantity := c.isThousands() || c.isDecimal() || c.isRange()
	isRound := string(c.digits[len(c.digits)-3:]) == "000"
	switch {
	case c.plus && c.isInternational() && (!isQuantity || len(c.digits) > 10 && !isRound):
		return Phone, true
	case x.denies(phoneCue) && (x.label&referenceCue != 0 || !c.hasPrefix("0") && len(c.groups) == 1):
		return "", false
	case c.isIndonesianMobile():
		return Phone, true
	case isQuantity && (x.label&phoneCue == 0 || c.isRange() || isRound):
		return "", false
	case isRound && len(c.groups) == 1 && len(c.digits) < 10: // "hp 2500000" is a handset's price
		return "", false
	case c.hasPhoneGrouping():
		return Phone, true
	case x.calls(phoneCue):
		if x.label == 0 && c.isCompactDate() {
			return "", false
		}
		return Phone, false
	case c.hasPrefix("0") && c.digits[1] != '0' && c.between(10, 11) && !x.calls(keepCues) && !c.isISBN():
		return Phone, false
	case x.isUnexplained && x.nearest == 0 && c.count == len(c.groups) && (c.isNorthAmerican() && !c.isNearPowerOfTwo() || c.grouped(2, 4, 4) || c.grouped(2, 5, 4) || c.grouped(3, 4, 4)):
		return Phone, false
	}
	return "", false
}

// isNorthAmerican checks ten digits for a possible area code and exchange.
func (c candidate) isNorthAmerican() bool {
	return c.grouped(10) && c.digits[0] >= '2' && c.digits[1] != '9' && c.digits[3] >= '2' && string(c.digits[6:]) != "0000"
}

func (c candidate) isInternational() bool {
	if c.hasPrefix("1") && len(c.groups) == 1 {
		return len(c.digits) == 11
	}
	return len(c.digits) >= 8
}

func (c candidate) isIndonesianMobile() bool {
	switch {
	case c.hasPrefix("08"):
		return c.between(10, 13) && c.digits[2] != '0'
	case c.hasPrefix("628"):
		return c.between(11, 14) && c.digits[3] != '0' && (c.plus || !c.isThousands())
	case c.hasPrefix("6208"), c.hasPrefix("00628"):
		return c.between(12, 15)
	}
	return false
}

func (c candidate) hasPhoneGrouping() bool {
	switch {
	case len(c.groups) == 1:
		return false
	case c.bracket:
		return c.between(8, 12) && len(c.group(0)) > 1 && !isYear(c.group(0))
	case c.grouped(3, 3, 4), c.hasPrefix("1") && c.grouped(1, 3, 3, 4):
		return true
	case c.hasPrefix("8") && (c.grouped(3, 4, 4) || c.grouped(3, 4, 3)): // 0812… without its 0
		return c.digits[1] != '0'
	case c.hasPrefix("62") && len(c.group(0)) == 2:
		return c.between(10, 13) && len(c.group(len(c.groups)-1)) > 2
	case c.hasPrefix("00"):
		return c.between(11, 15) && c.digits[2] != '0'
	}
	// A trunk prefix and an area code.
	return c.hasPrefix("0") && c.between(9, 12) && len(c.group(0)) > 1 && len(c.group(0)) <= 5
}

// slashesFitPhone allows a slash only after an area code, as in 030/1234567.
func (c candidate) slashesFitPhone() bool {
	for i, g := range c.groups {
		if g.separator == '/' && (i > 1 || !c.hasPrefix("0") || len(c.group(0)) < 3 || isYear(c.group(1))) {
			return false
		}
	}
	return true
}

// isCompactDate recognises 20240515.
func (c candidate) isCompactDate() bool {
	return c.grouped(8) && isDate(c.digits[:4], c.digits[4:6], c.digits[6:])
}

// isISBN recognises the ten-digit form, which ends in a lone check digit.
func (c candidate) isISBN() bool {
	return len(c.groups) == 4 && len(c.digits) == 10 && len(c.group(3)) == 1
}

// isThousands recognises 1.250.000.
func (c candidate) isThousands() bool {
	if len(c.groups) < 2 || len(c.group(0)) > 3 || c.hasPrefix("0") {
		return false
	}
	for i := 1; i < len(c.groups); i++ {
		if len(c.group(i)) != 3 {
			return false
		}
	}
	return c.separatedBy(".")
}

// isDecimal recognises 106.845599, though not 021.5550123 or +1.4155550123.
func (c candidate) isDecimal() bool {
	isAreaCode := c.hasPrefix("0") && len(c.group(0)) > 1
	return len(c.groups) == 2 && c.separatedBy(".") && !isAreaCode && (!c.plus || len(c.digits) < 11)
}

// isRange recognises spans of years, hours and prices: 2019-2024, 08.00-17.00, 50.000-75.000.
func (c candidate) isRange() bool {
	if len(c.groups) == 2 {
		return isYear(c.group(0)) && isYear(c.group(1)) || c.groups[1].separator == '-' && valueOf(c.group(0))%100 == 0 && valueOf(c.group(1))%100 == 0
	}
	hasDots, hasOthers := false, false
	for i := 1; i < len(c.groups); i++ {
		isDot := c.groups[i].separator == '.'
		hasDots, hasOthers = hasDots || isDot, hasOthers || !isDot
	}
	return hasDots && hasOthers && !c.plus && !c.bracket
}
