// Package eval measures topic switches and recall on labelled chats. The chats
// go through the same fold as in the service, under the user's own settings.
package eval

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/rs/zerolog"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/lab/offline"
)

// maxFileBytes bounds a labelled file, which is held in memory.
const maxFileBytes = 256 << 20

// numbered is a value with the line of the file that it came from.
type numbered[T any] struct {
	line  int
	value T
}

// user is the user id under which the line is folded.
func (n *numbered[T]) user() string { return strconv.Itoa(n.line) }

// readLines decodes and checks each line of a JSON Lines file.
func readLines[T any](in io.Reader, check func(*T) error) ([]numbered[T], error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("the file is larger than %d MB: measure a sample of it", maxFileBytes>>20)
	}
	var rows []numbered[T]
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		row := numbered[T]{line: number}
		if err := json.Unmarshal(line, &row.value, json.MatchCaseInsensitiveNames(true)); err != nil {
			return nil, fmt.Errorf("line %d: expected one chat as a JSON object on each line: %w", number, err)
		}
		if err := check(&row.value); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return nil, errors.New("the file has no chats")
	}
	return rows, nil
}

// label is a name that a file may give as a string or a number.
type label string

func (l *label) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && (data[0] == '-' || '0' <= data[0] && data[0] <= '9') {
		*l = label(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(l))
}

// message is what both kinds of file say about a turn.
type message struct {
	Role    events.Role `json:"role"`
	Text    *string     `json:"text"`
	Speaker string      `json:"speaker"`
}

func (m *message) check() error {
	m.Role = events.Role(strings.ToLower(strings.TrimSpace(string(m.Role))))
	if m.Role != events.RoleUser && m.Role != events.RoleAssistant {
		return errors.New(`"role" must be "user" or "assistant"`)
	}
	if m.Text == nil {
		return errors.New(`"text" is missing`)
	}
	return nil
}

// command is a line for offline.Run.
type command struct {
	Type      events.CommandType `json:"type"`
	UserID    string             `json:"userId"`
	SessionID string             `json:"sessionId,omitzero"`
	ID        string             `json:"id"`
	Time      time.Time          `json:"time,omitzero"`
	Role      events.Role        `json:"role,omitzero"`
	Name      string             `json:"name,omitzero"`
	Content   string             `json:"content,omitzero"`
	Query     string             `json:"query,omitzero"`
	Limit     int                `json:"limit,omitzero"`
	MinScore  *float64           `json:"minScore,omitzero"`
}

// script is the commands for one run of the fold.
type script []command

// say adds a turn, unless it is blank.
func (s *script) say(user, id string, at time.Time, m *message) {
	if strings.TrimSpace(*m.Text) != "" {
		*s = append(*s, command{Type: events.CommandTurn, UserID: user, ID: id, Time: at, Role: m.Role, Name: m.Speaker, Content: *m.Text})
	}
}

// cause names a command.
type cause struct{ user, id string }

// fold runs the script and returns the events of one type and the answers to recall commands, by cause.
func (s script) fold(ctx context.Context, config *settings.Settings, wanted events.Type, log zerolog.Logger) (map[cause]*events.Event, error) {
	var in bytes.Buffer
	for i := range s {
		if err := json.MarshalWrite(&in, &s[i]); err != nil {
			return nil, fmt.Errorf("line %s: %w", s[i].UserID, err)
		}
		in.WriteByte('\n')
	}
	out, writer := io.Pipe()
	defer func() { _ = out.Close() }()
	go func() {
		_, err := offline.Run(ctx, config, &in, writer, log)
		_ = writer.CloseWithError(err)
	}()

	found := map[cause]*events.Event{}
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, math.MaxInt32)
	for lines.Scan() {
		event, err := events.DecodeEvent(lines.Bytes())
		switch {
		case err != nil:
			return nil, err
		case event.Type == events.Rejected:
			// The message names a line of the script, which the user has never seen.
			_, reason, _ := strings.Cut(event.Message, ": ")
			return nil, fmt.Errorf("line %s: %s was rejected: %s", event.UserID, event.CauseID, cmp.Or(reason, event.Message))
		case event.Type == wanted, event.Type == events.Recalled:
			found[cause{event.UserID, event.CauseID}] = &events.Event{Topic: event.Topic, Memories: event.Memories}
		}
	}
	return found, lines.Err()
}

// Share is a figure from 0 to 1. It is nil where the file has nothing to count.
type Share *float64

// tally counts towards a Share.
type tally struct{ part, whole float64 }

func (t *tally) add(part float64) { t.part, t.whole = t.part+part, t.whole+1 }

func (t *tally) count(holds bool) {
	t.whole++
	if holds {
		t.part++
	}
}

func (t tally) share() Share {
	if t.whole == 0 {
		return nil
	}
	return new(math.Round(1000*t.part/t.whole) / 1000)
}

// sweep returns the values to try, in order, with the configured one among them.
func sweep(values []float64, configured float64) ([]float64, error) {
	if slices.ContainsFunc(values, func(v float64) bool { return !(v >= 0 && v <= 1) }) {
		return nil, errors.New("the values to try must be from 0 to 1")
	}
	return slices.Compact(slices.Sorted(slices.Values(append([]float64{configured}, values...)))), nil
}
