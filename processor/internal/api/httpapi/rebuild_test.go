package httpapi_test

import (
	"fmt"
	"testing"
)

// loseLogs has the owner drop all of the user's logs, as it does when anything is forgotten.
func (c *caller) loseLogs() {
	c.t.Helper()
	c.converse("other", "Hi", "Hello")
	c.json("DELETE /v1/conversations/other", "", 200)
}

func TestARebuiltResponseIsTheSame(t *testing.T) {
	for name, end := range map[string]func(*caller, *window){
		"cancelled":  func(c *caller, _ *window) { c.json("POST /api/chat/s/stop", "", 200) },
		"superseded": func(c *caller, _ *window) { c.converse("s", "Never mind", "Fine") },
		"closed":     func(c *caller, _ *window) { c.command(`{"type":"close","sessionId":"s"}`) },
		"approval":   func(_ *caller, w *window) { w.finish(".", "refund", "discount") },
		"handoff":    func(_ *caller, w *window) { w.finish(".", "handoff_to_human") },
	} {
		t.Run(name, func(t *testing.T) {
			c := shared.user(t)
			stream, id := c.ask("I am ayu@example.com")
			w := c.window().write("Hello [EMAIL_1], welcome")
			stream.until(textDelta)
			end(c, w)
			stream.until("")
			first := c.json("GET /v1/responses/"+id, "", 200)
			c.loseLogs()
			rebuilt := c.json("GET /v1/responses/"+id, "", 200)
			for _, field := range []string{"status", "output", "turnfold", "usage", "created_at"} {
				equal(t, rebuilt.at(field).String(), first.at(field).String())
			}
		})
	}
}

func TestAStreamOutlivesItsLog(t *testing.T) {
	c := shared.user(t)
	question := uiMessage("u1", "user", "Hi")
	c.answered(c.useChat("", question), "First")
	stream := c.useChat(`"trigger":"regenerate-message",`, question)
	c.window()
	c.loseLogs() // this also gives a new window, without what was forgotten
	resumed := c.open("GET /api/chat/s/stream", "", 200)
	c.window().write("Second", " and").finish(" last")
	equal(t, stream.until("").joined("delta"), "Second and last")
	equal(t, resumed.until("").joined("delta"), "Second and last")
}

func TestAClosedChatCanStillBeRegeneratedAndEdited(t *testing.T) {
	for i, extra := range []string{`"trigger":"regenerate-message",`, `"messageId":"u1",`} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			c := shared.user(t)
			question := uiMessage("u1", "user", "Hi")
			c.answered(c.useChat("", question), "First")
			c.command(`{"type":"close","sessionId":"s"}`)
			c.answered(c.useChat(extra, question), "Second")
			equal(t, c.history("s"), []string{"user: Hi", "assistant: Second"})
		})
	}
}
