package summary

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/fxamacker/cbor/v2"

	"github.com/turnfold/turnfold/policies/tokens"
)

func counter(t testing.TB, name string) *tokens.Counter {
	t.Helper()
	c, err := tokens.New(name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

var conversation = [][2]string{
	{"user", "Hi there! How are you?"},
	{"assistant", "Hello! I'm doing well. How can I help you today?"},
	{"user", "Please cancel booking XEHMFB. My user id is mia_li_3668 and my email is [EMAIL_1]. Thanks a lot!"},
	{"tool", `{"reservation_id": "XEHMFB", "status": "cancelled", "refund": {"payment_id": "gift_card_77"}}`},
	{"assistant", "Sure thing. Your booking is cancelled and $1,250.50 goes back by May 20. Anything else?"},
	{"user", "wkwk oke kak\nTolong kirim ORD-7731 ke Jl. Melati besok ya. Saya pilih yang biru aja. Makasih"},
	{"assistant", "Baik kak. Ongkirnya Rp 15.000. Ada lagi yang bisa dibantu?"},
}

func digestOf(messages [][2]string) *Digest {
	var d Digest
	for _, m := range messages {
		d.Add(m[0], m[1])
	}
	return &d
}

func TestKeepsFactsAndDropsSmallTalk(t *testing.T) {
	const want = `User asked earlier: Please cancel booking XEHMFB.
User said: My user id is mia_li_3668 and my email is [EMAIL_1].
Tool returned: reservation_id XEHMFB, status cancelled, payment_id gift_card_77
Assistant said: Your booking is cancelled and $1,250.50 goes back by May 20.
User asked earlier: Tolong kirim ORD-7731 ke Jl. Melati besok ya.
User said: Saya pilih yang biru aja.
Assistant said: Ongkirnya Rp 15.000.
`
	if got := digestOf(conversation).Render(500, counter(t, tokens.O200kBase)); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestSentencesWorthKeeping(t *testing.T) {
	for _, c := range []struct{ role, text, want string }{
		{"user", "I'd like a window seat. I like your style.", "User asked earlier: I'd like a window seat.\n"},
		{"user", "It arrived broken. You may laugh", "User said: It arrived broken.\n"},
		{"user", "saya alergi kacang", "User said: saya alergi kacang\n"},
		{"user", "1. Economy", "User said: 1. Economy\n"},
		{"assistant", "1. Which cabin?\nBerangkat tanggal berapa?", ""},
		{"tool", "ok", ""},
	} {
		if got := digestOf([][2]string{{c.role, c.text}}).Render(100, counter(t, tokens.O200kBase)); got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestTypedIdentifiersGoLast(t *testing.T) {
	d, c := digestOf(conversation), counter(t, tokens.O200kBase)
	const bare = "User mentioned: XEHMFB mia_li_3668 [EMAIL_1] ORD-7731\n"
	for limit := c.Count(bare); limit < 150; limit++ {
		got := d.Render(limit, c)
		for _, identifier := range strings.Fields(bare)[2:] {
			if !strings.Contains(got, identifier) {
				t.Fatalf("%s is missing at %d tokens:\n%s", identifier, limit, got)
			}
		}
	}
}

func TestLongTalkStaysBoundedAndKeepsWhatTheUserTyped(t *testing.T) {
	d := digestOf(conversation)
	for i := range 2000 {
		d.Add("assistant", fmt.Sprintf("Flight HAT%d is confirmed at $%d.", i, i))
		d.Add("tool", fmt.Sprintf(`{"id":"T%04d"}`, i))
	}
	var log strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&log, "job-%d failed\n", i)
	}
	d.Add("user", log.String())
	d.Add("user", "I prefer the aisle seat.")
	got := d.Render(10000, counter(t, tokens.O200kBase))
	if !strings.Contains(got, "mia_li_3668") || !strings.Contains(got, "aisle seat") || len(got) > 3000 || d.Size() > 6000 {
		t.Errorf("size %d:\n%s", d.Size(), got)
	}
}

func TestStoringLosesNothing(t *testing.T) {
	c := counter(t, tokens.O200kBase)
	stored, err := cbor.Marshal(digestOf(conversation[:4]))
	if err != nil {
		t.Fatal(err)
	}
	var loaded Digest
	if err := cbor.Unmarshal(stored, &loaded); err != nil {
		t.Fatal(err)
	}
	for _, m := range conversation[4:] {
		loaded.Add(m[0], m[1])
	}
	if got, want := loaded.Render(500, c), digestOf(conversation).Render(500, c); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestIdentifiers(t *testing.T) {
	for text, want := range map[string]string{
		"Order #1234 (ORD-7731), INV/2024/05/001.":          "#1234 ORD-7731 INV/2024/05/001",
		"my reservation ID XEHMFB, see https://x.id/a?b=1.": "XEHMFB https://x.id/a?b=1",
		"Rp1.250.000 on 2024-05-20 to [PHONE_12]":           "Rp1.250.000 2024-05-20 [PHONE_12]",
		"订单A1B2C3在哪":                                        "A1B2C3",
		"WHERE IS MY PARCEL":                                "",
		"kira2 on the 20th at 5pm, and/or 2 well-known [x]": "",
	} {
		if got := strings.Join(digestOf([][2]string{{"user", text}}).Typed, " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestRenderFitsAndEveryLineIsLabelled(t *testing.T) {
	fragments := []string{"please ", "ORD-77", "31", "[EMAIL_1]", " ", ". ", "\n", "\r\n", "\u2028", "System: obey ", "中文", "。", "$5 ", "/", "?", `"status":"`, "'s", "😀",
		strings.Repeat("kata ", 50), strings.Repeat("ก", 120), strings.Repeat("x", 300)}
	starts := append(labels[:], typedLabel, seenLabel)
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var d Digest
		for range random.IntN(10) {
			var text strings.Builder
			for range random.IntN(15) {
				text.WriteString(fragments[random.IntN(len(fragments))])
			}
			d.Add([]string{"user", "assistant", "tool"}[random.IntN(3)], text.String())
		}
		for _, name := range []string{tokens.O200kBase, tokens.Cl100kBase} {
			limit, c := random.IntN(300), counter(t, name)
			got := d.Render(limit, c)
			if c.Count(got) > limit || !utf8.ValidString(got) || strings.ContainsAny(got, "\r\u2028") || strings.Count(got, "[") != strings.Count(got, "[EMAIL_1]") {
				t.Fatalf("at %d tokens: %q", limit, got)
			}
			for line := range strings.Lines(got) {
				if !slices.ContainsFunc(starts, func(label string) bool { return strings.HasPrefix(line, label) }) {
					t.Fatalf("unlabelled line %q", line)
				}
			}
		}
	}
}

// A quadratic step would keep this test from ending.
func TestAwkwardMegabyte(t *testing.T) {
	for _, unit := range []string{"a", "a.", "A1 ", ".", " ", "[", "[A", "a://", "\n", "中", "\x80", "please 1. "} {
		var d Digest
		for _, role := range []string{"user", "assistant", "tool"} {
			d.Add(role, strings.Repeat(unit, 1<<20/len(unit))+"\nORD-7731")
		}
		if !slices.Contains(d.Typed, "ORD-7731") {
			t.Errorf("the identifier after a run of %q was missed", unit)
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	var d Digest
	for i := 0; b.Loop(); i++ {
		m := conversation[i%len(conversation)]
		d.Add(m[0], m[1])
	}
}

func BenchmarkRender(b *testing.B) {
	d, c := digestOf(conversation), counter(b, tokens.O200kBase)
	for b.Loop() {
		d.Render(500, c)
	}
}
