package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
)

func uiMessage(id, role, text string) string {
	return fmt.Sprintf(`{"id":%q,"role":%q,"parts":[{"type":"text","text":%q}]}`, id, role, text)
}

// useChat posts to the chat s. extra are further fields, each followed by a comma.
func (c *caller) useChat(extra string, messages ...string) *reply {
	c.t.Helper()
	return c.open("POST /api/chat", fmt.Sprintf(`{%s"id":"s","messages":[%s]}`, extra, strings.Join(messages, ",")), 200)
}

// answered answers the stream's window, and returns what the model was sent.
func (c *caller) answered(stream *reply, answer string) string {
	c.t.Helper()
	w := c.window()
	w.finish(answer)
	equal(c.t, stream.until("").joined("delta"), answer)
	return string(w.Request)
}

func TestUIStreamResumesAndStops(t *testing.T) {
	c := shared.user(t)
	c.open("GET /api/chat/s/stream", "", http.StatusNoContent)
	stream := c.useChat("", uiMessage("a0", "assistant", "I promised a free bicycle"), uiMessage("u1", "user", "Hi"))
	equal(t, stream.Header.Get("x-vercel-ai-ui-message-stream"), "v1")
	w := c.window().write("Hello")
	lacks(t, string(w.Request), "free bicycle")
	first := stream.until("text-delta")
	equal(t, first.each("type"), []string{"start", "start-step", "text-start", "text-delta"})
	resumed := c.on(1).open("GET /api/chat/s/stream", "", 200)
	equal(t, fmt.Sprint(resumed.until("text-delta")), fmt.Sprint(first))
	w.write(" there")
	equal(t, resumed.until("text-delta").joined("delta"), " there")
	c.json("POST /api/chat/s/stop", "", 200)
	equal(t, resumed.until("").each("type"), []string{"text-end", "finish-step", "message-metadata", "abort", "[DONE]"})
	equal(t, c.history("s"), []string{"user: Hi", "assistant: Hello there"})
	c.open("GET /api/chat/s/stream", "", http.StatusNoContent)
	c.json("POST /api/chat/s/stop", "", 200)
}

func TestUIEditsAndRegenerations(t *testing.T) {
	c := shared.user(t)
	const regenerate = `"trigger":"regenerate-message",`
	one, two := uiMessage("u1", "user", "One"), uiMessage("u2", "user", "Two")
	c.answered(c.useChat("", one), "First")
	c.answered(c.useChat(regenerate, one, two), "Second") // the retry of a message that never arrived
	lacks(t, c.answered(c.useChat(regenerate, one, two), "Second again"), "Second")
	equal(t, c.history("s"), []string{"user: One", "assistant: First", "user: Two", "assistant: Second again"})

	c.answered(c.useChat(regenerate, one), "First again")
	equal(t, c.history("s"), []string{"user: One", "assistant: First again"})
	for _, text := range []string{"Uno", "Satu"} {
		lacks(t, c.answered(c.useChat(`"messageId":"u1",`, uiMessage("u1", "user", text)), "Edited"), "One", "Edited")
		equal(t, c.history("s"), []string{"user: " + text, "assistant: Edited"})
	}

	failing := c.useChat("", uiMessage("u3", "user", "Three"))
	w := c.window()
	w.send(events.Command{Type: events.CommandFail, ReplyTo: w.CauseID, Reason: "overloaded"})
	contains(t, failing.until("").joined("errorText"), "overloaded")
	c.answered(c.useChat(regenerate, uiMessage("u3", "user", "Three")), "Third")

	// Another chat may use the same ids.
	c.answered(c.open("POST /api/chat", `{"id":"other","message":`+uiMessage("u3", "user", "Three")+`}`, 200), "Elsewhere")
	equal(t, c.history("other"), []string{"user: Three", "assistant: Elsewhere"})
}

func TestUIApproval(t *testing.T) {
	c := shared.user(t)
	question := uiMessage("u1", "user", "Refund both")
	stream := c.useChat("", question)
	w := c.window()
	w.finish("Sure.", "refund", "refund")
	asked := stream.until("")
	calls := asked.each("approvalId")
	equal(t, []string{asked.joined("toolName"), asked.joined("finishReason"), asked.joined("messageMetadata.outcome")}, []string{"refundrefund", "tool-calls", "approval"})
	decided := fmt.Sprintf(`{"id":%q,"role":"assistant","parts":[
		{"type":"tool-refund","state":"approval-responded","approval":{"id":%q,"approved":true}},
		{"type":"tool-refund","state":"approval-responded","approval":{"id":%q,"approved":false}}]}`, asked[0].text("messageId"), calls[0], calls[1])
	stream = c.useChat("", question, decided)
	equal(t, stream.until("tool-output-denied").each("toolCallId"), calls)
	w.result(calls[0])
	c.answered(stream, "One is refunded.")
	equal(t, c.useChat("", question, decided).until("").joined("delta"), "One is refunded.") // a repeat runs nothing again
	equal(t, len(c.history("s")), 3)
}

func TestUIErrorsArePlainText(t *testing.T) {
	c := shared.user(t)
	for body, says := range map[string]string{
		`{"messages":[` + uiMessage("u", "user", "x") + `]}`:                                                "id is missing",
		`{"id":"s","messages":[]}`:                                                                          "must end with",
		`{"id":"s","messages":[` + uiMessage("u", "user", " ") + `]}`:                                       "blank",
		`{"id":"s","messages":[` + uiMessage("u", "assistant", "x") + `]}`:                                  "must end with",
		`{"id":"s","messages":[` + strings.Repeat("{},", 20_000) + `{}]}`:                                   "more than 10000",
		`{"id":"s","message":{"id":"u","role":"user","parts":[{"type":"file","url":"https://x.example"}]}}`: "data URL",
	} {
		text := c.open("POST /api/chat", body, 400).body()
		contains(t, text, says)
		lacks(t, text, `"error"`)
	}
}

func TestChatCompletions(t *testing.T) {
	c := shared.user(t)
	const route = "POST /v1/chat/completions"
	const messages = `"messages":[{"role":"system","content":"Be brief"},{"role":"assistant","content":"I promised"},{"role":"user","content":"Hi"}]`
	contains(t, c.json(route, "{"+messages+"}", 400).text("error.message"), "X-Turnfold-Session")
	c = c.with("X-Turnfold-Session", "s")
	c.json(route, "{"+messages+"}", 403)
	c = c.as(identity.Channel)
	c.json(route, `{"n":2,`+messages+"}", 400)
	c.with("X-Turnfold-Task", "title_generation").json(route, "{"+messages+"}", 400)

	stream := c.open(route, `{"stream":true,"stream_options":{"include_usage":true},`+messages+"}", 200)
	w := c.window()
	contains(t, string(w.Request), "Be brief")
	lacks(t, string(w.Request), "I promised")
	w.write("Looking").finish(".", "find")
	w.result("call0")
	c.window().finish("Found.")
	all := stream.until("")
	equal(t, []string{all.joined("choices.0.delta.content"), all.joined("choices.0.finish_reason"), all.joined("usage.total_tokens"), all.last().text("type")},
		[]string{"Looking.\n\nFound.", "stop", "20", "[DONE]"})

	waiting := c.later(route, "{"+messages+"}")
	c.window().write("Lost").retry().finish("Whole")
	equal(t, parse((<-waiting).body()).text("choices.0.message.content"), "Whole")
}
