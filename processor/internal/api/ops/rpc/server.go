package rpc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

// maxAnswers is how many calls an instance works on at once.
const maxAnswers = 16

var errStopping = Temporary(errors.New("the instance is stopping; run the command again"))

// Server answers the calls of one instance. Add the handlers before Serve.
type Server struct {
	Conn      *nats.Conn
	Namespace events.Namespace
	Instance  string
	Verify    func(token string, at time.Time) (*identity.Principal, error)
	// Log gets a line for each call and each refusal, whatever its level.
	Log zerolog.Logger

	handlers map[string]handler
	// refusals is sampled, since anyone who reaches the subject can cause one.
	refusals zerolog.Logger
	mu       sync.Mutex
	answers  map[string]*answer
	working  sync.WaitGroup
}

// handler decodes a request, describes it in the audit line and returns the work.
type handler func(body []byte, audit *zerolog.Event) (work func(*answer) (any, error), err error)

// Handle makes s answer the verb. A Request that is a zerolog.LogObjectMarshaler
// adds its fields to the audit line.
func (v Verb[Request, Item, Result]) Handle(s *Server, handle func(context.Context, Request, Answer[Item]) (Result, error)) {
	if s.handlers == nil {
		s.handlers = map[string]handler{}
	}
	s.handlers[string(v)] = func(body []byte, audit *zerolog.Event) (func(*answer) (any, error), error) {
		var request Request
		// An option that this release does not know must not be taken as absent.
		if err := json.Unmarshal(body, &request, json.RejectUnknownMembers(true)); err != nil {
			return nil, fmt.Errorf("the request cannot be read; use the same release of Turnfold as serve: %w", err)
		}
		if fields, ok := any(request).(zerolog.LogObjectMarshaler); ok {
			audit.EmbedObject(fields)
		}
		return func(a *answer) (any, error) { return handle(a.ctx, request, Answer[Item]{a}) }, nil
	}
}

// Serve starts to answer. Once ctx has ended, wait returns when all work has stopped.
func (s *Server) Serve(ctx context.Context) (wait func(), err error) {
	s.answers = map[string]*answer{}
	s.refusals = s.Log.Sample(&zerolog.BurstSampler{Burst: 20, Period: time.Second})
	receive := func(m *nats.Msg) { s.receive(ctx, m) }
	shared, err := s.Conn.QueueSubscribe(subject(s.Namespace, "", "*"), "turnfold", receive)
	if err != nil {
		return nil, err
	}
	own, err := s.Conn.Subscribe(subject(s.Namespace, s.Instance, "*"), receive)
	if err != nil {
		return nil, errors.Join(err, shared.Unsubscribe())
	}
	_ = s.Conn.Flush() // so that a call right after the start is heard; a reconnect subscribes again anyway
	return func() {
		<-ctx.Done()
		_, _ = shared.Unsubscribe(), own.Unsubscribe() // they fail only if the connection is gone
		s.mu.Lock()                                    // past this, start sees that ctx has ended
		clear(s.answers)
		s.mu.Unlock()
		s.working.Wait()
	}, nil
}

func (s *Server) receive(ctx context.Context, m *nats.Msg) {
	verb, _, _ := strings.Cut(strings.TrimPrefix(m.Subject, subject(s.Namespace, "", "")), ".")
	operator, err := s.authorize(m)
	if err != nil {
		s.refusals.Log().Str(zerolog.LevelFieldName, "warn").Str("operator", operator).Err(err).Msg("operator's call refused")
		s.fail(m, err)
		return
	}
	var a *answer
	if verb == nextVerb || verb == holdVerb || verb == stopVerb {
		a, err = s.find(m.Header.Get(answerHeader))
	} else {
		a, err = s.start(ctx, operator, verb, m.Data)
	}
	switch {
	case err != nil:
		s.fail(m, err)
	case verb == stopVerb:
		s.drop(a)
	case verb != holdVerb:
		go s.sendPart(m, a)
	}
}

// authorize returns who is calling, as a log may show it.
func (s *Server) authorize(m *nats.Msg) (operator string, err error) {
	token, ok := strings.CutPrefix(m.Header.Get(events.AuthorizationHeader), events.BearerPrefix)
	if !ok {
		return "", errors.New(`the call has no header "Authorization: Bearer <JWT>"`)
	}
	principal, err := s.Verify(token, time.Now())
	if err != nil {
		return "", err
	}
	if !principal.Kinds.Has(identity.Ops) {
		err = fmt.Errorf(`the token lacks the scope %s; "turnfold token --scope ops" makes one that has it`, identity.Ops.Scope())
	}
	return identity.Pseudonym(principal.Subject), err
}

func (s *Server) start(ctx context.Context, operator, verb string, body []byte) (*answer, error) {
	handle := s.handlers[verb]
	if handle == nil {
		return nil, errors.New("this instance does not know the command; use the same release of Turnfold as serve")
	}
	audit := s.Log.Log().Str(zerolog.LevelFieldName, "info").Str("operator", operator).Str("call", verb)
	defer audit.Msg("operator's call")
	work, err := handle(body, audit)
	if err != nil {
		return nil, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return nil, errStopping
	}
	if len(s.answers) >= maxAnswers {
		return nil, fmt.Errorf("the instance is working on %d operator's commands; wait for one to end", maxAnswers)
	}
	a := &answer{id: rand.Text(), parts: make(chan []byte, 2)}
	a.ctx, a.stop = context.WithCancel(ctx)
	a.abandon = time.AfterFunc(abandonAfter, func() { s.drop(a) })
	s.answers[a.id] = a
	s.working.Go(func() {
		var result any
		var err error
		if panicked := users.Safely(func() { result, err = work(a) }); panicked != nil {
			err = panicked
		}
		if ctx.Err() != nil {
			err = errStopping
		}
		a.finish(result, err)
	})
	return a, nil
}

func (s *Server) find(id string) (*answer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.answers[id]
	if a == nil {
		return nil, fmt.Errorf("the instance restarted, or heard nothing from this command for %s; run it again", abandonAfter)
	}
	a.abandon.Reset(abandonAfter)
	return a, nil
}

func (s *Server) drop(a *answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a.stop()
	a.abandon.Stop()
	delete(s.answers, a.id)
}

func (s *Server) sendPart(request *nats.Msg, a *answer) {
	var part []byte
	more := true
	select {
	case part, more = <-a.parts:
	case <-time.After(partWait):
	}
	if more {
		done := strconv.FormatFloat(math.Float64frombits(a.done.Load()), 'f', 4, 64)
		s.reply(request, nats.Header{moreHeader: {s.Instance}, answerHeader: {a.id}, progressHeader: {done}}, part)
		return
	}
	s.drop(a)
	if a.err != nil {
		s.fail(request, a.err)
	} else {
		s.reply(request, nil, a.result)
	}
}

func (s *Server) fail(request *nats.Msg, err error) {
	kind := "final"
	if IsTemporary(err) {
		kind = temporary
	}
	s.reply(request, nats.Header{errorHeader: {kind}}, []byte(err.Error()))
}

// reply answers only to an inbox. The processor may write anywhere, so a caller who
// could choose any subject could have it overwrite a key or forge an event.
func (s *Server) reply(request *nats.Msg, header nats.Header, body []byte) {
	if strings.HasPrefix(request.Reply, "_") && !strings.HasPrefix(request.Reply, s.Conn.Opts.InboxPrefix+".") {
		// If it is lost, the caller's request times out.
		_ = s.Conn.PublishMsg(&nats.Msg{Subject: request.Reply, Header: header, Data: body})
	}
}
