package recall

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/policies/embedding"
)

const (
	defaultMinScore = 0.7
	roomy           = 10000
)

var start = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// chat fills a store as the fold does.
type chat struct {
	*Store
	session uint64
	now     time.Time
	said    int
	speaker string
}

func newChat() *chat { return &chat{Store: &Store{}, session: 1, now: start} }

func (c *chat) item(text string, fromUser bool) Item {
	c.said++
	model := embedding.Builtin()
	item := Item{
		Text: text, FromUser: fromUser, Time: c.now, SourceID: fmt.Sprint("t", c.said), Session: c.session,
		Vector: model.Vector(text), Model: model.Model(), Local: model,
	}
	if fromUser {
		item.Speaker = c.speaker
	}
	return item
}

func (c *chat) user(texts ...string) {
	for _, text := range texts {
		c.Add(c.item(text, true), roomy)
	}
}

func (c *chat) assistant(text string) { c.Add(c.item(text, false), roomy) }

// later starts another session after a pause.
func (c *chat) later(pause time.Duration) { c.session, c.now = c.session+1, c.now.Add(pause) }

func (c *chat) query(text string, minScore float64) Query {
	model := embedding.Builtin()
	return Query{Text: text, Vector: model.Vector(text), Model: model.Model(), Now: c.now, Limit: 5, MinScore: minScore}
}

func (c *chat) recall(text string) []Hit { return c.Search(c.query(text, defaultMinScore)) }

// best returns the text of the best match, whatever its score.
func (c *chat) best(text string) string {
	if hits := c.Search(c.query(text, 0)); len(hits) > 0 {
		return hits[0].Text
	}
	return ""
}

// disk keeps a store's pieces as the processor does.
type disk map[int][]byte

// save returns the number of bytes written.
func (d disk) save(t testing.TB, s *Store) (written int) {
	t.Helper()
	for name, data := range s.Changed() {
		if len(data) > 256<<10 {
			t.Fatalf("piece %d has %d bytes", name, len(data))
		}
		written += len(data)
		d[name] = data
		if data == nil {
			delete(d, name)
		}
	}
	if have := slices.Sorted(maps.Keys(d)); !slices.Equal(have, s.Pieces()) {
		t.Fatalf("stored pieces are %v, but the store lists %v", have, s.Pieces())
	}
	return written
}

func (d disk) load(t testing.TB) *Store {
	t.Helper()
	s, err := Load(d)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// readTable reads a file of rows whose cells are separated by "|".
func readTable(t testing.TB, path string) (rows [][]string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, "#") {
			rows = append(rows, strings.Split(strings.TrimSpace(line), "|"))
		}
	}
	return rows
}

// babble returns a source of 20-word turns that differ from each other. Their
// words are as common as in the test facts, with a rare one now and then.
func babble(t testing.TB) func() string {
	var vocabulary []string
	for _, row := range readTable(t, "testdata/facts.txt") {
		vocabulary = append(vocabulary, strings.Fields(strings.Trim(row[0], ".")+" "+strings.Trim(row[3], "."))...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	return func() string {
		turn := make([]string, 20)
		for i := range turn {
			turn[i] = vocabulary[random.IntN(len(vocabulary))]
		}
		turn[random.IntN(len(turn))] = fmt.Sprint("k", random.IntN(5000))
		return strings.Join(turn, " ")
	}
}

// busyChat returns a chat with n turns of babble.
func busyChat(t testing.TB, n int) *chat {
	c, next := newChat(), babble(t)
	for i := range n {
		if i%40 == 39 {
			c.later(time.Hour)
		}
		c.Add(c.item(next(), i%2 == 0), roomy)
	}
	return c
}
