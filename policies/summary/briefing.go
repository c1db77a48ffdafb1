package summary

import (
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/tokens"
)

// Briefing tells a person who takes a conversation over, in at most maxTokens,
// how its latest stretch began, which tools ran and how they ended, and what was said last.
func (r *Record) Briefing(maxTokens int, counter *tokens.Counter) string {
	const lastMessages, headings = 6, 16
	spoken := Length{Text: max(maxTokens*2/3, least.Text), Identifiers: least.Text}
	var said, calls []Line
	for _, l := range r.Lines {
		l.Stored = false
		switch {
		case l.isCall():
			l.Text, l.Outcome = Shorten(l.Text, least), Shorten(l.Outcome, Length{Text: Brief.Text, Identifiers: least.Identifiers})
			calls = append(calls, l)
		case l.Kind != Mention:
			said = append(said, l)
		}
	}
	from, to := request(said)
	newest := func(lines []Line, room int) (text string) {
		for _, l := range slices.Backward(lines) {
			if !l.isCall() {
				l.Text = Shorten(l.Text, spoken)
			}
			l.Count(counter)
			if l.Tokens > room {
				if text != "" {
					text = gap[1:] + "\n" + text
				}
				break
			}
			text, room = string(l.appendTo(nil))+text, room-l.Tokens
		}
		return text
	}
	room := maxTokens - headings
	var out strings.Builder
	for _, part := range []struct {
		heading string
		lines   []Line
		share   int // of the room that is left, in sixths
	}{
		{"Request:\n", said[from:to], 2},
		{"Tools that ran:\n", calls, 3},
		{"Last messages:\n", said[max(to, len(said)-lastMessages):], 6},
	} {
		if text := newest(part.lines, room*part.share/6); text != "" {
			out.WriteString(part.heading + text + "\n")
			room -= counter.Count(text)
		}
	}
	return strings.TrimSpace(counter.Head(out.String(), maxTokens))
}

// request finds the first thing that the user said, other than a greeting,
// since the conversation last stood still for hours.
func request(said []Line) (from, to int) {
	const stretch, maxLines = 24 * pause, 4
	from = len(said)
	for i, l := range slices.Backward(said) {
		if l.Kind == User && !isSmallTalk(l.Text) {
			from = i
		}
		if from < len(said) && i > 0 && l.Time-said[i-1].Time >= int64(stretch) {
			break
		}
	}
	if from == len(said) {
		return 0, 0
	}
	for to = from; to < min(len(said), from+maxLines) && said[to].Kind == User; {
		to++
	}
	return from, to
}
