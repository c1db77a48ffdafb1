// Package redaction finds personal data and secrets in text and in JSON: email
// addresses, phone numbers, payment cards, IBANs, NIK, NPWP, SSNs, IP
// addresses, passwords, API keys, street addresses, bank accounts, dates of
// birth, passports and whatever patterns the operator adds.
//
// A value is judged by its shape and by the Indonesian and English words
// around it, or by its JSON key, so that an order number, a price or a version
// of the same shape survives. People's names are found only on request, by a
// small model.
//
// The package only finds values. The caller decides what replaces each one,
// usually Placeholder or Mask.
package redaction

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Pattern is a kind of data that the operator adds.
type Pattern struct {
	// Name becomes the kind, in upper case: member-id gives [MEMBER_ID_1].
	Name string
	// Regex is in RE2 syntax. If it has a group named value, only that is replaced.
	Regex string
}

type compiledPattern struct {
	kind  Kind
	regex *regexp.Regexp
	group int
}

// Options are the operator's choices.
type Options struct {
	Patterns []Pattern
	// Names turns on the detection of people's names.
	Names bool
	// Keep lists values, or kinds such as ADDRESS, that are never replaced.
	Keep []string
}

// Redactor finds personal data. It is safe for concurrent use.
type Redactor struct {
	patterns []compiledPattern
	kinds    []Kind
	names    bool
	keep     keepList
}

// Compile returns a redactor for the built-in kinds and the given options.
func Compile(options Options) (*Redactor, error) {
	r := &Redactor{kinds: slices.Clone(builtinKinds), names: options.Names}
	for _, p := range options.Patterns {
		kind := kindNamed(p.Name)
		if mask := Mask(kind); len(kind) > maxKindLen || TokenLen(mask) != len(mask) || PlaceholderLen(mask) > 0 {
			return nil, fmt.Errorf("pattern name %q: use up to %d letters, digits, - and _, starting with a letter and not ending in a separate number", p.Name, maxKindLen)
		}
		regex, err := regexp.Compile(p.Regex)
		if err != nil {
			return nil, fmt.Errorf("pattern %q is not a valid RE2 expression: %w", p.Name, err)
		}
		if regex.MatchString("") {
			return nil, fmt.Errorf("pattern %q matches empty text: make it require at least one character", p.Name)
		}
		r.patterns = append(r.patterns, compiledPattern{kind, regex, max(0, regex.SubexpIndex("value"))})
		if !r.Knows(kind) {
			r.kinds = append(r.kinds, kind)
		}
	}
	r.keep = r.newKeepList(options.Keep)
	return r, nil
}

func kindNamed(name string) Kind {
	return Kind(strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToUpper(name)))
}

// Knows reports whether kind is built in or one of the operator's, which tells
// a placeholder from a look-alike such as [STEP_1].
func (r *Redactor) Knows(kind Kind) bool { return slices.Contains(r.kinds, kind) }

// Kinds returns every kind that the redactor knows. The caller must not change the slice.
func (r *Redactor) Kinds() []Kind { return r.kinds }

// Context is what the conversation says about a text.
type Context struct {
	// Question is the assistant's last message before a user's turn, in redacted
	// form. A bare value that answers it is replaced.
	Question string
	// Names are the originals of the user's NAME placeholders. They are found
	// again wherever they stand.
	Names []string
}

// Text replaces each value in s, in order, with what replace returns for it.
// Placeholders and masks already in s are left alone. A text that is a JSON
// object or array is treated as by JSON. When nothing is found, the result is
// s itself. The value shares memory with s: clone it to keep it for long.
func (r *Redactor) Text(s string, replace func(kind Kind, value string) string) string {
	return r.TextIn(Context{}, s, replace)
}

// TextIn is Text for a message of a conversation. Where prose has a part of a
// name that is already known, replace is given the whole name, so that a person
// keeps one placeholder. Values in JSON are always given as they are written.
func (r *Redactor) TextIn(c Context, s string, replace func(kind Kind, value string) string) string {
	p := pass{Redactor: r, people: people{given: c.Names}}
	at := place{}
	if c.Question != "" && mayBeAnswer(s) {
		at.asked = requestOf(c.Question)
	}
	return p.text(s, at, replace)
}

// pass is one call of Text, TextIn or JSON.
type pass struct {
	*Redactor
	people people
}

// place is where a text stands.
type place struct {
	// key is the JSON key whose value the text is, and outerKey that of the object around it.
	key, outerKey string
	// depth counts the layers of JSON around the text.
	depth           int
	isKey, isNumber bool
	asked           request
}

func (p *pass) text(s string, at place, replace func(Kind, string) string) string {
	if at.depth < maxJSONDepth && isJSONContainer(s) {
		return p.json(s, at.key, at.depth+1, replace)
	}
	spans := p.find(s, at)
	if len(spans) == 0 {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	copied := 0
	for _, found := range spans {
		value := s[found.start:found.end]
		if found.kind == Name {
			value = p.people.meet(value, at.depth == 0 && !isCalledPart(s, found))
		}
		out.WriteString(s[copied:found.start])
		out.WriteString(replace(found.kind, value))
		copied = found.end
	}
	out.WriteString(s[copied:])
	return out.String()
}

// span is a value found in a text.
type span struct {
	start, end int
	kind       Kind
}

// find returns the values to replace in text, in order and apart from each other.
func (p *pass) find(text string, at place) []span {
	s := scanner{text: text, key: at.key, isJSONNumber: at.isNumber, asked: at.asked}
	// The operator's patterns go first, so that their kind wins a tie.
	for _, pattern := range p.patterns {
		for _, match := range pattern.regex.FindAllStringSubmatchIndex(text, -1) {
			s.addOutsideTokens(match[2*pattern.group], match[2*pattern.group+1], pattern.kind)
		}
	}
	wanted := at.asked | requestOfKey(at.key, at.outerKey)
	s.findRequested(wanted)
	s.scan()
	s.findBareSecret()
	if p.names && !at.isKey && !at.isNumber {
		s.found = append(s.found, p.people.find(text, wanted, at.depth > 0, joinOverlaps(slices.Concat(s.found, s.towns)))...)
	}
	if len(s.found) == 0 {
		return nil
	}
	spans := joinOverlaps(slices.DeleteFunc(s.found, func(found span) bool { return p.keep.hasKind(found.kind) }))
	return slices.DeleteFunc(spans, func(found span) bool { return p.keep.hasValue(text, found) })
}

// joinOverlaps makes one value of those that overlap, with the kind of the
// longest, so that no part of either is left.
func joinOverlaps(spans []span) []span {
	if len(spans) < 2 {
		return spans
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	joined := spans[:1]
	for _, next := range spans[1:] {
		last := &joined[len(joined)-1]
		if next.start >= last.end {
			joined = append(joined, next)
			continue
		}
		if next.end-next.start > last.end-last.start {
			last.kind = next.kind
		}
		last.end = max(last.end, next.end)
	}
	return joined
}
