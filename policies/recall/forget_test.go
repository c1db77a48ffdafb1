package recall

import (
	"slices"
	"strings"
	"testing"
)

func TestForgettingTheTurnsBehindAMemory(t *testing.T) {
	c, stored := newChat(), disk{}
	c.assistant("Do you smoke?")
	c.user("My dog is called Rex", "Yes", "ok thanks")
	c.later(day)
	c.user("my dog is called Rex")
	stored.save(t, c.Store)

	hit := c.recall("What is my dog called?")[0]
	mentions := c.Mentions(hit.ID)
	if !slices.Equal(mentions, []Mention{{1, "t2"}, {2, "t5"}}) || hit.Session != 2 {
		t.Fatalf("%+v has the mentions %v", hit, mentions)
	}
	for _, held := range c.All() {
		if c.Mentions(held.ID) == nil {
			t.Errorf("%q has no mention", held.Text)
		}
	}
	if n := c.ForgetTurns(func(session uint64, id string) bool { return slices.Contains(mentions, Mention{session, id}) }); n != 2 {
		t.Errorf("%d turns were removed", n)
	}
	stored.save(t, c.Store)
	// The "yes" must not become the answer to the question that now stands before it.
	if got := texts(stored.load(t).All()); !slices.Equal(got, []string{"Do you smoke?", "Yes", "ok thanks"}) || c.Mentions(hit.ID) != nil {
		t.Errorf("left are %q", got)
	}
}

func TestRewriteSavesOnlyWhatChanged(t *testing.T) {
	c, stored := busyChat(t, 200), disk{}
	c.user("Write to [EMAIL_1] about the invoice")
	all := stored.save(t, c.Store)
	c.Rewrite(func(text string) string { return text })
	if written := stored.save(t, c.Store); written != 0 {
		t.Errorf("reading wrote %d bytes", written)
	}
	c.Rewrite(strings.NewReplacer("[EMAIL_1]", "my accountant").Replace)
	if written := stored.save(t, c.Store); written == 0 || written > all/2 {
		t.Errorf("one change wrote %d of %d bytes", written, all)
	}
	c.Store = stored.load(t)
	if got := c.best("accountant"); got != "Write to my accountant about the invoice" {
		t.Errorf("got %q", got)
	}
}
