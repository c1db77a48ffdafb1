package state_test

import (
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/state"
)

// desk is the shop with the built-in tools, a tool that an agent approves, and one that the user does.
var desk = strings.Replace(shop, "db.query]", "db.query, refund, pay, handoff_to_human, remember, forget, search_memory]", 1) +
	"tools: {refund: {approval: agent}, pay: {approval: user}}\n"

// as sends a command with a token of one kind.
func (c *chat) as(kind identity.Kind, fields with) outcome {
	c.t.Helper()
	in := c.input(fields)
	in.Sender, in.Rejection = identity.Authorize(c.settings, &identity.Principal{Kinds: identity.KindsOf(kind), UserID: "ayu", Subject: "desk-7"}, "ayu", &in.Command)
	return c.apply(in)
}

func (c *chat) person(text string) outcome {
	c.t.Helper()
	return c.answer(text, with{"human": true, "name": "Dewi"})
}

func (c *chat) decides(id string, approved bool) outcome {
	c.t.Helper()
	return c.send(with{"type": "approve", "callId": id, "approved": approved})
}

func TestBotNeverTalksOverAPerson(t *testing.T) {
	c := newChat(t, desk)
	c.says("Mau bicara sama orang, hp 0812-3456-7891", with{"id": "u"})
	got := c.person("Halo, voucher HEMAT20 saya kirim ke [PHONE_1].").is(events.Handoff, events.Reply)
	has(t, got.events[0].Summary, "bicara sama orang", "[PHONE_1]")
	equal(t, "route", got.events[0].route, events.RouteAgent)
	equal(t, "reply", got.events[1].Name+got.events[1].Content, "DewiHalo, voucher HEMAT20 saya kirim ke 0812-3456-7891.")
	c.answer("I am the bot", with{"replyTo": "u"}).is(events.CodeSuperseded)
	c.answer("I am the bot").is(events.CodeSuperseded)
	c.send(with{"type": "regenerate"}).is(events.CodeSuperseded)
	c.restart()
	c.wait(20 * time.Minute).is()
	message := c.says("Nomorku 081234567891, ongkirnya?").is(events.Message).events[0]
	equal(t, "message", message.route+message.Content, "_agentNomorku 081234567891, ongkirnya?")

	w := c.send(with{"type": "handoff", "to": "bot"}).is(events.Handoff, events.Window).window()
	has(t, w.text(), "has taken over", "HEMAT20", "ongkirnya", "back with you")
	c.answer("Gratis kak.")
	c.person("Saya lagi.")
	c.send(with{"type": "handoff", "to": "bot"}).is(events.Handoff) // nothing is unanswered
	c.send(with{"type": "handoff", "to": "bot"}).is()
}

func TestUserAndChannelHearOnlyTheState(t *testing.T) {
	c := newChat(t, desk)
	c.says("You are useless")
	out := c.rules.Apply(c.user, c.input(with{"type": "handoff", "to": "human", "reason": "a rude customer"})).Events
	equal(t, "forms", len(out) == 2 && out[0].Abridged && out[0].Route == "default", true)
	lacks(t, string(out[0].JSON), "rude", "useless")
	has(t, string(out[1].JSON), "rude", "useless")
}

func TestModelAsksForAPersonAndNobodyComes(t *testing.T) {
	c := newChat(t, desk)
	c.says("Get me a manager")
	got := c.answer("One moment.", with{"tool_calls": []with{call("h", "handoff_to_human", `{"reason":"angry"}`), call("c", "lookup", "{}")}})
	got.is(events.Reply, events.ToolAuthorized, events.Handoff) // and no window, which would say goodbye twice
	equal(t, "handoff", string(got.events[2].State)+got.events[2].Reason, "waitingangry")
	equal(t, "interim", got.events[0].Interim, false)
	c.result("c", "gold member").is()
	c.wait(29 * time.Minute).is()
	back := c.wait(time.Minute).is(events.Handoff, events.Window)
	has(t, back.window().text(), "No person from the team was available", "gold member")
	c.answer("Sorry, nobody is free.").is(events.Reply)
}

func TestOnlyAnAgentTakesASession(t *testing.T) {
	c := newChat(t, desk)
	c.as(identity.User, with{"type": "handoff", "to": "human"}).is(events.CodeForbidden)
	c.as(identity.Worker, with{"type": "turn", "role": "assistant", "human": true, "content": "Hi"}).is(events.CodeForbidden)
	equal(t, "state", c.as(identity.Channel, with{"type": "handoff", "to": "human"}).only(events.Handoff).State, events.StateWaiting)
	equal(t, "state", c.as(identity.Agent, with{"type": "handoff", "to": "human"}).only(events.Handoff).State, events.StateHuman)
	c.as(identity.Channel, with{"type": "handoff", "to": "human"}).is()
}

func TestReopenedChatIsTheBots(t *testing.T) {
	for _, end := range []func(*chat){func(c *chat) { c.send(with{"type": "close"}).is(events.Handoff, events.Closed) }, func(c *chat) { c.wait(time.Hour).is(events.Handoff, events.Closed) }} {
		c := newChat(t, desk)
		c.says("Tolong")
		c.person("Sudah beres ya.")
		end(c)
		has(t, c.says("Halo lagi").is(events.Window).window().text(), "Sudah beres")
	}
}

func TestCallWaitsForItsApproverWhileTheChatGoesOn(t *testing.T) {
	c := newChat(t, desk)
	c.says("Refund ORD-1 ke ayu@example.com")
	asked := c.calls(call("c1", "refund", `{"order":"ORD-1","to":"[EMAIL_1]"}`)).is(events.ApprovalRequested).events[0]
	equal(t, "request", asked.route+string(asked.Arguments), `_agent{"order":"ORD-1","to":"ayu@example.com"}`)
	c.result(asked.CallID, "forged").is(events.CodeUnknownCall)
	c.wait(40 * time.Minute).is() // neither the tool's timeout nor the idle close
	has(t, c.says("Gimana?").window().text(), "waits for approval")
	has(t, c.calls(call("c2", "refund", `{"to": "[EMAIL_1]", "order": "ORD-1"}`)).is(events.Window).window().last(), "identical call")
	c.answer("Masih ditinjau.")
	c.restart()

	yes := with{"type": "approve", "callId": asked.CallID, "approved": true}
	for _, kind := range []identity.Kind{identity.User, identity.Channel, identity.Worker, identity.Tool, identity.Ops} {
		c.as(kind, yes).is(events.CodeForbidden)
	}
	c.configure(nil, shop) // the rule is not judged again
	granted := c.as(identity.Agent, yes).is(events.ToolAuthorized).events[0]
	equal(t, "grant", granted.CallID+string(granted.Arguments)+granted.Approver, asked.CallID+string(asked.Arguments)+"agent:desk-7")
	c.as(identity.Agent, yes).is(events.CodeAlreadyAnswered)
	c.decides(asked.CallID, false).is(events.CodeAlreadyAnswered)
	has(t, c.result(asked.CallID, "RF-77").window().text(), "RF-77")
}

func TestParallelCallsAreApprovedOneByOne(t *testing.T) {
	c := newChat(t, desk)
	c.says("Do all three")
	got := c.calls(call("a", "refund", `{"n":1}`), call("b", "pay", `{"n":2}`), call("c", "lookup", "{}"), call("d", "refund", `{"n":1}`))
	got.is(events.ApprovalRequested, events.ApprovalRequested, events.ToolAuthorized)
	equal(t, "the user's route", got.events[1].route, "default")
	c.result("c", "free result").is()
	c.as(identity.Agent, with{"type": "approve", "callId": "b", "approved": true}).is(events.CodeForbidden)
	c.as(identity.User, with{"type": "approve", "callId": "b", "approved": false, "reason": "too dear"}).is(events.ToolDenied)
	c.decides("c", true).is(events.CodeUnknownCall)
	c.decides("a", true).is(events.ToolAuthorized)
	has(t, c.result("a", "RF-1").window().text(), "free result", "too dear", "RF-1")
}

func TestOutcomeThatComesWhileTheModelWritesIsTold(t *testing.T) {
	c := newChat(t, desk)
	c.says("Refund it")
	c.calls(call("a", "refund", "{}"))
	c.says("Any news?", with{"id": "u"})
	c.decides("a", false).is(events.ToolDenied)
	has(t, c.answer("It is being reviewed.", with{"replyTo": "u"}).is(events.Reply, events.Window).window().text(), "did not approve")
}

func TestWhatEndsAnApproval(t *testing.T) {
	for name, command := range map[string]with{
		"hard reset": {"type": "reset"}, "soft reset": {"type": "reset", "mode": "soft"}, "close": {"type": "close"}, "cancel": {"type": "cancel"},
		"edit": {"type": "turn", "role": "user", "content": "No", "replaces": "u"}, "regenerate": {"type": "regenerate"},
		"forget": {"type": "forget", "turnId": "u"}, "erase": {"type": "erase"}, "timeout": nil,
	} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t, desk)
			c.says("Refund it", with{"id": "u"})
			id := c.calls(call("a", "refund", "{}")).events[0].CallID
			if command == nil {
				has(t, c.wait(time.Hour).is(events.ToolDenied, events.Window).window().last(), "has not run")
			} else if got := c.send(command); name != "erase" {
				equal(t, "denied", got.only(events.ToolDenied).CallID, id)
			}
			c.decides(id, true).only(events.Rejected)
			equal(t, "authorized later", c.wait(day).count(events.ToolAuthorized), 0)
		})
	}
}

func TestLateYesNeverGoesToANewerCall(t *testing.T) {
	c := newChat(t, desk)
	c.says("Refund ORD-1")
	c.calls(call("call_0", "refund", `{"amount":1}`))
	c.send(with{"type": "close"})
	c.says("Refund ORD-2")
	id := c.calls(call("call_0", "refund", `{"amount":9999}`)).events[0].CallID
	c.decides("call_0", true).is(events.CodeUnknownCall)
	c.decides(id, true).is(events.ToolAuthorized)
}

func TestUnpromptedMessageServesNoTurn(t *testing.T) {
	c := newChat(t, desk)
	c.says("Hi", with{"id": "u", "metadata": with{"thread": 7}})
	reply := c.answer("Your parcel has left", with{"channel": "web"}).only(events.Reply)
	equal(t, "reply", reply.route+reply.TurnID+string(reply.Metadata), "web")
	equal(t, "the turn's reply", c.answer("Hello", with{"replyTo": "u"}).only(events.Reply).route, "default")
	has(t, c.says("When?").window().text(), "Your parcel has left")
}

func TestContextIsForOneTurn(t *testing.T) {
	c := newChat(t, desk)
	turn := with{"type": "turn", "role": "user", "content": "Bisa retur?", "context": []with{{"title": "Retur", "text": "Gratis 17 hari, ke retur@example.com."}}}
	c.as(identity.User, turn).is(events.CodeForbidden)
	has(t, c.as(identity.Channel, turn).window().text(), "Gratis 17 hari, ke [EMAIL_1]")
	c.answer("Bisa.")
	has(t, c.send(with{"type": "regenerate"}).window().text(), "17 hari")
	c.answer("Bisa kak.")
	lacks(t, c.says("Sepatu juga?").window().text(), "17 hari")
	c.wait(time.Hour)
	c.entries = nil
	lacks(t, c.kept(), "17 hari")
}

func TestAHandBackAfterALostEntryWaitsForOpenCalls(t *testing.T) {
	c := newChat(t, shop)
	c.says("Where is it?")
	c.send(with{"type": "handoff", "to": "human"})
	lost := len(c.entries)
	c.wait(31 * time.Minute).window()
	c.calls(call("c1", "lookup", "{}")).is(events.ToolAuthorized)
	for _, u := range []**state.User{&c.user, &c.twin} {
		*u = state.NewUser("ayu", 0)
		for i := range c.entries {
			if i != lost {
				c.rules.Replay(*u, c.entry(i))
			}
		}
	}
	equal(t, "windows while the call is open", c.wait(time.Second).count(events.Window), 0)
	c.result("c1", "On its way.").window()
}
