package redaction

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	markup   = regexp.MustCompile(`«[A-Z_]+\||»`)
	allCases = slices.Concat(phoneCases, emailCases, identityCases, secretCases, lookAlikeCases,
		addressCases, personalCases, harmlessCases, codeCases)
)

func mark(kind Kind, value string) string { return "«" + string(kind) + "|" + value + "»" }
func mask(kind Kind, _ string) string     { return Mask(kind) }
func unmarked(text string) string         { return markup.ReplaceAllString(text, "") }

func TestText(t *testing.T) {
	var r Redactor
	for _, want := range allCases {
		if got := r.Text(unmarked(want), mark); got != want {
			t.Errorf("\n got %q\nwant %q", got, want)
		}
	}
}

func TestRedactedTextStaysAsItIs(t *testing.T) {
	var r Redactor
	for _, text := range allCases {
		for _, replace := range []func(Kind, string) string{mask, func(kind Kind, _ string) string { return Placeholder(kind, 1) }} {
			once := r.Text(unmarked(text), replace)
			if twice := r.Text(once, replace); twice != once {
				t.Errorf("%q became %q", once, twice)
			}
		}
	}
}

func TestJSON(t *testing.T) {
	var r Redactor
	for _, c := range []struct{ name, in, want string }{
		{"spacing and other escapes stay", `{ "a" : "x\u00e9", "to": "b@example.com" }`, `{ "a" : "x\u00e9", "to": "[EMAIL]" }`},
		{"escaped value", `"budi\u0040example.com\n\u002b62 812 3456 7890"`, `"[EMAIL]\n[PHONE]"`},
		{"key as label", `{"mobilePhone":"4155550123","order_id":"081234567890","phone_verified_at":1715760000}`, `{"mobilePhone":"[PHONE]","order_id":"081234567890","phone_verified_at":1715760000}`},
		{"numbers", `{"wa_id":6281234567890,"nik":3174055208900003,"total":6281234567890,"n":-4111111111111111.5e3}`, `{"wa_id":"[PHONE]","nik":"[NIK]","total":6281234567890,"n":-4111111111111111.5e3}`},
		{"label reaches inside", `{"phones":["5550123",{"number":"5550124","since":"1715760000"},"5550125"],"n":"5550126"}`, `{"phones":["[PHONE]",{"number":"[PHONE]","since":"1715760000"},"[PHONE]"],"n":"5550126"}`},
		{"secrets", `{"password":"open \"sesame\"","pin":4821,"apiKey":"abcdef","access_token":"t0k3n"}`, `{"password":"[PASSWORD]","pin":"[PASSWORD]","apiKey":"[API_KEY]","access_token":"[API_KEY]"}`},
		{"not secrets", `{"password":"","pwd":null,"password_hint":"pet","token_type":"Bearer","key":"PROJ-1234","code":4821,"next_page_token":"a1b2c3d4e5"}`, ""},
		{"placeholder", `{"password":"[PASSWORD_1]"}`, ""},
		{"JSON in a string", `{"body":"{\"tel\":5550123,\"e\":\"a\\u0040example.com\"}"}`, `{"body":"{\"tel\":\"[PHONE]\",\"e\":\"[EMAIL]\"}"}`},
		{"keys stay distinct", `[{"a@example.com":1,"b@example.com":2},{"c@example.com":3}]`, `[{"[EMAIL]":1,"[EMAIL] 2":2},{"[EMAIL]":3}]`},
		{"cut short", `{"to":"a@example.com","password":"hunter2","tel":"55`, `{"to":"[EMAIL]","password":"[PASSWORD]","tel":"55`},
	} {
		if c.want == "" {
			c.want = c.in
		}
		if got := string(r.JSON([]byte(c.in), mask)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
		if got := r.Text(c.in, mask); c.in[0] != '"' && got != c.want {
			t.Errorf("%s, as text:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestLongSecretGoesWhole(t *testing.T) {
	var r Redactor
	if got := r.Text("token="+strings.Repeat("a1/", 5000)+"== ok", mask); got != "token=[API_KEY] ok" {
		t.Errorf("got %.80q", got)
	}
}

func TestOperatorPatterns(t *testing.T) {
	r := compile(t, Options{Patterns: []Pattern{{"member-id", `MBR-\d{6}`}, {"licence", `(?i)sim\s+(?P<value>[A-Z]\d{7})`}, {"room", `[A-Z]{5}_\d`}}})
	want := "«MEMBER_ID|MBR-123456», sim «LICENCE|C1234567», «EMAIL|MBR-123456@example.com», «ROOM|NORTH_4», [EMAIL_1]"
	if got := r.Text(unmarked(want), mark); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
	if !r.Knows("MEMBER_ID") || !r.Knows(Email) || r.Knows("STEP") {
		t.Error("Knows should hold for the built-in and the operator's kinds only")
	}
	for pattern, cause := range map[Pattern]string{
		{"", "x"}: "name", {"a]b", "x"}: "name", {"id_1", "x"}: "name", {"id", "("}: "RE2", {"id", `\d*`}: "empty",
	} {
		if _, err := Compile(Options{Patterns: []Pattern{pattern}}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%v: got %v, want an error about %q", pattern, err, cause)
		}
	}
}

func TestCanonical(t *testing.T) {
	for _, c := range []struct {
		kind Kind
		a, b string
		same bool
	}{
		{Phone, "0812-3456-7890", "0812 3456\u00a07890", true},
		{Phone, "081234567890", "+6281234567890", false},
		{Phone, "555-0123x4", "555-01234", false},
		{IBAN, "nl91 abna 0417 1643 00", "NL91ABNA0417164300", true},
		{Email, "budi@Example.COM", "budi@example.com", true},
		{Email, "b.udi@example.com", "budi@example.com", false},
		{IP, "2001:DB8:0::1", "2001:db8::1", true},
		{IP, "1.11.1.1", "11.1.1.1", false},
		{Password, "Hunter-2", "Hunter2", false},
	} {
		if same := Canonical(c.kind, c.a) == Canonical(c.kind, c.b); same != c.same {
			t.Errorf("%q and %q: same = %v", c.a, c.b, same)
		}
	}
}

func TestReplacePlaceholders(t *testing.T) {
	got := ReplacePlaceholders("[[EMAIL_1]] [API_KEY_12][EMAIL] [a_1] [X_] [PHONE_2", func(token string) string { return "<" + token + ">" })
	if want := "[<[EMAIL_1]>] <[API_KEY_12]>[EMAIL] [a_1] [X_] [PHONE_2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

const plainTurn = "Halo kak, pesanan ORD-7731 saya belum sampai sejak 3 hari lalu, bisa tolong dicek kapan paketnya dikirim ke rumah saya?"

func TestCleanTextAllocatesNothing(t *testing.T) {
	var r Redactor
	if n := testing.AllocsPerRun(10, func() { r.Text(plainTurn+" Total Rp 1.250.000, order 5551234567.", mask) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// awkwardUnits, repeated, make each detector look as far as it can at every step.
var awkwardUnits = []string{
	"1", "1 ", "1.", "1-", "0812 ", "+1", "(1) ", "a", "a1", "a-", "a.", "@", "a@", "a@a.", "a at ", " dot ", "1:", "::", "://", "a://a:",
	"[", "[A", "%40", `\n1234567`, "sk-", "eyJ-", "DE89 ", "one ", "pin ", "password ", "password=", "key=", "key:a,", `pw "`, "1:AA",
	"-----BEGIN PRIVATE" + " KEY", "０", "\xff", "a@example.com ",
	"jl ", "1 A St ", "rt 1 ", "address ", "A 1 ", "no 1 ", "born 1 ", "passport ", "pw = a(",
}

// A quadratic step would keep this test from ending.
func TestAwkwardInput(t *testing.T) {
	var r Redactor
	for _, unit := range awkwardUnits {
		got := r.Text(strings.Repeat(unit, 1<<17/len(unit))+"\n\nb@example.org", mask)
		if strings.HasSuffix(got, "example.org") {
			t.Errorf("the address after a run of %q was missed", unit)
		}
	}
}

func TestAwkwardInputWithNames(t *testing.T) {
	r := compile(t, Options{Names: true})
	for _, unit := range []string{"Budi ", "B. ", "a", "a-", "["} {
		if got := r.Text(strings.Repeat(unit, 1<<16/len(unit))+". My name is Maria Lopez", mask); strings.HasSuffix(got, "Lopez") {
			t.Errorf("the name after a run of %q was missed", unit)
		}
	}
}

func FuzzRedact(f *testing.F) {
	for _, text := range allCases {
		f.Add(unmarked(text))
	}
	f.Add(`{"phone":[5550123,"{\"pw\":\"a\"}"],"a@example.com":"\ud800"}`)
	var r Redactor
	withNames := compile(f, Options{Names: true})
	f.Fuzz(func(t *testing.T, text string) {
		checkSound(t, &r, "", text)
		checkSound(t, &r, text, text)
		checkSound(t, withNames, askForEverything, text)
		if got := r.JSON([]byte(text), mask); jsontext.Value(text).IsValid() && !jsontext.Value(got).IsValid(lenient...) {
			t.Errorf("no longer JSON: %s", got)
		}
	})
}

func BenchmarkText(b *testing.B) {
	var r Redactor
	for name, text := range map[string]string{"clean": plainTurn, "found": plainTurn + " WA 0812-3456-7890, budi@example.com"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r.Text(text, mask)
			}
		})
	}
}

func BenchmarkAwkward(b *testing.B) {
	var r Redactor
	for _, unit := range awkwardUnits {
		text := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(unit, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				r.Text(text, mask)
			}
		})
	}
}
