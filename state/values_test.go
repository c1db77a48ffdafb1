package state_test

import (
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
)

const (
	day  = 24 * time.Hour
	card = "4111 1111 1111 1111"
)

func TestValueOutlastsAPauseAndReachesOtherSessions(t *testing.T) {
	for _, text := range []string{"Text me on +62 812-3456-7891", "kabari ke +62 812-3456-7891 ya kak"} {
		c := newChat(t, shop)
		has(t, c.exchange(text, "To [PHONE_1]?").window().text(), "[PHONE_1]", "Copy one exactly")
		c.wait(3 * day)
		c.restart()
		c.says("yes", with{"sessionId": "other"})
		granted := c.answer(nil, with{"sessionId": "other", "tool_calls": []with{call("c", "send", `{"to":"[PHONE_1]"}`)}})
		equal(t, "arguments", string(granted.only(events.ToolAuthorized).Arguments), `{"to":"+62 812-3456-7891"}`)
		c.wait(6 * day) // nine days after it was given, and six after its last use
		c.says("hi")
		equal(t, "reply", c.answer("[PHONE_1]").only(events.Reply).Content, "+62 812-3456-7891")
	}
}

func TestWindowWithoutPlaceholdersHasNoHint(t *testing.T) {
	lacks(t, newChat(t, shop).says("Hello").window().text(), "placeholder")
}

func TestValueThatIsGoneLeavesWords(t *testing.T) {
	c := newChat(t, shop)
	c.exchange("emailku ayu@example.com", "Baik, [EMAIL_1].")
	c.wait(7*day + time.Hour)
	equal(t, "originals", len(c.user.Originals()), 0)
	w := c.says("email yang mana tadi?").window()
	has(t, w.text(), "emailku (email address, no longer kept)")
	lacks(t, w.text()+c.export(), "EMAIL_1")
	equal(t, "the transcript", c.rules.Reveal(c.user, c.transcript("")[0].Content.Text, false), "emailku (email address, no longer kept)")
	for _, to := range []string{"[EMAIL_1]", "[EMAIL]", "(email address, no longer kept)"} {
		has(t, c.calls(call("c", "send", `{"to":"`+to+`"}`)).only(events.ToolDenied).Reason, "ask the user")
	}
	lacks(t, c.answer("Ke [EMAIL_1].").only(events.Reply).Content, "EMAIL", "ayu@")

	// With one gone and one kept, a placeholder without its number could mean either.
	has(t, c.says("pakai budi@example.com").window().last(), "[EMAIL_2]")
	c.calls(call("c", "send", `{"to":"[EMAIL]"}`)).only(events.ToolDenied)
}

func TestSecretsGoAtTheCloseAndStayInTheirSession(t *testing.T) {
	c := newChat(t, shop)
	c.send(with{"type": "task", "instructions": "Charge card " + card})
	c.exchange("My card is "+card, "Noted.")
	c.says("Hello", with{"sessionId": "other"})
	c.answer(nil, with{"sessionId": "other", "tool_calls": []with{call("c", "send", `{"card":"[CARD_1]"}`)}}).only(events.ToolDenied)
	lacks(t, c.send(with{"type": "close"}).only(events.Closed).Summary, "CARD_1")
	equal(t, "originals", len(c.user.Originals()), 0)
	w := c.says("Charge it").window()
	has(t, w.text(), "no longer kept")
	lacks(t, w.text()+c.export(), "CARD_1", "4111")
}

func TestWhatHoldsAValueKeepsIt(t *testing.T) {
	c := newChat(t, shop+"retention: {memoryDays: 40}")
	c.send(with{"type": "task", "instructions": "Returns go to retur@example.com"})
	c.exchange("Kirim ke Jl. Kenanga No. 12, Depok. Email saya ayu@example.com", "Baik.", with{"profile": with{"phone": "+62 812-3456-7891"}})
	ask := func() string {
		c.wait(25 * day)
		c.restart()
		c.says("halo")
		return c.answer("[EMAIL_1] [PHONE_1] [EMAIL_2] [ADDRESS_1]").only(events.Reply).Content
	}
	got := ask()
	has(t, got, "retur@example.com", "+62 812-3456-7891", "Kenanga")
	lacks(t, got, "ayu@")
	c.wait(20 * day)
	c.exchange("halo", "Halo.")
	c.wait(10 * day)
	got = ask() // no memory holds the address any more
	has(t, got, "retur@example.com", "+62 812-3456-7891")
	lacks(t, got, "Kenanga")
}

func TestNumberGoesBackAsANumber(t *testing.T) {
	c := newChat(t, shop+`tools: {send: {parameters: {type: object, properties: {to: {type: array, items: {type: integer}}, note: {type: string}}}}}`)
	c.says("call me on +1 415-555-0123 or 0812-3456-7891")
	granted := c.calls(call("c", "send", `{"to":["[PHONE_1]"],"note":"[PHONE_1]"}`)).only(events.ToolAuthorized)
	equal(t, "arguments", string(granted.Arguments), `{"to":[14155550123],"note":"+1 415-555-0123"}`)
	has(t, c.calls(call("c", "send", `{"to":["[PHONE_2]"]}`)).only(events.ToolDenied).Reason, "schema") // it would lose its 0
}

func TestDeltasJoinToTheReplyHoweverTheyAreCut(t *testing.T) {
	for _, answer := range []string{
		"<think>They may be lying about [EMAIL_1].</think>Kukirim ke \\[EMAIL\\_1\\] dan [PHONE], ya 🙂.",
		"Write to [EMAIL_1](mailto:[EMAIL_1]), not [EMAIL_7] or EMAIL_1.",
		"That is +6281234567891, or else help@shop.example. See [STEP_1].",
	} {
		for cut := range len(answer) {
			c := newChat(t, shop)
			c.says("I am ayu@example.com, +62 812-3456-7891", with{"id": "u"})
			draft := c.rules.Draft(c.user, "default", "u")
			first, redactedFirst := draft.Write(answer[:cut])
			second, redactedSecond := draft.Write(answer[cut:])
			equal(t, "the deltas", first+second, c.answer(answer, with{"replyTo": "u"}).only(events.Reply).Content)
			lacks(t, first+second, "lying", "EMAIL", "PHONE")
			lacks(t, redactedFirst+redactedSecond, "ayu@", "812", "help@")
			equal(t, "a draft of an answered window", c.rules.Draft(c.user, "default", "u"), nil)
		}
	}
}

func TestReasoningReachesNobody(t *testing.T) {
	c := newChat(t, shop)
	c.says("Diskon dong")
	equal(t, "reply", strings.TrimSpace(c.answer("<think>Dia bohong.</think>Maaf kak.").only(events.Reply).Content), "Maaf kak.")
	c.says("Ayolah")
	c.answer("<think>Dia bohong lagi").is(events.Failed)
	lacks(t, c.says("Halo?").window().text()+c.kept(), "bohong")
}

func TestWindowHasTheUsersDate(t *testing.T) {
	c := newChat(t, shop+"  onIdle: keep")
	c.says("besok ya", with{"timezone": "Jakarta"}).is(events.CodeInvalid)
	c.says("besok ya", with{"timezone": "Local"}).is(events.CodeInvalid)
	has(t, c.exchange("besok ya", "Baik.", with{"timezone": "Asia/Jayapura"}).window().text(), "Monday, 2026-03-02")
	c.wait(5 * time.Hour)
	equal(t, "the cached start", c.exchange("jam 7", "Baik.").window().StablePrefix > 0, true)
	c.wait(2 * time.Hour)
	has(t, c.says("halo").window().messages[0].Content.Text, "Tuesday, 2026-03-03")
	has(t, c.says("halo", with{"sessionId": "b"}).window().text(), "Tuesday, 2026-03-03")
}
