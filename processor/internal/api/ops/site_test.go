package ops_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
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
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/logtest"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
	"github.com/turnfold/turnfold/state"
)

const partitions = 2

// site is a running Turnfold with an operator and a client that may act in every role.
type site struct {
	t        *testing.T
	options  processor.Options
	service  *processor.Service
	log      logtest.Buffer
	signing  []byte
	sdk      *client.Client
	operator rpc.Caller
	// js has all rights, on an outside server only.
	js jetstream.JetStream
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func embedded(t *testing.T, config string) *site {
	return open(t, config, processor.Options{Listen: "127.0.0.1:0"})
}

// outside uses a server with no accounts, so that a test can damage the store and restart the processor.
func outside(t *testing.T, config string) *site {
	broker := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), NoSigs: true}))
	broker.Start()
	t.Cleanup(func() { broker.Shutdown(); broker.WaitForShutdown() })
	if !broker.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	s := open(t, config, processor.Options{NATS: broker.ClientURL()})
	s.js = must(jetstream.New(s.sdk.Conn()))
	return s
}

func open(t *testing.T, config string, options processor.Options) *site {
	s := &site{t: t, options: options}
	s.options.Dir, s.options.Log = t.TempDir(), zerolog.New(&s.log)
	s.options.Settings = must(settings.Parse("test.yaml", []byte(config)))
	s.options.Settings.Processor.Partitions, s.options.Settings.Processor.Fsync = partitions, false
	s.start()
	s.signing = must(keyfile.Signing(s.options.Dir))
	opsToken := s.token(identity.Ops)
	own := must(client.Connect(s.service.URL(), client.Options{Token: opsToken, SendTimeout: 5 * time.Minute}))
	s.operator = rpc.Caller{Conn: own.Conn(), Token: own.Token}
	s.sdk = own
	t.Cleanup(func() {
		own.Close()
		s.stop()
		if t.Failed() {
			t.Log(s.log.String())
		}
	})
	return s
}

func (s *site) start() { s.service = must(processor.Start(s.t.Context(), s.options)) }

func (s *site) stop() {
	if s.service != nil {
		check(s.service.Close())
		s.service = nil
	}
}

func (s *site) token(kind identity.Kind) string {
	return must(issuers.Mint(s.signing, issuers.Grant{Services: []identity.Kind{kind}}, time.Hour))
}

// do sends a command and returns the first of the user's events that it causes.
func (s *site) do(kind identity.Kind, user string, command events.Command) *events.Event {
	s.t.Helper()
	caused := make(chan *events.Event, 16)
	defer must(s.sdk.Listen(user, nil, func(e *events.Event) {
		if e.CauseID == command.ID && (e.Type != events.Reset || command.Type == events.CommandReset) {
			caused <- e
		}
	}))()
	check(s.sdk.WithToken(s.token(kind)).Send(s.t.Context(), user, command))
	select {
	case e := <-caused:
		return e
	case <-time.After(time.Minute):
		s.t.Fatalf("no event for %s of %s", command.Type, user)
		return nil
	}
}

func (s *site) say(user, session, text string) *events.Event {
	s.t.Helper()
	return s.do(identity.Channel, user, client.UserTurn(session, text))
}

func (s *site) answer(window *events.Event, text string, tools ...string) *events.Event {
	s.t.Helper()
	command := client.UserTurn(window.SessionID, text)
	command.Role, command.ReplyTo = events.RoleAssistant, window.CauseID
	for _, name := range tools {
		call := events.ToolCall{ID: "call-" + name}
		call.Function.Name, call.Function.Arguments = name, "{}"
		command.ToolCalls = append(command.ToolCalls, call)
	}
	return s.do(identity.Worker, window.UserID, command)
}

func (s *site) order(user, session string, t events.CommandType) *events.Event {
	s.t.Helper()
	return s.do(identity.Ops, user, events.Command{Type: t, ID: nats.NewInbox(), SessionID: session})
}

// crowd gives each of n users some turns, and returns when all are committed.
func (s *site) crowd(n, turns int) {
	channel := s.sdk.WithToken(s.token(identity.Channel))
	var stored sync.WaitGroup
	for i := range n * turns {
		stored.Add(1)
		turn := client.UserTurn("", fmt.Sprintf("Order ORD-%d has not come, write to me at person%d@example.com", i, i))
		check(channel.SendAsync(s.t.Context(), fmt.Sprint("user", i%n), turn, func(err error) { check(err); stored.Done() }))
	}
	stored.Wait()
	s.await("an empty inbox", func() bool {
		var lag uint64
		for _, p := range s.status().Partitions {
			lag += p.Lag
		}
		return lag == 0
	})
}

func (s *site) await(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("waited in vain for", what)
		}
	}
}

func collect[Request, Item, Result any](s *site, verb rpc.Verb[Request, Item, Result], request Request) (items []Item, result Result) {
	s.t.Helper()
	result, err := verb.Call(s.t.Context(), s.operator, request, func(item Item) error {
		items = append(items, item)
		return nil
	})
	if err != nil {
		s.t.Fatal(verb, err)
	}
	return items, result
}

func (s *site) status() ops.Status {
	_, status := collect(s, ops.GetStatus, ops.StatusRequest{})
	return status
}

func (s *site) quarantined() (count int) {
	for _, p := range s.status().Partitions {
		count += *p.Quarantined
	}
	return count
}

func (s *site) show(user, session string) state.SessionView {
	s.t.Helper()
	views, _ := collect(s, ops.ShowSession, ops.SessionRequest{User: user, Session: session})
	return views[0]
}

func (s *site) export(r ops.ExportRequest) string {
	s.t.Helper()
	var out strings.Builder
	if _, err := ops.Export(s.t.Context(), s.operator, r, &out); err != nil || !jsontext.Value(out.String()).IsValid() {
		s.t.Fatalf("export: %v\n%s", err, &out)
	}
	return out.String()
}

// held is the part of an export that shows the user's state.
func (s *site) held(user string) string {
	s.t.Helper()
	_, text, _ := strings.Cut(s.export(ops.ExportRequest{User: user}), `"userId"`)
	text, _, _ = strings.Cut(text, `"journal"`)
	return text
}

func (s *site) replay(sel replay.Selection) (replayed []*events.Event, text string) {
	s.t.Helper()
	bodies, _ := collect(s, ops.Replay, ops.ReplayRequest{Selection: sel})
	var all strings.Builder
	for _, body := range bodies {
		replayed = append(replayed, must(events.DecodeEvent(body)))
		all.Write(body)
	}
	return replayed, all.String()
}

func (s *site) wantVerified() replay.Tally {
	s.t.Helper()
	findings, tally := collect(s, ops.Verify, ops.ReplayRequest{})
	if len(findings) > 0 || tally.Entries == 0 || tally.Differences+tally.Unreadable > 0 {
		s.t.Errorf("verify: %+v %+v", tally, findings)
	}
	return tally
}

func (s *site) wantText(what, text string, has []string, lacks ...string) {
	s.t.Helper()
	for _, part := range has {
		if !strings.Contains(text, part) {
			s.t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
	for _, part := range lacks {
		if strings.Contains(text, part) {
			s.t.Errorf("%s has %q:\n%s", what, part, text)
		}
	}
}

func (s *site) wantError(err error, part string) {
	s.t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		s.t.Errorf("got error %v, want one with %q", err, part)
	}
}
