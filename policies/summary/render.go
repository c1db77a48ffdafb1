package summary

import (
	"cmp"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/tokens"
)

// Labels are in the past tense, so that a model does not take an old request
// for the present one. Each starts with a letter and ends in a colon, and each
// line ends in a newline: no token spans those joins, so the counts add up.
var labels = [...]string{
	UserSaid:      "User said:",
	UserAsked:     "User asked earlier:",
	AssistantSaid: "Assistant said:",
	ToolReturned:  "Tool returned:",
}

const (
	typedLabel = "User mentioned:"
	seenLabel  = "Also mentioned:"
)

// Render writes the digest in at most maxTokens tokens, each line ending in a
// newline. It returns "" if nothing fits. It notes token counts in d, so like
// Add it must not run concurrently with another use of d.
func (d *Digest) Render(maxTokens int, counter *tokens.Counter) string {
	// Room is set aside for every typed identifier before any sentence is chosen.
	_, reserved := listLine(typedLabel, d.Typed, maxTokens, counter)
	chosen, used := d.chooseLines(maxTokens-reserved, counter)

	var out strings.Builder
	out.Grow(lineBytes(d.Lines))
	for i, line := range d.Lines {
		if chosen[i] {
			out.WriteString(line.label())
			out.WriteByte(' ')
			out.WriteString(line.Text)
			out.WriteByte('\n')
		}
	}
	sentences := out.String()
	typed, typedTokens := listLine(typedLabel, missingFrom(sentences, d.Typed), maxTokens-used, counter)
	seen, _ := listLine(seenLabel, missingFrom(sentences, d.Seen), maxTokens-used-typedTokens, counter)
	out.WriteString(typed)
	out.WriteString(seen)
	return out.String()
}

func (l *Line) label() string {
	return labels[int(l.Kind)%len(labels)]
}

// chooseLines picks the best lines that fit.
func (d *Digest) chooseLines(room int, counter *tokens.Counter) (chosen []bool, used int) {
	order := make([]int, len(d.Lines))
	for i := range d.Lines {
		order[i] = i
		if line := &d.Lines[i]; line.tokens == 0 || d.counter != counter {
			line.tokens = counter.Count(line.label() + " " + line.Text + "\n")
		}
	}
	d.counter = counter
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(standing(d.Lines, b)-standing(d.Lines, a), b-a)
	})
	chosen = make([]bool, len(d.Lines))
	for _, i := range order {
		if used+d.Lines[i].tokens <= room {
			chosen[i] = true
			used += d.Lines[i].tokens
		}
	}
	return chosen, used
}

// listLine lists the newest identifiers that fit, and returns the line's tokens.
func listLine(label string, identifiers []string, room int, counter *tokens.Counter) (string, int) {
	for len(identifiers) > 0 {
		line := label + " " + strings.Join(identifiers, " ") + "\n"
		count := counter.Count(line)
		if count <= room {
			return line, count
		}
		for count > room && len(identifiers) > 0 {
			count -= counter.Count(" " + identifiers[0])
			identifiers = identifiers[1:]
		}
	}
	return "", 0
}

func missingFrom(text string, identifiers []string) []string {
	var missing []string
	for _, identifier := range identifiers {
		if !containsWord(text, identifier) {
			missing = append(missing, identifier)
		}
	}
	return missing
}

// containsWord does not take ORD-77 to be in a text that has ORD-7731.
func containsWord(text, word string) bool {
	for from := 0; from < len(text); {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		start := from + i
		if !isWordByte(at(text, start-1)) && !isWordByte(at(text, start+len(word))) {
			return true
		}
		from = start + 1
	}
	return false
}
