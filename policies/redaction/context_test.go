package redaction

import (
	"strings"
	"testing"
)

func compile(t testing.TB, options Options) *Redactor {
	t.Helper()
	r, err := Compile(options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func expect(t *testing.T, r *Redactor, c Context, want string) {
	t.Helper()
	if got := r.TextIn(c, unmarked(want), mark); got != want {
		t.Errorf("after %q:\n got %q\nwant %q", c.Question, got, want)
	}
}

func TestAQuestionLabelsItsAnswer(t *testing.T) {
	r := compile(t, Options{})
	for _, c := range [][2]string{
		{"What is the code that we sent you?", "«PASSWORD|481516»"},
		{"We sent a 6-digit code to [PHONE_1]. Please enter it.", "it's «PASSWORD|481 516» thanks"},
		{"Kode OTP-nya berapa kak?", "«PASSWORD|4821» kak"},
		{"Boleh minta nomor rekeningnya kak?", "«BANK_ACCOUNT|1370012345678»"},
		{"What's your account number?", "«BANK_ACCOUNT|88213345»"},
		{"What is your password?", "«PASSWORD|hunter»"},
		{"Could you confirm your date of birth?", "«BIRTH_DATE|12/03/1990»"},
		{"May I have your passport number?", "sure, «PASSPORT|C1234567»"},
		{"Alamat lengkapnya di mana kak?", "«ADDRESS|kenanga raya 12, sukajadi», bandung"},
		{"What number can we reach you on?", "«PHONE|9123 4567»"},
		{"Mohon kirimkan data berikut:\n1. NIK\n2. Tanggal lahir", "«NIK|3174059999990001», «BIRTH_DATE|17-08-1985»"},
		{"What are the last four digits of your SSN?", "«SSN|8239»"},

		{"What's your order number?", "4155550123"},
		{"What's the promo code you received?", "481516"},
		{"What is your password?", "I forgot"},
		{"Did you reset your password?", "twice"},
		{"Never share your password. Anything else?", "laptop"},
		{"Is your PIN working now?", "yes but 500 was taken"},
		{"When do you fly?", "12/03/2027"},
		{"Alamat lengkapnya di mana kak?", "Bandung"},
		{"What's your email address?", "2 emails actually"},
		{"What's your address?", "give me 2 minutes"},
		{"How much should I transfer to your bank account?", "12500750"},
		{"What's your name?", "Zephyrine"},
	} {
		expect(t, r, Context{Question: c[0]}, c[1])
	}
}

func TestKeysLabelPersonalValues(t *testing.T) {
	r := compile(t, Options{Names: true})
	for _, want := range []string{
		`{"name":{"first_name":"«NAME|Mia»","last_name":"«NAME|Li»"},"dob":"«BIRTH_DATE|1990-04-05»","created_at":"2024-05-01"}`,
		`{"address":{"address1":"«ADDRESS|975 Sunset Drive»","line2":"«ADDRESS|Suite 217»","street":"«ADDRESS|Elm»","city":"Austin","zip":"78750"}}`,
		`{"customer":{"name":"«NAME|Indah»","alamat":"«ADDRESS|Jl. Melati 5», Depok","no_rekening":"«BANK_ACCOUNT|5270123456»"}}`,
		`{"passportNumber":"«PASSPORT|533380006»","passport_expiry":"20300101","place_of_birth":"Bandung","birth_year":1990}`,
		`{"items":[{"name":"Water Bottle"},{"name":"Desk Lamp"}],"status":"Pending","address_id":"12 A","account_id":"55512345"}`,
	} {
		expect(t, r, Context{}, want)
	}
}

func TestNames(t *testing.T) {
	r := compile(t, Options{Names: true})
	for _, want := range []string{
		"Halo kak saya «NAME|Budi Santoso», pesanan buat istri saya «NAME|Ani».",
		"tolong cek pesanan atas nama «NAME|siti nurhaliza»",
		"Ask Dr. «NAME|Okonjo» about it, or write to «EMAIL|okonjo@example.com»",
		"Hi, I'm «NAME|Will Turner». Will it ship today?",
		"my name is «NAME|priya raman» and I live at «ADDRESS|12 Ahmad Yani Street», Sleman",
		"saya mau komplain, kemarin kurirnya kasar", "pesan nasi goreng 2 sama es teh manis",
		"I use Postgres with Django", "for user in users: print(user.name)", "Thanks, [NAME_1]!",
	} {
		expect(t, r, Context{}, want)
	}
	expect(t, r, Context{Question: "Dengan siapa saya bicara?"}, "«NAME|tukiyem»")
	expect(t, r, Context{Question: "What's your name?"}, "why do you ask")
	expect(t, compile(t, Options{}), Context{Names: []string{"Budi"}}, "Nama saya Budi")
}

func TestAPersonKeepsOnePlaceholder(t *testing.T) {
	r := compile(t, Options{Names: true})
	for _, c := range []struct{ known, text, want string }{
		{"Budi Santoso", "halo budi, apa kabar", "halo «NAME|Budi Santoso», apa kabar"},
		{"Budi Santoso", "my last name is Santoso", "my last name is «NAME|Santoso»"},
		{"Budi Santoso", `{"first_name":"Budi","note":"budi"}`, `{"first_name":"«NAME|Budi»","note":"«NAME|budi»"}`},
		{"Budi Santoso,Budi Hartono", "tanya Budi", "tanya «NAME|Budi»"},
		{"Budi", "nama lengkap saya Budi Santoso", "nama lengkap saya «NAME|Budi» «NAME|Santoso»"},
		{"Will Page", "it will be on the next page, says Will", "it will be on the next page, says «NAME|Will Page»"},
		{"", "I'm Maria Lopez, but call me Maria", "I'm «NAME|Maria Lopez», but call me «NAME|Maria Lopez»"},
	} {
		if got := r.TextIn(Context{Names: strings.Split(c.known, ",")}, c.text, mark); got != c.want {
			t.Errorf("knowing %s:\n got %s\nwant %s", c.known, got, c.want)
		}
	}
}

func TestKeep(t *testing.T) {
	r := compile(t, Options{Names: true, Keep: []string{"Help@shop.example", "021-555-0123", "Jl. Sudirman No. 1, Jakarta", "Toko Budi Santoso", "birth_date"}})
	for _, want := range []string{
		"write to help@shop.example, not «EMAIL|he.lp@shop.example» or «EMAIL|myhelp@shop.example»",
		"call (021) 555 0123 or «PHONE|021-555-0124»",
		"ambil di jl sudirman no 1 ya, bukan di «ADDRESS|Jl. Sudirman No. 12»",
		"beli di Toko Budi Santoso", "nama saya «NAME|Budi Santoso», lahir 17 Agustus 1985",
		`{"email":"help@shop.example","dob":"1990-04-05"}`,
	} {
		expect(t, r, Context{}, want)
	}
	expect(t, compile(t, Options{Names: true, Keep: []string{"ADDRESS"}}), Context{}, "Jl. Ahmad Yani No. 3, hp «PHONE|081234567890»")
}
