package recall

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/turnfold/turnfold/policies/recall/internal/words"
)

func TestAFactIsRecalledInALaterSession(t *testing.T) {
	for _, background := range []int{0, roomy - 10} {
		c := newChat()
		for i := range background {
			c.user(fmt.Sprintf("Shipment %d left warehouse %d on schedule", i, i%17))
		}
		facts := map[string][]string{
			"My dog is called Rex":         {"What is my dog's name?", "dog name", "Siapa nama anjing saya?"},
			"Saya alergi kacang":           {"aku alergi apa ya", "What am I allergic to?"},
			"Kode loker saya di gym 4821.": {"berapa kode lokerku?", "What is my locker code?"},
		}
		for _, fact := range slices.Sorted(maps.Keys(facts)) {
			c.later(day)
			c.user(fact)
		}
		c.later(day)
		for fact, questions := range facts {
			for _, question := range questions {
				if got := texts(c.recall(question)); !slices.Equal(got, []string{fact}) {
					t.Errorf("among %d others, %q recalls %q", background, question, got)
				}
			}
		}
		for _, text := range []string{"ok thanks", "makasih ya kak", "👍", "", "How are you?", "What is the capital of Peru?", "What is Joko's favourite song?"} {
			if got := c.recall(text); got != nil {
				t.Errorf("among %d others, %q recalls %q", background, text, texts(got))
			}
		}
	}
}

func TestTheOldestOfManyMemoriesIsFoundByWordsOrByMeaning(t *testing.T) {
	c := newChat()
	c.user("My dog is called Rex")
	c.later(day)
	for i := range roomy - 1 {
		c.user(fmt.Sprintf("Shipment %d left warehouse %d on schedule", i, i%17))
	}
	for _, question := range []string{"Rex", "anjing saya namanya siapa?"} {
		if got := c.best(question); got != "My dog is called Rex" {
			t.Errorf("%q finds %q", question, got)
		}
	}
}

func TestWordsAloneReachTheThreshold(t *testing.T) {
	c := busyChat(t, 100)
	c.user("The vault combination is 7391")
	q := c.query("What is the vault combination?", defaultMinScore)
	q.Vector = nil
	if !slices.Contains(texts(c.Search(q)), "The vault combination is 7391") {
		t.Errorf("got %v", c.Search(q))
	}
}

func TestAnAnswerIsFoundByItsQuestion(t *testing.T) {
	c := newChat()
	c.assistant("Are you allergic to peanuts?")
	c.session = 2
	c.user("Please close my account") // another session, in between
	c.session = 1
	c.user("Yes")
	c.assistant("Do you want a receipt?")
	c.user("Yes")
	hits := c.recall("Am I allergic to peanuts?")
	at := slices.IndexFunc(hits, func(h Hit) bool { return h.Text == "(asked: Are you allergic to peanuts?) Yes" })
	if at < 0 || !slices.Equal(hits[at].SourceIDs, []string{"t1", "t3"}) {
		t.Errorf("got %+v", hits)
	}
}

func TestAFactComesWithoutItsUnrelatedNeighbours(t *testing.T) {
	c := newChat()
	c.user("My cat is called Miso")
	c.assistant("Got it, I will keep that in mind.")
	c.user("The blender from ORD-7731 came broken")
	for question, want := range map[string]string{
		"What is my cat called?":    "My cat is called Miso",
		"What was my order number?": "The blender from ORD-7731 came broken",
		"I was at the market this morning and got thinking about gifts. Anyway, what was my cat called?": "My cat is called Miso",
	} {
		if got := texts(c.recall(question)); !slices.Equal(got, []string{want}) {
			t.Errorf("%q recalls %q", question, got)
		}
	}
}

func TestPastQuestionsDoNotCrowdOutTheFact(t *testing.T) {
	c := newChat()
	c.user("I have a beagle, a dog called Rex")
	for _, opening := range strings.Split("What is,Remind me of,Do you know,And what was,So what's,Now what is,Again what's,Whats", ",") {
		c.later(day)
		c.user(opening + " my dog's name?")
	}
	if got := texts(c.recall("What is my dog's name?")); !slices.Contains(got, "I have a beagle, a dog called Rex") {
		t.Errorf("got %q", got)
	}
}

func TestAQueryPicksBySpeakerDateAndRecency(t *testing.T) {
	c := newChat()
	for _, said := range [][2]string{{"Ayu", "I bought a red bicycle"}, {"Budi", "I bought a blue bicycle"}, {"Citra", "I bought a green bicycle"}} {
		c.later(30 * day)
		c.speaker = said[0]
		c.user(said[1])
	}
	c.speaker = ""
	c.later(30 * day)
	c.user("My room number is 12")
	c.later(day)
	c.user("My room number is 14")
	for question, want := range map[string]string{
		"Which bicycle did Ayu buy?":           "red",
		"What did budi buy?":                   "blue",
		"Which bicycle was bought on 1 April?": "red",
		"sepeda apa yang dibeli 1 Mei 2026?":   "blue",
		"What did I say yesterday?":            "12",
		"What is my room number?":              "14",
	} {
		if got := c.best(question); !strings.Contains(got, want) {
			t.Errorf("%q finds %q", question, got)
		}
	}
}

func TestAThresholdOrALimitOnlyCutsTheRankingShort(t *testing.T) {
	c := busyChat(t, 500)
	for _, row := range readTable(t, "testdata/facts.txt") {
		q := c.query(row[1], 0)
		q.Limit = 10
		all := c.Search(q)
		if len(all) != 10 || !slices.IsSortedFunc(all, func(a, b Hit) int { return int(1000*b.Score+0.5) - int(1000*a.Score+0.5) }) {
			t.Fatalf("%q ranks %+v", row[1], all)
		}
		want := slices.DeleteFunc(all[:5], func(h Hit) bool { return h.Score < defaultMinScore })
		if diff := cmp.Diff(texts(want), texts(c.recall(row[1]))); diff != "" {
			t.Errorf("%q:\n%s", row[1], diff)
		}
	}
}

func TestNamedPeriods(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"on 7 May, 2023":       "2023-05-07 2023-05-08",
		"May 7th":              "2025-05-07 2025-05-08",
		"bulan Februari":       "2026-02-01 2026-03-01",
		"Agustus 2024":         "2024-08-01 2024-09-01",
		"at 2025-12-31":        "2025-12-31 2026-01-01",
		"in 2024":              "2024-01-01 2025-01-01",
		"kemarin":              "2026-03-08 2026-03-10",
		"last week":            "2026-02-26 2026-03-08",
		"3 hari yang lalu":     "2026-03-06 2026-03-08",
		"two days ago":         "2026-03-07 2026-03-09",
		"may I ask":            "",
		"my last order":        "",
		"the code is 2099, ok": "",
	} {
		scanned, _ := words.Scan(nil, text)
		got := ""
		if p := namedPeriod(scanned, now); p.named() {
			got = time.UnixMilli(p.from).UTC().Format(time.DateOnly) + " " + time.UnixMilli(p.to).UTC().Format(time.DateOnly)
		}
		if got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func TestPortableMathsIsCloseToTheLibrarys(t *testing.T) {
	for x := 0.01; x < 1e6; x *= 1.3 {
		if math.Abs(ln(x)-math.Log(x)) > 1e-3 || math.Abs(logistic(math.Log(x))-x/(1+x)) > 1e-3 {
			t.Errorf("at %v: ln %v, logistic %v", x, ln(x), logistic(math.Log(x)))
		}
	}
}
