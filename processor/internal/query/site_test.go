package query_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nuid"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/logtest"
	"github.com/turnfold/turnfold/processor/internal/query"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
)

const gated = `{personas: {user: {allowedTools: [refund]}}, tools: {refund: {approval: agent}}}`

var ayu = &identity.Principal{Kinds: identity.KindsOf(identity.User), UserID: "ayu"}

func service(kind identity.Kind) *identity.Principal {
	return &identity.Principal{Kinds: identity.KindsOf(kind), Subject: kind.String()}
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

// site is some instances on one NATS server.
type site struct {
	t        *testing.T
	options  processor.Options
	services []*processor.Service
	log      logtest.Buffer
	sdk      *client.Client
}

func newSite(t *testing.T, config string, instances int) *site {
	broker := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), NoSigs: true}))
	broker.Start()
	t.Cleanup(func() { broker.Shutdown(); broker.WaitForShutdown() })
	if !broker.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	s := &site{t: t, services: make([]*processor.Service, instances)}
	s.options = processor.Options{NATS: broker.ClientURL(), Dir: t.TempDir(), Log: zerolog.New(&s.log), Settings: must(settings.Parse("test.yaml", []byte(config)))}
	s.options.Settings.Processor.Partitions, s.options.Settings.Processor.Fsync = 2, false
	s.start()
	s.sdk = must(client.Connect(broker.ClientURL(), client.Options{}))
	t.Cleanup(func() {
		s.sdk.Close()
		s.stop()
	})
	return s
}

func (s *site) start() {
	for i := range s.services {
		s.services[i] = must(processor.Start(s.t.Context(), s.options))
	}
}

func (s *site) stop() {
	for _, instance := range s.services {
		check(instance.Close())
	}
}

func (s *site) restart() {
	s.stop()
	s.start()
}

func (s *site) instances() (queries []*query.Service) {
	for _, instance := range s.services {
		queries = append(queries, instance.Queries())
	}
	return queries
}

// do sends a command, which must be accepted, and returns the first event that it causes.
func (s *site) do(kind identity.Kind, user string, command events.Command) *events.Event {
	s.t.Helper()
	command.ID = nuid.Next()
	caused := make(chan *events.Event, 16)
	defer must(s.sdk.Listen(user, nil, func(e *events.Event) {
		if e.CauseID == command.ID && e.Type != events.Reset {
			caused <- e
		}
	}))()
	token := must(issuers.Mint(must(keyfile.Signing(s.options.Dir)), issuers.Grant{Services: []identity.Kind{kind}}, time.Hour))
	check(s.sdk.WithToken(token).Send(s.t.Context(), user, command))
	select {
	case e := <-caused:
		if e.Type == events.Rejected {
			s.t.Fatal(e.Rejection())
		}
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

func (s *site) answer(window *events.Event, text string, calls ...events.ToolCall) *events.Event {
	s.t.Helper()
	return s.do(identity.Worker, window.UserID, events.Command{
		Type: events.CommandTurn, SessionID: window.SessionID, Role: events.RoleAssistant, ReplyTo: window.CauseID, Content: events.Text(text), ToolCalls: calls,
	})
}

func (s *site) askRefund(window *events.Event) *events.Event {
	s.t.Helper()
	return s.answer(window, "", events.ToolCall{ID: "c1", Function: events.FunctionCall{Name: "refund", Arguments: `{"to":"[EMAIL_1]"}`}})
}
