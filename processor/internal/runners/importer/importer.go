// Package importer sends the conversations of a file to a running Turnfold as import commands.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/processor/internal/chatfile"
)

// unknownRecords is how many records in no known format a file may start with before it is refused.
const unknownRecords = 20

// UnnamedPrefix starts the user id of a conversation that names no user. Its own id could be
// that of a real user, who would then be given a stranger's history.
const UnnamedPrefix = "imported:"

// ErrUnknownFormat means that nothing in a file is a conversation. Nothing was sent.
var ErrUnknownFormat = errors.New("the file is in no known format; the known ones are " + chatfile.Known)

// Options say how to import.
type Options struct {
	// User owns the conversations that name none.
	User string
	// Zone is for the times that have none. Without it they are refused.
	Zone *time.Location
	// Timeout is how long the processor may stay silent.
	Timeout time.Duration
	// Fault hears of each record or message that is left out. Progress hears how many bytes
	// have been read. Both are called on the goroutine of [Import], and must be set.
	Fault    func(place string, fault *events.Rejection)
	Progress func(bytes int64)
}

// Report says what became of a file's messages.
type Report struct {
	events.ImportCounts
	// Skipped are system messages and blank ones, which are no part of a history.
	Skipped int `json:"skipped"`
	// Faults counts the calls of [Options.Fault].
	Faults int `json:"faults"`
	// Unnamed counts the conversations that were given a user with [UnnamedPrefix].
	Unnamed int `json:"unnamed"`
}

// Import returns once the processor has answered for every message. After an error the
// report says how far it got, and importing the file again completes it.
func Import(ctx context.Context, sdk *client.Client, file io.Reader, options Options) (Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // ends the retries
	i := &importer{options: options, names: namer{openings: map[uint64]uint32{}}}
	i.sender = newSender(ctx, sdk, options.Timeout, i.answered)
	stop, err := i.sender.listen()
	if err != nil {
		return Report{}, err
	}
	defer stop()
	counted := &countingReader{Reader: file}
	readErr := chatfile.Records(counted, func(record chatfile.Record) bool {
		i.record(record)
		options.Progress(counted.bytes)
		return i.sender.err == nil && ctx.Err() == nil && len(i.held) < unknownRecords
	})
	if !i.recognized && len(i.held) > 0 {
		cause, _, _ := strings.Cut(i.held[0].Message, "; the known formats")
		return i.report, fmt.Errorf("%w (%s: %s)", ErrUnknownFormat, i.held[0].place, cause)
	}
	i.sender.finish()
	return i.report, cmp.Or(i.sender.err, context.Cause(ctx), readErr)
}

type countingReader struct {
	io.Reader
	bytes int64
}

func (r *countingReader) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	r.bytes += int64(n)
	return n, err
}

type importer struct {
	options Options
	sender  *sender
	names   namer
	report  Report
	// recognized says that a record was in a known format. Until then faults are held back.
	recognized bool
	held       []placedFault
}

type placedFault struct {
	place string
	*events.Rejection
}

func (i *importer) fault(place string, fault *events.Rejection) {
	if !i.recognized {
		i.held = append(i.held, placedFault{place, fault})
		return
	}
	i.report.Faults++
	i.options.Fault(place, fault)
}

func (i *importer) recognize() {
	held := i.held
	i.recognized, i.held = true, nil
	for _, f := range held {
		i.fault(f.place, f.Rejection)
	}
}

func (i *importer) answered(place string, counts events.ImportCounts, rejection *events.Rejection) {
	if rejection != nil {
		i.fault(place, rejection)
	}
	i.report.Stored += counts.Stored
	i.report.Repeated += counts.Repeated
	i.report.Expired += counts.Expired
	i.report.Live += counts.Live
}

func (i *importer) record(record chatfile.Record) {
	var e chatfile.Envelope
	var messages []chatfile.Message
	fault := record.Fault
	if fault == nil {
		fault = chatfile.Decode(record.Data, &e)
	}
	switch {
	case fault != nil:
	case e.HasMessages() || e.IsMessage():
		messages, fault = e.Conversation(record.Data, i.options.Zone)
	default:
		fault = events.Reject(events.CodeInvalid, "it has no list of messages, and is no message itself")
	}
	for m := range messages {
		if messages[m].Fault == nil {
			i.recognize()
		}
	}
	switch {
	case fault == nil && !i.recognized && len(messages) > 0:
		fault = messages[0].Fault
	case fault == nil:
		fault = i.conversation(record.Place(), &e, messages)
	}
	if fault != nil {
		i.fault(record.Place(), fault)
	}
}

func (i *importer) conversation(place string, e *chatfile.Envelope, messages []chatfile.Message) *events.Rejection {
	at, fault := e.When(i.options.Zone)
	if fault != nil {
		return fault
	}
	to, id := address{user: cmp.Or(e.Owner(), i.options.User), session: e.Session()}, ""
	if e.HasMessages() {
		id = chatfile.TextOf(e.ID)
		to.session = cmp.Or(to.session, id)
	}
	if to.user == "" && to.session == "" && !e.HasMessages() {
		return events.Reject(events.CodeInvalid, "the message has no userId; add one, or import with --user")
	}
	kept, fault := i.usable(place, messages, at)
	if fault != nil || len(kept) == 0 {
		return fault
	}
	if to.user == "" {
		to.user = UnnamedPrefix + cmp.Or(to.session, whole(kept))
		i.report.Unnamed++
	}
	i.names.name(to, id, kept)
	if max(len(to.user), len(to.session)) > events.MaxIDBytes {
		return events.Reject(events.CodeTooLarge, "the id of its user or its session has more than %d bytes; shorten it", events.MaxIDBytes)
	}
	for _, m := range kept {
		if fault := i.sender.add(to, place, m.PastMessage); fault != nil {
			i.fault(place, events.Reject(fault.Code, "messages[%d]: %s", m.index, fault.Message))
		}
	}
	return nil
}

// usable returns the messages that belong in a history, each with the nearest time that the file gives.
// A time that cannot be read refuses the whole conversation, whose other messages may depend on it for theirs.
func (i *importer) usable(place string, messages []chatfile.Message, at time.Time) (kept []message, fault *events.Rejection) {
	for _, m := range messages {
		if m.TimeFault != nil {
			return nil, m.TimeFault
		}
		// The conversation's own time may be that of its last change, which is after its first message.
		if !m.Time.IsZero() && (at.IsZero() || m.Time.Before(at)) {
			at = m.Time
		}
	}
	for _, m := range messages {
		at = cmp.Or(m.Time, at)
		switch {
		case m.Fault != nil:
			i.fault(place, m.Fault)
		case m.Role == events.RoleSystem, m.Role != events.RoleTool && m.Content.IsBlank() && len(m.ToolCalls) == 0:
			i.report.Skipped++
		default:
			kept = append(kept, message{PastMessage: m.PastMessage, index: m.Index, part: m.Part, ownTime: m.Time})
			kept[len(kept)-1].Time = at
		}
	}
	return kept, nil
}
