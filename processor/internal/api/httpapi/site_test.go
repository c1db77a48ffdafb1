package httpapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
)

const patience = time.Minute

const config = `
processor: {partitions: 4, inboxMegabytes: 64}
api: {allowedOrigins: ["https://Shop.example/"], streamsPerUser: 8}
personas:
  shop: {systemPrompt: You sell bicycles., allowedTools: [find, refund, discount, handoff_to_human]}
  billing: {systemPrompt: You explain invoices.}
defaultPersona: shop
roles:
  member: {persona: shop, requestTypes: {invoices: billing}}
tools:
  refund: {approval: user}
  discount: {approval: agent}
`

// site is a NATS server with some instances. The tests play its worker.
type site struct {
	dir       string
	settings  *settings.Settings
	keys      *keyfile.Keys
	nats      *server.Server
	conn      *nats.Conn
	client    *client.Client
	instances []*instance
	pulling   jetstream.ConsumeContext
	// keepsWindows leaves them unacknowledged, as a worker does until it has answered.
	keepsWindows bool
	// windows holds a channel for each user.
	windows sync.Map
}

// instance can lose its connections all at once, which to the others is its death.
type instance struct {
	*processor.Service
	mu    sync.Mutex
	conns []net.Conn
	dead  bool
}

func (i *instance) Dial(network, address string) (net.Conn, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.dead {
		return nil, net.ErrClosed
	}
	conn, err := net.Dial(network, address)
	if err == nil {
		i.conns = append(i.conns, conn)
	}
	return conn, err
}

func (i *instance) sever(dead bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.dead = dead
	for _, conn := range i.conns {
		_ = conn.Close()
	}
}

// shared has two instances, so that about half of all users are served away from their owner.
var shared *site

func TestMain(m *testing.M) {
	shared = startSite(config, 2)
	shared.work()
	code := m.Run()
	shared.close()
	os.Exit(code)
}

func startSite(config string, instances int) *site {
	s := &site{dir: must(os.MkdirTemp("", "turnfold-http")), settings: must(settings.Parse("test.yaml", []byte(config)))}
	s.nats = must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: s.dir, NoSigs: true}))
	s.nats.Start()
	if !s.nats.ReadyForConnections(patience) {
		panic("NATS did not start")
	}
	for range instances {
		i := &instance{}
		i.Service = must(processor.Start(context.Background(), processor.Options{
			Dir: s.dir, NATS: s.nats.ClientURL(), NATSOptions: []nats.Option{nats.SetCustomDialer(i)}, Settings: s.settings,
			API: processor.APIOptions{Address: "127.0.0.1:0"}, Log: zerolog.Nop(),
		}))
		s.instances = append(s.instances, i)
	}
	// The built-in worker shares the processor's prefix.
	s.keys, s.conn = must(keyfile.Open(s.dir)), must(nats.Connect(s.nats.ClientURL(), nats.CustomInboxPrefix("_TURNFOLD")))
	s.client = client.New(s.conn, client.Options{Token: s.serviceToken(identity.Worker, identity.Tool)})
	return s
}

func (s *site) close() {
	if s.pulling != nil {
		s.pulling.Stop()
	}
	var closing sync.WaitGroup
	for _, i := range s.instances {
		closing.Go(func() { _ = i.Close() })
	}
	closing.Wait()
	s.client.Close()
	s.conn.Close()
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
	check(os.RemoveAll(s.dir))
}

// work hands each window to the test that has its user.
func (s *site) work() {
	workers := must(must(jetstream.New(s.conn)).Consumer(context.Background(), "TURNFOLD_OUT", events.WorkersConsumer))
	s.pulling = must(workers.Consume(func(m jetstream.Msg) {
		if !s.keepsWindows {
			_ = m.Ack()
		}
		e := must(events.DecodeEvent(m.Data()))
		s.windowsOf(e.UserID) <- e
	}))
}

func (s *site) windowsOf(user string) chan *events.Event {
	windows, _ := s.windows.LoadOrStore(user, make(chan *events.Event, 1000))
	return windows.(chan *events.Event)
}

func (s *site) mint(grant issuers.Grant, life time.Duration) string {
	return must(issuers.Mint(s.keys.Signing, grant, life))
}

func (s *site) serviceToken(kinds ...identity.Kind) string {
	return s.mint(issuers.Grant{Services: kinds}, time.Hour)
}

var users atomic.Int64

// user starts a parallel test as a new user, whose id needs escaping in a subject.
func (s *site) user(t *testing.T) *caller {
	t.Parallel()
	return s.another(t)
}

func (s *site) another(t *testing.T) *caller {
	id := fmt.Sprint("shop|ayu.", users.Add(1))
	return &caller{t: t, site: s, id: id, url: s.instances[0].APIURL(), token: s.mint(issuers.Grant{User: id}, time.Hour)}
}

// window is one that the test answers by hand.
type window struct {
	*events.Event
	site           *site
	attempt, index int
	text           strings.Builder
}

func (c *caller) window() *window {
	c.t.Helper()
	select {
	case e := <-c.site.windowsOf(c.id):
		return &window{Event: e, site: c.site, attempt: 1}
	case <-time.After(patience):
		c.t.Fatal("no window came")
		return nil
	}
}

func (w *window) chunkMessage(token string, chunk events.Chunk) *nats.Msg {
	chunk.SessionID, chunk.ReplyTo = w.SessionID, w.CauseID
	return &nats.Msg{
		Subject: events.DefaultNamespace.Chunks(w.UserID), Data: must(json.Marshal(chunk)),
		Header: nats.Header{events.AuthorizationHeader: {events.BearerPrefix + token}},
	}
}

func (w *window) write(texts ...string) *window {
	for _, text := range texts {
		check(w.site.conn.PublishMsg(w.chunkMessage(w.site.client.Token(), events.Chunk{Attempt: w.attempt, Index: w.index, Text: text})))
		w.index++
		w.text.WriteString(text)
	}
	return w
}

func (w *window) retry() *window {
	w.attempt, w.index = w.attempt+1, 0
	w.text.Reset()
	return w
}

func (w *window) awaited() bool {
	var status events.ChunkStatus
	check(json.Unmarshal(must(w.site.conn.RequestMsg(w.chunkMessage(w.site.client.Token(), events.Chunk{}), patience)).Data, &status))
	return status.Awaited
}

func (w *window) send(c events.Command) {
	c.SessionID = w.SessionID
	check(w.site.client.Send(context.Background(), w.UserID, c))
}

// finish answers with what was written and the rest, and calls some tools.
func (w *window) finish(rest string, tools ...string) {
	answer := events.Command{
		Type: events.CommandTurn, Role: events.RoleAssistant, ReplyTo: w.CauseID, Content: events.Text(w.text.String() + rest),
		FinishReason: "stop", Usage: events.Usage{PromptTokens: 7, CompletionTokens: 3},
	}
	for i, name := range tools {
		answer.ToolCalls = append(answer.ToolCalls, events.ToolCall{
			ID: fmt.Sprint("call", i), Function: events.FunctionCall{Name: name, Arguments: fmt.Sprintf(`{"reason":"order %d"}`, i)},
		})
	}
	w.send(answer)
}

func (w *window) result(callID string) {
	w.send(events.Command{Type: events.CommandTurn, Role: events.RoleTool, ToolCallID: callID, Content: events.Text("internal tool output")})
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
