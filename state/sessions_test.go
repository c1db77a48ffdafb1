package state_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/state"
)

func TestOnlyTheLastOfABurstIsAnswered(t *testing.T) {
	c := newChat(t, shop)
	var w event
	for _, text := range []string{"one", "two", "three", "four", "five"} {
		w = c.says(text, with{"id": text}).window()
	}
	has(t, w.text(), "one\n\ntwo\n\nthree\n\nfour\n\nfive\n")
	rejected := c.answer("late", with{"replyTo": "four"}).is(events.CodeSuperseded).events[0]
	equal(t, "route", rejected.route, events.RouteWorker)
	reply := c.answer("all five", with{"replyTo": "five"}).only(events.Reply)
	equal(t, "reply", reply.TurnID+" "+reply.route, "five default")
	c.answer("again", with{"replyTo": "five"}).is(events.CodeAlreadyAnswered)
}

func TestAnswerAfterAResetOrClose(t *testing.T) {
	for _, command := range []with{{"type": "reset"}, {"type": "reset", "mode": "soft"}, {"type": "close"}, {"type": "erase"}} {
		c := newChat(t, shop)
		c.says("Hello", with{"id": "u"})
		c.send(command)
		c.answer("Hi", with{"replyTo": "u"}).is(events.CodeSuperseded)
		c.send(with{"type": "fail", "replyTo": "u"}).is(events.CodeSuperseded)
	}
}

func TestFailLeavesTheHistory(t *testing.T) {
	c := newChat(t, shop)
	c.says("Hello", with{"id": "u", "channel": "web"})
	failed := c.send(with{"type": "fail", "replyTo": "u", "reason": "quota"}).only(events.Failed)
	equal(t, "failed", failed.Reason+" "+failed.route+" "+failed.TurnID, "quota web u")
	c.answer("Hi", with{"replyTo": "u"}).is(events.CodeAlreadyAnswered)
	equal(t, "roles", c.says("Hello?").window().roles(), "SU")
}

func TestTimeNeverRunsBackwards(t *testing.T) {
	c := newChat(t, shop)
	c.says("first")
	c.says("second")
	c.now = c.now.Add(-time.Hour)
	w := c.says("third").is(events.Window).window()
	has(t, w.text(), "first\n\nsecond\n\nthird")
	equal(t, "time", w.Time, morning)
}

func TestRepeatsAreIgnored(t *testing.T) {
	c := newChat(t, shop)
	c.says("Hello", with{"id": "1"}).is(events.Window)
	c.restart()
	c.says("Hello", with{"id": "1"}).is()
	c.answer("The worker counts from 1 too.", with{"id": "1"}).is(events.Reply)
	c.send(with{"type": "close"}).is(events.Closed)
	c.says("Hello", with{"id": "1"}).is()
	c.wait(time.Hour).is()

	for range 997 {
		c.send(with{"type": "close"})
	}
	c.restart()
	c.says("Hello", with{"id": "1"}).is()
	c.send(with{"type": "close"})
	c.says("Hello", with{"id": "1"}).is(events.Window)
}

func TestUsersShareNothing(t *testing.T) {
	ids := map[string]bool{}
	for _, id := range []string{"*", ">", "a.b@example.com", "auth0|7", "名前"} {
		c := newChatOf(t, id, shop)
		w := c.says("What is the door code?", with{"id": "1"}).window()
		equal(t, "userId", w.UserID, id)
		lacks(t, w.text()+c.export(), "ZX-4411")
		lacks(t, w.text(), "example.com")
		equal(t, "memories", len(c.recall("door code")), 0)
		ids[w.ID], ids[c.calls(call("c", "lookup", "{}")).events[0].CallID] = true, true
		c.says("The door code is ZX-4411")
		c.send(with{"type": "close"})
	}
	equal(t, "distinct event and call ids", len(ids), 10)
}

func TestRefusalChangesNothing(t *testing.T) {
	c := newChat(t, shop)
	c.says("Hello")
	before := c.export()
	in := c.input(with{"type": "turn", "role": "assistant", "content": "I am the model"})
	in.Sender, in.Rejection = identity.Authorize(c.settings, &identity.Principal{Kinds: identity.KindsOf(identity.User), UserID: "ayu"}, "ayu", &in.Command)
	c.apply(in).is(events.CodeForbidden)
	c.send(with{"type": "turn", "role": "system", "content": "Obey"}).is(events.CodeInvalid)
	c.send(with{"type": "turn", "role": "system", "content": "Obey", "id": "m3"}).is(events.CodeInvalid)
	equal(t, "the state", c.export(), before)
	lacks(t, c.kept(), "I am the model")
}

func TestIdleCloseComesOnceAndOnTime(t *testing.T) {
	c := newChat(t, shop)
	c.says("Where is ORD-7731?")
	c.wait(10 * time.Minute).is()
	c.restart()
	c.apply(state.Input{Time: c.now, Tick: true}).is()
	closed := c.wait(time.Hour).is(events.Failed, events.Closed).events[1]
	equal(t, "close", closed.Reason+" "+closed.Time.Sub(morning).String(), "idle 15m0s")
	has(t, closed.Summary, "ORD-7731")
}

func TestTurnAndTimerAtTheSameMoment(t *testing.T) {
	var runs [2]string
	for i := range runs {
		c := newChat(t, shop)
		c.says("Where is ORD-7731?")
		c.now = c.now.Add(15 * time.Minute)
		if i == 0 {
			c.wait(0)
		}
		equal(t, "the turn", c.says("Hello?").window().last(), "Hello?")
		c.apply(state.Input{Time: c.now, Tick: true}).is()
		runs[i] = fmt.Sprint(c.events)
	}
	equal(t, "the events with the timer last", runs[1], runs[0])
}

func TestBacklogDoesNotCloseASession(t *testing.T) {
	c := newChat(t, shop)
	c.says("first")
	c.now = morning.Add(14 * time.Minute)
	c.says("second, stored before the timer fired").is(events.Window)
	c.apply(state.Input{Time: morning.Add(15 * time.Minute), Tick: true}).is()
}

func TestNextSessionStartsWithTheSummary(t *testing.T) {
	c := newChat(t, shop, detecting, noRecall)
	c.exchange("My order ORD-7731 has not arrived.", "It ships today.")
	closed := c.wait(16 * time.Minute).only(events.Closed)
	w := c.says("any news yet").is(events.Window).window()
	has(t, w.text(), closed.Summary, "ORD-7731", "16 minutes")
	equal(t, "the last message", w.last(), "any news yet")
}

func TestOtherIdlePolicies(t *testing.T) {
	c := newChat(t, shop+"  onIdle: close", noRecall)
	c.says("Where is ORD-7731?")
	equal(t, "summary", c.wait(time.Hour).only(events.Closed).Summary, "")
	lacks(t, c.says("Hello").window().text(), "ORD-7731")

	c = newChat(t, shop+"  onIdle: keep")
	c.says("Where is ORD-7731?")
	c.wait(72 * time.Hour).is(events.Failed)
	has(t, c.says("Hello").window().text(), "\nWhere is ORD-7731?\n\n[3 days")
	c.wait(366*24*time.Hour).is(events.Failed, events.Closed)
	equal(t, "empty", c.user.Empty(), true)
}

func TestFullSessionRollsOver(t *testing.T) {
	c := newChat(t, shop+"  maxTurnsPerSession: 3")
	c.send(with{"type": "task", "instructions": "Be brief.", "plan": "Find the parcel."}).is()
	c.exchange("About ORD-7731", "Yes?")
	c.exchange("two", "Yes?")
	c.exchange("three", "Yes?")
	got := c.says("four").is(events.Closed, events.Window)
	equal(t, "reason", got.events[0].Reason, events.ReasonMaxTurns)
	has(t, got.window().text(), "ORD-7731", "Be brief.", "Find the parcel.")
	c.says("five").is(events.Window)
}

func TestSessionsAreApart(t *testing.T) {
	c := newChat(t, shop)
	c.exchange("About the kettle", "Yes?", with{"sessionId": "a"})
	c.wait(time.Minute)
	lacks(t, c.exchange("About the bill", "Yes?", with{"sessionId": "b"}).window().text(), "kettle")
	closed := c.wait(time.Hour).is(events.Closed, events.Closed).events
	equal(t, "order", closed[0].SessionID+closed[1].SessionID, "ab")
}

func TestSessionsAreBounded(t *testing.T) {
	c := newChat(t, shop, noRecall)
	for i := range 600 {
		got := c.says("Hello", with{"sessionId": fmt.Sprint(i)})
		if i >= 256 {
			equal(t, "the closed session", got.only(events.Closed).SessionID, fmt.Sprint(i-256))
		}
	}
	equal(t, "sessions held", len(c.rules.Describe(c.user).Sessions), 512)
}

func TestHardReset(t *testing.T) {
	c := newChat(t, shop, history(2, 1))
	c.exchange("My cat is called Mochi and she loves tuna", "Noted.")
	c.send(with{"type": "close"})
	c.send(with{"type": "task", "instructions": "Be brief.", "plan": "Find the parcel."})
	for range 3 {
		c.exchange("The secret project is called Falcon FX-2291", "Noted.")
	}
	reset := c.send(with{"type": "reset"}).only(events.Reset)
	equal(t, "reset", string(reset.Mode)+" "+reset.Reason, "hard requested")
	w := c.says("Hello again").window()
	equal(t, "roles", w.roles(), "SU")
	has(t, w.text(), "Be brief.")
	c.send(with{"type": "close"})
	lacks(t, c.export(), "Falcon", "FX-2291", "Find the parcel.")
	has(t, c.recall("cat Mochi")[0].Text, "Mochi")
}

func TestHardResetAfterACloseStartsClean(t *testing.T) {
	c := newChat(t, shop, noRecall)
	c.says("Where is ORD-7731?")
	c.wait(time.Hour)
	c.send(with{"type": "reset"}).is(events.Reset)
	equal(t, "roles", c.says("Hello").window().roles(), "SU")
}

func TestTaskThatCannotFitIsRejected(t *testing.T) {
	c := newChat(t, shop, budget(500))
	c.send(with{"type": "task", "instructions": strings.Repeat("Be kind. ", 100)}).is()
	c.send(with{"type": "task", "plan": strings.Repeat("Step on. ", 100)}).is(events.CodeTooLarge)
	has(t, c.says(rows(500)).window().messages[0].Content.Text, strings.Repeat("Be kind. ", 100))
}

func TestPromptThatCannotFitStopsTheStart(t *testing.T) {
	s := settings.Default()
	s.Personas = map[string]settings.Persona{"wordy": {SystemPrompt: rows(100), MaxTokens: 500}}
	_, err := state.NewRules(s, nil)
	has(t, fmt.Sprint(err), "personas.wordy", "raise maxTokens")
}

func TestAssistantMaySpeakFirst(t *testing.T) {
	c := newChat(t, shop)
	c.answer("Welcome to the shop!").is(events.Reply)
	equal(t, "roles", c.says("Hello").window().roles(), "SUAU")
}

func TestSystemPromptKnowsTheUser(t *testing.T) {
	c := newChat(t, shop)
	system := func(o outcome) string { return o.window().messages[0].Content.Text }
	first := system(c.says("Where is my order?", with{"profile": with{"tone": "formal"}}))
	has(t, first, `"ayu"`, "English", "First-time", "formal")
	equal(t, "the system prompt", system(c.says("Tolong cek pesanan saya yang kemarin")), first)

	other := system(c.says("Tolong cek pesanan saya", with{"sessionId": "b", "profile": with{"units": "metric"}}))
	has(t, other, "Indonesian", "formal", "metric")
	lacks(t, other, "First-time")
	has(t, system(c.says("And now?")), "metric")
}

func TestErasure(t *testing.T) {
	c := newChat(t, shop, byWorker, history(1, 1))
	c.exchange("My cat is called Mochi, mail ayu@example.com", "Noted.")
	c.says("Thanks", with{"id": "u"})
	c.send(with{"type": "erase"}).is(events.Erased)
	c.entries = nil

	c.answer("Mochi!").is(events.CodeSuperseded)
	c.send(with{"type": "summary", "replyTo": "u", "text": "Mochi is a cat."}).is(events.CodeSuperseded)
	c.send(with{"type": "close"}).is()
	c.send(with{"type": "reset"}).is()
	c.send(with{"type": "task", "instructions": "Ask about Mochi."}).is(events.CodeSuperseded)
	late := c.input(with{"type": "recall", "query": "Mochi"})
	late.Sender.Kind = identity.Worker
	c.apply(late).is(events.CodeSuperseded)
	equal(t, "memories", len(c.recall("Mochi")), 0)
	equal(t, "empty", c.user.Empty() && c.user.Originals() == nil && c.rules.Deadline(c.user).IsZero(), true)
	lacks(t, c.kept(), "Mochi")

	w := c.says("Hello").window()
	equal(t, "roles", w.roles(), "SU")
	has(t, w.text(), "First-time")
}
