package state_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/state"
)

func TestNoStringOfAnyRoleIsKeptRaw(t *testing.T) {
	const mail = "rahasia@example.com"
	c := newChat(t, shop, byWorker, history(1, 1))
	c.send(with{"type": "task", "instructions": "Copy " + mail, "plan": "Ask " + mail})
	parts := []with{
		{"type": "text", "text": "I am " + mail}, picture(100),
		{"type": "file", "file": with{"file_id": "f1", "filename": mail + " notes"}},
		{"type": "image_url", "image_url": with{"url": "https://example.com/a.png?to=" + mail}},
	}
	w := c.says(parts, with{"id": "u", "name": mail, "requestType": mail, "profile": with{mail: mail}, "metadata": with{"from": mail}}).window()
	equal(t, "parts", len(w.messages[len(w.messages)-1].Content.Parts) >= 4, true)
	c.answer("Mailing "+mail, with{"tool_calls": []with{call("c1", "send", `{"to":"`+mail+`"}`), call("c2", mail, "{"+mail)}})
	w = c.result("c1", `{"sent":["`+mail+`"],"n":1}`, with{"id": "t"}).window()
	equal(t, "the result is valid JSON", jsontext.Value(w.messages[len(w.messages)-2].Content.Text).IsValid(), true)
	c.send(with{"type": "fail", "replyTo": "t", "reason": "bounced from " + mail})
	asked := c.says("Thanks").only(events.SummaryRequested)
	c.send(with{"type": "summary", "replyTo": asked.CauseID, "text": "Mailed " + mail})
	c.recall(mail)
	lacks(t, c.kept(), "rahasia")
	for _, e := range c.events {
		if e.Type != events.Reply && e.Type != events.ToolAuthorized {
			lacks(t, string(e.AppendJSON(nil)), "rahasia")
		}
	}
}

func TestPlaceholdersAreStableAndComeBack(t *testing.T) {
	c := newChat(t, shop)
	metadata := `{"phone":6281234567890}`
	has(t, c.says("Send it to ayu@example.com", with{"metadata": jsontext.Value(metadata)}).window().last(), "[EMAIL_1]")
	granted := c.calls(call("c1", "send", `{"to":"[EMAIL_1]","step":"[STEP_1]"}`)).only(events.ToolAuthorized)
	equal(t, "arguments", string(granted.Arguments), `{"to":"ayu@example.com","step":"[STEP_1]"}`)
	c.result("c1", "sent")
	c.restart()
	reply := c.answer("Sent to [EMAIL_1].").only(events.Reply)
	equal(t, "reply", reply.Content+string(reply.Metadata), "Sent to ayu@example.com."+metadata)
	has(t, c.says("Send it again to ayu@example.com and budi@example.com").window().last(), "[EMAIL_1] and [EMAIL_2]")
	c.says("Or call", with{"metadata": with{"phone": "+62 812-3456-7891"}})
	equal(t, "metadata", string(c.answer("Calling.").only(events.Reply).Metadata), `{"phone":"+62 812-3456-7891"}`)
	granted = c.calls(call("c2", "send", `{"phone":6281234567890}`)).only(events.ToolAuthorized)
	equal(t, "a number in the arguments", string(granted.Arguments), metadata)
}

func TestTypedPlaceholderNeverResolves(t *testing.T) {
	c := newChat(t, shop)
	has(t, c.says("Send it to [EMAIL_1], not ayu@example.com").window().last(), "[EMAIL_1], not [EMAIL_2]")
	has(t, c.says("I mean [EMAIL_2] or [EMAIL_99999999999999999999]").window().last(), "[EMAIL_3] or [EMAIL_4]")
	for _, token := range []string{"[EMAIL_1]", "[EMAIL_3]", "[EMAIL_4]"} {
		c.calls(call("c", "send", `{"to":"`+token+`"}`)).is(events.ToolDenied, events.Window)
	}
}

func TestOriginalsAheadOfTheStateAreIgnored(t *testing.T) {
	c, crashed := newChat(t, shop), newChat(t, shop)
	c.says("Hello")
	crashed.says("Hello")
	crashed.says("Mail lost@example.com")
	c.check(c.user.SetOriginals(crashed.user.Originals()))
	c.says("Mail [EMAIL_1]")
	c.restart()
	c.calls(call("c", "send", `{"to":"[EMAIL_1]"}`)).is(events.ToolDenied, events.Window)
}

func TestOriginalsAreBounded(t *testing.T) {
	c := newChat(t, shop)
	c.says("List the customers")
	c.calls(call("c1", "lookup", "{}"))
	var list strings.Builder
	for i := range 20000 {
		list.WriteString(strings.ToLower(order(i))[19:] + "@example.com\n")
	}
	c.result("c1", list.String())
	equal(t, "the originals fit", len(c.user.Originals()) < 512_000, true)
	token := strings.Fields(c.says("Mail ayu@example.com").window().last())[1]
	equal(t, "reply", c.answer(token).only(events.Reply).Content, "ayu@example.com")
}

func TestCommandThatOutgrowsItsEntryIsRejected(t *testing.T) {
	c := newChat(t, shop)
	c.says("Hello")
	c.says(strings.Repeat("a@b.co ", 110_000)).is(events.CodeTooLarge)
	has(t, c.says("Mail ayu@example.com").window().last(), "[EMAIL_1]")
}

func TestMaskAndOff(t *testing.T) {
	c := newChat(t, shop+"privacy: {redaction: mask}")
	equal(t, "the turn", c.says("Mail ayu@example.com").window().last(), "Mail [EMAIL]")
	equal(t, "originals", len(c.user.Originals()), 0)

	c = newChat(t, shop+"privacy: {redaction: off}")
	equal(t, "the turn", c.says("Mail ayu@example.com").window().last(), "Mail ayu@example.com")
	c.calls(call("c", "send", `{"to":"[EMAIL_1]"}`)).is(events.ToolAuthorized)
}

func TestReplayWithoutOriginalsIsRedacted(t *testing.T) {
	c := newChat(t, shop)
	c.says("Send it to ayu@example.com")
	c.answer("Sending to [EMAIL_1].", with{"tool_calls": []with{call("c1", "send", `{"to":"[EMAIL_1]"}`)}})
	blank := state.NewUser("ayu", 0)
	c.rules.Replay(blank, c.entry(0))
	got := c.rules.Replay(blank, c.entry(1))
	equal(t, "digest", got.Digest, c.entry(1).Digest)
	has(t, show(got), "Sending to [EMAIL_1].", `{"to":"[EMAIL_1]"}`)
}
