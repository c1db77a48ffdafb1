package placeholders

import (
	"strconv"
	"strings"

	"github.com/turnfold/turnfold/policies/redaction"
)

// maxNameBytes bounds what can stand between a placeholder's brackets.
const maxNameBytes = 64

// brackets are the ways in which models, Markdown and URLs wrap a placeholder. Longer ones come first.
var brackets = [...][2]string{{"[[", "]]"}, {"{{", "}}"}, {"[", "]"}, {"{", "}"}, {"<", ">"}, {"%5B", "%5D"}, {"%5b", "%5d"}}

var mayStartMention = func() (table [256]bool) {
	for _, b := range `[{<%\ABCDEFGHIJKLMNOPQRSTUVWXYZ` {
		table[b] = true
	}
	return table
}()

// mention is something in a text that means a placeholder.
type mention struct {
	// end is 0 if there is none.
	end  int
	kind redaction.Kind
	// number is 0 if it could be any of several.
	number int
	// open says that more text could change what is found here.
	open bool
}

// Mend rewrites text from a byte on, so that each mention of a placeholder is either
// exact and has a value, or is words. It reports whether any became words. What comes
// before from is only context.
func (k *Kinds) Mend(text string, from int, values Values) (mended string, unresolved bool) {
	var out strings.Builder
	copied := from
	for i := from; i < len(text); {
		if !mayStartMention[text[i]] {
			i++
			continue
		}
		m := k.mentionAt(text, i, values)
		if m.end == 0 {
			i++
			continue
		}
		replacement := redaction.Placeholder(m.kind, m.number)
		if m.number == 0 {
			replacement, unresolved = described(m.kind), true
		} else if _, held := values.Value(replacement); !held {
			replacement, unresolved = Gone(m.kind), true
		}
		out.WriteString(text[copied:i])
		out.WriteString(replacement)
		i, copied = m.end, m.end
	}
	if copied == from {
		return text[from:], false
	}
	return out.String() + text[copied:], unresolved
}

// Settled returns how far an unfinished text can be mended and restored, from a byte
// on, with the result that the whole text will give.
func (k *Kinds) Settled(text string, from int, values Values) int {
	settled := from
	for i := from; i < len(text); {
		switch m := k.mentionAt(text, i, values); {
		case m.open:
			return settled
		case m.end > 0:
			i = m.end // how it is restored depends on the next byte
		default:
			i++
			settled = i
		}
	}
	return settled
}

func (k *Kinds) mentionAt(text string, i int, values Values) mention {
	switch b := text[i]; {
	case !mayStartMention[b]:
	case !inWord(b):
		return k.bracketed(text, i, values)
	case i == 0 || !inWord(text[i-1]):
		return k.bare(text, i, values)
	}
	return mention{}
}

func (k *Kinds) bracketed(text string, i int, values Values) (m mention) {
	const maxEscapes = 2 // Markdown's backslash, doubled inside JSON
	start := i
	for i < len(text) && i < start+maxEscapes && text[i] == '\\' {
		i++
	}
	for _, pair := range brackets {
		rest, opens := strings.CutPrefix(text[i:], pair[0])
		if !opens {
			m.open = m.open || strings.HasPrefix(pair[0], text[i:])
			continue
		}
		n := runOf(rest, func(b byte) bool { return inWord(b) && b < 0x80 || strings.IndexByte(separators, b) >= 0 })
		if !strings.HasPrefix(rest[n:], pair[1]) {
			m.open = m.open || n < maxNameBytes && strings.HasPrefix(pair[1], rest[n:])
			continue
		}
		if i > start && !strings.HasSuffix(rest[:n], `\`) {
			return m // the backslash belongs to what came before
		}
		if kind, number, ok := k.read(rest[:n], pair[0] == "[", values); ok {
			return mention{end: i + len(pair[0]) + n + len(pair[1]), kind: kind, number: number, open: m.open}
		}
	}
	return m
}

// bare finds a placeholder that has lost its brackets.
func (k *Kinds) bare(text string, i int, values Values) (m mention) {
	n := runOf(text[i:], func(b byte) bool { return 'A' <= b && b <= 'Z' || isDigit(b) || b == '_' || b == '\\' })
	if i+n == len(text) {
		letters := strings.TrimRight(squash(text[i:]), "0123456789")
		for squashed, kind := range k.bySquashed {
			m.open = m.open || values.Last(kind) > 0 && strings.HasPrefix(squashed, letters)
		}
	}
	name := strings.TrimRight(text[i:i+n], `\`)
	end := i + len(name)
	if !isDigit(text[end-1]) || !strings.Contains(name, "_") || end < len(text) && inWord(text[end]) {
		return m
	}
	if kind, number, ok := k.read(name, false, values); ok {
		m.end, m.kind, m.number = end, kind, number
	}
	return m
}

// read says which placeholder a name means. Only the form that windows show, in upper
// case between square brackets, can name a value that never was or leave the number
// out; anything else would too often be code or a template.
func (k *Kinds) read(name string, square bool, values Values) (kind redaction.Kind, number int, ok bool) {
	shown := square && name == strings.ToUpper(name)
	name = strings.Trim(name, separators)
	kind, ok = k.bySquashed[squash(name)]
	if ok {
		if values.Last(kind) == 1 {
			number = 1
		}
		return kind, number, shown && values.Last(kind) > 0
	}
	letters := strings.TrimRight(name, "0123456789")
	kind, ok = k.bySquashed[squash(letters)]
	number, _ = strconv.Atoi(name[len(letters):])
	separated := strings.TrimRight(letters, separators) != letters
	return kind, number, ok && (shown || separated && 0 < number && number <= values.Last(kind))
}

func runOf(text string, takes func(byte) bool) (n int) {
	for n < min(len(text), maxNameBytes) && takes(text[n]) {
		n++
	}
	return n
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func inWord(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || isDigit(b) || b == '_' || b >= 0x80
}
