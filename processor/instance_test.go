package processor

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/logtest"
)

const instancePatience = time.Minute

// testInstance is a Service with a configuration file and a log that the test can read.
type testInstance struct {
	*Service
	t   *testing.T
	log *logtest.Buffer
}

func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func instanceOptions(t *testing.T, config string) Options {
	dir := t.TempDir()
	file := filepath.Join(dir, "turnfold.yaml")
	orPanic(0, os.WriteFile(file, []byte(config), 0o600))
	return Options{Dir: dir, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", ConfigFile: file, Settings: orPanic(settings.Load(file))}
}

func tryInstance(t *testing.T, options Options) (*testInstance, error) {
	i := &testInstance{t: t, log: &logtest.Buffer{}}
	options.Log = zerolog.New(i.log).Level(zerolog.InfoLevel)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(i.log.String())
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), instancePatience)
	defer cancel()
	var err error
	i.Service, err = Start(ctx, options)
	if err == nil {
		t.Cleanup(func() { _ = i.Close() })
	}
	return i, err
}

func startInstance(t *testing.T, options Options) *testInstance {
	t.Helper()
	i, err := tryInstance(t, options)
	if err != nil {
		t.Fatal(err)
	}
	return i
}

func (i *testInstance) rewrite(config string) {
	orPanic(0, os.WriteFile(i.options.ConfigFile, []byte(config), 0o600))
}

// outsider connects as a program on the network does.
func (i *testInstance) outsider(party events.Party) *client.Client {
	token := orPanic(issuers.Mint(i.keys.Signing, issuers.Grant{Services: []events.Party{party}}, time.Hour))
	c := orPanic(client.Connect(i.URL(), client.Options{Token: token}))
	i.t.Cleanup(c.Close)
	return c
}

func (i *testInstance) operator() rpc.Caller {
	c := i.outsider(events.PartyOps)
	return rpc.Caller{Conn: c.Conn(), Token: c.Token}
}

// work answers every window through the client of an in-process part, until stop is called or the test ends.
func (i *testInstance) work(model func(context.Context, *events.Event) (client.Answer, error)) (stop func()) {
	ctx, cancel := context.WithCancel(i.t.Context())
	worker, done := orPanic(i.clientFor(events.PartyWorker)), make(chan struct{})
	go func() {
		defer close(done)
		if err := worker.Work(ctx, client.ConsumeOptions{}, model); err != nil {
			i.t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	i.t.Cleanup(stop)
	return stop
}

// echoRequest answers with the request that a model would get.
func echoRequest(_ context.Context, e *events.Event) (client.Answer, error) {
	return client.Answer{Text: string(e.Request)}, nil
}

func (i *testInstance) ask(c *client.Client, user string, command events.Command) string {
	i.t.Helper()
	ctx, cancel := context.WithTimeout(i.t.Context(), instancePatience)
	defer cancel()
	reply, err := c.Ask(ctx, user, command)
	if err != nil {
		i.t.Error(err)
		return ""
	}
	return reply.Content
}

func (i *testInstance) page(path string) string {
	response, err := http.Get("http://" + i.HTTPAddress() + path)
	if err != nil {
		i.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	return string(orPanic(io.ReadAll(response.Body)))
}

func (i *testInstance) await(what string, holds func() bool) {
	i.t.Helper()
	for deadline := time.Now().Add(instancePatience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			i.t.Fatal("gave up waiting until", what)
		}
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}
