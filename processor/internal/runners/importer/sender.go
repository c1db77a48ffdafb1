package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nuid"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

const (
	// A command stays small, since live turns wait while it is folded. It ends with a turn if it can.
	commandMessages, commandBytes = 200, 256 << 10
	// No more than this is sent and unanswered, so that a live turn never queues behind a whole file.
	flightMessages, flightBytes = 4000, 8 << 20
	// Messages are gathered by session up to this many, since a table's rows may mix sessions.
	gatheredMessages, gatheredBytes = 2000, 4 << 20
	// A user's share of the inbox is freed once a second.
	refusedPause = 500 * time.Millisecond
)

type address struct{ user, session string }

// parcel is the messages of one command.
type parcel struct {
	address
	// first and last are the places of its first and last message.
	first, last string
	messages    []events.PastMessage
	load
}

type load struct{ count, size int }

func (l *load) add(count, size int) { l.count, l.size = l.count+count, l.size+size }

func (p *parcel) place() string {
	if p.first == p.last {
		return p.first
	}
	return p.first + " to " + p.last
}

// answer is the processor's event for a command, or the error of sending it.
type answer struct {
	id    string
	event *events.Event
	err   error
}

// sender groups messages into commands, and keeps a bounded number of them in flight.
type sender struct {
	ctx      context.Context
	sdk      *client.Client
	timeout  time.Duration
	answered func(place string, counts events.ImportCounts, rejection *events.Rejection)
	// err ends the import.
	err error

	// prefix starts the ids of this import's commands.
	prefix  string
	sent    int
	answers chan answer

	// open holds the parcels being filled, and waiting has them in the order of their first messages.
	open     map[address]*parcel
	waiting  []*parcel
	gathered load
	// flying holds what is unanswered, by command id. A session has one at most, so that a retry cannot be overtaken.
	flying   map[string]parcel
	busy     map[address]bool
	inFlight load
}

func newSender(ctx context.Context, sdk *client.Client, timeout time.Duration, answered func(string, events.ImportCounts, *events.Rejection)) *sender {
	return &sender{
		ctx: ctx, sdk: sdk, timeout: timeout, answered: answered, prefix: "import-" + nuid.Next() + "-",
		answers: make(chan answer, 4*flightMessages), open: map[address]*parcel{}, flying: map[string]parcel{}, busy: map[address]bool{},
	}
}

func (s *sender) listen() (stop func(), err error) {
	return s.sdk.OnRoute(events.PartyOps.Route()).Listen("", []events.Type{events.Imported, events.Rejected}, func(e *events.Event) {
		if strings.HasPrefix(e.CauseID, s.prefix) {
			s.hear(answer{id: e.CauseID, event: e})
		}
	})
}

// hear must not block. The channel has room for all commands in flight, and for their repeats.
func (s *sender) hear(a answer) {
	select {
	case s.answers <- a:
	default:
	}
}

// add queues a message, or says what is wrong with it.
func (s *sender) add(to address, place string, m events.PastMessage) *events.Rejection {
	alone := events.Command{Type: events.CommandImport, ID: s.prefix, SessionID: to.session, Messages: []events.PastMessage{m}}
	if rejection := alone.Validate(); rejection != nil {
		return events.Reject(rejection.Code, "%s", strings.TrimPrefix(rejection.Message, "messages[0]: "))
	}
	const framing = 100
	size := framing + len(m.ID) + m.Content.Size()
	for _, call := range m.ToolCalls {
		size += framing + len(call.ID) + len(call.Function.Arguments)
	}
	p := s.open[to]
	switch {
	case p == nil:
		p = &parcel{address: to}
		s.open[to], s.waiting = p, append(s.waiting, p)
	case p.count >= commandMessages && m.Role == events.RoleUser || p.count == events.MaxImportedMessages || p.size+size > commandBytes:
		s.send(p)
	}
	p.messages, p.first, p.last = append(p.messages, alone.Messages[0]), cmp.Or(p.first, place), place
	p.add(1, size)
	s.gathered.add(1, size)
	if s.gathered.count >= gatheredMessages || s.gathered.size >= gatheredBytes {
		s.sendAll()
	}
	return nil
}

func (s *sender) sendAll() {
	for _, p := range s.waiting {
		s.send(p)
	}
	clear(s.open)
	s.waiting = nil
}

// send empties a parcel, once there is room in flight.
func (s *sender) send(open *parcel) {
	p := *open
	*open = parcel{address: p.address}
	s.gathered.add(-p.count, -p.size)
	for s.err == nil && (s.inFlight.count > flightMessages || s.inFlight.size > flightBytes || s.busy[p.address]) {
		s.await()
	}
	if s.err != nil {
		return
	}
	s.sent++
	id := s.prefix + strconv.Itoa(s.sent)
	s.flying[id], s.busy[p.address] = p, true
	s.inFlight.add(p.count, p.size)
	s.publish(p.user, events.Command{Type: events.CommandImport, ID: id, SessionID: p.session, Messages: p.messages})
}

// publish tries again for as long as the inbox is full.
func (s *sender) publish(user string, command events.Command) {
	done := func(err error) {
		if errors.Is(err, client.ErrRefused) {
			time.AfterFunc(refusedPause, func() { s.publish(user, command) })
		} else if err != nil {
			s.hear(answer{id: command.ID, err: err})
		}
	}
	done(s.sdk.SendAsync(s.ctx, user, command, done))
}

// finish sends what is left, and waits for all answers.
func (s *sender) finish() {
	s.sendAll()
	for s.err == nil && len(s.flying) > 0 {
		s.await()
	}
}

func (s *sender) await() {
	select {
	case a := <-s.answers:
		s.settle(a)
	case <-time.After(s.timeout):
		s.err = fmt.Errorf(`no answer came for %s; "turnfold status" shows whether the processor keeps up`, s.timeout)
	case <-s.ctx.Done():
		s.err = context.Cause(s.ctx)
	}
}

func (s *sender) settle(a answer) {
	p, flying := s.flying[a.id]
	if !flying {
		return
	}
	delete(s.flying, a.id)
	delete(s.busy, p.address)
	s.inFlight.add(-p.count, -p.size)
	switch rejection, invalid := errors.AsType[*events.Rejection](a.err); {
	case invalid:
		s.answered(p.place(), events.ImportCounts{}, rejection)
	case a.err != nil:
		s.err = fmt.Errorf("%s: %w", p.place(), a.err)
	case a.event.Code == events.CodeForbidden || a.event.Code == events.CodeUnauthenticated:
		s.err = a.event.Rejection() // every other command would fare the same
	default:
		s.answered(p.place(), a.event.Counts, a.event.Rejection())
	}
}
