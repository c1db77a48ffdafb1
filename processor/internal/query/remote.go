package query

import (
	"context"
	"crypto/hmac"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

const (
	// signatureHeader proves that an instance sent the request, and so has verified the caller.
	signatureHeader = "Turnfold-Signature"
	// moreHeader is on every part of an answer but the last.
	moreHeader = "Turnfold-More"
	partBytes  = 512 << 10
	// remoteTimeout ends the wait for an owner that died, before its lease has lapsed.
	remoteTimeout = 3 * time.Second
	// maxRemoteReads is how many reads an instance works on at once for the others.
	maxRemoteReads = 256
)

// Text stays as it was accepted, even where that is not valid Unicode.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

type remoteRequest struct {
	Verb    string         `json:"verb"`
	Caller  caller         `json:"caller"`
	Request jsontext.Value `json:"request"`
	// Reply is signed with the rest, so that a copied request cannot be answered elsewhere.
	Reply string `json:"reply"`
}

type remoteAnswer struct {
	Result jsontext.Value `json:"result,omitzero"`
	Error  *remoteError   `json:"error,omitzero"`
}

// remoteError is another instance's error. Kind is an index into knownErrors, or -1.
type remoteError struct {
	Kind    int    `json:"kind"`
	Message string `json:"message"`
}

// knownErrors may only be appended to, since instances of two releases can run side by side.
var knownErrors = []error{ErrForbidden, ErrNotFound, ErrInvalid, ErrUnavailable, ErrQuarantined}

func (e *remoteError) Error() string { return e.Message }

func (e *remoteError) Is(target error) bool {
	return e.Kind >= 0 && e.Kind == slices.Index(knownErrors, target)
}

type remoteVerb func(context.Context, *Service, remoteRequest) (any, error)

var remoteVerbs = map[string]remoteVerb{}

// define makes a verb that other instances can ask for.
func define[Request, Result any](name string, answer func(*reading, Request) (Result, error)) verb[Request, Result] {
	v := verb[Request, Result]{name, answer}
	remoteVerbs[name] = func(ctx context.Context, s *Service, r remoteRequest) (any, error) {
		var request Request
		if err := json.Unmarshal(r.Request, &request, lenient); err != nil {
			return nil, err
		}
		return v.answerHere(ctx, s, r.Caller, request)
	}
	return v
}

func (s *Service) subject(instance string) string {
	return s.Env.Settings.Namespace.String() + ".query." + instance
}

func (s *Service) sign(body []byte) string { return hex.EncodeToString(s.Env.Ring.Sign(body)) }

func (s *Service) askOwner(ctx context.Context, verb string, who caller, request, result any) error {
	// A lease may still list a partition that its instance has handed over, so the intended owner comes first.
	roster, index := s.Instance.Roster(), s.partitionOf(who.UserID)
	owner := roster.Owner(index)
	if running := roster.Runs(index); len(running) > 0 && !slices.Contains(running, owner) {
		owner = running[0]
	}
	if owner == "" || owner == s.Name {
		return errNotHere
	}
	return s.askInstance(ctx, owner, verb, who, request, result)
}

func (s *Service) askInstance(ctx context.Context, instance, verb string, who caller, request, result any) error {
	encoded, err := json.Marshal(request, lenient)
	if err != nil {
		return err
	}
	body, err := s.exchange(ctx, instance, remoteRequest{verb, who, encoded, s.Conn.NewInbox()})
	if err != nil {
		return errors.Join(ctx.Err(), fmt.Errorf("%w: %w", ErrUnavailable, err))
	}
	var answer remoteAnswer
	if err := json.Unmarshal(body, &answer, lenient); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if answer.Error != nil {
		return answer.Error
	}
	return json.Unmarshal(answer.Result, result, lenient)
}

func (s *Service) exchange(ctx context.Context, instance string, request remoteRequest) (answer []byte, err error) {
	body, err := json.Marshal(request, lenient)
	if err != nil {
		return nil, err
	}
	parts, err := s.Conn.SubscribeSync(request.Reply)
	if err != nil {
		return nil, err
	}
	defer func() { _ = parts.Unsubscribe() }() // it fails only if the connection is gone
	err = s.Conn.PublishMsg(&nats.Msg{Subject: s.subject(instance), Reply: request.Reply, Data: body, Header: nats.Header{signatureHeader: {s.sign(body)}}})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	for {
		part, err := parts.NextMsgWithContext(ctx)
		if err != nil {
			return nil, err
		}
		answer = append(answer, part.Data...)
		if part.Header.Get(moreHeader) == "" {
			return answer, nil
		}
	}
}

// Serve answers the other instances, and must come before any read. Once ctx has ended, wait returns when all work has stopped.
func (s *Service) Serve(ctx context.Context) (wait func(), err error) {
	requests, err := s.Conn.SubscribeSync(s.subject(s.Name))
	if err != nil {
		return nil, err
	}
	var working sync.WaitGroup
	s.backfills.start(ctx, s, &working)
	slots := make(chan struct{}, maxRemoteReads)
	working.Go(func() {
		defer func() { _ = requests.Unsubscribe() }() // it fails only if the connection is gone
		for ctx.Err() == nil && requests.IsValid() {
			m, err := requests.NextMsgWithContext(ctx)
			if err != nil { // requests were dropped, and their senders will ask again
				continue
			}
			slots <- struct{}{}
			working.Go(func() {
				s.receive(ctx, m)
				<-slots
			})
		}
	})
	return working.Wait, nil
}

func (s *Service) receive(ctx context.Context, m *nats.Msg) {
	var request remoteRequest
	if !hmac.Equal([]byte(m.Header.Get(signatureHeader)), []byte(s.sign(m.Data))) || json.Unmarshal(m.Data, &request, lenient) != nil {
		return
	}
	var answer remoteAnswer
	var err error
	if panicked := users.Safely(func() { answer.Result, err = s.answerRemote(ctx, request) }); panicked != nil {
		err = panicked
	}
	if err != nil {
		answer.Error = &remoteError{slices.IndexFunc(knownErrors, func(known error) bool { return errors.Is(err, known) }), err.Error()}
	}
	body, _ := json.Marshal(answer, lenient) // it holds only text and checked JSON
	for len(body) > 0 {
		part := &nats.Msg{Subject: request.Reply, Data: body[:min(len(body), partBytes)]}
		body = body[len(part.Data):]
		if len(body) > 0 {
			part.Header = nats.Header{moreHeader: {"true"}}
		}
		if s.Conn.PublishMsg(part) != nil { // the asker times out and asks again
			return
		}
	}
}

func (s *Service) answerRemote(ctx context.Context, request remoteRequest) (jsontext.Value, error) {
	answer := remoteVerbs[request.Verb]
	if answer == nil {
		return nil, fmt.Errorf("%w: its owner runs an earlier release", ErrUnavailable)
	}
	limited, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	result, err := answer(limited, s, request)
	if limited.Err() != nil {
		return nil, ErrUnavailable
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(result, lenient)
}
