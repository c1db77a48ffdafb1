package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/internal/access/broker"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/logtest"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
)

var debugLines = regexp.MustCompile(`(?m)^{"level":"debug".*\n`)

var patience = flag.Duration("patience", time.Minute, "how long to wait for anything")

// site is a broker and an instance. The test is inside the broker, with all rights,
// so that it meets the processor's own checks and can look at the store.
type site struct {
	t        *testing.T
	dir      string
	settings *settings.Settings
	keys     *keyfile.Keys
	log      logtest.Buffer
	// echo, unless nil, gets the log as it is written.
	echo    io.Writer
	broker  *broker.Broker
	conn    *nats.Conn
	js      jetstream.JetStream
	service *processor.Service
	// read is the output's sequence that expect has reached.
	read uint64
}

func open(t *testing.T, config string) *site {
	t.Parallel()
	s := prepare(t, config)
	s.startAll()
	return s
}

// prepare returns a site with an empty folder, and nothing running.
func prepare(t *testing.T, config string) *site {
	s := &site{t: t, dir: t.TempDir()}
	s.configure(config)
	t.Cleanup(func() {
		s.stopAll()
		if t.Failed() {
			t.Log(debugLines.ReplaceAllString(s.log.String(), ""))
		}
	})
	return s
}

func (s *site) configure(config string) {
	s.settings = must(settings.Parse("test.yaml", []byte(config)))
}

func (s *site) logger() zerolog.Logger {
	return zerolog.New(io.MultiWriter(&s.log, cmp.Or(s.echo, io.Discard)))
}

func (s *site) options() processor.Options {
	return processor.Options{
		Dir: s.dir, Broker: s.broker, HTTP: "127.0.0.1:0", Settings: s.settings, Log: s.logger(),
		NATSOptions: []nats.Option{nats.Timeout(time.Minute)},
	}
}

func (s *site) startAll() { s.startBroker(); s.start() }

func (s *site) startBroker() {
	s.keys = must(keyfile.Open(s.dir))
	s.broker = must(broker.Start(broker.Options{
		Dir: s.dir, Listen: "127.0.0.1:0", StoreKey: s.keys.Store, Log: s.logger(),
		Verifier: must(issuers.New(s.t.Context(), settings.Default().Auth, s.keys.Signing, zerolog.Nop())),
	}))
	s.conn = must(s.broker.Connect(nats.Timeout(time.Minute)))
	s.js = must(jetstream.New(s.conn))
}

func (s *site) start() { s.service = must(processor.Start(s.t.Context(), s.options())) }

func (s *site) stop() {
	if s.service != nil {
		check(s.service.Close())
		s.service = nil
	}
}

func (s *site) stopAll() {
	s.stop()
	if s.broker != nil {
		s.conn.Close()
		s.broker.Close()
		s.broker = nil
	}
}

func (s *site) restart() { s.stopAll(); s.startAll() }

func (s *site) userToken(user string) string {
	return must(issuers.Mint(s.keys.Signing, issuers.Grant{User: user}, time.Hour))
}

func (s *site) serviceToken(kind identity.Kind) string {
	return must(issuers.Mint(s.keys.Signing, issuers.Grant{Services: []identity.Kind{kind}}, time.Hour))
}

func command(user, token, body string) *nats.Msg {
	return &nats.Msg{Subject: events.DefaultNamespace.In(user), Data: []byte(body), Header: nats.Header{"Authorization": {"Bearer " + token}}}
}

func turn(id, text string) string {
	return fmt.Sprintf(`{"type":"turn","id":%q,"role":"user","content":%q}`, id, text)
}

func (s *site) publish(m *nats.Msg) { must(s.js.PublishMsg(s.t.Context(), m)) }

func (s *site) send(user, body string) { s.publish(command(user, s.userToken(user), body)) }

func (s *site) say(user, id, text string) { s.send(user, turn(id, text)) }

func (s *site) answer(user, id, replyTo, text string) {
	body := fmt.Sprintf(`{"type":"turn","id":%q,"role":"assistant","replyTo":%q,"content":%q}`, id, replyTo, text)
	s.publish(command(user, s.serviceToken(identity.Worker), body))
}

func (s *site) stream(name string) jetstream.Stream { return must(s.js.Stream(s.t.Context(), name)) }

// stored returns the messages of a stream on a filter.
func (s *site) stored(stream, filter string) (msgs []*jetstream.RawStreamMsg) {
	for from, st := uint64(1), s.stream(stream); ; {
		m, err := st.GetMsg(s.t.Context(), from, jetstream.WithGetMsgSubject(filter))
		if err != nil {
			return msgs
		}
		msgs, from = append(msgs, m), m.Sequence+1
	}
}

// next waits for the next event of any user.
func (s *site) next() (*events.Event, nats.Header) {
	s.t.Helper()
	var m *jetstream.RawStreamMsg
	out := s.stream("TURNFOLD_OUT")
	s.await("the next event", func() bool {
		m, _ = out.GetMsg(s.t.Context(), s.read+1, jetstream.WithGetMsgSubject("turnfold.out.>"))
		return m != nil
	})
	s.read = m.Sequence
	return must(events.DecodeEvent(m.Data)), m.Header
}

// expect reads the next events, each described as "type cause", "rejected code" "failed reason" or "closed reason".
func (s *site) expect(want ...string) (last *events.Event) {
	s.t.Helper()
	for _, description := range want {
		last, _ = s.next()
		detail := map[events.Type]string{events.Rejected: string(last.Code), events.Closed: last.Reason, events.Failed: last.Reason}[last.Type]
		if detail == "" {
			detail = last.CauseID
		}
		if got := string(last.Type) + " " + detail; got != description {
			s.t.Fatalf("got %s %s, want %s", got, last.Message, description)
		}
	}
	return last
}

func (s *site) await(what string, done func() bool) {
	s.t.Helper()
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(*patience); !done(); <-ticker.C {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (s *site) get(path string) (int, string) {
	response, err := http.Get("http://" + s.service.HTTPAddress() + path)
	check(err)
	defer func() { check(response.Body.Close()) }()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func wantText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	if i := slices.IndexFunc(wanted, func(w string) bool { return !strings.Contains(text, w) }); i >= 0 {
		t.Fatalf("%q is not in: %s", wanted[i], text)
	}
}

func wantNoText(t *testing.T, where, text string, unwanted ...string) {
	t.Helper()
	if i := slices.IndexFunc(unwanted, func(w string) bool { return strings.Contains(text, w) }); i >= 0 {
		t.Fatalf("%q is in %s", unwanted[i], where)
	}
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
