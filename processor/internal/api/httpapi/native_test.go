package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
)

func turn(id, text string) string {
	return fmt.Sprintf(`{"type":"turn","id":%q,"sessionId":"s","role":"user","content":%q}`, id, text)
}

func TestEventsAddUpToTheReplyAndResume(t *testing.T) {
	c := shared.user(t)
	heard, watched := c.open("GET /api/events", "", 200), c.as(identity.Agent).on(1).open("GET /api/events", "", 200)
	c.command(turn("m1", "Write to ayu@example.com"))
	w := c.window().write("Sent to [EMA")
	all := heard.until("delta")
	w.write("IL_1]!\nAs")
	all = append(all, heard.until("delta")...)
	w.finish(" asked.")
	all = append(all, heard.until("reply")...)
	equal(t, all.joined("text"), "Sent to ayu@example.com!\nAs asked.")
	equal(t, all.last().text("content"), all.joined("text"))
	equal(t, all.each("index"), []string{"0", "1", "2"})
	equal(t, watched.until("delta").joined("text"), "Sent to [EMAIL_1]!")

	heard.drop()
	c.converse("s", "Second", "Two")
	resumed := c.on(1).with("Last-Event-ID", heard.lastID).open("GET /api/events?types=reply,delta", "", 200)
	equal(t, resumed.until("reply").each("content"), []string{"Two"})
	c.converse("s", "Third", "Three")
	all = resumed.until("reply")
	equal(t, all.each("text"), []string{"Three"}) // a worker that does not stream gives one delta
	equal(t, all.each("content"), []string{"Three"})
}

func TestOnlyAWorkersChunksForTheCurrentWindowBecomeDeltas(t *testing.T) {
	c := shared.user(t)
	heard := c.open("GET /api/events?types=delta,reply", "", 200)
	c.command(turn("m1", "One"))
	stale := c.window()
	c.command(turn("m2", "Two"))
	w := c.window()
	equal(t, []bool{stale.awaited(), w.awaited()}, []bool{false, true})
	stale.write("stale")
	check(shared.conn.PublishMsg(w.chunkMessage(c.token, events.Chunk{Attempt: 1, Text: "forged"})))
	w.write("Good")
	all := heard.until("delta")
	w.index++ // a chunk is lost
	w.text.WriteString(" and")
	w.write(" whole").finish(".")
	equal(t, append(all, heard.until("reply")...).each("text"), []string{"Good", " and whole."})
	equal(t, w.awaited(), false)
}

func TestCommands(t *testing.T) {
	c := shared.user(t)
	keyed := c.with("Idempotency-Key", "k1")
	for range 2 {
		equal(t, keyed.json("POST /api/commands", "\uFEFF"+`{"type":"turn","sessionId":"s","role":"user","content":"Hi"}`+"\r\n", 202).text("id"), "k1")
	}
	c.window()
	c.converse("other", "Sync", "Done")
	equal(t, c.history("s"), []string{"user: Hi"})
	for _, bad := range []struct {
		body, says string
		status     int
	}{
		{`{"type":"turn"`, "not valid JSON", 400},
		{`{"type":"dance"}`, "type must be one of", 400},
		{`{"type":"task","plan":"x"}`, "turnfold:worker", 403},
		{`{"type":"close","id":"` + strings.Repeat("x", 300) + `"}`, "id has 300 bytes", 413},
		{turn("big", strings.Repeat("x", events.MaxCommandBytes)), "more than", 413},
	} {
		contains(t, c.json("POST /api/commands", bad.body, bad.status).text("error.message"), bad.says)
	}
}

func TestSessionsAndMessagesArePaged(t *testing.T) {
	c := shared.user(t)
	c.converse("a/b", "My address is ayu@example.com", "Noted")
	c.converse("a/b", "Thanks", "Welcome")
	c.converse("newer", "Hello", "Hi")
	first := c.json("GET /api/sessions?limit=1", "", 200)
	second := c.on(1).json("GET /api/sessions?limit=1&after="+first.text("next"), "", 200)
	equal(t, []string{first.text("data.0.id"), second.text("data.0.title"), second.text("next")}, []string{"newer", "My address is ayu@example.com", ""})

	const messages = "GET /api/sessions/a%2Fb/messages"
	page := c.json(messages+"?order=desc&limit=3", "", 200)
	equal(t, page.list("data").each("content"), []string{"Welcome", "Thanks", "Noted"})
	equal(t, len(c.json(messages+"?order=desc&after="+page.text("next"), "", 200).list("data")), 1)
	lacks(t, c.as(identity.Ops).json(messages, "", 200).String(), "ayu@example.com")
	for _, query := range []string{"?limit=0", "?limit=x", "?order=up", "?after=nothing"} {
		c.json(messages+query, "", 400)
	}
	c.json("GET /api/sessions/none/messages", "", 404)
}

func TestTokensAndOrigins(t *testing.T) {
	c := shared.user(t)
	contains(t, c.withToken("").json("GET /api/sessions?access_token="+c.token, "", 401).text("error.message"), "Authorization: Bearer")
	c.withToken("nonsense").json("GET /v1/models", "", 401)
	contains(t, c.withToken(shared.serviceToken(identity.Channel)).json("GET /api/sessions", "", 400).text("error.message"), "X-Turnfold-User")
	c.with("X-Filler", strings.Repeat("x", 100<<10)).open("GET /api/sessions", "", http.StatusRequestHeaderFieldsTooLarge)
	equal(t, c.open("PUT /api/commands", "", 405).Header.Get("Allow"), "POST")

	contains(t, c.with("Origin", "https://evil.example").json("GET /api/sessions", "", 403).text("error.message"), "api.allowedOrigins")
	c.with("Origin", "null").json("GET /api/sessions", "", 403)
	c.with("Origin", c.url).json("GET /api/sessions", "", 200)
	preflight := c.withToken("").with("Origin", "https://shop.example", "Access-Control-Request-Headers", "authorization").open("OPTIONS /api/chat", "", 204)
	equal(t, preflight.Header.Get("Access-Control-Allow-Origin"), "https://shop.example")
	equal(t, preflight.Header.Get("Access-Control-Allow-Headers"), "authorization")
}

func TestStreamsEndWithTheirToken(t *testing.T) {
	c := shared.user(t)
	id := c.json("POST /v1/responses", `{"input":"Hi","background":true}`, 200).text("id")
	brief := c.withToken(shared.mint(issuers.Grant{User: c.id}, 4*time.Second))
	heard, answer := brief.open("GET /api/events", "", 200), brief.open("GET /v1/responses/"+id+"?stream=true", "", 200)
	contains(t, heard.until("").last().text("error.message"), "token has expired")
	failure := answer.until("error").last()
	equal(t, []string{failure.text("code"), failure.text("error.code")}, []string{"unauthenticated", "unauthenticated"})
	equal(t, answer.until("").each("type"), []string{"response.failed"})
}

func TestOpenStreamsAreLimitedForEachUser(t *testing.T) {
	c := shared.user(t)
	var last *reply
	for range 8 {
		last = c.open("GET /api/events", "", 200)
	}
	contains(t, c.json("POST /v1/responses", `{"input":"Hi"}`, 429).text("error.message"), "api.streamsPerUser")
	shared.another(t).open("GET /api/events", "", 200)
	last.drop()
	for must(c.try("GET /api/events", "")).StatusCode != http.StatusOK {
	}
}

func TestASlowReaderHoldsNobodyUpAndCanResume(t *testing.T) {
	c := shared.user(t)
	slow, quick := c.open("GET /api/events?types=delta", "", 200), c.open("GET /api/events?types=reply", "", 200)
	c.command(turn("m1", "Hi"))
	w, padding := c.window(), strings.Repeat("word ", 20_000)
	watch := c.open("GET /api/events?types=delta", "", 200)
	const attempts = 200 // more than the sockets' buffers and the listener's backlog hold
	for range attempts {
		w.retry().write(padding)
		watch.until("delta")
	}
	w.retry().finish("Done")
	equal(t, quick.until("reply").joined("content"), "Done")
	equal(t, slow.until("").last().text("error.code"), "too-slow")
	equal(t, c.with("Last-Event-ID", slow.lastID).open("GET /api/events", "", 200).until("reply").joined("content"), "Done")
}

func TestEveryNativeRouteIsDescribed(t *testing.T) {
	described := shared.user(t).withToken("").json("GET /api/openapi.json", "", 200)
	for path, methods := range described.at("paths").any.(map[string]any) {
		for method, operation := range methods.(map[string]any) {
			if (value{operation}).text("operationId") == "" {
				t.Errorf("%s %s has no description", method, path)
			}
		}
	}
	contains(t, described.at("paths./api/commands").String(), `"regenerate"`, `"replaces"`)
}
