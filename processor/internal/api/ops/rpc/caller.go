package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
)

const requestTimeout = 10 * time.Second

// ErrNoAnswer means that no instance got a request, or that it went away.
var ErrNoAnswer = Temporary(errors.New("no Turnfold instance answered"))

// Caller makes calls as one operator.
type Caller struct {
	Conn      *nats.Conn
	Namespace events.Namespace
	// Token returns the JWT for a request.
	Token func() string
	// Instance is the one to ask. Empty asks any.
	Instance string
	// Progress, if set, hears what share of a long call is done.
	Progress func(done float64)
}

// Call sends a request, passes the answer's items to each in order, and returns its
// result. An error from each, or the end of ctx, stops the work.
func (v Verb[Request, Item, Result]) Call(ctx context.Context, c Caller, request Request, each func(Item) error) (result Result, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return result, err
	}
	p := &parts{ctx: ctx, caller: c}
	if err := p.ask(string(v), body); err != nil {
		return result, err
	}
	if !p.ended {
		defer p.hold()()
	}
	items := jsontext.NewDecoder(p, Lenient)
	for {
		var item Item
		err := json.UnmarshalDecode(items, &item)
		switch {
		case p.err != nil:
			return result, p.err
		case errors.Is(err, io.EOF):
			return result, json.Unmarshal(p.result, &result)
		case err == nil && each != nil:
			err = each(item)
		}
		if err != nil {
			return result, err
		}
	}
}

// parts reads an answer's items, asking for each part when the last is used up.
type parts struct {
	ctx    context.Context
	caller Caller
	answer string
	unread bytes.Reader
	ended  bool
	result []byte
	err    error
}

func (p *parts) Read(into []byte) (int, error) {
	for p.unread.Len() == 0 && !p.ended {
		p.err = p.ask(nextVerb, nil)
		if p.err != nil {
			return 0, p.err
		}
	}
	return p.unread.Read(into)
}

func (p *parts) ask(verb string, body []byte) error {
	ctx, cancel := context.WithTimeout(p.ctx, requestTimeout)
	defer cancel()
	request := p.message(verb, body)
	// A broker that forbids the subject says so beside the request, which would just time out.
	defer time.AfterFunc(2*partWait, func() {
		if last := p.caller.Conn.LastError(); errors.Is(last, nats.ErrPermissionViolation) && strings.Contains(last.Error(), request.Subject) {
			cancel()
		}
	}).Stop()
	reply, err := p.caller.Conn.RequestMsgWithContext(ctx, request)
	switch {
	case p.ctx.Err() != nil:
		return context.Cause(p.ctx)
	case err != nil && p.answer != "":
		return fmt.Errorf("%w for the rest of the call; run it again: %w", ErrNoAnswer, err)
	case errors.Is(err, nats.ErrNoResponders), err != nil && ctx.Err() != nil:
		return fmt.Errorf("%w on %s: check that serve is running, that the namespace is right and that the token has the ops scope",
			ErrNoAnswer, request.Subject)
	case err != nil:
		return fmt.Errorf("call %s: %w", verb, err)
	case reply.Header.Get(errorHeader) == temporary:
		return Temporary(errors.New(string(reply.Data)))
	case reply.Header.Get(errorHeader) != "":
		return errors.New(string(reply.Data))
	case reply.Header.Get(moreHeader) == "":
		p.ended, p.result = true, reply.Data
		return nil
	}
	if p.answer == "" {
		p.caller.Instance, p.answer = reply.Header.Get(moreHeader), reply.Header.Get(answerHeader)
	}
	if done, err := strconv.ParseFloat(reply.Header.Get(progressHeader), 64); err == nil && p.caller.Progress != nil {
		p.caller.Progress(done)
	}
	p.unread.Reset(reply.Data)
	return nil
}

func (p *parts) message(verb string, body []byte) *nats.Msg {
	return &nats.Msg{Subject: subject(p.caller.Namespace, p.caller.Instance, verb), Data: body, Header: nats.Header{
		events.AuthorizationHeader: {events.BearerPrefix + p.caller.Token()},
		answerHeader:               {p.answer},
	}}
}

// hold keeps the answer alive while its reader is slow, until release is called.
// A message that is lost costs only the wait until the answer counts as abandoned.
func (p *parts) hold() (release func()) {
	released := make(chan struct{})
	var holder sync.WaitGroup
	holder.Go(func() {
		for {
			select {
			case <-released:
				return
			case <-time.After(holdEvery):
				_ = p.caller.Conn.PublishMsg(p.message(holdVerb, nil))
			}
		}
	})
	return func() {
		close(released)
		holder.Wait()
		if !p.ended {
			_ = p.caller.Conn.PublishMsg(p.message(stopVerb, nil))
		}
	}
}
