package tools

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/policies/settings"
)

const (
	// connectTimeout is long because a command such as npx may first download its server.
	connectTimeout = 2 * time.Minute
	listTimeout    = 20 * time.Second
	// listEvery also finds the changes that a server does not announce, and a server that hangs.
	listEvery = 30 * time.Second
	// The pause before a server is tried again doubles from firstRetry to lastRetry. A call cuts it short.
	firstRetry = 250 * time.Millisecond
	lastRetry  = 10 * time.Second
)

// server keeps one MCP server connected, and knows its tools.
type server struct {
	config settings.MCPServer
	log    zerolog.Logger
	// onList is called after listing has changed.
	onList func()
	// stop makes run return, once the calls under way have ended.
	stop func()

	// session is nil while the server is down.
	session atomic.Pointer[session]
	// listing is the last list of tools, or nil before the first.
	listing atomic.Pointer[listing]
	// wanted says that a call waits for the server.
	wanted chan struct{}
}

// session is one connection to a server.
type session struct {
	*mcp.ClientSession
	// abandon has the server connected anew.
	abandon context.CancelCauseFunc
	calls   atomic.Int32
}

func newServer(config settings.MCPServer, log zerolog.Logger, onList, stop func()) *server {
	return &server{config: config, log: log, onList: onList, stop: stop, wanted: make(chan struct{}, 1)}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *server) run(ctx context.Context) {
	var failure repeatedWarning
	for wait := firstRetry; ; wait = min(2*wait, lastRetry) {
		began := time.Now()
		err := s.serve(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > lastRetry {
			wait, failure = firstRetry, repeatedWarning{}
		}
		failure.log(s.log, err, "the MCP server is down, and will be tried again")
		pause(ctx, firstRetry)
		select {
		case <-time.After(wait - firstRetry):
		case <-s.wanted:
		case <-ctx.Done():
			return
		}
	}
}

// serve connects, follows the list of tools, and returns why the connection ended.
func (s *server) serve(ctx context.Context) error {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	changed := make(chan struct{}, 1)
	mcpClient := mcp.NewClient(&mcp.Implementation{Name: "turnfold", Version: "1"}, &mcp.ClientOptions{
		Capabilities:           &mcp.ClientCapabilities{},
		MultiRoundTrip:         &mcp.MultiRoundTripOptions{Disabled: true}, // it would send a call again
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { signal(changed) },
	})
	var output startupOutput
	slow := time.AfterFunc(connectTimeout, func() { abandon(context.DeadlineExceeded) })
	connected, err := mcpClient.Connect(ctx, newTransport(s.config, &output), nil)
	slow.Stop()
	if err != nil {
		return output.explain(err)
	}
	current := &session{ClientSession: connected, abandon: abandon}
	defer func() {
		s.session.Store(nil)
		_ = current.Close() // it waits for the calls under way; why it ended is known already
	}()
	if err := s.list(ctx, current); err != nil {
		return output.explain(err)
	}
	output.discard()
	s.session.Store(current)
	s.log.Info().Int("tools", len(s.listing.Load().offers)).Msg("MCP server connected")
	go func() { abandon(errors.Join(errors.New("the connection ended"), current.Wait())) }()

	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
			pause(ctx, firstRetry) // a burst of changes is listed once
		case <-time.After(listEvery):
		}
		// A server with one thread lists nothing while it runs a call.
		if err := s.list(ctx, current); err != nil && current.calls.Load() == 0 {
			return err
		}
	}
}

func (s *server) list(ctx context.Context, current *session) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	next, err := listTools(ctx, current.ClientSession)
	if err != nil {
		return fmt.Errorf("cannot list the tools: %w", err)
	}
	if !reflect.DeepEqual(next, s.listing.Load()) {
		s.listing.Store(next)
		s.onList()
	}
	return nil
}

// await returns the session, or nil if the server does not come up soon.
func (s *server) await(ctx context.Context) *session {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for s.session.Load() == nil && ctx.Err() == nil {
		signal(s.wanted)
		pause(ctx, 25*time.Millisecond)
	}
	return s.session.Load()
}
