package offline

import (
	"bufio"
	"io"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/chatfile"
	"github.com/turnfold/turnfold/state"
)

const (
	maxBatchInputs = 128
	maxBatchBytes  = 1 << 20
)

// start is where the clock stands until a line has a time. It is fixed, so that every run gives the same events.
var start = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

type input struct {
	user string
	// rules, unless nil, are those of a transcript. They stay the user's until the next one.
	rules *state.Rules
	state.Input
}

// batch is some consecutive inputs. Every shard sends its part of their events on folded.
type batch struct {
	inputs []input
	bytes  int
	folded chan []folded
}

// reader turns lines into batches.
type reader struct {
	toolRules *toolRules
	send      func(*batch) bool
	stopped   bool
	batch     *batch
	// clock is the time of the latest line that had one.
	clock time.Time
	// line and element are the place of the record being read.
	line, element int
	position      uint64
	// rules are those of the transcript being read, or nil.
	rules *state.Rules
}

// read sends the file's inputs in batches, until send returns false.
func read(rules *toolRules, in io.Reader, send func(*batch) bool) error {
	r := reader{toolRules: rules, send: send, clock: start}
	err := chatfile.Records(bufio.NewReaderSize(&flushFirst{in, &r}, maxBatchBytes), func(record chatfile.Record) bool {
		r.parse(record)
		return !r.stopped
	})
	r.flush()
	return err
}

// flushFirst sends what has been read before each read that may wait, so that
// a program that writes one line and waits for its events gets them.
type flushFirst struct {
	in     io.Reader
	reader *reader
}

func (f *flushFirst) Read(p []byte) (int, error) {
	f.reader.flush()
	return f.in.Read(p)
}

func (r *reader) flush() {
	if r.batch != nil && !r.stopped {
		r.stopped = !r.send(r.batch)
	}
	r.batch = nil
}

func (r *reader) reject(user string, rejection *events.Rejection) {
	r.add(user, events.Command{}, rejection)
}

func (r *reader) add(user string, command events.Command, rejection *events.Rejection) {
	if r.batch == nil {
		r.batch = &batch{inputs: make([]input, 0, maxBatchInputs)}
	}
	if rejection != nil && r.element > 0 {
		rejection = events.Reject(rejection.Code, "element %d: %s", r.element, rejection.Message)
	}
	r.position++
	r.batch.inputs = append(r.batch.inputs, input{user, r.rules, state.Input{
		Time: r.clock, Command: command, Sender: identity.Trusted(r.toolRules.settings, &command),
		Rejection: rejection, Position: r.position, Line: r.line,
	}})
	r.batch.bytes += command.Content.Size()
	if len(r.batch.inputs) == maxBatchInputs || r.batch.bytes > maxBatchBytes {
		r.flush()
	}
}
