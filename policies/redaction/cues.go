package redaction

import "strings"

// cue is the set of things that a word tells about a value near it.
type cue uint64

const (
	phoneCue cue = 1 << iota
	// lineCue names a phone line only right beside a number: "office", "kantor".
	lineCue
	cardCue
	ibanCue
	nikCue
	npwpCue
	ssnCue
	ipCue
	emailCue
	// bankCue is a word for a bank account, and bankName the name of a bank.
	bankCue
	bankName
	// accountWord means a bank account only right before a number.
	accountWord
	birthCue
	// birthdayCue is as often about a party as about a date of birth.
	birthdayCue
	passportCue
	// addressWord is a word of addressWords that may set off the search for an address.
	addressWord

	// referenceCue announces a number that is not personal, such as an order's.
	referenceCue
	moneyCue
	versionCue
	mathCue
	// unit follows a quantity.
	unit

	passwordCue
	// passCue is "pass", which is more often a ticket or a verb.
	passCue
	pinCue
	keyCue
	// keyQualifier turns a bare "key" or "token" into a credential.
	keyQualifier
	// codeWord is a PIN only with a codeQualifier beside it: "verification code".
	codeWord
	codeQualifier
	// harmless turns a "key", "token" or "pass" into something else.
	harmless
	// accountCue announces some other name or code than the one being looked for.
	accountCue

	// filler may stand between a label and its value.
	filler
	numberWord
	possessive
	// link announces a value: "is", "adalah".
	link
	// ordinary words are never a password or the name in an email address.
	ordinary
	// particle may follow a value at the end of a clause.
	particle

	digitWord
	atWord
	dotWord
	mailProvider

	personalCues = phoneCue | cardCue | ibanCue | nikCue | npwpCue | ssnCue | ipCue | bankCue | bankName | passportCue
	keepCues     = referenceCue | moneyCue | versionCue | mathCue
	secretCues   = passwordCue | passCue | pinCue | keyCue | codeWord
	triggers     = secretCues | digitWord | atWord | birthCue | birthdayCue | passportCue | addressWord
)

var cueWords = []struct {
	cue   cue
	words string
}{
	{phoneCue, `phone phones telephone tel telp telpon telepon telfon telefon tlp tlpn tlfn ph hp hape handphone ponsel
		nohp nope nomorhp notelp nowa phonenumber mobile mob cell cellphone landline fax faks msisdn hotline
		whatsapp whatsap watsap wa wasap telegram viber sms text texts texted texting message messages voicemail
		call calls called calling callback dial ring reach reached contact answering
		hubungi hubungin hub dihubungi menghubungi ditelepon ditelpon kontak cp narahubung gopay ovo shopeepay pulsa`},
	{lineCue, `office home work desk direct kantor rumah t p m`},
	{cardCue, `card cards cardnumber cc visa mastercard amex jcb maestro debit credit kartu kredit pan`},
	{ibanCue, `iban`},
	{nikCue, `nik ktp ektp noktp kk kependudukan keluarga`},
	{npwpCue, `npwp tax`},
	{ssnCue, `ssn ssns social itin`},
	{ipCue, `ip ips ipv server host gateway router dns ping ssh proxy vpn address addr`},
	{emailCue, `email emails mail imel surel`},
	{bankCue, `rekening rek norek norekening rekeningmu acct checking savings tabungan giro`},
	{bankName, `bank bca bni bri mandiri bsi btn btpn cimb niaga permata danamon panin maybank ocbc uob dbs hsbc muamalat bjb jago
		jenius seabank citibank barclays natwest lloyds monzo`},
	{accountWord, `account acc accountnumber`},
	{birthCue, `born birth birthdate dateofbirth dob lahir kelahiran dilahirkan tgllahir ttl`},
	{birthdayCue, `birthday bday ultah ulang`},
	{passportCue, `passport passports paspor pasport passpor`},
	{mathCue, `sqrt factor factors factorize prime divide divided multiply multiplied modulo sum average median calculate compute
		convert binary hex integer int const seed hitung dibagi dikali ditambah dikurangi akar faktor prima bilangan`},
	{referenceCue, `order orders ord orderan pesanan invoice inv faktur tagihan nota receipt kwitansi tracking track resi awb waybill
		shipment parcel package paket pengiriman jne jnt sicepat anteraja fedex ups usps dhl
		ticket tiket case booking reservation reservasi confirmation pnr flight reference ref referensi
		transaction transaksi trx txn po sku isbn ean upc barcode serial seri sn imei part model item product produk
		voucher coupon kupon promo va virtual routing meter meteran idpel policy polis
		timestamp epoch zip postcode pos hash commit checksum sha signature encrypted`},
	{moneyCue, `rp idr usd eur sgd myr gbp price harga seharga total subtotal amount nominal saldo balance cost biaya ongkir
		senilai sebesar gaji salary budget omzet limit`},
	{versionCue, `v ver version versions versi build firmware release rilis patch update updated upgrade upgraded
		app aplikasi apk driver chrome android ios windows sdk section bab pasal`},
	{unit, `rupiah rb ribu jt juta perak dollars dollar euros euro usd idr eur kg km gb mb kb bytes ms pcs unit units poin points
		views users orang people times kali
		am pm minutes hours days menit jam hari tahun bulan years months weeks`},

	{passwordCue, `password passwords pasword passwrd passw passwd paswd pswd psw pwd pw sandi katasandi passphrase passcode paswot`},
	{passCue, `pass`},
	{pinCue, `pin mpin otp cvv cvc passcode`},
	{keyCue, `key token secret bearer apikey apitoken authorization credential credentials kunci`},
	{keyQualifier, `api access secret auth private client server bearer refresh bot signing webhook session akses
		apikey apitoken authorization`},
	{codeWord, `code kode`},
	{codeQualifier, `verification security verifikasi keamanan`},
	{harmless, `boarding day season battle bus page next continuation idempotency primary foreign public cache sort partition listrik pln`},
	{accountCue, `user username login id akun account error eror code kode ssid since sejak tanggal tgl jam tahun
		pelanggan customer member for about untuk soal tentang min minimal minimum max maksimal maximum`},

	{filler, `no nr num nmr nomor nomer number numbers id code kode value is was are adalah yaitu yakni itu ini nih nya s
		my his her our your their the new old current baru lama yg yang saya sy aku ku gue gw gua ane kamu anda kami dia
		kak ka security home work office rumah kantor`},
	{numberWord, `no nmr nomor nomer number`},
	{possessive, `my his her our saya sy aku ku gue gw gua ane kami dia`},
	{link, `is was adalah yaitu yakni jadi menjadi to nya`},
	{particle, `and but so please pls thanks btw ok dan tapi ya yah yaa kak ka min gan bang mas mbak pak bu sis dong deh kok tolong`},
	{ordinary, `a an it me us them him you i this that there here what where when why how not no yes now still also too again very
		for of on in with from or if be been has have can will look looks available online found sign signup account address
		wrong incorrect invalid correct right valid weak strong short long simple secure safe insecure same different empty blank
		lost gone stolen forgotten unknown hidden broken fine good bad okay reset change work login log set sent one mandatory
		optional necessary important private confidential sensitive case temporary easy hard complex ready due
		none null nil true false undefined string text required continue proceed expire something anything
		di ke dari untuk buat sama dengan atau apa apaan berapa brp mana gimana gmn bagaimana kenapa siapa kapan
		salah benar bener betul lupa hilang ilang gagal lemah kuat pendek panjang kosong beda berbeda aman bocor rusak
		tidak tdk gak ga nggak ngga gk enggak bukan belum blm sudah udah udh sdh masih lagi juga aja saja dulu terus trus bisa
		kadaluarsa kedaluwarsa ganti ubah berubah berhasil sesuai cocok susah ribet mudah gampang sendiri sekarang tadi kemarin
		ada masuk aktif wajib bermasalah keblokir kepanjangan kependekan keganti kereset default semula awal sementara`},

	{atWord, `at et`},
	{dotWord, `dot titik`},
	{mailProvider, `gmail gmial gmai googlemail yahoo ymail hotmail outlook icloud protonmail proton aol rocketmail`},
}

// spelledDigits are the words that people use to dictate a number.
var spelledDigits = map[string]string{
	"zero": "0", "oh": "0", "one": "1", "two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7", "eight": "8", "nine": "9",
	"nol": "0", "kosong": "0", "satu": "1", "dua": "2", "tiga": "3", "empat": "4", "lima": "5", "enam": "6", "tujuh": "7",
	"delapan": "8", "lapan": "8", "sembilan": "9", "sepuluh": "10", "sebelas": "11",
}

const maxCueLen = 16

// cues holds every word. triggerFilter spares most words of a text the look-up.
var cues, triggerFilter = func() (map[string]cue, *wordFilter) {
	table, filter := map[string]cue{}, new(wordFilter)
	add := func(word string, c cue) {
		table[word] |= c
		if c&triggers != 0 {
			filter.add(word)
		}
	}
	for word, role := range addressRoles {
		if role&addressTriggers != 0 {
			add(word, addressWord)
		}
	}
	for _, group := range cueWords {
		for word := range strings.FieldsSeq(group.words) {
			add(word, group.cue)
			// Indonesian attaches "its" and "my" to a noun: passwordnya, nomorku.
			if group.cue&(personalCues|keepCues|secretCues|emailCue|numberWord|accountCue|birthCue|birthdayCue) != 0 && len(word) > 1 {
				inflected := group.cue
				if inflected == numberWord {
					inflected |= filler
				}
				add(word+"nya", inflected|link)
				add(word+"ku", inflected|possessive)
			}
		}
	}
	for word := range spelledDigits {
		add(word, digitWord)
	}
	return table, filter
}()

func mayTrigger(word string) bool { return triggerFilter.mayHave(word) }

// cueOf leaves out addressWord, which says nothing about any other kind of value.
func cueOf(word string) cue { return lookUp(cues, word) &^ addressWord }
