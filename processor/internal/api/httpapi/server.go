// Package httpapi is the HTTP API: OpenAI's Responses, Conversations and Chat Completions,
// the AI SDK's chat stream, and the native routes under /api.
//
// It is one more channel. It publishes commands with the caller's token and holds no
// conversation state, so any instance serves any request. Each file adds its own routes
// with [register], which also puts those under /api in the OpenAPI description.
package httpapi

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/api/feed"
	"github.com/turnfold/turnfold/processor/internal/api/live"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/query"
)

// Options are what the routes need of their instance.
type Options struct {
	// Settings returns those in force.
	Settings func() *settings.Settings
	Verifier partition.Verifier
	// Client publishes commands. Each goes with its caller's token.
	Client  *client.Client
	Relay   *live.Relay
	Feed    *feed.Feed
	Queries *query.Service
	Console Console
	// WorkerPresent is false only when it is sure that no worker runs. WorkerActive is also
	// false for one that holds windows in silence.
	WorkerPresent, WorkerActive func(context.Context) bool
	// Overloaded is true while users' new turns are to be refused.
	Overloaded func() bool
	Log        zerolog.Logger
}

// Server answers the API's requests.
type Server struct {
	Options
	mux *http.ServeMux

	mu sync.Mutex
	// streams counts the open streams of each user, and of each service that listens to all.
	streams map[streamOwner]int
}

// route is one method on one path.
type route struct {
	// pattern is as for [http.ServeMux], with a method.
	pattern string
	// handle writes the answer, or returns an error without having written anything.
	handle func(*Server, *request) error
	// public routes take no token, and their request has no principal.
	public bool
	// plainErrors are sent as bare text, which is what the AI SDK shows to its user.
	plainErrors bool
	// doc is required under /api.
	doc operation
}

var routes []route

// register adds routes to every server. It is for a file's init function.
func register(more ...route) { routes = append(routes, more...) }

// New makes the API's handler.
func New(options Options) *Server {
	s := &Server{Options: options, mux: http.NewServeMux(), streams: map[streamOwner]int{}}
	methods := map[string][]string{}
	for _, route := range routes {
		s.add(route)
		method, path, _ := strings.Cut(route.pattern, " ")
		methods[path] = append(methods[path], method)
	}
	for _, path := range slices.Sorted(maps.Keys(methods)) {
		allowed := strings.Join(methods[path], ", ")
		s.add(route{pattern: path, public: true, handle: func(_ *Server, r *request) error {
			r.w.Header().Set("Allow", allowed)
			return refuse(http.StatusMethodNotAllowed, "method-not-allowed", "this route takes only %s", allowed)
		}})
	}
	s.add(route{pattern: "/", public: true, handle: func(*Server, *request) error {
		return notFound("there is no such route; OpenAI clients need a base URL that ends in /v1, and /api/openapi.json describes the rest")
	}})
	return s
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

func (s *Server) add(route route) {
	s.mux.HandleFunc(route.pattern, func(w http.ResponseWriter, incoming *http.Request) {
		r := &request{Request: incoming, w: w, ctx: incoming.Context(), settings: s.Settings()}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		answered, err := r.checkOrigin()
		if err == nil && !answered && !route.public {
			err = s.authenticate(r)
		}
		if r.principal != nil {
			var cancel context.CancelFunc
			r.ctx, cancel = context.WithDeadlineCause(r.ctx, r.principal.Expires, errTokenExpired)
			defer cancel()
		}
		if err == nil && !answered {
			err = route.handle(s, r)
		}
		if err != nil {
			r.writeError(s.explain(r, err), route.plainErrors)
		}
	})
}
