package state_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
)

// everything is all that can be read of the user.
func (c *chat) everything() string { return c.export() + fmt.Sprint(c.transcript("")) }

func TestCancelKeepsWhatTheUserSaw(t *testing.T) {
	c := newChat(t, desk)
	c.exchange("Hi", "Hello", with{"id": "old"})
	c.says("Write an essay", with{"id": "u"})
	c.send(with{"type": "cancel", "turnId": "nope"}).is(events.CodeUnknownTurn)
	c.send(with{"type": "cancel", "turnId": "old"}).is()
	in := c.input(with{"type": "cancel", "turnId": "u"})
	in.Partial = "Once upon a time, budi@example.com"
	equal(t, "reason", c.apply(in).is(events.Failed).events[0].Reason, events.ReasonCancelled)
	c.answer("Too late", with{"replyTo": "u"}).is(events.CodeSuperseded)
	c.send(with{"type": "cancel"}).is()
	has(t, c.says("Shorter").window().text(), "Once upon a time, [EMAIL_1]", "stopped this request")
	has(t, fmt.Sprint(c.transcript("")), "Once upon a time")
	lacks(t, c.kept(), "budi@")
}

func TestRegenerateKeepsTheToolThatRan(t *testing.T) {
	for _, pause := range []time.Duration{0, time.Hour} {
		c := newChat(t, desk)
		c.send(with{"type": "regenerate"}).is(events.CodeUnknownTurn)
		c.says("Kirim ORD-1", with{"id": "u", "profile": with{"tone": "santai"}})
		c.calls(call("c", "send", `{"order":"ORD-1"}`))
		c.result("c", "RESI-88")
		c.answer("Sudah, dasar angsa.")
		c.wait(pause)
		c.restart()
		w := c.send(with{"type": "regenerate"}).is(events.Window).window()
		equal(t, "turn", w.TurnID, "u")
		has(t, w.text(), "Kirim ORD-1", "RESI-88", "santai")
		c.answer("Sudah dikirim.", with{"replyTo": w.CauseID}).is(events.Reply)
		c.wait(time.Hour)
		lacks(t, w.text()+c.everything(), "angsa")
	}
}

func TestEditWithdrawsAllThatFollowed(t *testing.T) {
	for _, pause := range []time.Duration{0, time.Hour} {
		c := newChat(t, desk, history(2, 1))
		c.exchange("Good morning", "Hello")
		c.says("Order the crimson kettle", with{"id": "u"})
		c.calls(call("c", "send", `{"item":7}`))
		c.result("c", "ORD-41")
		c.answer("The crimson one is ordered.")
		for range 3 {
			c.exchange("Is crimson a dark red?", "Crimson is.")
		}
		c.wait(pause)
		c.restart()
		c.says("Order the teal kettle", with{"replaces": "nope"}).is(events.CodeUnknownTurn)
		w := c.says("Order the teal kettle", with{"replaces": "u"}).window()
		has(t, w.text(), "Good morning", "ORD-41", "teal")
		c.wait(time.Hour)
		lacks(t, w.text()+fmt.Sprint(w.Memories)+c.everything(), "rimson")
		has(t, c.everything(), "ORD-41")
	}
}

func TestAnEditDropsTheFactsOfTheTurnsThatItWithdraws(t *testing.T) {
	for _, pause := range []time.Duration{0, time.Hour} {
		c := newChat(t, desk)
		c.says("I have a gecko")
		c.calls(call("r", "remember", `{"key":"pet","value":"a gecko"}`))
		c.answer("Nice.")
		c.says("I am vegan", with{"id": "u"})
		c.calls(call("r", "remember", `{"key":"diet","value":"vegan"}`))
		c.answer("Noted.")
		has(t, c.send(with{"type": "regenerate"}).window().text(), "vegan")
		c.answer("Understood.")
		c.wait(pause)
		c.restart()

		w := c.says("I eat fish", with{"replaces": "u"}).window()
		lacks(t, w.messages[0].Content.Text, "vegan")
		has(t, w.text(), "No longer kept")
		system := c.says("Suggest lunch", with{"sessionId": "b"}).window().messages[0].Content.Text
		has(t, system, "gecko")
		lacks(t, system, "vegan")
	}
}

func TestWhatIsForgottenIsGone(t *testing.T) {
	for name, naming := range map[string]func(*chat) with{
		"turn":            func(*chat) with { return with{"turnId": "u", "sessionId": "a"} },
		"turn, elsewhere": func(*chat) with { return with{"turnId": "u"} },
		"memory":          func(c *chat) with { return with{"memoryId": c.recall("saya minum metformin tiap pagi")[0].ID} },
		"session":         func(*chat) with { return with{"sessionId": "a", "all": true} },
	} {
		t.Run(name, func(t *testing.T) {
			c, a := newChat(t, desk), with{"sessionId": "a"}
			c.says("Saya minum metformin tiap pagi, kabari dokter@example.com", a, with{"id": "u"})
			c.answer(nil, a, with{"tool_calls": []with{call("r", "remember", `{"key":"obat","value":"metformin"}`)}})
			c.answer("Metformin dicatat.", a)
			c.exchange("Toko buka jam berapa?", "Jam 9.", with{"sessionId": "b"})
			c.wait(time.Hour)
			c.says("Saya minum apa tiap pagi?", with{"id": "q"})
			asked := c.calls(call("s", "search_memory", `{"query":"minum tiap pagi"}`)).window()
			has(t, asked.last(), "metformin")
			c.restart()

			got := c.send(with{"type": "forget"}, naming(c)).is(events.Window, events.Forgotten)
			c.answer("Metformin.", with{"replyTo": asked.CauseID}).is(events.CodeSuperseded)
			lacks(t, string(got.window().Request)+c.everything(), "etformin", "dokter@")
			has(t, c.everything(), "Toko buka")
			equal(t, "the earlier window is covered", c.user.Forgettings()[0].Covers(&asked.Event), true)
			equal(t, "the new one is", c.user.Forgettings()[0].Covers(new(got.window().Event)), false)
			lacks(t, c.says("Halo", a).window().text(), "etformin")
		})
	}
}

func TestForgettingWhatIsUnknownChangesNothing(t *testing.T) {
	c := newChat(t, desk)
	c.says("Hello")
	c.send(with{"type": "forget", "turnId": "nope"}).is(events.CodeUnknownTurn)
	c.send(with{"type": "forget", "memoryId": "nope"}).is(events.CodeUnknownTurn)
	c.send(with{"type": "forget", "all": true}).is(events.CodeInvalid)
}

func TestModelKeepsFactsButNotTheChannelsKeys(t *testing.T) {
	c := newChat(t, desk)
	c.says("Note this", with{"profile": with{"tier": "basic"}})
	has(t, c.calls(call("c", "remember", `{"key":"Tier","value":"gold"}`)).is(events.Window).window().last(), "Error")
	has(t, c.calls(call("c", "forget", `{"key":"tier"}`)).window().last(), "Error")
	c.calls(call("c", "remember", `{"key":"diet","value":"vegetarian"}`), call("d", "remember", `{"key":"pet","value":"a gecko"}`))
	c.calls(call("c", "remember", `{"key":"diet","value":"vegan"}`), call("d", "forget", `{"key":"pet"}`))
	c.answer("Done.")
	system := c.says("Suggest lunch", with{"sessionId": "b"}).window().messages[0].Content.Text
	has(t, system, "vegan", "basic")
	lacks(t, system, "vegetarian", "gecko", "gold")

	lacks(t, c.send(with{"type": "forget", "profileKey": "diet"}).window().text()+c.everything(), "vegan")
	newChat(t, shop).calls(call("c", "remember", `{"key":"a","value":"b"}`)).only(events.ToolDenied)
}
