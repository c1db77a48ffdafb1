package redaction

import "strings"

// request is the set of things that a question or a JSON key asks for.
type request uint32

const (
	wantsPhone request = 1 << iota
	wantsCard
	wantsNIK
	wantsNPWP
	wantsSSN
	wantsBankAccount
	wantsBirthDate
	wantsPassport
	wantsAddress
	wantsPassword
	wantsPIN
	wantsName
	// wantsReference is an order number or the like, which is not personal.
	wantsReference
	// wholeValue is set by a JSON key whose value is nothing but the name or the street.
	wholeValue

	// The rest describe words of a question, and are never part of a result.

	// asksOutright marks a request for a value, as against a question to be answered with yes or no.
	asksOutright
	// asksNothing marks a warning, or a question about an amount.
	asksNothing
	mentionsCode
	codeWasSent
	mentionsAccount
	mentionsNumber
	// notPersonal turns the "address", "name" or "code" beside it into something else.
	notPersonal

	wanted = wholeValue - 1
)

const (
	// maxAnswerBytes is the longest turn that is read as an answer to the question before it.
	maxAnswerBytes = 400
	// maxQuestionBytes is how much of the end of the assistant's message is read.
	maxQuestionBytes = 500
)

var requestWords = tableOf(map[request]string{
	wantsPhone:       `phone telephone mobile cell whatsapp wa hp telepon telp handphone ponsel reach dihubungi`,
	wantsCard:        `card kartu`,
	wantsNIK:         `nik ktp kk`,
	wantsNPWP:        `npwp`,
	wantsSSN:         `ssn social`,
	wantsBankAccount: `rekening rek norek bank`,
	wantsBirthDate:   `birth birthdate birthday dob born lahir dateofbirth ttl`,
	wantsPassport:    `passport paspor`,
	wantsAddress:     `address addresses addr alamat street`,
	wantsPassword:    `password passphrase sandi`,
	wantsPIN:         `pin otp cvv cvc passcode`,
	wantsName:        `name surname nama firstname lastname fullname speaking bicara berbicara`,
	wantsReference:   `order invoice tracking booking reservation confirmation reference ticket serial pesanan resi tagihan transaksi tiket`,
	asksOutright: `what whats which provide enter type share give send tell confirm need have read verify
		apa berapa siapa minta sebutkan masukkan kirim kirimkan infokan informasikan info ketik tuliskan konfirmasi dibantu mohon lengkapi isi`,
	asksNothing:     `never jangan much many`,
	mentionsCode:    `code kode`,
	codeWasSent:     `sent texted emailed received receive sms digit digits verification security authenticator time dikirim dikirimkan kami terima diterima masuk verifikasi keamanan`,
	mentionsAccount: `account`,
	mentionsNumber:  `number no nomor nomer`,
	notPersonal: `email mail ip mac web wallet url promo voucher coupon discount zip postal post pos area error product produk item file user
		company store shop toko hotel restaurant virtual booking confirmation reference tracking`,
})

var requestFilter = func() *wordFilter {
	filter := new(wordFilter)
	for word := range requestWords {
		filter.add(word)
	}
	return filter
}()

// requestWord looks a word up, also with Indonesian's "its" or "your" attached.
func requestWord(word string) request {
	if len(word) > len("nya")+1 {
		word = strings.TrimSuffix(strings.TrimSuffix(word, "nya"), "mu")
	}
	if !requestFilter.mayHave(word) {
		return 0
	}
	return lookUp(requestWords, word)
}

// requestOf reads what the assistant's message asks the user for. Only a sentence
// that asks counts, together with the list that may follow its colon.
func requestOf(question string) (all request) {
	question = question[max(0, len(question)-maxQuestionBytes):]
	var sentence, previous, beforePrevious request
	for i := 0; i <= len(question); i++ {
		switch b := at(question, i); {
		case isLetter(b):
			end, _ := skip(question, i, letters)
			word := requestWord(question[i:end])
			const qualified = wantsAddress | wantsName | mentionsCode | mentionsAccount
			switch {
			case previous&notPersonal != 0:
				word &^= qualified
			case word&notPersonal != 0 && !isOneOf(at(question, i-2), ",.-\n") && at(question, i-1) == ' ': // "alamat email"
				sentence = beforePrevious | previous&^qualified
			case word&mentionsNumber != 0 && previous&mentionsAccount != 0:
				word |= wantsBankAccount
			}
			beforePrevious, previous = sentence, word
			sentence |= word
			i = end - 1
		case b == '[':
			i += max(0, TokenLen(question[i:])-1)
		case b == '?', b == '!', i == len(question), b == '.' && at(question, i+1) <= ' ' && isLetter(at(question, i-1)) && previous&mentionsNumber == 0:
			all |= sentence.settle(b == '?')
			// "We sent you a code. What is it?" names the code a sentence early.
			if sentence&(mentionsCode|wantsPIN) == 0 {
				sentence = 0
			}
			sentence, previous = sentence&(mentionsCode|codeWasSent|wantsPIN), 0
		case b != ' ' && b != '-':
			previous = 0
		}
	}
	return all
}

// settle turns the words of one sentence into what it asks for.
func (r request) settle(isQuestion bool) request {
	if r&asksNothing != 0 || !isQuestion && r&asksOutright == 0 {
		return 0
	}
	if r&mentionsCode != 0 && r&codeWasSent != 0 {
		r |= wantsPIN
	}
	return r & (wanted | asksOutright)
}

// requestOfKey reads a JSON key such as dateOfBirth or address_line1. Keys that
// label a number or a secret are read by contextBefore and secretUnderKey.
func requestOfKey(key, outerKey string) request {
	if key == "" || len(key) > maxWordLen {
		return 0
	}
	var all request
	var first, last string
	for end := len(key); end > 0; {
		start, _ := skipBack(key, end, letters)
		if start == end {
			end--
			continue
		}
		first = lastHump(key[start:end])
		if last == "" {
			last = first
		}
		all |= requestWord(first)
		end -= len(first)
	}
	isLine := strings.EqualFold(last, "line") || strings.EqualFold(last, "lengkap") || strings.EqualFold(last, "pengiriman")
	switch final := requestWord(last); {
	case all&wantsBirthDate != 0:
		return wantsBirthDate
	case all&wantsPassport != 0 && final&(wantsPassport|mentionsNumber) != 0, all&wantsPassport != 0 && strings.EqualFold(last, "id"):
		return wantsPassport
	case all&notPersonal != 0:
		return 0
	case strings.EqualFold(first, "street") && (final&(wantsAddress|wantsName) != 0), strings.EqualFold(key, "jalan"):
		return wantsAddress | wholeValue
	case final&wantsAddress != 0, isLine && (all|requestOfKey(outerKey, ""))&wantsAddress != 0:
		return wantsAddress
	case all&wantsName != 0 && (lookUp(personKeys, first) || lookUp(personKeys, last) || first == last && lookUp(personKeys, strings.TrimSuffix(outerKey, "s"))):
		return wantsName | wholeValue
	case all&wantsName != 0 && first == last, lookUp(personKeys, last):
		return wantsName
	}
	return 0
}

// personKeys are the words of a JSON key which show that a name is a person's.
var personKeys = setOf(`first last middle given family full maiden firstname lastname fullname surname customer recipient sender passenger
	guest patient holder cardholder contact owner buyer driver employee author person
	depan belakang lengkap pelanggan penerima pengirim penumpang tamu pasien pemilik pembeli nasabah ibu`)

// numberCues returns the label that a question gives to a number in its answer.
func (r request) numberCues() (c cue) {
	for i, label := range [...]cue{phoneCue, cardCue, nikCue, npwpCue, ssnCue, bankCue} {
		if r&(1<<i) != 0 {
			c |= label
		}
	}
	if c == 0 && r&wantsReference != 0 {
		return referenceCue
	}
	return c
}
