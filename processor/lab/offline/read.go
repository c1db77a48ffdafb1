package offline

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/state"
)

const (
	// maxLineBytes bounds a transcript. A command has a lower limit of its own.
	maxLineBytes   = 64 << 20
	maxBatchInputs = 128
	maxBatchBytes  = 1 << 20
)

// start is where the clock stands until a line has a time. It is fixed, so that every run gives the same events.
var start = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

type input struct {
	user string
	state.Input
}

// batch is a run of inputs. Every shard sends its part of their events on folded.
type batch struct {
	inputs []input
	bytes  int
	folded chan []folded
}

// reader turns lines into batches.
type reader struct {
	settings *settings.Settings
	send     func(*batch) bool
	stopped  bool
	batch    *batch
	// clock is the time of the latest line that had one.
	clock    time.Time
	line     int
	position uint64
}

// read sends the file's inputs in batches, until send returns false.
func read(s *settings.Settings, in io.Reader, send func(*batch) bool) error {
	r := reader{settings: s, send: send, clock: start}
	raw := bufio.NewReaderSize(&flushFirst{in, &r}, maxBatchBytes)
	lines := bufio.NewReader(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)))
	for !r.stopped {
		line, err := readLine(lines)
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("read line %d: %w", r.line+1, err)
		}
		r.line++
		if len(line) > maxLineBytes {
			r.reject("", events.Reject(events.CodeTooLarge, "the line has more than %d bytes; split the transcript", maxLineBytes))
		} else if line = bytes.TrimSpace(line); len(line) > 0 {
			r.parse(line)
		}
		if err != nil {
			break
		}
	}
	r.flush()
	return nil
}

// readLine returns the next line, or if it is too long, enough of it to tell.
func readLine(lines *bufio.Reader) ([]byte, error) {
	var long []byte
	for {
		part, err := lines.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if !more && long == nil {
			return part, err
		}
		if len(long) <= maxLineBytes {
			long = append(long, part...)
		}
		if !more {
			return long, err
		}
	}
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
	r.position++
	r.batch.inputs = append(r.batch.inputs, input{user, state.Input{
		Time: r.clock, Command: command, Sender: identity.Trusted(r.settings, &command),
		Rejection: rejection, Position: r.position, Line: r.line,
	}})
	if r.batch.bytes += command.Content.Size(); len(r.batch.inputs) == maxBatchInputs || r.batch.bytes > maxBatchBytes {
		r.flush()
	}
}
