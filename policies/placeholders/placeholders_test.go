package placeholders_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/policies/placeholders"
	"github.com/turnfold/turnfold/policies/redaction"
)

// known has one email address, two phone numbers of which the first is gone, and an address.
type known struct{}

func (known) Last(kind redaction.Kind) int {
	return map[redaction.Kind]int{redaction.Email: 1, redaction.Phone: 2, redaction.Address: 1}[kind]
}

func (known) Value(token string) (string, bool) {
	value, ok := map[string]string{"[EMAIL_1]": "ayu+shop@example.com", "[PHONE_2]": "+62 812 3456 7890", "[ADDRESS_1]": `Jl. "Mawar" 3`}[token]
	return value, ok
}

var kinds = placeholders.NewKinds([]redaction.Kind{redaction.Email, redaction.Phone, redaction.Address, redaction.Name, redaction.APIKey, redaction.IP})

func whole(text string) string {
	mended, _ := kinds.Mend(text, 0, known{})
	return placeholders.Restore(mended, 0, known{})
}

func TestNearMissesResolve(t *testing.T) {
	for _, text := range []string{"[EMAIL_1]", `\[EMAIL\_1\]`, "[EMAIL]", "EMAIL_1", `EMAIL\_1`, "[email_1]", "[Email 1]", "[ EMAIL_1 ]", "{EMAIL_1}", "{{EMAIL_1}}", "[[EMAIL_1]]", "<EMAIL_1>", "%5BEMAIL_1%5D", "[EMAIL1]"} {
		if got := whole("ke " + text + ", ya"); got != "ke ayu+shop@example.com, ya" {
			t.Errorf("%s became %q", text, got)
		}
	}
}

func TestWhatCannotResolveBecomesWords(t *testing.T) {
	for _, text := range []string{"[PHONE]", "[PHONE_1]", "phone PHONE_1", "[EMAIL_2]", "[API_KEY_1]", "[EMAIL_0]", "[EMAIL_99999999999999999999]"} {
		mended, unresolved := kinds.Mend(text, 0, known{})
		if again, _ := kinds.Mend(mended, 0, known{}); !unresolved || strings.ContainsAny(mended, "[_") || again != mended {
			t.Errorf("%s became %q", text, mended)
		}
	}
}

func TestCodeAndTemplatesStay(t *testing.T) {
	for _, text := range []string{"[STEP_1]", "Dear [NAME],", "row[email]", "f'{email}'", "<address>", "[email](mailto:x)", "IP_1 = 4", "MY_EMAIL_1", "EMAIL_1x", "{email1}", "100% [a] {b} \\n"} {
		if got := whole(text); got != text {
			t.Errorf("%s became %q", text, got)
		}
	}
}

func TestLinksAndJSONStayWhole(t *testing.T) {
	for text, want := range map[string]string{
		"[EMAIL_1](mailto:[EMAIL_1])":            "[ayu+shop@example.com](mailto:ayu+shop@example.com)",
		"[call](tel:[PHONE_2]) on [PHONE_2]":     "[call](tel:+6281234567890) on +62 812 3456 7890",
		"https://a.example/?to=[EMAIL_1]&x=1":    "https://a.example/?to=ayu%2Bshop@example.com&x=1",
		"[map](https://a.example/q/[ADDRESS_1])": "[map](https://a.example/q/Jl.%20%22Mawar%22%203)",
		`C:\mail\[EMAIL_1]`:                      `C:\mail\ayu+shop@example.com`,
	} {
		if got := whole(text); got != want {
			t.Errorf("%s became %q", text, got)
		}
	}
	mended, _ := kinds.Mend(`{"to":["\\[ADDRESS\\_1\\]"]}`, 0, known{})
	if got := placeholders.RestoreJSON(mended, known{}); got != `{"to":["Jl. \"Mawar\" 3"]}` {
		t.Errorf("got %s", got)
	}
}

func TestAnyCutGivesTheSameText(t *testing.T) {
	pieces := []string{"[", "]", "[[", "{", "}", "<", ">", `\`, "_", " ", "(", ")", "1", "2", "%5", "B", "%5D", "EMAIL", "PHONE", "email", "E", "é", "[EMAIL_1]", "[PHONE_2]", "[PHONE]", "tel:", "https://a/?q=", "x"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		var text, mended, shown string
		settled := 0
		for range 1 + random.IntN(9) {
			text += pieces[random.IntN(len(pieces))]
		}
		text += "."
		for end := 0; end < len(text); {
			end = min(end+1+random.IntN(3), len(text))
			next := kinds.Settled(text[:end], settled, known{})
			more, _ := kinds.Mend(text[:next], settled, known{})
			shown += placeholders.Restore(mended+more, len(mended), known{})
			mended, settled = mended+more, next
		}
		if want := whole(text); shown != want {
			t.Fatalf("%q streams as %q, and is %q whole", text, shown, want)
		}
	}
}
