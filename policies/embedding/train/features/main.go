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
	"slices"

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
	// Sensitivity makes the tracker follow its own decision, so that the next network learns to
	// recover from real mistakes. At 0 it follows the label.
	Sensitivity float64 `json:"sensitivity"`
	// Noisy says that where the tracker and the labels part, either may be right.
	Noisy bool `json:"noisy"`
}

// record is RECORD in examples.py. Turns are counted from the dialogue's first, and -1 is none.
type record struct {
	Label           int8
	Asked, Answered int16                      // the last exchange
	Previous        int16                      // the turn before this one in the topic that it was added to
	Latest          [1 + topic.MaxParked]int16 // the last turn of each topic in the evidence
	topic.Example
}

// The right decision. Resuming is opens plus the topic's place in the evidence.
const (
	leaves = iota - 1 // for a topic without a name, which may be a parked one
	stays
	opens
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
	after := map[int]int16{} // for each topic, one more than its last turn
	astray := false          // the tracker has left the labels since their last switch
	asked, answered := int16(-1), int16(-1)
	for i, t := range dialogue {
		seen := topic.Turn{Text: t.Text, Vector: embedding.Builtin().Vector(t.Text), Model: embedding.Builtin().Model()}
		r := record{Asked: asked, Answered: answered, Example: tracker.Examine(seen, !t.User)}
		held := append(tracker.Parked(), tracker.Current())
		slices.Reverse(held)
		for n := range r.Latest {
			r.Latest[n] = -1
			if n < len(held) {
				r.Latest[n] = after[held[n]] - 1
			}
		}
		place := slices.Index(held, ids[t.Topic])
		switch {
		case !t.Switch:
			r.Label, r.Judged = stays, r.Judged && (!astray || !t.Noisy)
		case t.Topic == "":
			r.Label = leaves
		case place == 0: // it comes back from a switch that the tracker missed, so no decision is right
			r.Label, r.Judged = stays, false
		default:
			r.Label = opens + int8(max(0, place))
		}

		if t.User {
			id := tracker.Current()
			switch {
			case t.Sensitivity > 0:
				id = tracker.Judge(seen, t.Sensitivity).ID
			case r.Label == stays:
			case r.Label > opens:
				id = held[place]
			default:
				id = highest + 1
			}
			highest = max(highest, id)
			astray = astray && !t.Switch || t.Switch == (id == tracker.Current())
			if t.Topic != "" {
				ids[t.Topic] = id
			}
			tracker.User(seen, topic.Decision{ID: id})
			asked, answered = int16(i), -1
		} else {
			tracker.Assistant(seen)
			answered = int16(i)
		}
		r.Previous, after[tracker.Current()] = after[tracker.Current()]-1, int16(i+1)
		if err := binary.Write(out, binary.LittleEndian, &r); err != nil {
			return err
		}
	}
	return nil
}
