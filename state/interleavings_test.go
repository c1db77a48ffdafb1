package state_test

import (
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
)

func TestTokenOfBothChannelAndAgentDecidesEitherApproval(t *testing.T) {
	c := newChat(t, desk)
	c.says("Pay, then refund")
	c.calls(call("a", "pay", "{}"), call("b", "refund", "{}"))
	for id, approver := range map[string]string{"a": "channel:desk", "b": "agent:desk"} {
		in := c.input(with{"type": "approve", "callId": id, "approved": true})
		both := &identity.Principal{Kinds: identity.KindsOf(identity.Channel, identity.Agent), Subject: "desk"}
		in.Sender, in.Rejection = identity.Authorize(c.settings, both, "ayu", &in.Command)
		equal(t, "approver", c.apply(in).only(events.ToolAuthorized).Approver, approver)
	}
}

func TestApprovingKeepsTheSessionWithThePerson(t *testing.T) {
	c := newChat(t, desk)
	c.says("Refund it")
	c.calls(call("a", "refund", "{}"))
	c.person("Let me look.")
	c.wait(29 * time.Minute).is()
	c.decides("a", false)
	c.wait(29 * time.Minute).is()
	c.wait(time.Minute).is(events.Handoff)
}

func TestRecordSaysWhatACloseEnded(t *testing.T) {
	c := newChat(t, desk)
	c.says("Refund it")
	c.calls(call("a", "refund", "{}"))
	c.decides("a", true)
	c.person("Let me look.")
	c.send(with{"type": "close"})
	text := c.says("Any news?").window().text()
	has(t, text, "It may have run", "you answer again")
	lacks(t, text, "now running")
}

func TestResultThatComesWhileTheModelWritesIsTold(t *testing.T) {
	c := newChat(t, desk)
	c.says("Where is ORD-1?")
	c.calls(call("a", "lookup", "{}"))
	c.says("Hello?", with{"id": "u"})
	c.result("a", "shipped").is()
	has(t, c.answer("Still checking.", with{"replyTo": "u"}).is(events.Reply, events.Window).window().text(), "shipped")
}

func TestNothingIsRegeneratedFromADiscardedHistory(t *testing.T) {
	c := newChat(t, desk, func(s *settings.Settings) { s.Conversation.OnIdle = settings.IdleClose })
	c.exchange("Name my cat", "Cat.")
	c.wait(time.Hour)
	c.send(with{"type": "regenerate"}).is(events.CodeUnknownTurn)
}

func TestForgettingAMessageOfABurstTakesTheBurstsAnswer(t *testing.T) {
	for _, pause := range []time.Duration{0, time.Hour} {
		c := newChat(t, desk)
		c.says("I take metformin", with{"id": "u"})
		c.says("Please note that")
		c.calls(call("r", "remember", `{"key":"drug","value":"metformin"}`))
		c.answer("Metformin is noted.")
		c.exchange("When do you open?", "At nine.")
		c.wait(pause)
		c.send(with{"type": "forget", "turnId": "u"}).is(events.Forgotten)
		text := c.says("Hello").window().text()
		lacks(t, text+c.everything(), "etformin")
		has(t, text, "Please note that", "At nine.")
	}

	c := newChat(t, desk)
	c.says("Refund my metformin", with{"id": "u"})
	c.says("Quickly please")
	c.calls(call("a", "refund", `{"item":"metformin"}`))
	w := c.send(with{"type": "forget", "turnId": "u"}).is(events.ToolDenied, events.Window, events.Forgotten).window()
	lacks(t, string(w.Request)+c.everything(), "etformin")
}

func TestWithdrawnTurnCanBeForgotten(t *testing.T) {
	for _, withdrawal := range []with{{"type": "turn", "role": "user", "content": "Find tea", "replaces": "u"}, {"type": "reset"}} {
		c := newChat(t, desk)
		c.says("Mail me at ayu@example.com", with{"sessionId": "other"})
		c.send(with{"type": "cancel", "sessionId": "other"})
		c.says("Find metformin, says dokter@example.com", with{"id": "u"})
		c.calls(call("a", "lookup", `{"item":"metformin"}`), call("r", "remember", `{"key":"drug","value":"metformin"}`))
		c.result("a", "Metformin is in stock")
		c.send(withdrawal)
		c.restart()
		c.send(with{"type": "forget", "turnId": "u"}).only(events.Forgotten)
		lacks(t, c.says("Hello").window().text()+c.everything()+string(c.user.Originals()), "etformin", "dokter@")
		has(t, string(c.user.Originals()), "ayu@example.com")
		equal(t, "hidden in the journal", c.user.Forgettings()[0].Names("default", "u"), true)
	}
}

func TestForgettingSparesACallBesideASearch(t *testing.T) {
	c := newChat(t, desk)
	c.says("I take metformin", with{"id": "u", "sessionId": "old"})
	c.wait(time.Hour)
	c.says("Refund ORD-9")
	c.calls(call("s", "search_memory", `{"query":"what I take"}`), call("a", "refund", `{"order":"ORD-9"}`))
	c.send(with{"type": "forget", "turnId": "u"}).is(events.Forgotten)
	c.decides("a", true)
	w := c.result("a", "RF-1 is paid").window()
	has(t, w.text(), "RF-1 is paid", "Search again")
	lacks(t, string(w.Request), "etformin")
}

func TestBurstGoesOnWhenItsRunningCallIsForgotten(t *testing.T) {
	c := newChat(t, desk)
	c.says("Find metformin", with{"id": "u"})
	c.says("And say when you open")
	c.calls(call("a", "lookup", `{"item":"metformin"}`))
	w := c.send(with{"type": "forget", "turnId": "u"}).is(events.Window, events.Forgotten).window()
	has(t, w.text(), "when you open")
	lacks(t, string(w.Request), "etformin")
	c.result("a", "Metformin is in stock").is(events.CodeUnknownCall)
}

func TestRegenerateCannotUseARoleThatTheUserLost(t *testing.T) {
	c := newChat(t, desk)
	equal(t, "persona", c.exchange("Refund ORD-1", "Done.", with{"claims": with{"role": "admin"}}).window().Persona, "admin")
	c.wait(day)
	equal(t, "persona", c.as(identity.User, with{"type": "regenerate"}).window().Persona, "support")
	c.calls(call("a", "refund_order", "{}")).only(events.ToolDenied)
}

func TestClosedSummaryHasOnlyWhatTheUserSaw(t *testing.T) {
	c := newChat(t, desk)
	c.says("Call me on 0812-3456-7890 about ORD-1")
	c.calls(call("a", "handoff_to_human", `{"reason":"a rude customer"}`))
	summary := c.send(with{"type": "close"}).only(events.Closed).Summary
	has(t, summary, "Call me on (phone number) about ORD-1")
	lacks(t, summary, "rude", "handoff_to_human", "Note")
}

func TestCancelWhileAPersonIsAwaitedLeavesNothingToAnswer(t *testing.T) {
	c := newChat(t, desk)
	c.says("Where is ORD-1?")
	c.as(identity.Channel, with{"type": "handoff", "to": "human"})
	equal(t, "reason", c.as(identity.User, with{"type": "cancel"}).only(events.Failed).Reason, events.ReasonCancelled)
	c.as(identity.Agent, with{"type": "handoff", "to": "bot"}).is(events.Handoff)
}

func TestLateResultServesItsOwnTurnWhenTheLatestIsForgotten(t *testing.T) {
	c := newChat(t, desk)
	c.says("Find ORD-1", with{"id": "a"})
	c.calls(call("a", "lookup", `{}`))
	c.exchange("And my diagnosis?", "Noted.", with{"id": "b"})
	c.send(with{"type": "forget", "turnId": "b"})
	equal(t, "turn", c.result("a", "Shipped").only(events.Window).TurnID, "a")
}
