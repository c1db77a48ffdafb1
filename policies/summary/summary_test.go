package summary_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/turnfold/turnfold/policies/summary"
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

func TestFlatten(t *testing.T) {
	long := strings.Repeat("x", 130)
	for text, want := range map[string]string{
		`{"id": "A-1", "n": 1.50, "tags": ["a", null], "note": ""}`: `{id: A-1, n: 1.50, tags: [a, null], note: ""}`,
		`{"memo":"x, ok: true} → paid"}`:                            `{memo: "x, ok: true} → paid"}`,
		`{"body":"` + long + `","id":7,"status":"declined"}`:        `{status: declined, id: 7, body: ` + long + `}`,
		`{"cut":`:     `{"cut":`,
		`[1] failed`:  `[1] failed`,
		`Error: none`: `Error: none`,
	} {
		if got := summary.Flatten(text); got != want {
			t.Errorf("%s becomes %s, want %s", text, got, want)
		}
	}
}

func TestShortenKeepsBothEndsAndTheIdentifiers(t *testing.T) {
	filler := strings.Repeat("lalu antre lagi ", 40)
	text := "Memproses INV-1. " + filler + "lihat RESI-77 dan 2026-04-01, kode QXZRTP " + filler + "Akhirnya gagal."
	once := summary.Shorten(text, summary.Brief)
	for _, short := range []string{once, summary.Shorten(once, summary.Length{Text: 40, Identifiers: 40})} {
		if !strings.HasPrefix(short, "Memproses INV-1.") || !strings.HasSuffix(short, "Akhirnya gagal.") ||
			!strings.Contains(short, " … (mentions RESI-77 QXZRTP 2026-04-01) … ") || len(short) > 240 {
			t.Errorf("the text becomes %q", short)
		}
	}
}

// A request, the question about it and its retraction go together, wherever the room ends.
func TestOldestMattersGoWhole(t *testing.T) {
	c := counter(t, tokens.O200kBase)
	var whole summary.Record
	for i := range 40 {
		for j, text := range []string{"Please go and cancel my booking with the number BK-%d", "Cancel BK-%d?", "no, keep BK-%d", "BK-%d stays."} {
			line := summary.Line{Kind: summary.Kind(j % 2), Text: fmt.Sprintf(text, 100+i), Time: int64(time.Hour)}
			line.Count(c)
			whole.Add(line)
		}
	}
	for goal := 400; goal < 1500; goal += 13 {
		r := whole.Clone()
		room := summary.Room{Tokens: goal, Bytes: 1 << 20}
		summary.Compactor{Counter: c}.Fit(&r, room)
		text, _ := r.Append(nil, time.UTC, c)
		requests, retractions := strings.Count(string(text), "Please go"), strings.Count(string(text), "no, keep")
		if requests == 0 || requests != retractions || !r.Within(room) {
			t.Fatalf("within %d tokens:\n%s", goal, text)
		}
	}
}

func FuzzLinesAreCountedTruly(f *testing.F) {
	for _, text := range []string{"one", "a b c", "12345 it's  two  spaces /", "Zzxq 我的 订单。", "x\u00a0 y\u00a0 z", "/a\n/b ?", "'s ok 'll"} {
		f.Add(text)
	}
	counters := []*tokens.Counter{counter(f, tokens.O200kBase), counter(f, tokens.Cl100kBase)}
	f.Fuzz(func(t *testing.T, text string) {
		text = summary.OneLine(text)
		if text == "" || !utf8.ValidString(text) {
			t.Skip()
		}
		if short := summary.Shorten(summary.OneLine(summary.Flatten(text)), summary.Length{Text: 8, Identifiers: 8}); !utf8.ValidString(short) {
			t.Errorf("it is shortened to %q", short)
		}
		for _, c := range counters {
			var r summary.Record
			for day := range 7 {
				line := summary.Line{Kind: summary.Kind(day % 2), Text: text, Time: int64(day+1) * int64(24*time.Hour)}
				line.CountKnowing(c.Count(text), c)
				r.Add(line)
			}
			out, count := r.Append(nil, time.UTC, c)
			if exact := c.Count(string(out)); count < exact || count > exact+7 || strings.Count(string(out), "\n") != 14 {
				t.Errorf("%d tokens are counted as %d in:\n%s", exact, count, out)
			}
		}
	})
}
