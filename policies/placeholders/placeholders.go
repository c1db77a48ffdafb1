// Package placeholders reads the placeholders in what a model writes, and puts the
// real values back.
//
// Text goes through two steps, whether it is whole or still being streamed.
// [Kinds.Mend] leaves only exact placeholders that have a value: it repairs near
// misses, and puts words in the place of the rest. [Restore] then gives the real text.
package placeholders

import (
	"strconv"
	"strings"

	"github.com/turnfold/turnfold/policies/redaction"
)

// Hint tells a model how to use the placeholders in its window.
const Hint = "Personal data appears as numbered placeholders in square brackets. Copy one exactly, brackets included, into replies and tool calls: " +
	"the user and the tools get the real value. Never make one up. Ask again for a value that is no longer kept."

// Values is what is known of one user's placeholders.
type Values interface {
	// Last is the highest number that a kind has had, whether its value is kept or gone.
	Last(kind redaction.Kind) int
	Value(token string) (string, bool)
}

const goneSuffix = ", no longer kept)"

// Gone stands for a value that is not kept. It never resolves.
func Gone(kind redaction.Kind) string { return "(" + kind.Words() + goneSuffix }

// HoldsGone reports whether text holds a result of [Gone].
func HoldsGone(text string) bool { return strings.Contains(text, goneSuffix) }

// Parse takes [EMAIL_1] apart. A number too long to read counts as very large.
func Parse(token string) (redaction.Kind, int) {
	at := strings.LastIndexByte(token, '_')
	if at < 1 || at == len(token)-1 {
		return "", 0
	}
	n, _ := strconv.Atoi(token[at+1 : len(token)-1])
	return redaction.Kind(token[1:at]), n
}

// Kinds knows which names are placeholders, and which only look like one, as [STEP_1] does. It is immutable.
type Kinds struct {
	// bySquashed has each kind under its name without separators.
	bySquashed map[string]redaction.Kind
}

// NewKinds takes the kinds of a redactor.
func NewKinds(kinds []redaction.Kind) *Kinds {
	k := &Kinds{bySquashed: map[string]redaction.Kind{}}
	for _, kind := range kinds {
		k.bySquashed[squash(string(kind))] = kind
	}
	return k
}

// Each calls visit for every exact placeholder in text, and puts what it returns in its place.
func (k *Kinds) Each(text string, visit func(token string, kind redaction.Kind) string) string {
	return redaction.ReplacePlaceholders(text, func(token string) string {
		if kind, _ := Parse(token); k.knows(kind) {
			return visit(token, kind)
		}
		return token
	})
}

// In reports whether text holds an exact placeholder.
func (k *Kinds) In(text string) (found bool) {
	k.Each(text, func(token string, _ redaction.Kind) string {
		found = true
		return token
	})
	return found
}

// Describe puts words in the place of every exact placeholder.
func (k *Kinds) Describe(text string) string {
	return k.Each(text, func(_ string, kind redaction.Kind) string { return described(kind) })
}

func described(kind redaction.Kind) string { return "(" + kind.Words() + ")" }

// Retire puts words in the place of each exact placeholder that has no value.
func (k *Kinds) Retire(text string, values Values) string {
	return k.Each(text, func(token string, kind redaction.Kind) string {
		if _, held := values.Value(token); held {
			return token
		}
		return Gone(kind)
	})
}

func (k *Kinds) knows(kind redaction.Kind) bool {
	return kind != "" && k.bySquashed[squash(string(kind))] == kind
}

const separators = `_\ -#`

func squash(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(separators, r) {
			return -1
		}
		return r
	}, strings.ToUpper(name))
}
