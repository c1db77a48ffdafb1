// Package redaction finds personal data and secrets in text and in JSON: email
// addresses, phone numbers, payment cards, IBANs, NIK, NPWP, SSNs, IP
// addresses, passwords, API keys and whatever patterns the operator adds.
//
// A value is judged by its shape and by the Indonesian and English words
// around it, or by its JSON key, so that an order number, a price or a version
// of the same shape survives. Names and street addresses are not detected.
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

// New is Compile with patterns alone.
func New(patterns []Pattern) (*Redactor, error) { return Compile(Options{Patterns: patterns}) }

// Compile returns a redactor for the built-in kinds and the given options.
func Compile(options Options) (*Redactor, error) {
	r := &Redactor{kinds: slices.Clone(builtinKinds), names: options.Names}
	for _, p := range options.Patterns {
		kind := Kind(strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToUpper(p.Name)))
		if mask := Mask(kind); len(kind) > maxKindLen || tokenLen(mask) != len(mask) || PlaceholderLen(mask) > 0 {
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
	r.keep = newKeepList(options.Keep, r.kinds)
	return r, nil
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
func (r *Redactor) TextIn(_ Context, s string, replace func(kind Kind, value string) string) string {
	return r.text(s, "", 0, replace)
}

// text redacts s, which is the value of the JSON key if there is one, and lies
// inside depth JSON strings.
func (r *Redactor) text(s, key string, depth int, replace func(Kind, string) string) string {
	if depth < maxJSONDepth && isJSONContainer(s) {
		return r.json(s, key, depth+1, replace)
	}
	spans := r.find(s, key)
	if len(spans) == 0 {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	copied := 0
	for _, found := range spans {
		out.WriteString(s[copied:found.start])
		out.WriteString(replace(found.kind, s[found.start:found.end]))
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

// find returns the values in text, in order and apart from each other.
func (r *Redactor) find(text, key string) []span {
	s := scanner{text: text, key: key}
	// The operator's patterns go first, so that their kind wins a tie.
	for _, p := range r.patterns {
		for _, match := range p.regex.FindAllStringSubmatchIndex(text, -1) {
			s.addOutsideTokens(match[2*p.group], match[2*p.group+1], p.kind)
		}
	}
	s.scan()
	return joinOverlaps(slices.DeleteFunc(s.found, func(found span) bool { return r.keep.has(found.kind, text[found.start:found.end]) }))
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
