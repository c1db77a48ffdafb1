// Package summary keeps a rolling extractive summary of a conversation, with
// no model. It holds the sentences that carry identifiers, amounts, dates,
// decisions and requests, word for word, and drops small talk. The cues are
// English and Indonesian; identifiers and numbers work in any language.
//
// Identifiers are also held apart from their sentences, so they outlast them:
// under a tight token limit those that the user typed are the last to go.
package summary

import (
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/tokens"
)

// The bounds of a digest, and of what one message may add to it, so that a
// pasted log cannot push out everything said before.
const (
	maxLineBytes      = 1800 // of all lines together
	maxTyped          = 64
	maxSeen           = 16
	maxTypedAtOnce    = 32
	maxSeenAtOnce     = 6
	maxUserLines      = 4
	maxAssistantLines = 2
	maxToolBytes      = 600 // of a tool result, only the start is read
)

// Digest is a bounded summary. The zero value is empty and ready for use, and
// the exported fields are there only to be stored. Every list is oldest first.
type Digest struct {
	Lines []Line `cbor:"1,keyasint,omitempty"`
	// Typed are the identifiers that the user wrote.
	Typed []string `cbor:"2,keyasint,omitempty"`
	// Seen are the identifiers that only the assistant or a tool gave.
	Seen []string `cbor:"3,keyasint,omitempty"`

	// counter is the one that the lines' token counts came from.
	counter *tokens.Counter
}

// Line is one sentence of the conversation.
type Line struct {
	_    struct{} `cbor:",toarray"`
	Kind Kind
	// Worth decides which lines go first, and among equals the oldest does.
	Worth uint8
	Text  string

	tokens int // 0 until counted
}

// Kind tells who a line is from and what it does. The values are stored.
type Kind uint8

// The kinds of line.
const (
	UserSaid Kind = iota
	UserAsked
	AssistantSaid
	ToolReturned
)

// Add takes in the next message. The role is "user", "assistant" or "tool".
func (d *Digest) Add(role, text string) {
	switch role {
	case "user":
		d.addSentences(text, maxUserLines, maxTypedAtOnce, judgeUser, d.addTyped)
	case "assistant":
		d.addSentences(text, maxAssistantLines, maxSeenAtOnce, judgeAssistant, d.addSeen)
	case "tool":
		if fields := toolFields(text); fields != "" {
			d.addLine(Line{Kind: ToolReturned, Worth: toolWorth, Text: fields})
		}
	}
}

// addSentences keeps the best few sentences of a message, in their order.
func (d *Digest) addSentences(text string, maxLines, maxIdentifiers int, judge func(sentence) (Kind, uint8), addIdentifier func(string) bool) {
	var room [maxUserLines + 1]Line
	best := room[:0]
	found := func(identifier string) {
		if maxIdentifiers > 0 && addIdentifier(identifier) {
			maxIdentifiers--
		}
	}
	for rest := text; rest != ""; {
		var s sentence
		s, rest = nextSentence(rest, found)
		if kind, worth := judge(s); worth > 0 {
			best = append(best, Line{Kind: kind, Worth: worth, Text: s.text})
		}
		if len(best) > maxLines {
			best = dropWeakest(best)
		}
	}
	for _, line := range best {
		line.Text = strings.Clone(line.Text) // or the line would keep its whole message alive
		d.addLine(line)
	}
}

// Empty reports whether nothing worth keeping was said.
func (d *Digest) Empty() bool {
	return len(d.Lines)+len(d.Typed)+len(d.Seen) == 0
}

// Size estimates the bytes of heap that d holds.
func (d *Digest) Size() int {
	const perLine, perIdentifier = 32, 32
	return lineBytes(d.Lines) + perLine*len(d.Lines) + perIdentifier*(len(d.Typed)+len(d.Seen))
}

func (d *Digest) addLine(line Line) {
	d.Lines = slices.DeleteFunc(d.Lines, func(old Line) bool { return old.Kind == line.Kind && old.Text == line.Text })
	d.Lines = append(d.Lines, line)
	d.trim()
}

func (d *Digest) trim() {
	for lineBytes(d.Lines) > maxLineBytes {
		d.Lines = dropWeakest(d.Lines)
	}
}

func lineBytes(lines []Line) int {
	const labelBytes = 16
	total := 0
	for i := range lines {
		total += labelBytes + len(lines[i].Text)
	}
	return total
}

// standing is a line's worth plus a little for being recent, so that a digest
// full of strong old lines still takes in what is said now.
func standing(lines []Line, i int) int {
	return 3*int(lines[i].Worth) + i
}

func dropWeakest(lines []Line) []Line {
	weakest := 0
	for i := range lines {
		if standing(lines, i) < standing(lines, weakest) {
			weakest = i
		}
	}
	return slices.Delete(lines, weakest, weakest+1)
}

func (d *Digest) addTyped(identifier string) bool {
	if i := slices.Index(d.Seen, identifier); i >= 0 {
		d.Seen = slices.Delete(d.Seen, i, i+1)
	}
	return remember(&d.Typed, identifier, maxTyped)
}

func (d *Digest) addSeen(identifier string) bool {
	return !isPriceOrTime(identifier) && !slices.Contains(d.Typed, identifier) && remember(&d.Seen, identifier, maxSeen)
}

// remember makes identifier the newest of the list and reports whether it is new to it.
func remember(list *[]string, identifier string, limit int) bool {
	i := slices.Index(*list, identifier)
	if i >= 0 {
		held := (*list)[i]
		*list = append(slices.Delete(*list, i, i+1), held)
		return false
	}
	if len(*list) >= limit {
		*list = slices.Delete(*list, 0, 1)
	}
	*list = append(*list, strings.Clone(identifier))
	return true
}
