package tokens

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/tiktoken-go/tokenizer/codec"
)

// fragments has a member of every class and every special case of the split.
var fragments = []string{
	"a", "word", "Word", "WORD", "camelCase", "pesanan", "é", "É", "ǅ", "ʰ", "中", "文字", "ภาษาไทย", "हिन्दी", "مرحبا", "Привет", "\u0301",
	"1", "2024", "٣", "½", "Ⅷ", " ", " ", "  ", "\t", "\n", "\r\n", "\u00a0", "\u0085", "\u2028", "\u3000", "\u200b", "\x00", "\x1c",
	"'", "'s", "'T", "'re", "'LL", "'ve", "'d", "'m", "’s", ".", ", ", "/", "://", "{\"", "_", "-", "$", "😀", "👩‍👩‍👧", "\ufffd", "<|endoftext|>",
}

func randomText(random *rand.Rand, maxFragments int) string {
	var text strings.Builder
	for range random.IntN(maxFragments + 1) {
		text.WriteString(fragments[random.IntN(len(fragments))])
	}
	return text.String()
}

var libraries = map[*Counter]*codec.Codec{o200k(): codec.NewO200kBase(), cl100k(): codec.NewCl100kBase()}

// The library departs from OpenAI's tiktoken on DEL, which it skips, and on
// blank lines that hold spaces. TestKnownCounts covers those.
var libraryFaults = regexp.MustCompile(`\x7f|[\r\n][\t\v\f\x{85}\pZ]+[\r\n]`)

func checkAgainstLibrary(t *testing.T, text string) {
	t.Helper()
	if libraryFaults.MatchString(text) {
		return
	}
	for c, library := range libraries {
		want, err := library.Count(text)
		if got := c.Count(text); err != nil || got != want {
			t.Fatalf("%s: %q has %d tokens, the library says %d (%v)", library.GetName(), text, got, want, err)
		}
	}
}

func TestVocabulariesAreWhole(t *testing.T) {
	for c, want := range map[*Counter]int{o200k(): 199998, cl100k(): 100256} {
		if got := len(c.vocabulary.starts) - 1; got != want {
			t.Errorf("%d tokens, want %d", got, want)
		}
	}
}

func TestKnownCounts(t *testing.T) {
	for name, counts := range map[string]map[string]int{
		O200kBase:  {"": 0, "a\x7f": 2, "a\n \nb": 3, "hello world": 2, "お誕生日おめでとう": 8, "antidisestablishmentarianism": 6, "<|endoftext|>": 7},
		Cl100kBase: {"": 0, "hello world": 2, "お誕生日おめでとう": 9, "2 + 2 = 4": 7, "<|endoftext|>": 7},
	} {
		c, err := New(name)
		if err != nil {
			t.Fatal(err)
		}
		for text, want := range counts {
			if got := c.Count(text); got != want {
				t.Errorf("%s: %q has %d tokens, want %d", name, text, got, want)
			}
		}
	}
}

func TestUnknownEncodingNamesTheChoices(t *testing.T) {
	if _, err := New("gpt2"); err == nil || !strings.Contains(err.Error(), O200kBase) {
		t.Errorf("got %v", err)
	}
}

func TestCountEqualsTheLibrary(t *testing.T) {
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() {
			t.Run("shared counters", func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 1))
				for range 5000 {
					checkAgainstLibrary(t, randomText(random, 12))
				}
			})
		})
	}
	group.Wait()
}

func FuzzCount(f *testing.F) {
	f.Add(strings.Join(fragments, ""))
	f.Add("I'll pay  $12,345.\r\n\r\n  HTTPServer's/path\n/")
	f.Fuzz(func(t *testing.T, text string) {
		if utf8.ValidString(text) {
			checkAgainstLibrary(t, text)
		} else if o200k().Count(text) == 0 || cl100k().Count(text) == 0 {
			t.Errorf("%q has no tokens", text)
		}
	})
}

func TestCutsFitAndWasteLittle(t *testing.T) {
	const marker, slack = " […] ", 8
	random := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		c := []*Counter{o200k(), cl100k()}[random.IntN(2)]
		text, n := randomText(random, 80), random.IntN(100)
		head, tail, middle := c.Head(text, n), c.Tail(text, n), c.CutMiddle(text, n, marker)
		for _, cut := range []string{head, tail, middle} {
			if count := c.Count(cut); count > n || !utf8.ValidString(cut) || cut != text && (c.Count(text) <= n || count < n-slack) {
				t.Fatalf("%q cut to %d tokens is %q, with %d", text, n, cut, count)
			}
		}
		start, end, isMarked := strings.Cut(middle, marker)
		if !strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) || !strings.HasPrefix(text, start) || !strings.HasSuffix(text, end) ||
			middle != text && n > slack && !isMarked {
			t.Fatalf("%q cut to %d tokens gives %q, %q and %q", text, n, head, tail, middle)
		}
	}
}

var awkwardUnits = []string{"a", " ", "中A", "1", " \n", "😀"}

// A quadratic step would keep this test from ending.
func TestAwkwardMegabyte(t *testing.T) {
	c := o200k()
	for _, unit := range awkwardUnits {
		text := strings.Repeat(unit, 1<<20/len(unit))
		if count := c.Count(text); count < len(text)/128 || count > len(text) {
			t.Errorf("%q: %d tokens", unit, count)
		}
		if count := c.Count(c.CutMiddle(text, 200, "…")); count > 200 || count < 190 {
			t.Errorf("%q: cut to %d tokens", unit, count)
		}
	}
}

func BenchmarkCount(b *testing.B) {
	const turn = "Halo kak, pesanan ORD-7731 saya belum sampai sejak 3 hari lalu, bisa tolong dicek kapan paketnya dikirim ke rumah saya?"
	c := o200k()
	b.Run("counter", func(b *testing.B) {
		for b.Loop() {
			c.Count(turn)
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			_, _ = libraries[c].Count(turn)
		}
	})
}

func BenchmarkAwkward(b *testing.B) {
	for _, unit := range awkwardUnits {
		text := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(unit, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				o200k().Count(text)
			}
		})
	}
}
