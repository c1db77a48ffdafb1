// Command features turns labelled dialogues into the records that detector.py fits on, with the code
// that judges turns in production. It reads one JSON dialogue a line and writes one record a turn.
package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/topic"
)

type turn struct {
	User   bool   `json:"user"`
	Text   string `json:"text"`
	Switch bool   `json:"switch"`
	Topic  string `json:"topic"`
	Slip   bool   `json:"slip"` // the tracker is told the wrong thing, so that the network learns to recover
}

// What the right decision is.
const (
	stays = iota
	opens
	returns
	leaves // for a topic without a name, or another parked one than the candidate
)

func main() {
	if err := run(os.Stdin, bufio.NewWriter(os.Stdout)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(in io.Reader, out *bufio.Writer) error {
	for decoder := jsontext.NewDecoder(in); ; {
		var dialogue []turn
		if err := json.UnmarshalDecode(decoder, &dialogue); errors.Is(err, io.EOF) {
			return out.Flush()
		} else if err != nil {
			return err
		}
		if err := describe(dialogue, out); err != nil {
			return err
		}
	}
}

func describe(dialogue []turn, out io.Writer) error {
	var tracker topic.Tracker
	ids, highest := map[string]int{}, 1
	for _, t := range dialogue {
		seen := topic.Turn{Text: t.Text, Vector: embedding.Builtin().Vector(t.Text), Model: embedding.Builtin().Model()}
		evidence, cues, judged := tracker.Examine(seen, !t.User)
		label, id := stays, tracker.Current()
		switch earlier := ids[t.Topic]; {
		case !t.Switch:
		case t.Topic == "":
			label = leaves
		case earlier == 0:
			label = opens
		case earlier == evidence.Candidate:
			label, id = returns, earlier
		default:
			label, id = leaves, earlier
		}
		if err := write(out, label, judged, cues, &evidence); err != nil {
			return err
		}
		if !t.User {
			tracker.Assistant(seen)
			continue
		}
		if t.Slip && t.Switch {
			id = tracker.Current()
		} else if t.Slip || t.Switch && ids[t.Topic] == 0 {
			highest++
			id = highest
		}
		if t.Topic != "" {
			ids[t.Topic] = id
		}
		tracker.User(seen, topic.Decision{ID: id})
	}
	return nil
}

// write emits the fields of RECORD in detector.py.
func write(out io.Writer, label int, judged bool, cues []uint16, e *topic.Evidence) error {
	var padded [topic.MaxCues]uint16
	copy(padded[:], cues)
	for _, field := range []any{uint8(label), judged, e.Candidate != 0, uint8(len(cues)), padded[:], e.Measures[:]} {
		if err := binary.Write(out, binary.LittleEndian, field); err != nil {
			return err
		}
	}
	return nil
}
