package httpapi_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/api/console"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
)

const hello = `{"type":"turn","role":"user","content":"hello"}`

func TestTheConsolesRoutesTakeOnlyTheirScopes(t *testing.T) {
	c := shared.user(t)
	c.converse("s", "hello", "hi")
	everyone := append([]identity.Kind{identity.User}, events.Services[:]...)
	staff, operators := []identity.Kind{identity.Agent, identity.Ops}, []identity.Kind{identity.Ops}
	for route, allowed := range map[string][]identity.Kind{
		"GET /api/me": everyone, "GET /api/inbox": staff, "GET /api/watch": staff,
		"GET /api/user":              {identity.User, identity.Channel, identity.Agent, identity.Ops},
		"GET /api/sessions/s/window": operators, "GET /api/user/export": operators, "POST /api/playground/commands": operators,
		"GET /api/activity": operators, "GET /api/status": operators, "GET /api/doctor": operators, "GET /api/settings": operators,
	} {
		c.withToken("").open(route, hello, http.StatusUnauthorized)
		c.withToken(shared.mint(issuers.Grant{Services: staff}, -time.Hour)).open(route, hello, http.StatusUnauthorized)
		for _, kind := range everyone {
			as, want := c, http.StatusOK
			if kind != identity.User {
				as = c.as(kind)
			}
			if strings.HasPrefix(route, "POST") {
				as, want = as.withToken(as.token), http.StatusAccepted
				as.headers = []string{"X-Turnfold-User", identity.PlaygroundPrefix + c.id}
			}
			if !slices.Contains(allowed, kind) {
				want = http.StatusForbidden
			}
			as.open(route, hello, want).drop()
		}
	}
	shared.another(t).with("X-Turnfold-User", c.id).open("GET /api/user", "", http.StatusForbidden)
}

func TestTheConsoleIsServedUnderItsPolicy(t *testing.T) {
	c := shared.user(t).withToken("")
	for path, mediaType := range map[string]string{"/console": "text/html", "/console/": "text/html", "/console/main.js": "text/javascript"} {
		r := c.open("GET "+path, "", http.StatusOK)
		contains(t, r.Header.Get("Content-Type"), mediaType)
		contains(t, r.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
		lacks(t, r.Header.Get("Content-Security-Policy"), "unsafe", "http")
	}
	c.open("GET /console/tsconfig.json", "", http.StatusNotFound)
	c.open("GET /console/..%2Fassets.go", "", http.StatusNotFound)
}

func TestACodeSignsInOnceOnAnyInstance(t *testing.T) {
	c := shared.user(t).withToken("")
	token := shared.mint(issuers.Grant{Services: []identity.Kind{identity.Agent}, Subject: "sari"}, time.Hour)
	conn := must(nats.Connect(shared.nats.ClientURL()))
	defer conn.Close()
	issue := func(as identity.Kind) (ops.Code, error) {
		caller := rpc.Caller{Conn: conn, Token: func() string { return shared.serviceToken(as) }}
		return ops.IssueCode.Call(t.Context(), caller, ops.CodeRequest{Token: token}, nil)
	}
	if _, err := issue(identity.Agent); err == nil {
		t.Error("an agent got a code")
	}
	body := fmt.Sprintf(`{"code":%q}`, must(issue(identity.Ops)).Code)
	var signedIn atomic.Int32
	var racers sync.WaitGroup
	for i := range 8 {
		racers.Go(func() {
			switch r := must(c.on(i%2).try("POST /api/sign-in", body)); {
			case r.StatusCode == http.StatusOK && parse(r.body()).text("token") == token:
				signedIn.Add(1)
			case r.StatusCode != http.StatusUnauthorized:
				t.Errorf("a repeat gave %d", r.StatusCode)
			}
		})
	}
	racers.Wait()
	equal(t, signedIn.Load(), 1)
	c.open("POST /api/sign-in", `{"code":"made up"}`, http.StatusUnauthorized)
	c.open("POST /api/sign-in", `[]`, http.StatusBadRequest)
	contains(t, c.withToken(token).json("GET /api/me", "", http.StatusOK).String(), `"subject":"sari"`, `"scopes":["agent"]`)
}

func TestACodeExpires(t *testing.T) {
	env, now := shared.instances[0].Queries().Env, time.Now()
	codes := console.Codes{Meta: env.Streams.Meta, Ring: env.Ring, Now: func() time.Time { return now }}
	early, late := must(codes.Issue(t.Context(), "a token")), must(codes.Issue(t.Context(), "a token"))
	now = now.Add(console.CodeLife)
	equal(t, must(codes.Redeem(t.Context(), early)), "a token")
	now = now.Add(time.Second)
	if _, err := codes.Redeem(t.Context(), late); !errors.Is(err, console.ErrBadCode) {
		t.Errorf("a late code gave %v", err)
	}
}

// turn has one exchange under a turn's id, and returns the window that the model got.
func (c *caller) turn(id, question, answer string) *window {
	c.t.Helper()
	changes := c.as(identity.Ops).open("GET /api/events?types=reply", "", http.StatusOK)
	defer changes.drop()
	c.command(fmt.Sprintf(`{"type":"turn","id":%q,"sessionId":"s","role":"user","content":%q}`, id, question))
	w := c.window()
	w.finish(answer)
	changes.until("reply")
	return w
}

func TestAWindowIsExactFromTheOutputAndFromTheJournalUntilItIsForgotten(t *testing.T) {
	c := shared.user(t)
	first := c.turn("m1", "I am ayu@example.com", "Noted.")
	c.turn("m2", "I take metformin.", "I see.")
	third := c.turn("m3", "Which bicycle suits me?", "A light one.")
	operator := c.as(identity.Ops)
	inspect := func(query string, status int) value {
		return operator.json("GET /api/sessions/s/window?"+query, "", status)
	}

	stored := inspect("causeId=m3", http.StatusOK)
	equal(t, stored.at("event.request").String(), parse(string(third.Request)).String())
	contains(t, stored.String(), `"rebuilt":false`, `"prompt_tokens":7`, "[EMAIL_1]")
	lacks(t, stored.String(), "ayu@example.com")

	output := must(must(jetstream.New(shared.conn)).Stream(t.Context(), "TURNFOLD_OUT"))
	expireWindows := func() {
		check(output.Purge(t.Context(), jetstream.WithPurgeSubject(events.DefaultNamespace.OutFilter(events.Window, "", c.id))))
	}
	expireWindows()
	rebuilt := operator.on(1).json("GET /api/sessions/s/window?causeId=m3", "", http.StatusOK)
	equal(t, rebuilt.at("event").String(), stored.at("event").String())
	contains(t, rebuilt.String(), `"rebuilt":true`, `"exact":true`)
	equal(t, inspect("until="+url.QueryEscape(first.Time.Format(time.RFC3339Nano)), http.StatusOK).text("event.causeId"), "m1")
	equal(t, inspect("turnId=m2", http.StatusOK).text("event.causeId"), "m2")
	inspect("causeId=none", http.StatusNotFound)
	inspect("until=noon", http.StatusBadRequest)

	c.turn("m4", "And a helmet?", "Yes.")
	changes := operator.open("GET /api/events?types=forgotten,erased", "", http.StatusOK)
	c.command(`{"type":"forget","sessionId":"s","turnId":"m2"}`)
	changes.until("forgotten")
	for _, query := range []string{"causeId=m2", "causeId=m3", "causeId=m4", ""} {
		lacks(t, inspect(query, http.StatusGone).String(), "metformin")
	}
	inspect("causeId=m1", http.StatusOK)
	c.turn("m5", "Thanks.", "You are welcome.")
	expireWindows()
	later := inspect("causeId=m5", http.StatusOK).String()
	contains(t, later, `"rebuilt":true`, `"exact":true`)
	lacks(t, later, "metformin")

	c.command(`{"type":"erase"}`)
	changes.until("erased")
	inspect("causeId=m1", http.StatusNotFound)
}

func TestAWatcherHearsNoRealValueAndNoOtherUser(t *testing.T) {
	c := shared.user(t)
	watching := c.as(identity.Agent).on(1).open("GET /api/watch", "", http.StatusOK)
	shared.another(t).converse("elsewhere", "hello", "hi")
	c.command(`{"type":"turn","id":"m1","sessionId":"s","role":"user","content":"I am ayu@example.com"}`)
	w := c.window().write("I will write to [EMAIL_1]. ", "Soon")
	heard := watching.until("delta")
	w.finish(".")
	heard = append(heard, watching.until("reply")...)
	all := fmt.Sprint(heard)
	contains(t, all, `"type":"window"`, `"causeId":"m1"`, "[EMAIL_1]")
	lacks(t, all, "ayu@example.com", "elsewhere", "bicycles")
}

func TestTheInboxIsTheSameOnEveryInstance(t *testing.T) {
	c := shared.user(t)
	c.turn("m1", "I am ayu@example.com", "Noted.")
	agent := c.as(identity.Agent)
	watching := agent.open("GET /api/watch", "", http.StatusOK)
	stored := agent.open("GET /api/events", "", http.StatusOK)
	c.as(identity.Channel).command(`{"type":"handoff","sessionId":"s","to":"human"}`)
	stored.until("handoff")
	watching.until("inbox")
	for instance := range shared.instances {
		lines := agent.on(instance).json("GET /api/inbox?search="+url.QueryEscape(c.id), "", http.StatusOK).list("data")
		at := slices.Index(lines.each("userId"), c.id)
		if at < 0 {
			t.Fatalf("instance %d lists %v", instance, lines)
		}
		contains(t, lines[at].String(), `"state":"waiting"`, "[EMAIL_1]")
	}
}

func TestThePlaygroundTakesAnyRoleAndReachesNoChannel(t *testing.T) {
	c := shared.user(t)
	c.as(identity.Ops).open("POST /api/playground/commands", hello, http.StatusForbidden)

	c.id = identity.PlaygroundPrefix + c.id
	operator := c.as(identity.Ops)
	operator.open("POST /api/playground/commands?role=member&locale=en",
		`{"type":"turn","role":"user","content":"hello","channel":"default","requestType":"invoices"}`, http.StatusAccepted)
	w := c.window()
	equal(t, []string{w.Channel, w.Persona}, []string{events.APIChannel, "billing"})
	operator.open("POST /api/playground/commands", `{"type":"turn","role":"assistant","content":"as the model"}`, http.StatusForbidden)
	c.as(identity.Channel).open("POST /api/commands", hello, http.StatusForbidden)
	c.as(identity.Worker).open("POST /api/commands", `{"type":"turn","role":"assistant","content":"hi","channel":"default"}`, http.StatusForbidden)
}

func TestAnExportHasRealValuesOnlyOnRequest(t *testing.T) {
	c := shared.user(t)
	c.turn("m1", "I am ayu@example.com", "Noted.")
	lacks(t, c.as(identity.Ops).json("GET /api/user/export", "", http.StatusOK).String(), "ayu@example.com")
	contains(t, c.as(identity.Ops).json("GET /api/user/export?values=real", "", http.StatusOK).String(), "ayu@example.com")
}
