package httpapi_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/api/httpapi"
)

// probe is a request for a route, made with another user's ids.
type probe struct {
	route, body string
	// may are the services that are allowed it when they name that user.
	may identity.Kinds
}

func probes(responseID string) map[string]probe {
	channel := identity.KindsOf(identity.Channel)
	readers := identity.KindsOf(identity.Channel, identity.Agent, identity.Ops)
	operators := identity.KindsOf(identity.Ops)
	return map[string]probe{
		"POST /v1/responses":               {"POST /v1/responses", fmt.Sprintf(`{"input":"intruder","background":true,"previous_response_id":%q}`, responseID), channel},
		"GET /v1/responses/{id}":           {"GET /v1/responses/" + responseID + "?stream=true", "", channel},
		"POST /v1/responses/{id}/cancel":   {"POST /v1/responses/" + responseID + "/cancel", "", channel},
		"POST /v1/conversations":           {"POST /v1/conversations", "{}", channel},
		"GET /v1/conversations/{id}":       {"GET /v1/conversations/s", "", readers},
		"DELETE /v1/conversations/{id}":    {"DELETE /v1/conversations/s", "", identity.KindsOf(identity.Channel, identity.Ops)},
		"GET /v1/conversations/{id}/items": {"GET /v1/conversations/s/items", "", readers},
		"GET /v1/models":                   {"GET /v1/models", "", channel},
		"POST /v1/chat/completions":        {"POST /v1/chat/completions", `{"stream":true,"messages":[{"role":"user","content":"intruder"}]}`, channel},
		"POST /api/chat":                   {"POST /api/chat", `{"id":"s","messageId":"m1","messages":[` + uiMessage("m1", "user", "intruder") + `]}`, channel},
		"GET /api/chat/{id}/stream":        {"GET /api/chat/s/stream", "", channel},
		"POST /api/chat/{id}/stop":         {"POST /api/chat/s/stop", "", identity.KindsOf(identity.Channel, identity.Agent)},
		"POST /api/commands":               {"POST /api/commands", `{"type":"reset","sessionId":"s"}`, identity.KindsOf(identity.Channel, identity.Ops)},
		"GET /api/sessions":                {"GET /api/sessions", "", readers},
		"GET /api/sessions/{id}":           {"GET /api/sessions/s", "", readers},
		"GET /api/sessions/{id}/messages":  {"GET /api/sessions/s/messages?show=everything", "", readers},
		"GET /api/sessions/{id}/window":    {"GET /api/sessions/s/window?causeId=m1", "", operators},
		"GET /api/user":                    {"GET /api/user", "", readers},
		"GET /api/user/export":             {"GET /api/user/export", "", operators},
		"POST /api/playground/commands":    {"POST /api/playground/commands", `{"type":"reset","sessionId":"s"}`, 0},
	}
}

// testedApart are the routes that never end, or are about no one user. Other tests check their rights.
var testedApart = []string{
	"GET /api/events", "GET /api/watch", "GET /api/inbox", "GET /api/me", "GET /api/activity", "GET /api/status", "GET /api/doctor", "GET /api/settings",
}

func TestNoRouteReachesAnotherUser(t *testing.T) {
	victim := shared.user(t)
	victim.with("Idempotency-Key", "m1").converse("s", "My secret is ayu@example.com", "A secret answer")
	stream, id := victim.ask("Another secret")
	w := victim.window().write("A streamed secret")
	stream.until(textDelta)
	all := probes(id)
	for _, pattern := range httpapi.GuardedRoutes() {
		if _, probed := all[pattern]; !probed && !slices.Contains(testedApart, pattern) {
			t.Errorf("%s needs a probe here", pattern)
		}
	}

	for pattern, p := range all {
		intruder := shared.another(t).with("X-Turnfold-Session", "s")
		refused := map[string]*caller{"no token": victim.withToken(""), "a user who names the victim": intruder.with("X-Turnfold-User", victim.id)}
		for _, kind := range []identity.Kind{identity.Channel, identity.Worker, identity.Tool, identity.Agent, identity.Ops} {
			if !p.may.Has(kind) {
				refused[kind.String()] = victim.with("X-Turnfold-Session", "s").as(kind)
			}
		}
		for who, c := range refused {
			if r := must(c.try(p.route, p.body)); r.StatusCode != http.StatusUnauthorized && r.StatusCode != http.StatusForbidden {
				t.Errorf("%s gave %s %d", pattern, who, r.StatusCode)
			}
		}
		// With the victim's ids, a user and a channel that names that user reach only their own data.
		for _, c := range []*caller{intruder, shared.another(t).with("X-Turnfold-Session", "s").as(identity.Channel).on(1)} {
			r := must(c.try(p.route, p.body))
			if strings.HasPrefix(p.route, "POST") && r.Header.Get("Content-Type") == "text/event-stream" {
				own := c.window()
				lacks(t, string(own.Request), "secret")
				own.finish("Their own")
			}
			lacks(t, r.body(), "secret")
		}
		if strings.HasPrefix(p.route, "GET") {
			for _, kind := range []identity.Kind{identity.Agent, identity.Ops} {
				lacks(t, must(victim.as(kind).try(p.route, "")).body(), "ayu@example.com")
			}
		}
	}
	w.finish(" ends.")
	equal(t, stream.until("").last().text("response.status"), "completed")
	equal(t, victim.history("s"), []string{"user: My secret is ayu@example.com", "assistant: A secret answer", "user: Another secret", "assistant: A streamed secret ends."})
}

func TestEachTokenHearsOnlyItsOwnEvents(t *testing.T) {
	victim := shared.user(t)
	intruder := shared.another(t)
	intruder.with("X-Turnfold-User", victim.id).json("GET /api/events", "", 403)
	const unknownCall = `{"type":"approve","callId":"none","approved":true}`
	// Each listener is ended by something that it may hear, after the victim's turn.
	listeners := []struct {
		*caller
		ends  string
		hears []string
	}{
		{intruder, unknownCall, nil},
		{intruder.as(identity.Channel), unknownCall, nil},
		{victim.as(identity.Worker), `{"type":"fail","replyTo":"none"}`, nil},
		{victim.as(identity.Tool), `{"type":"turn","role":"tool","tool_call_id":"none"}`, nil},
		{victim.as(identity.Agent), unknownCall, []string{"delta"}},
		{victim, unknownCall, []string{"delta", "reply"}},
	}
	var streams []*reply
	for _, l := range listeners {
		streams = append(streams, l.open("GET /api/events", "", 200))
	}
	stream, _ := victim.ask("I am ayu@example.com")
	w := victim.window().write("Hello [EMAIL_1]! Welcome")
	stream.until(textDelta)
	w.finish("")
	stream.until("")
	for i, l := range listeners {
		l.command(l.ends)
		live := streams[i].until("rejected")
		equal(t, slices.Compact(live.each("type")), append(l.hears, "rejected"))
		if l.caller != victim {
			lacks(t, fmt.Sprint(live, l.with("Last-Event-ID", "0").open("GET /api/events", "", 200).until("rejected")), "ayu@example.com")
		}
	}
}

func TestAnAgentResumesWithRealValuesOnlyWhileAPersonHasTheSession(t *testing.T) {
	c := shared.user(t)
	agent := c.as(identity.Agent)
	heard := agent.open("GET /api/events", "", 200)
	c.converse("s", "Hi", "Hello")
	agent.command(`{"type":"handoff","sessionId":"s","to":"human"}`)
	c.command(turn("m2", "I am ayu@example.com"))
	contains(t, heard.until("message").joined("content"), "ayu@example.com")
	resume := func() *reply { return agent.with("Last-Event-ID", "0").open("GET /api/events", "", 200) }
	contains(t, resume().until("message").joined("content"), "ayu@example.com")

	agent.command(`{"type":"handoff","sessionId":"s","to":"bot"}`)
	heard.until("handoff")
	resumed := resume()
	equal(t, append(resumed.until("handoff"), resumed.until("handoff")...).each("type"), []string{"handoff", "handoff"})
}

func TestServicesActOnEveryInstance(t *testing.T) {
	c := shared.user(t)
	for instance := range shared.instances {
		stream, _ := c.ask("Hi")
		c.window()
		c.as(identity.Agent).on(instance).json("POST /api/chat/s/stop", "", 200)
		equal(t, stream.until("").last().text("response.status"), "cancelled")
		c.as(identity.Ops).on(instance).json("DELETE /v1/conversations/s", "", 200)
		c.json("GET /api/sessions/s", "", 404)
	}
}
