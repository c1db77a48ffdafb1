package recall

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/turnfold/turnfold/policies/embedding"
)

func texts(hits []Hit) (all []string) {
	for _, hit := range hits {
		all = append(all, hit.Text)
	}
	return all
}

func TestWhatMerges(t *testing.T) {
	for _, test := range []struct {
		first, second string
		memories      int
	}{
		{"My dog is called Rex.", "my dog is called rex", 1},
		{"My dog is called Rex.", "Oh, my dog is  called Rex!", 1},
		{"Saya alergi kacang", "saya alergi kacang kak", 1},
		{"My locker code is 4821", "My locker code is 4812", 2},
		{"The fee is 3.5", "The fee is 3,5", 2},
		{"The balance is 50", "The balance is -50", 2},
		{"It costs $5", "It costs €5", 2},
		{"I eat meat", "I don't eat meat", 2},
		{"I can swim", "I can't swim", 2},
		{"Saya suka durian", "Saya tidak suka durian", 2},
		{"Ayu owes Budi", "Budi owes Ayu", 2},
		{"I live in Bandung", "I lived in Bandung", 2},
		{"The shop is open", "The shop is open?", 2},
		{"I take vitamin A", "I take vitamin", 2},
		{"我住在北京", "我住在南京", 2},
	} {
		c := newChat()
		c.user(test.first, test.second)
		if got := c.Len(); got != test.memories {
			t.Errorf("%q and %q are %d memories, want %d", test.first, test.second, got, test.memories)
		}
	}
}

func TestARepeatKeepsItsIDAndNamesItsSources(t *testing.T) {
	c := newChat()
	c.user("My dog is called Rex.")
	first := c.recall("What is my dog called?")
	c.later(day)
	c.user("my dog is called Rex")
	c.assistant("My dog is called Rex.")
	again := c.recall("What is my dog called?")
	if len(first) != 1 || len(again) != 2 {
		t.Fatalf("got %v and then %v", first, again)
	}
	users := again[slices.IndexFunc(again, func(h Hit) bool { return h.FromUser })]
	if users.ID != first[0].ID || !users.Time.Equal(c.now) || !slices.Equal(users.SourceIDs, []string{"t1", "t2"}) {
		t.Errorf("the repeat is %+v, and was %+v", users, first[0])
	}
}

func TestAFullStoreDropsSmallTalkAndRepeatsBeforeFacts(t *testing.T) {
	const limit = 16
	c := newChat()
	c.user("My locker code is 4821")
	for range 200 {
		c.Add(c.item("ok thanks", true), limit)
		c.Add(c.item("Where is my parcel?", true), limit)
	}
	if got := c.best("locker code"); got != "My locker code is 4821" {
		t.Errorf("the fact was evicted, leaving %q", texts(c.All()))
	}
	for i := range 100 {
		c.Add(c.item(fmt.Sprint("Invoice ", i), true), limit)
		if len(c.turns) > limit {
			t.Fatalf("%d turns are held", len(c.turns))
		}
	}
	if all := texts(c.All()); all[len(all)-1] != "Invoice 99" || slices.Contains(all, "My locker code is 4821") {
		t.Errorf("want the newest turns, got %q", all)
	}
}

func TestEvictionNeverGivesAnAnswerToAnotherQuestion(t *testing.T) {
	c := newChat()
	c.assistant("Are you allergic to peanuts?")
	c.user("hmm")
	c.assistant("ok?")
	c.user("yes")
	c.evict(2)
	if all := texts(c.All()); !slices.Equal(all, []string{"Are you allergic to peanuts?", "yes"}) {
		t.Errorf("got %q", all)
	}
}

func TestExpiry(t *testing.T) {
	c := newChat()
	c.user("I live in Bandung", "My dog is called Rex")
	c.later(day)
	c.user("My dog is called Rex")
	if expired := c.Expire(start); expired != nil || !c.Oldest().Equal(start) {
		t.Fatalf("expired %v; oldest is %v", expired, c.Oldest())
	}
	expired := c.Expire(start.Add(time.Hour))
	left := c.All()
	if len(expired) != 2 || len(left) != 1 || !slices.Equal(left[0].SourceIDs, []string{"t3"}) || !c.Oldest().Equal(c.now) {
		t.Fatalf("expired %v and left %v", expired, left)
	}
	c.Expire(c.now.Add(time.Second))
	if !c.Empty() || !c.Oldest().IsZero() || c.Size() != 0 {
		t.Errorf("left %v in %d bytes", c.All(), c.Size())
	}
}

func TestALongTurnIsRecalledByThePassage(t *testing.T) {
	filler := strings.Repeat("The committee reviewed the agenda and adjourned. ", 200)
	c := newChat()
	c.user(filler + "\n\nThe vault combination is 7391.\n\n" + filler)
	hits := c.recall("What is the vault combination?")
	if len(hits) == 0 || !strings.Contains(hits[0].Text, "7391") || len(hits[0].Text) > maxPassageBytes || !slices.Equal(hits[0].SourceIDs, []string{"t1"}) {
		t.Errorf("got %+v", hits)
	}
}

func TestPassagesKeepTheTextAndItsCharacters(t *testing.T) {
	for _, text := range []string{strings.Repeat("名前", 900), strings.Repeat("word ", 900), strings.Repeat("x", 2400)} {
		cut := passages(text)
		if strings.ReplaceAll(strings.Join(cut, ""), " ", "") != strings.ReplaceAll(text, " ", "") {
			t.Errorf("text was lost from %.10q", text)
		}
		if slices.ContainsFunc(cut, func(p string) bool { return p == "" || len(p) > maxPassageBytes || !utf8.ValidString(p) }) {
			t.Errorf("a bad passage in %.10q", text)
		}
	}
	huge := strings.Join(passages("first "+strings.Repeat("word ", 200000)+"last"), " ")
	if !strings.HasPrefix(huge, "first") || !strings.HasSuffix(huge, "last") || len(huge) > maxRememberedBytes+maxPassageBytes {
		t.Errorf("kept %d bytes of a huge turn", len(huge))
	}
}

// renamed is the built-in model under another name.
type renamed struct{ embedding.Local }

func (renamed) Model() string { return "renamed" }

func TestAnotherModelsVectorsAreNeverCompared(t *testing.T) {
	c := busyChat(t, 200)
	c.user("My dog is called Rex")
	q := c.query("What is my dog called?", 0)
	before := c.Search(q)
	q.Model = "renamed"
	byWords := q
	byWords.Vector = nil
	if got, want := c.Search(q), c.Search(byWords); !cmp.Equal(got, want) || got[0].Text != "My dog is called Rex" {
		t.Errorf("under another model got %+v, and by words alone %+v", got[0], want[0])
	}
	stored := disk{}
	stored.save(t, c.Store)
	c.Reembed(renamed{embedding.Builtin()})
	stored.save(t, c.Store)
	if diff := cmp.Diff(before, stored.load(t).Search(q)); diff != "" {
		t.Errorf("after Reembed:\n%s", diff)
	}
}

var sayings = []string{
	"My dog is called Rex", "my dog is called rex!", "What is your dog called?", "Bruno", "yes", "ok thanks",
	"I live in Bandung", "Saya tinggal di Bandung", "Do you live in Bandung?", strings.Repeat("A long walk with the dog. ", 400),
}

func sameAnswers(t *rapid.T, c *chat, want *Store) {
	if diff := cmp.Diff(want.All(), c.All()); diff != "" || !want.Oldest().Equal(c.Oldest()) {
		t.Fatalf("oldest %v and %v\n%s", want.Oldest(), c.Oldest(), diff)
	}
	for _, text := range []string{"What is my dog called?", "where did I live yesterday"} {
		if diff := cmp.Diff(want.Search(c.query(text, 0)), c.Search(c.query(text, 0))); diff != "" {
			t.Fatalf("%s\n%s", text, diff)
		}
	}
}

func drawItem(t *rapid.T, c *chat) Item {
	c.session, c.now = rapid.Uint64Range(1, 3).Draw(t, "session"), c.now.Add(time.Hour)
	return c.item(rapid.SampledFrom(sayings).Draw(t, "text"), rapid.Bool().Draw(t, "fromUser"))
}

func TestForgettingIsAsIfNeverAdded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, without := newChat(), &Store{}
		for range rapid.IntRange(0, 30).Draw(t, "turns") {
			item := drawItem(t, c)
			c.Add(item, roomy)
			if item.Session != 2 {
				without.Add(item, roomy)
			}
			c.recall("dog")
		}
		c.Forget(2)
		sameAnswers(t, c, without)
	})
}

func TestAStoreThatIsSavedAndLoadedBehavesLikeOneThatIsNot(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		c, live, stored := newChat(), &Store{}, disk{}
		limit := rapid.SampledFrom([]int{1, 20, roomy}).Draw(t, "limit")
		for range 30 {
			switch rapid.IntRange(0, 9).Draw(t, "step") {
			default:
				item := drawItem(t, c)
				c.Add(item, limit)
				live.Add(item, limit)
			case 6:
				c.Forget(c.session)
				live.Forget(c.session)
			case 7:
				c.Expire(c.now.Add(-5 * time.Hour))
				live.Expire(c.now.Add(-5 * time.Hour))
			case 8:
				stored.save(outer, c.Store)
			case 9:
				stored.save(outer, c.Store)
				c.Store = stored.load(outer)
				sameAnswers(t, c, live)
			}
		}
		sameAnswers(t, c, live)
	})
}
