package processor

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/nats-io/nuid"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
)

const orderSchema = `{"type":"object","properties":{"order":{"type":"string","pattern":"^(?!x)"}}}`

// shop is an MCP server whose tools answer with its name and what they were given.
type shop struct {
	*mcp.Server
	name, url string
	calls     atomic.Int32
	down      atomic.Bool
	handler   atomic.Pointer[mcp.StreamableHTTPHandler]
}

func newShop(t *testing.T, name string, tools ...string) *shop {
	s := &shop{Server: mcp.NewServer(&mcp.Implementation{Name: name}, nil), name: name}
	for _, tool := range tools {
		s.offer(tool, "about "+tool, orderSchema)
	}
	s.forgetSessions()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		s.handler.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(func() { web.CloseClientConnections(); web.Close() })
	s.url = web.URL
	return s
}

func (s *shop) forgetSessions() {
	s.handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.Server }, nil))
}

func (s *shop) offer(name, description, schema string) {
	s.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: orPanic(decodeAny(schema))}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		s.calls.Add(1)
		return mcpText(fmt.Sprintf("%s ran %s %s %v", s.name, name, r.Params.Arguments, r.Params.Meta)), nil
	})
}

func decodeAny(text string) (value any, err error) {
	err = json.Unmarshal([]byte(text), &value)
	return value, err
}

func mcpText(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// TestMCPChild is the server that another test starts as a child process.
func TestMCPChild(t *testing.T) {
	if os.Getenv("MCP_CHILD") == "" {
		t.Skip("only runs as a child process")
	}
	server, schema := mcp.NewServer(&mcp.Implementation{Name: "child"}, nil), map[string]any{"type": "object"}
	server.AddTool(&mcp.Tool{Name: "environment", InputSchema: schema}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcpText(strings.Join(os.Environ(), " ")), nil
	})
	server.AddTool(&mcp.Tool{Name: "die", InputSchema: schema}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		os.Exit(1)
		return nil, nil
	})
	_ = server.Run(t.Context(), &mcp.StdioTransport{})
}

// toolChat is an instance whose model calls the tool that the user names, and then repeats its result.
type toolChat struct {
	*testInstance
	channel    *client.Client
	stopWorker func()
}

func startToolChat(t *testing.T, options Options) *toolChat {
	i := startInstance(t, options)
	stopWorker := i.work(func(_ context.Context, e *events.Event) (client.Answer, error) {
		var request struct {
			Tools    jsontext.Value                   `json:"tools"`
			Messages []struct{ Role, Content string } `json:"messages"`
		}
		orPanic(0, json.Unmarshal(e.Request, &request, json.MatchCaseInsensitiveNames(true)))
		switch last := request.Messages[len(request.Messages)-1]; {
		case last.Role == "tool":
			return client.Answer{Text: last.Content}, nil
		case last.Content == "tools?":
			return client.Answer{Text: "offered: " + string(request.Tools)}, nil
		default:
			var calls events.ToolCalls
			orPanic(0, json.Unmarshal(fmt.Appendf(nil, `[{"id":"c1","type":"function","function":{"name":%q,"arguments":"{\"order\":\"A1\"}"}}]`, last.Content), &calls))
			return client.Answer{ToolCalls: calls}, nil
		}
	})
	return &toolChat{i, i.outsider(events.PartyChannel), stopWorker}
}

func (c *toolChat) say(text string) string {
	c.t.Helper()
	return c.ask(c.channel, "ayu", client.UserTurn(nuid.Next(), text))
}

func (c *toolChat) inBackground(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); err != nil && ctx.Err() == nil {
			c.t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	c.t.Cleanup(stop)
	return stop
}

// runOwnTools is an operator's own tool runner. It counts the calls that it gets.
func (c *toolChat) runOwnTools() *atomic.Int32 {
	sdk, calls := c.outsider(events.PartyTool), &atomic.Int32{}
	c.inBackground(func(ctx context.Context) error {
		return sdk.RunTools(ctx, client.ConsumeOptions{}, func(_ context.Context, e *events.Event) (string, error) {
			calls.Add(1)
			return "my own runner ran " + e.Name, nil
		})
	})
	return calls
}

// runApart runs the built-in runner as "turnfold tools" does.
func (c *toolChat) runApart(config string) (stop func()) {
	sdk := c.outsider(events.PartyTool)
	runner := orPanic(NewToolRunner(ToolRunnerOptions{Name: "apart"}, orPanic(settings.Parse("tools.yaml", []byte(config)))))
	stop = c.inBackground(func(ctx context.Context) error { return runner.Run(ctx, sdk, ToolReporter(sdk, "")) })
	c.await("the runner has reported", func() bool { return len(runner.Unlisted()) == 0 })
	return stop
}

func allowing(tools string) string {
	return "processor: {partitions: 1, fsync: false}\nprivacy: {redaction: 'off'}\npersonas: {default: {allowedTools: [" + tools + "]}}\n"
}

func wantNotIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in: %.2000s", part, text)
		}
	}
}
