package recall

import (
	"slices"
	"strings"
	"testing"
)

// Each store holds a quarter of the facts and all their updates, so an update may be taken for another's.
func TestAFactComesWithItsUpdate(t *testing.T) {
	const stores = 4
	rows := readTable(t, "testdata/updates.txt")
	var recalled, updated, strays float64
	for store := range stores {
		var part [][]string
		for i := store; i < len(rows); i += stores {
			part = append(part, rows[i])
		}
		c := newChat()
		for column := range 2 {
			for _, row := range part {
				c.later(day)
				c.user(row[column])
			}
		}
		for _, row := range part {
			got := texts(c.recall(row[2]))
			fact, update := slices.Index(got, row[0]), slices.Index(got, row[1])
			if fact < 0 {
				continue
			}
			recalled++
			updated += indicator(update >= 0)
			strays += indicator(slices.ContainsFunc(part, func(other []string) bool { return other[1] != row[1] && slices.Contains(got, other[1]) }))
			if update < 0 {
				t.Logf("%q recalls %q", row[2], got)
			}
		}
	}
	t.Logf("%v facts recalled, %v with their update, %v with another's", recalled, updated, strays)
	if recalled < 0.9*float64(len(rows)) || updated < 0.7*recalled || strays > 0.4*recalled {
		t.Error("too few updates, or too many wrong ones")
	}
}

func TestALimitKeepsTheLatestOfAChain(t *testing.T) {
	c := newChat()
	for _, text := range []string{"I live in Bandung.", "I bought a new kettle.", "We moved to Surabaya last week.", "Well, we have moved again, to Medan."} {
		c.later(day)
		c.user(text)
	}
	q := c.query("Where do I live?", defaultMinScore)
	if got := texts(c.Search(q)); len(got) != 3 || !strings.Contains(got[0], "Medan") || !strings.Contains(got[2], "Bandung") {
		t.Errorf("got %q", got)
	}
	q.Limit = 1
	if got := texts(c.Search(q)); len(got) != 1 || !strings.Contains(got[0], "Medan") {
		t.Errorf("got %q", got)
	}
}

func TestASlipComesWithItsCorrection(t *testing.T) {
	for _, said := range [][3]string{
		{"My shoe size is 41.", "Sorry, I meant 43.", "What is my shoe size?"},
		{"Ukuran baju saya M", "eh salah, L", "ukuran baju saya apa?"},
		{"My flight is on Monday", "No, Tuesday.", "When is my flight?"},
		{"Kode loker saya 4821", "4812*", "berapa kode loker saya?"},
		{"My daughter is called Ana", "Anna, I mean", "What is my daughter called?"},
	} {
		c := newChat()
		c.user(said[0])
		c.assistant("Noted.")
		c.user(said[1])
		c.assistant("Got it.")
		c.user("The blender came broken")
		if got := texts(c.recall(said[2])); !slices.Equal(got, []string{said[1], said[0]}) {
			t.Errorf("%q recalls %q", said[2], got)
		}
	}
}
