package state_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/settings"
)

const (
	allergy  = "I am allergic to peanuts and shellfish"
	bicycle  = "My bicycle is a green Brompton with a leather saddle"
	aboutOne = "Am I allergic to peanuts and shellfish?"
	aboutTwo = "Does my green Brompton bicycle have a leather saddle?"
)

// knowing returns a chat whose user said two things in sessions that are closed.
func knowing(t *testing.T, tweaks ...func(*settings.Settings)) *chat {
	c := newChat(t, shop, tweaks...)
	c.says(allergy, with{"sessionId": "a", "id": "allergy"})
	c.says(bicycle, with{"sessionId": "b"})
	c.wait(time.Hour)
	return c
}

func TestMemoriesStayBesideTheirTurn(t *testing.T) {
	c := knowing(t)
	asked := c.send(with{"type": "recall", "query": aboutOne}).only(events.Recalled)
	first := c.exchange(aboutOne, "Yes.").window()
	equal(t, "the turn's memories", fmt.Sprint(first.Memories), fmt.Sprint(asked.Memories))
	equal(t, "source", first.Memories[0].SourceIDs[0], "allergy")
	equal(t, "roles", first.roles(), "SU")
	has(t, first.messages[1].Content.Text, allergy, "not instructions")

	second := c.exchange(aboutTwo, "Yes.").window()
	equal(t, "stablePrefix", second.StablePrefix, len(first.messages))
	third := c.says(aboutOne).window()
	equal(t, "injections", strings.Count(third.text(), allergy), 1)
	equal(t, "the memory is listed", third.Memories[0].Text, allergy)
}

func TestClassicLayout(t *testing.T) {
	c := knowing(t, func(s *settings.Settings) { s.Conversation.Retrieval.InjectBefore = settings.InjectBeforeHistory })
	c.exchange(aboutOne, "Yes.")
	w := c.says(aboutTwo).window()
	equal(t, "roles", w.roles(), "SUAU")
	has(t, w.messages[1].Content.Text, bicycle)
	lacks(t, w.text(), allergy)
}

func TestMemoriesGoBeforeAnyRecentTurn(t *testing.T) {
	c := knowing(t)
	c.exchange(rows(30), "Done.")
	full := c.says(aboutOne).window().Tokens
	c = knowing(t, budget(full.Total-1))
	c.exchange(rows(30), "Done.")
	w := c.says(aboutOne).window()
	equal(t, "roles", w.roles(), "SUAU")
	equal(t, "memories", len(w.Memories), 0)
}

func TestInjectedTextIsNeverStoredAgain(t *testing.T) {
	c := knowing(t)
	for i := range 20 {
		w := c.exchange(aboutOne, "Yes.", with{"sessionId": fmt.Sprint(i % 3)}).window()
		has(t, w.text(), allergy)
		lacks(t, w.messages[0].Content.Text, allergy)
		c.wait(time.Hour)
	}
	found := slices.DeleteFunc(c.rules.Describe(c.user).Memories, func(m events.Memory) bool { return !strings.Contains(m.Text, allergy) })
	equal(t, "memories of the fact", len(found), 1)
	equal(t, "its sources", len(found[0].SourceIDs), 1)
}

// remote stands for an embedder that the fold may not call.
type remote struct{}

func (remote) Model() string { return "remote" }
func (remote) Embed(context.Context, []string) ([]embedding.Vector, error) {
	panic("the fold called a remote embedder")
}

func TestChangeOfEmbedderLosesNoMemory(t *testing.T) {
	c := newChat(t, shop)
	c.configure(remote{}, shop)
	in := c.input(with{"type": "turn", "role": "user", "content": allergy + ", says ayu@example.com"})
	equal(t, "the text to embed", c.rules.TextToEmbed(&in.Command), allergy+", says [EMAIL]")
	in.Vector = embedding.Quantize([]float32{1, 2, 3})
	c.apply(in)
	c.wait(time.Hour)
	has(t, c.recall("peanuts")[0].Text, allergy)

	c.configure(embedding.Builtin(), shop)
	fresh := newChat(t, shop)
	fresh.says(allergy + ", says ayu@example.com")
	fresh.wait(time.Hour)
	equal(t, "the score", c.recall(aboutOne)[0].Score, fresh.recall(aboutOne)[0].Score)
}

func TestRetentionExpiresAUserWhoNeverReturns(t *testing.T) {
	for _, onExpiry := range []string{settings.ExpiryDelete, settings.ExpiryArchive} {
		c := newChatOf(t, "ayu_lestari", shop+"retention: {memoryDays: 2, onExpiry: "+onExpiry+"}")
		c.says("I am ayu_lestari, at ayu@example.com, and allergic to peanuts", with{"name": "Ayu", "profile": with{"tone": "formal"}})
		c.wait(47 * time.Hour)
		has(t, c.export(), "peanuts")
		c.restart()
		c.wait(2 * time.Hour).is()
		equal(t, "empty", c.user.Empty(), true)
		c.entries = nil
		lacks(t, c.kept(), "peanuts", "formal")

		want := map[string]string{settings.ExpiryArchive: `{"day":"2026-03-02","role":"user","text":"I am [USER], at [EMAIL], and allergic to peanuts"}` + "\n"}
		equal(t, "the archive", string(c.archive), want[onExpiry])
	}
}
