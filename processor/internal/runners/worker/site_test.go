package worker_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/runners/worker"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
)

const hello = `{"choices":[{"message":{"role":"assistant","content":"Halo"},"finish_reason":"stop"}]}`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// site is a running processor with a channel's client.
type site struct {
	*processor.Service
	t         *testing.T
	ctx       context.Context
	dir, file string
	channel   *client.Client
}

func startSite(t *testing.T, config string) *site {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	s := &site{t: t, ctx: ctx, dir: t.TempDir()}
	s.file = filepath.Join(s.dir, "turnfold.yaml")
	s.write(config)
	s.Service = must(processor.Start(ctx, processor.Options{
		Dir: s.dir, Listen: "127.0.0.1:0", Log: zerolog.Nop(), ConfigFile: s.file, Settings: must(settings.Load(s.file)),
	}))
	t.Cleanup(func() { _ = s.Close() })
	s.channel = s.connect(events.PartyChannel)
	return s
}

func (s *site) write(config string) {
	must(0, os.WriteFile(s.file, []byte("processor: {partitions: 1, fsync: false}\n"+config), 0o600))
}

func (s *site) connect(party events.Party) *client.Client {
	token := must(issuers.Mint(must(keyfile.Signing(s.dir)), issuers.Grant{Services: []events.Party{party}}, time.Hour))
	c := must(client.Connect(s.URL(), client.Options{Token: token}))
	s.t.Cleanup(c.Close)
	return c
}

// work runs a worker of its own until the test ends.
func (s *site) work(options worker.Options) {
	w, sdk := must(worker.New(options, settings.Default(), zerolog.Nop())), s.connect(events.PartyWorker)
	stopped := make(chan struct{})
	s.t.Cleanup(func() { <-stopped })
	go func() {
		defer close(stopped)
		if err := w.Run(s.ctx, sdk, client.ConsumeOptions{MaxAttempts: 3, Backoff: time.Millisecond, Grace: time.Millisecond}); err != nil {
			s.t.Error(err)
		}
	}()
}

// hear returns the reply to a turn of the user ayu, or else the error's text.
func (s *site) hear(requestType, text string) string {
	turn := client.UserTurn("", text)
	turn.RequestType = requestType
	reply, err := s.channel.Ask(s.ctx, "ayu", turn)
	if err != nil {
		return fmt.Sprint(err)
	}
	return reply.Content
}

// serveAPI returns the URL of a stand-in for a model's API.
func serveAPI(t *testing.T, api http.HandlerFunc) string {
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	return server.URL
}

// watch returns the events of one type from now on.
func (s *site) watch(user string, kind events.Type) <-chan *events.Event {
	heard := make(chan *events.Event, 1000)
	s.t.Cleanup(must(s.connect(events.PartyOps).Listen(user, []events.Type{kind}, func(e *events.Event) { heard <- e })))
	return heard
}

func (s *site) send(user string, commands ...events.Command) {
	for _, command := range commands {
		must(0, s.channel.Send(s.ctx, user, command))
	}
}

func next[T any](s *site, from <-chan T) T {
	s.t.Helper()
	select {
	case value := <-from:
		return value
	case <-s.ctx.Done():
		s.t.Fatal("nothing came")
		panic("unreachable")
	}
}
