// Package chatfile reads conversations from files, in the formats that other tools save them in.
//
// [Records] cuts a file into JSON values, and [Envelope.Conversation] turns one of them into a list
// of Chat Completions messages. Each message is recognized by its own shape, so a file may mix formats.
package chatfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/turnfold/turnfold/events"
)

// MaxRecordBytes bounds one conversation.
const MaxRecordBytes = 64 << 20

// Record is one value of a file: a line, an object that spans lines, or an element of an array.
// An array of bare messages is one record, in the form of an OpenAI transcript.
type Record struct {
	// Line is where it starts. Element is its place in an array, counted from 1, or 0.
	Line, Element int
	// Data need not be valid JSON, and is good only until the next record.
	Data []byte
	// Fault, unless nil, stands in for Data.
	Fault *events.Rejection
}

// Place says where the record is, for a message.
func (r Record) Place() string {
	if r.Element == 0 {
		return fmt.Sprint("line ", r.Line)
	}
	return fmt.Sprintf("line %d, element %d", r.Line, r.Element)
}

// Records passes on a file's records until each returns false. It reads no further than it
// must, so a program that writes a line and waits gets its answer.
func Records(in io.Reader, each func(Record) bool) error {
	s := scanner{in: bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), 64<<10), each: each, line: 1}
	for begun := false; !s.stopped && s.skipSpace(); {
		// Only an array that is a file's first value is streamed. After that, a line that is cut short spoils no other.
		next := s.peek()
		if next == '[' && !begun {
			s.array()
		} else {
			s.lines()
		}
		begun = begun || next == '[' || next == '{'
	}
	if s.err != nil && !errors.Is(s.err, io.EOF) {
		return fmt.Errorf("read line %d: %w", s.line, s.err)
	}
	return nil
}

type scanner struct {
	in      *bufio.Reader
	each    func(Record) bool
	line    int
	stopped bool
	err     error
	// value is the record being read. It stops growing once it is past MaxRecordBytes.
	value []byte
}

// peek returns 0 at the end.
func (s *scanner) peek() byte {
	if s.err != nil {
		return 0
	}
	next, err := s.in.Peek(1)
	if err != nil {
		s.err = err
		return 0
	}
	return next[0]
}

// take consumes bytes that peek has put in the buffer.
func (s *scanner) take(n int) []byte {
	taken, _ := s.in.Peek(n)
	_, _ = s.in.Discard(n)
	s.line += bytes.Count(taken, []byte("\n"))
	return taken
}

func (s *scanner) keep(data []byte) {
	if len(s.value) <= MaxRecordBytes {
		s.value = append(s.value, data...)
	}
}

// skipSpace reports whether there is more.
func (s *scanner) skipSpace() bool {
	for isSpace(s.peek()) {
		s.take(1)
	}
	return s.err == nil
}

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\r' || b == '\t' }

func (s *scanner) send(r Record) {
	if len(r.Data) > MaxRecordBytes {
		r.Data, r.Fault = nil, events.Reject(events.CodeTooLarge, "the line has more than %d bytes; split the transcript", MaxRecordBytes)
	}
	// Files that were joined have a byte-order mark at each seam.
	r.Data = bytes.TrimSpace(bytes.TrimPrefix(r.Data, []byte("\uFEFF")))
	if (len(r.Data) > 0 || r.Fault != nil) && !s.stopped && (s.err == nil || errors.Is(s.err, io.EOF)) {
		s.stopped = !s.each(r)
	}
}

func (s *scanner) readLine() []byte {
	start := len(s.value)
	for {
		part, err := s.in.ReadSlice('\n')
		s.keep(part)
		if !errors.Is(err, bufio.ErrBufferFull) {
			if err == nil {
				s.line++
			}
			s.err = err
			return s.value[start:]
		}
	}
}

// lines reads one line, and those after it if they continue an indented value.
func (s *scanner) lines() {
	start := s.line
	s.value = s.value[:0]
	line := s.readLine()
	if !bytes.HasSuffix(bytes.TrimSpace(line), []byte("}")) {
		var open nesting
		for open.cross(line); open.depth > 0 && strings.IndexByte(" \t\r\n\"]}", s.peek()) >= 0; {
			open.cross(s.readLine())
		}
	}
	data := s.value
	if len(data) <= MaxRecordBytes && bytes.HasPrefix(data, []byte("[")) && holdsMessages(data) {
		data = transcriptOf(data)
	}
	s.send(Record{Line: start, Data: data})
}

func transcriptOf(messages []byte) []byte { return fmt.Appendf(nil, `{"messages":%s}`, messages) }

// array reads the elements of an array one at a time, unless they are the messages of one conversation.
func (s *scanner) array() {
	start := s.line
	s.take(1)
	for element := 1; !s.stopped; element++ {
		s.skipSpace()
		record := Record{Line: s.line, Element: element}
		s.value = s.value[:0]
		end := s.readUntil(",]")
		if element == 1 && isBareMessage(s.value) {
			if end == ',' {
				s.keep([]byte(","))
				end = s.readUntil("]")
			}
			record, s.value = Record{Line: start}, transcriptOf(fmt.Appendf(nil, "[%s]", s.value))
		}
		record.Data = s.value
		s.send(record)
		if end == 0 {
			s.send(Record{Line: s.line, Fault: events.Reject(events.CodeInvalid, "the array that starts on line %d does not end; the file is cut short, or a bracket is missing", start)})
		}
		if end != ',' {
			return
		}
	}
}

// readUntil reads up to one of the ends outside all brackets and strings, and returns it, or 0 if the file ends first.
func (s *scanner) readUntil(ends string) byte {
	var open nesting
	for s.peek(); s.err == nil; s.peek() {
		buffered, _ := s.in.Peek(s.in.Buffered())
		for i, b := range buffered {
			if open.depth <= 0 && !open.inString && strings.IndexByte(ends, b) >= 0 {
				s.keep(s.take(i + 1)[:i])
				return b
			}
			open.step(b)
		}
		s.keep(s.take(len(buffered)))
	}
	return 0
}

// nesting follows JSON's brackets without checking it, so that a bad value can be stepped over.
type nesting struct {
	depth             int
	inString, escaped bool
}

func (n *nesting) cross(text []byte) {
	for _, b := range text {
		n.step(b)
	}
}

func (n *nesting) step(b byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case n.inString:
		n.escaped, n.inString = b == '\\', b != '"' && b != '\n'
	case b == '"':
		n.inString = true
	case b == '{' || b == '[':
		n.depth++
	case b == '}' || b == ']':
		n.depth--
	}
}
