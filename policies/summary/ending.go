package summary

import (
	"slices"
	"strings"
)

// minPlainBytes leaves out "ok" and "siap kak" in a way that needs no spaces between words.
const minPlainBytes = 10

// KeepEnding takes the last user turn of a conversation and its answer, both
// already added, and keeps a sentence of each even if it has no cue. Whoever
// comes back after a pause follows up on these.
func (d *Digest) KeepEnding(turn, answer string) {
	answerAt := len(d.Lines)
	for answerAt > 0 && d.Lines[answerAt-1].Kind == AssistantSaid && strings.Contains(answer, d.Lines[answerAt-1].Text) {
		answerAt--
	}
	if s, ok := firstPlain(answer); ok && answerAt == len(d.Lines) {
		d.Lines = append(d.Lines, Line{Kind: AssistantSaid, Text: strings.Clone(s.text)})
	}
	quotesTurn := func(line Line) bool {
		return (line.Kind == UserSaid || line.Kind == UserAsked) && strings.Contains(turn, line.Text)
	}
	if s, ok := firstPlain(turn); ok && !slices.ContainsFunc(d.Lines, quotesTurn) {
		kind, _ := judgeUser(s)
		d.Lines = slices.Insert(d.Lines, answerAt, Line{Kind: kind, Text: strings.Clone(s.text)})
	}
	d.trim()
}

// firstPlain returns the first sentence of text that is no small talk.
func firstPlain(text string) (s sentence, ok bool) {
	for text != "" {
		if s, text = nextSentence(text, func(string) {}); len(s.text) >= minPlainBytes && s.cues&pleasantry == 0 {
			return s, true
		}
	}
	return sentence{}, false
}
