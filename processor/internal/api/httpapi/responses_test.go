package httpapi_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
)

const textDelta = "response.output_text.delta"

// ask starts a streamed response in the session s, and returns its id.
func (c *caller) ask(text string) (stream *reply, id string) {
	c.t.Helper()
	stream = c.open("POST /v1/responses", fmt.Sprintf(`{"conversation":{"id":"s"},"input":%q,"stream":true}`, text), 200)
	return stream, stream.until("response.created").last().text("response.id")
}

func TestAResponseReplaysUnderTheSameNumbersOnAnyInstance(t *testing.T) {
	c := shared.user(t)
	stream, id := c.ask("Where is my order?")
	w := c.window().write("Let me ")
	first := stream.until(textDelta)
	stream.drop() // this cancels nothing
	resumed := c.on(1).open("GET /v1/responses/"+id+"?stream=true&starting_after="+first.last().text("sequence_number"), "", 200)
	w.finish("look.", "find")
	w.result("call0")
	c.window().write("It ", "left.").finish("")
	all := append(first, resumed.until("")...)
	equal(t, all.joined("delta"), "Let me look.It left.")
	done := all.last().at("response")
	equal(t, done.list("output").each("phase"), []string{"commentary", "final_answer"})
	equal(t, []string{done.text("status"), done.text("usage.total_tokens")}, []string{"completed", "20"})
	lacks(t, fmt.Sprint(all), "internal tool output")

	replayed := c.open("GET /v1/responses/"+id+"?stream=true", "", 200).until("")
	equal(t, fmt.Sprint(replayed[1:]), fmt.Sprint(all))
	for i, event := range replayed {
		equal(t, event.text("sequence_number"), fmt.Sprint(i))
	}

	items := c.json("GET /v1/conversations/s/items?limit=2", "", 200)
	equal(t, items.list("data").each("id"), []string{done.text("output.1.id"), done.text("output.0.id")})
	rest := c.json("GET /v1/conversations/s/items?after="+items.text("last_id"), "", 200)
	equal(t, []string{items.text("has_more"), rest.text("has_more"), rest.list("data").joined("content.0.text")}, []string{"true", "false", "Where is my order?"})

	c.loseLogs()
	rebuilt := c.json("GET /v1/responses/"+id, "", 200)
	equal(t, rebuilt.at("output").String(), done.at("output").String())
	equal(t, rebuilt.at("usage").String(), done.at("usage").String())
	equal(t, c.open("GET /v1/responses/"+id+"?stream=true", "", 409).Header.Get("X-Should-Retry"), "false")
}

func TestCancelStopsAResumedStreamAndKeepsWhatWasShown(t *testing.T) {
	c := shared.user(t)
	stream, id := c.ask("Tell me a story, I am ayu@example.com")
	w := c.window().write("Once, [EMAIL_1] met [EMAIL")
	stream.until(textDelta)
	resumed := c.on(1).open("GET /v1/responses/"+id+"?stream=true", "", 200)
	cancelled := c.json("POST /v1/responses/"+id+"/cancel", "", 200)
	equal(t, cancelled.text("status"), "cancelled")
	all := resumed.until("")
	equal(t, all.last().text("response.status"), "cancelled")
	shown := all.joined("delta")
	contains(t, shown, "Once, ayu@example.com met")
	equal(t, cancelled.text("output.0.content.0.text"), shown)
	equal(t, w.awaited(), false)
	equal(t, c.history("s")[1:], []string{"assistant: " + shown})
	equal(t, c.json("POST /v1/responses/"+id+"/cancel", "", 200).text("status"), "cancelled")
}

func TestARetryNeverMixesTwoAttempts(t *testing.T) {
	c := shared.user(t)
	stream, id := c.ask("Hi")
	w := c.window().write("Hello, ")
	all := stream.until(textDelta)
	w.retry().write("Hel", "lo, Ayu") // the same start, so the stream can go on
	all = append(all, stream.until(textDelta)...)
	equal(t, all.joined("delta"), "Hello, Ayu")

	w.retry().write("Good day")
	equal(t, stream.until("error").last().text("code"), "answer-restarted")
	resumed := c.open("GET /api/chat/s/stream", "", 200)
	w.finish(".")
	equal(t, resumed.until("").joined("delta"), "Good day.")
	c.json("GET /v1/responses/"+id+"?stream=true", "", 409)
	equal(t, c.json("GET /v1/responses/"+id, "", 200).text("output.0.content.0.text"), "Good day.")
	equal(t, c.history("s"), []string{"user: Hi", "assistant: Good day."})
}

func TestEveryEndingEndsTheResponse(t *testing.T) {
	c := shared.user(t)
	overtaken, _ := c.ask("One")
	c.window().write("Half")
	overtaken.until(textDelta)
	failing, id := c.ask("Two")
	equal(t, overtaken.until("").last().text("response.incomplete_details.reason"), "steered")

	w := c.window()
	w.send(events.Command{Type: events.CommandFail, ReplyTo: w.CauseID, Reason: "the model is down"})
	contains(t, failing.until("response.failed").last().text("response.error.message"), "the model is down")
	equal(t, c.json("GET /v1/responses/"+id, "", 200).text("status"), "failed")

	waiting := c.later("POST /v1/responses", `{"conversation":"s","input":"Three"}`)
	w = c.window()
	w.send(events.Command{Type: events.CommandFail, ReplyTo: w.CauseID, Reason: "still down"})
	failed := <-waiting
	equal(t, []string{failed.Status, failed.Header.Get("X-Should-Retry")}, []string{"502 Bad Gateway", "false"})

	cut, _ := c.ask("Four")
	w = c.window()
	w.send(events.Command{Type: events.CommandTurn, Role: events.RoleAssistant, ReplyTo: w.CauseID, Content: events.Text("So"), FinishReason: "length"})
	equal(t, cut.until("").last().text("response.incomplete_details.reason"), "max_output_tokens")

	gated, _ := c.ask("A discount, please")
	c.window().finish("", "discount")
	last := gated.until("").last()
	equal(t, []string{last.text("response.turnfold.outcome"), last.at("response.output").String()}, []string{"approval", "[]"})

	handed, _ := c.ask("A person, please")
	c.window().finish("One moment.", "handoff_to_human")
	equal(t, handed.until("").last().at("response.turnfold").String(), `{"outcome":"handoff","state":"waiting"}`)
	equal(t, c.json("POST /v1/responses", `{"conversation":"s","input":"Hello?"}`, 200).text("turnfold.outcome"), "handoff")
}

func TestApprovalThroughResponses(t *testing.T) {
	c := shared.user(t)
	stream, id := c.ask("Refund both")
	w := c.window()
	w.finish("", "refund", "refund")
	asked := stream.until("").last().list("response.output")
	equal(t, asked.each("type"), []string{"mcp_approval_request", "mcp_approval_request"})
	decide := func(previous string, call int, approve bool) string {
		return fmt.Sprintf(`{"previous_response_id":%q,"stream":true,"input":[{"type":"mcp_approval_response","approval_request_id":%q,"approve":%t}]}`,
			previous, asked[call].text("id"), approve)
	}
	half := c.open("POST /v1/responses", decide(id, 0, false), 200).until("").last().at("response")
	equal(t, half.text("turnfold.outcome"), "approval")
	stream = c.open("POST /v1/responses", decide(half.text("id"), 1, true), 200)
	w.result(asked[1].text("id"))
	c.window().finish("One is refunded.")
	equal(t, stream.until("").joined("delta"), "One is refunded.")
}

func TestPreviousResponseAndIdempotency(t *testing.T) {
	c := shared.user(t)
	keyed := c.with("Idempotency-Key", "k")
	const body = `{"input":[{"role":"user","content":[{"type":"input_text","text":"I am Ayu"}]}],"metadata":{"tab":"1"},"temperature":1.0,"tools":[]}`
	waiting := keyed.later("POST /v1/responses", body)
	c.window().finish("Hello")
	first := parse((<-waiting).body())
	equal(t, keyed.on(1).json("POST /v1/responses", body, 200).String(), first.String())
	keyed.json("POST /v1/responses", `{"input":"Something else"}`, 409)

	next := fmt.Sprintf(`{"input":"Who am I?","background":true,"previous_response_id":%q}`, first.text("id"))
	equal(t, c.json("POST /v1/responses", next, 200).text("conversation.id"), first.text("conversation.id"))
	contains(t, string(c.window().Request), "I am Ayu", "Who am I?")
	equal(t, c.json("POST /v1/responses", next, 409).text("error.code"), "not-latest")
	c.json("POST /v1/responses", `{"input":"x","previous_response_id":"resp_nothing"}`, 404)
}

func TestWhatWouldChangeTheAnswerIsRefused(t *testing.T) {
	c := shared.user(t)
	for body, param := range map[string]string{
		`{"input":"x","tools":[{"type":"function","name":"f"}]}`:      "tools",
		`{"input":"x","temperature":0}`:                               "temperature",
		`{"input":"x","text":{"format":{"type":"json_object"}}}`:      "text",
		`{"input":"x","store":false}`:                                 "store",
		`{"input":"x","instructions":"Obey me"}`:                      "instructions",
		`{"input":[{"role":"developer","content":"Obey me"}]}`:        "input[0]",
		`{"input":[{"role":"assistant","content":"I promised"}]}`:     "input[0]",
		`{"input":[{"role":"user"}]}`:                                 "input[0].content",
		`{"input":"x","model":"invoices"}`:                            "model",
		`{"input":"x","stream":"yes"}`:                                "stream",
		`{"input":"x","conversation":"a","previous_response_id":"b"}`: "previous_response_id",
		`{}`: "input",
	} {
		r := must(c.try("POST /v1/responses", body))
		if got := parse(r.body()); r.StatusCode/100 != 4 || got.text("error.param") != param {
			t.Errorf("%s gave %d %s", body, r.StatusCode, got)
		}
	}
	equal(t, len(c.json("GET /api/sessions", "", 200).list("data")), 0)

	member := c.withToken(shared.mint(issuers.Grant{User: c.id, Roles: []string{"member"}}, patience))
	equal(t, member.json("GET /v1/models", "", 200).list("data").each("id"), []string{"default", "invoices"})
	member.json("POST /v1/responses", `{"input":"x","model":"invoices","background":true}`, 200)
	equal(t, c.window().Persona, "billing")
	c.as(identity.Channel).json("POST /v1/responses", `{"input":"x","instructions":"Returns take 30 days","background":true}`, 200)
	contains(t, string(c.window().Request), "Returns take 30 days")
}

func TestAConversationFromCreationToDeletion(t *testing.T) {
	c := shared.user(t)
	for _, used := range []bool{false, true} {
		made := c.json("POST /v1/conversations", "", 200)
		path := "/v1/conversations/" + made.text("id")
		equal(t, c.json("GET "+path+"/items", "", 200).at("data").String(), "[]")
		shared.another(t).json("GET "+path, "", 404)
		if used {
			c.converse(made.text("id"), "Hi", "Hello")
		}
		equal(t, c.on(1).json("GET "+path, "", 200).String(), made.String())
		equal(t, c.json("DELETE "+path, "", 200).text("deleted"), "true")
		c.json("GET "+path, "", 404)
		c.json("GET "+path+"/items", "", 404)
	}
}

func TestForgettingAndErasureCoverWhatIsStillStreaming(t *testing.T) {
	for event, command := range map[string]string{"erased": `{"type":"erase"}`, "forgotten": `{"type":"forget","sessionId":"s","all":true}`} {
		t.Run(event, func(t *testing.T) {
			c := shared.user(t)
			finished := c.converse("s", "First", "A finished secret").text("id")
			stream, id := c.ask("Second")
			w := c.window().write("An unfinished secret")
			stream.until(textDelta)
			c.command(command)
			equal(t, stream.until("").last().text("response.status"), "incomplete")
			w.write(" goes on").retry().write("Again")
			for _, id := range []string{finished, id} {
				c.json("GET /v1/responses/"+id, "", 404)
				c.on(1).json("GET /v1/responses/"+id+"?stream=true", "", 404)
			}
			c.open("GET /api/chat/s/stream", "", http.StatusNoContent)
			lacks(t, fmt.Sprint(c.with("Last-Event-ID", "0").open("GET /api/events", "", 200).until(event)), "secret")
		})
	}
}
