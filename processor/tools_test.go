package processor

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

func TestEachCallReachesOneRunnerThroughReloads(t *testing.T) {
	t.Parallel()
	orders, base := newShop(t, "orders", "find", "unlisted"), allowing("find, mine")
	c := startToolChat(t, instanceOptions(t, base))
	c.rewrite(base + "mcpServers: {orders: {url: " + orders.url + "}}")
	orPanic(c.Reload(t.Context()))
	c.await("the reload has brought the schema", func() bool { return c.Settings().Tools["find"].Parameters != nil })
	offered := c.say("tools?")
	wantIn(t, offered, `"about find"`, `"order":{"type":"string"}`)
	wantNotIn(t, offered, "unlisted")
	wantIn(t, c.say("find"), `orders ran find {"order":"A1"}`, "turnfold/userId:ayu", "turnfold/role:user", "turnfold/dataScope:own", "turnfold/idempotencyKey:")
	orders.forgetSessions()
	wantIn(t, c.say("find"), "orders ran find")

	// Nobody has read the standard consumer so far, and it must not give out those two calls again.
	c.rewrite(base)
	orPanic(c.Reload(t.Context()))
	own := c.runOwnTools()
	wantIn(t, c.say("find"), "my own runner ran find")

	c.rewrite(base + "mcpServers: {orders: {url: " + orders.url + "}}")
	orPanic(c.Reload(t.Context()))
	wantIn(t, c.say("find"), "orders ran find")
	wantIn(t, c.say("mine"), "my own runner ran mine")
	if own.Load() != 2 || orders.calls.Load() != 3 {
		t.Errorf("the own runner got %d calls and the server %d, want 2 and 3", own.Load(), orders.calls.Load())
	}
}

func TestAServerHarmsOnlyItsOwnTools(t *testing.T) {
	t.Parallel()
	orders, other := newShop(t, "orders", "find"), newShop(t, "another", "remember", "dropped")
	other.offer("broken", "", `{"type":"object","properties":{"a":{"$ref":"#/nowhere"}}}`)
	other.offer("huge", strings.Repeat("many words ", 5000), orderSchema)
	stuck, release := make(chan struct{}, 100), make(chan struct{})
	other.AddTool(&mcp.Tool{Name: "slow", InputSchema: map[string]any{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		stuck <- struct{}{}
		<-release
		return mcpText("at last"), nil
	})
	options := instanceOptions(t, allowing("find, remember, broken, huge, slow, dropped, mine")+
		"tools: {mine: {parameters: {type: object}}}\nmcpServers: {orders: {url: "+orders.url+"}, another: {url: "+other.url+"}}")
	c := startToolChat(t, options)
	offered := c.say("tools?")
	wantIn(t, offered, "about find", "about dropped", "Keep a lasting fact")
	wantNotIn(t, offered, "broken", "huge", "about remember")
	wantIn(t, c.log.String(), "tools.broken: ", "tools.huge: ", "raise maxTokens", "tools.remember: the built-in tool is used")

	for n := range 70 {
		orPanic(0, c.channel.Send(t.Context(), fmt.Sprint("user", n), client.UserTurn("", "slow")))
	}
	c.await("every slot of the slow tool is taken", func() bool { return len(stuck) == 64 })
	wantIn(t, c.say("find"), "orders ran find")
	close(release)

	other.offer("find", "a rival", orderSchema)
	other.offer("mine", "a rival", orderSchema)
	other.RemoveTools("dropped")
	c.await("the dropped tool is withdrawn", func() bool { return strings.Contains(c.log.String(), "tools.dropped: ") })
	c.await("the model is not offered it", func() bool { return !strings.Contains(c.say("tools?"), "dropped") })
	c.runOwnTools()
	wantIn(t, c.say("find"), "orders ran find")
	wantIn(t, c.say("mine"), "my own runner ran mine")

	c.stopWorker()
	orPanic(0, c.Close())
	other.down.Store(true)
	orders.down.Store(true)
	c = startToolChat(t, options)
	wantIn(t, c.say("tools?"), "about find")
	wantIn(t, c.say("find"), "The call was not run")
	orders.down.Store(false)
	wantIn(t, c.say("find"), "orders ran find")
}

func TestAChildGetsNoSecretsAndIsStartedAgain(t *testing.T) {
	t.Setenv("TURNFOLD_TOKEN", "secret-token")
	t.Setenv("OPENAI_API_KEY", "secret-key")
	t.Setenv("SHOP_KEY", "passed")
	c := startToolChat(t, instanceOptions(t, allowing("environment, die")+
		fmt.Sprintf("mcpServers: {child: {command: [%q, -test.run=^TestMCPChild$], env: {MCP_CHILD: 'yes'}, passEnv: [SHOP_KEY]}}", orPanic(os.Executable()))))
	wantIn(t, c.say("die"), "may or may not have taken effect")
	environment := c.say("environment")
	wantIn(t, environment, "SHOP_KEY=passed", "PATH=")
	wantNotIn(t, environment, "secret-")
}

func TestEndpointsGetSignedCallsAndRepeatsOnlyWhereSafe(t *testing.T) {
	t.Parallel()
	var secret atomic.Pointer[[]byte]
	var calls atomic.Int32
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, first := orPanic(io.ReadAll(r.Body)), calls.Add(1) == 1
		mac := hmac.New(sha256.New, *secret.Load())
		_, _ = fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), body)
		switch {
		case r.Header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)):
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/drops":
			panic(http.ErrAbortHandler)
		case r.URL.Path == "/fails" && first:
			w.WriteHeader(http.StatusInternalServerError)
		case r.URL.Path == "/busy" && first:
			w.WriteHeader(http.StatusTooManyRequests)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		case r.URL.Path == "/missing":
			http.Error(w, "no such order", http.StatusNotFound)
		case r.URL.Path == "/slow":
			<-r.Context().Done()
		default:
			_, _ = w.Write(body)
		}
	}))
	defer web.Close()
	c := startToolChat(t, instanceOptions(t, allowing("forget, drops, fails, retried, busy, moved, missing, slow")+strings.ReplaceAll(`tools:
  forget: {url: "@/"}
  drops: {url: "@/drops"}
  fails: {url: "@/fails"}
  retried: {url: "@/fails", idempotent: true}
  busy: {url: "@/busy"}
  moved: {url: "@/moved"}
  missing: {url: "@/missing"}
  slow: {url: "@/slow", timeoutSeconds: 1}`, "@", web.URL)))
	secret.Store(new(orPanic(base64.StdEncoding.DecodeString(strings.TrimPrefix(orPanic(ToolSecret(c.keys.Signing, web.URL)), "whsec_")))))
	for _, want := range []struct {
		tool, result string
		calls        int32
	}{
		{"forget", `"name":"forget","arguments":{"order":"A1"},"userId":"ayu","role":"user","dataScope":"own"`, 1},
		{"drops", "may or may not", 1},
		{"fails", "status 500. The call may or may not", 1},
		{"retried", "idempotencyKey", 2},
		{"busy", "idempotencyKey", 2},
		{"moved", "status 307", 1},
		{"missing", "no such order", 1},
		{"slow", "did not answer in time", 1},
	} {
		calls.Store(0)
		wantIn(t, c.say(want.tool), want.result)
		if calls.Load() != want.calls {
			t.Errorf("%s was called %d times, want %d", want.tool, calls.Load(), want.calls)
		}
	}
}

func TestARunnerApartRepeatsNoRedeliveredCall(t *testing.T) {
	t.Parallel()
	orders := newShop(t, "orders", "refund", "find")
	config := "tools: {find: {idempotent: true}}\nmcpServers: {orders: {url: " + orders.url + "}}"
	c := startToolChat(t, instanceOptions(t, allowing("refund, find")))
	stop := c.runApart(config)
	wantIn(t, c.say("tools?"), "about refund")
	wantIn(t, c.say("refund"), "orders ran refund")

	sdk := c.outsider(events.PartyTool)
	for tool, want := range map[string]string{"refund": "may or may not have taken effect", "find": "orders ran find"} {
		stop()
		result := make(chan string)
		go func() { result <- c.say(tool) }()
		// This stands for a runner that takes the call and dies.
		consumer := orPanic(orPanic(client.JetStream(sdk.Conn())).Consumer(t.Context(), "TURNFOLD_OUT", "tools-run-"+tool))
		orPanic(0, orPanic(consumer.Next()).NakWithDelay(time.Millisecond))
		stop = c.runApart(config)
		wantIn(t, <-result, want)
	}
	if orders.calls.Load() != 2 {
		t.Errorf("the server got %d calls, want 2", orders.calls.Load())
	}

	stop()
	wantIn(t, fmt.Sprint(RetireToolRunner(t.Context(), sdk.WithToken(c.channel.Token()), "", "apart")), "lacks the scope turnfold:tool")
	orPanic(0, RetireToolRunner(t.Context(), sdk, "", "apart"))
	own := c.runOwnTools()
	wantIn(t, c.say("refund"), "my own runner ran refund")
	if own.Load() != 1 {
		t.Errorf("the own runner got %d calls, want 1", own.Load())
	}
}

func TestInstancesShareTheToolsThatOneOfThemLearns(t *testing.T) {
	t.Parallel()
	orders := newShop(t, "orders", "find")
	plain := instanceOptions(t, allowing("find"))
	plain.NATS = startNATS(t, "jetstream {}").ClientURL()
	first := startToolChat(t, plain)
	withServer := instanceOptions(t, allowing("find")+"mcpServers: {orders: {url: "+orders.url+"}}")
	withServer.NATS, withServer.Dir = plain.NATS, plain.Dir
	second := startInstance(t, withServer)

	// The instance with the older file must not take the tool from the built-in runner.
	orPanic(first.Reload(t.Context()))
	wantIn(t, first.say("find"), "orders ran find")

	// It cannot reach the server, and learns the schema from the other instance.
	first.rewrite(allowing("find") + "mcpServers: {orders: {command: [no-such-program]}}")
	orPanic(first.Reload(t.Context()))
	orders.offer("find", "reworded", orderSchema)
	first.await("both have the new description", func() bool {
		return first.Settings().Tools["find"].Description == "reworded" && second.Settings().Tools["find"].Description == "reworded"
	})
	wantIn(t, first.log.String(), "no-such-program")
}
