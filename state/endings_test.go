package state_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/state/transcript"
)

func TestLoopingModelIsStopped(t *testing.T) {
	c := newChat(t, shop+"  maxStepsPerTurn: 3")
	c.says("Go")
	c.calls(call("c", "nope", "{}")).is(events.ToolDenied, events.Window)
	c.says("Cepat") // starts the count anew
	c.calls(call("c", "nope", "{}")).is(events.ToolDenied, events.Window)
	c.calls(call("c", "lookup", "{}"))
	c.result("c", "{}").is(events.Window)
	equal(t, "reason", c.calls(call("c", "nope", "{}")).only(events.Failed).Reason, events.ReasonTooManySteps)
	c.wait(time.Hour).is(events.Closed)
}

func TestUnansweredTurnFailsOnce(t *testing.T) {
	for name, row := range map[string]struct {
		end    func(*chat) outcome
		reason string
	}{
		"idle":       {func(c *chat) outcome { return c.wait(time.Hour) }, events.ReasonUnanswered},
		"close":      {func(c *chat) outcome { return c.send(with{"type": "close"}) }, events.ReasonUnanswered},
		"hard reset": {func(c *chat) outcome { return c.send(with{"type": "reset"}) }, events.ReasonCancelled},
		"soft reset": {func(c *chat) outcome { return c.send(with{"type": "reset", "mode": "soft"}) }, events.ReasonCancelled},
		"too large": {func(c *chat) outcome {
			return c.answer(nil, with{"replyTo": "u", "tool_calls": []with{call("c", "send", `{"a":"`+strings.Repeat("x", 440_000)+`"}`)}})
		}, "the model's answer was rejected as too-large"},
		"invalid": {func(c *chat) outcome { return c.answer(" ", with{"replyTo": "u"}) }, "the model's answer was rejected as invalid"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t, shop)
			c.says("Ada orang?", with{"id": "u"})
			failed := row.end(c).only(events.Failed)
			equal(t, "failed", failed.TurnID+" "+failed.Reason, "u "+row.reason)
			equal(t, "later failures", c.wait(time.Hour).count(events.Failed), 0)
		})
	}
}

func TestRefusedMediaFailsOneTurn(t *testing.T) {
	c := newChat(t, shop)
	image := func(url, detail string) []with {
		return []with{{"type": "text", "text": "rusak"}, {"type": "image_url", "image_url": with{"url": url, "detail": detail}}}
	}
	c.says(image("https://example.com/a.png", "medium")).is(events.CodeInvalid)
	c.says([]with{{"type": "input_audio", "input_audio": with{"data": "T2dn", "format": "ogg"}}}).is(events.CodeInvalid)
	c.says(image("https://example.com/expired.png", "low"), with{"id": "u"})
	c.send(with{"type": "fail", "replyTo": "u"})
	w := c.says("halo?").window()
	has(t, w.text(), "rusak")
	lacks(t, string(w.Request), "expired.png")
}

func TestLateResultIsToldOnceTheBotHasAnswered(t *testing.T) {
	c := newChat(t, shop)
	c.says("Paketku di mana?")
	c.calls(call("c1", "lookup", "{}"))
	c.exchange("halo?", "Sebentar kak.")
	has(t, c.result("c1", "Di Cikarang").window().last(), "Cikarang")
	c.answer("Di Cikarang kak.").is(events.Reply)

	c.says("Yang satunya?")
	c.calls(call("c2", "lookup", "{}"))
	c.send(with{"type": "cancel"}).is(events.Failed)
	c.result("c2", "Di Bogor").is()
	has(t, c.says("Lanjut").window().text(), "Bogor")
}

func TestIDReused(t *testing.T) {
	for _, text := range []string{"Order 2 boxes", "Mail ayu@example.com"} {
		c := newChat(t, shop)
		c.says(text, with{"id": "5"})
		c.restart()
		c.says(text, with{"id": "5"}).is()
		c.says(strings.NewReplacer("2", "3", "ayu", "budi").Replace(text), with{"id": "5"}).is(events.CodeIDReused)
		c.says(text, with{"id": "5", "sessionId": "b"}).is(events.CodeIDReused)
		c.wait(30 * day)
		c.says(text, with{"id": "5"}).is()
	}
}

func TestUnknownChannel(t *testing.T) {
	c := newChat(t, shop)
	c.says("Hi", with{"channel": "Web"}).is(events.CodeUnknownChannel)
	c.answer("Hi", with{"channel": "sms"}).is(events.CodeUnknownChannel)
	c.says("Hi", with{"channel": events.APIChannel}).is(events.Window)
}

func TestFullProfileIsMergedOrRefused(t *testing.T) {
	c, profile := newChat(t, shop), with{"zz-allergy": "peanuts"}
	for i := range events.MaxProfileEntries - 1 {
		profile[fmt.Sprint("preference", i)] = "a value of a usual length"
	}
	c.says("Hi", with{"profile": profile})
	c.says("Hi", with{"profile": with{"more": "x"}}).is(events.CodeTooLarge)
	has(t, c.says("Hi", with{"profile": with{"more": "x", "preference0": "", "absent": ""}}).window().text(), "peanuts", `"more"`)
}

func TestRetentionReachesAnActiveUser(t *testing.T) {
	for _, onIdle := range []string{settings.IdleSummarizeAndClose, settings.IdleKeep} {
		c := newChat(t, shop+"  onIdle: "+onIdle+"\nretention: {memoryDays: 30, historyDays: 10}")
		c.exchange("Saya periksa di klinik, nomor KL-5521", "Baik.")
		for days := 8; days < 40; days += 8 {
			c.wait(8 * day)
			equal(t, fmt.Sprint("shown after ", days), strings.Contains(c.exchange("halo", "Halo.").window().text(), "KL-5521"), days < 30)
			equal(t, fmt.Sprint("in the transcript after ", days), strings.Contains(fmt.Sprint(c.transcript("")), "KL-5521"), days < 10)
		}
		lacks(t, c.export(), "KL-5521")
	}
}

func TestBurstIsOneTurnOfASession(t *testing.T) {
	c := newChat(t, shop+"  maxTurnsPerSession: 2")
	c.exchange("halo", "Merah atau hitam?")
	for _, text := range []string{"hmm", "bentar", "hitam"} {
		c.says(text).is(events.Window)
	}
	c.answer("Baik.")
	c.says("makasih").is(events.Closed, events.Window)
}

func TestDebounce(t *testing.T) {
	c := newChat(t, strings.Replace(shop, "[default, web]", "{default: {debounceSeconds: 0.4}, web: {}}", 1))
	c.says("kak", with{"id": "1"}).is()
	c.wait(300 * time.Millisecond).is()
	c.says("mau tanya", with{"id": "2"}).is()
	equal(t, "stored at once", len(c.transcript("")), 2)
	c.restart()
	w := c.wait(time.Second).is(events.Window).window()
	equal(t, "window", fmt.Sprint(w.CauseID, w.Time.Sub(morning)), "2700ms")
	has(t, w.text(), "kak", "mau tanya")
	equal(t, "earlier turns", fmt.Sprint(c.answer("Ya?", with{"replyTo": "2"}).only(events.Reply).EarlierTurnIDs), "[1]")

	start, windows := c.now, 0
	for windows == 0 {
		c.says("lagi")
		windows = c.wait(100 * time.Millisecond).count(events.Window)
	}
	equal(t, "the longest wait", c.now.Sub(start), 2*time.Second)
	c.says("now", with{"channel": "web"}).is(events.Window)
}

func TestUsageIsReportedAndLimited(t *testing.T) {
	c := newChat(t, shop+"limits: {tokensPerDay: 1000}")
	usage := with{"model": "qwen3", "finishReason": "length", "usage": with{"prompt_tokens": 590, "completion_tokens": 10}}
	c.says("Hello")
	reply := c.answer("To get it, do not", usage).only(events.Reply)
	equal(t, "reply", fmt.Sprint(reply.Model, reply.FinishReason, reply.Usage.TotalTokens), "qwen3length600")
	c.says("Go on")
	c.answer(nil, usage, with{"tool_calls": []with{call("c", "lookup", "{}")}})
	equal(t, "reason", c.result("c", "{}").only(events.Failed).Reason, events.ReasonOverBudget)
	c.says("Hello", with{"sessionId": "b", "timezone": "Pacific/Pago_Pago"}).is(events.Failed)
	equal(t, "total", c.rules.Describe(c.user).Usage["support"].TotalTokens, 1200)
	c.wait(2 * day)
	c.says("Hello").is(events.Window)
}

func TestTranscriptHasEveryTurnAcrossCloses(t *testing.T) {
	c := newChat(t, shop, history(1, 1))
	c.says("Where is it?")
	c.calls(call("c", "lookup", "{}"))
	c.result("c", "Bogor")
	c.answer("In Bogor.")
	c.wait(time.Hour)
	c.restart()
	c.says("Thanks")
	var kinds []transcript.Kind
	for _, item := range c.transcript("default") {
		kinds = append(kinds, item.Kind)
	}
	equal(t, "kinds", fmt.Sprintf("%v", kinds), "[user call result assistant closed user]")
	equal(t, "pieces for a turn", len(c.user.MissingFor(&events.Command{Type: events.CommandTurn, SessionID: "default"})), 0)
}
