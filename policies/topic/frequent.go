package topic

import (
	"cmp"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/embedding"
)

const (
	maxInterests     = 12
	maxInterestWords = 4
	maxLabels        = 5
	maxLabelWords    = 2
	maxCount         = 64 // reaching it halves every count, so that old interests fade
)

// Interest is one matter that a user has raised.
type Interest struct {
	Count int      `cbor:"1,keyasint"`
	Words []string `cbor:"2,keyasint"` // those that recur come first
	Sure  int      `cbor:"3,keyasint"` // how many of them have recurred
}

// Frequent counts what a user opens topics with. The zero value is ready to use, and it encodes as CBOR.
type Frequent struct {
	Interests []Interest `cbor:"1,keyasint,omitempty"` // the latest last
}

// Observe records a turn that opens a topic.
func (f *Frequent) Observe(turn Turn) {
	words, keys := topicWords(turn.Text)
	if len(words) == 0 {
		return
	}
	interest, at := Interest{Words: words}, -1
	var most int
	for i, known := range f.Interests {
		var shared, rest []string
		for _, word := range known.Words {
			if keys.has(senseOf(word)) {
				shared = append(shared, word)
			} else {
				rest = append(rest, word)
			}
		}
		if len(shared) > 0 && len(shared) >= most {
			interest, at, most = Interest{Count: known.Count, Words: append(shared, rest...), Sure: len(shared)}, i, len(shared)
		}
	}
	if at < 0 && len(f.Interests) == maxInterests {
		rarest := slices.MinFunc(f.Interests, func(a, b Interest) int { return a.Count - b.Count }).Count
		at = slices.IndexFunc(f.Interests, func(i Interest) bool { return i.Count == rarest })
	}
	if at >= 0 {
		f.Interests = slices.Delete(f.Interests, at, at+1)
	}
	interest.Count++
	f.Interests = append(f.Interests, interest)
	if interest.Count >= maxCount {
		for i := range f.Interests {
			f.Interests[i].Count /= 2
		}
	}
}

// Labels names the matters that the user has raised at least twice, most frequent first. A label is
// one or two words of the built-in vocabulary, so it carries no sentence, number or code into a prompt.
func (f *Frequent) Labels() (labels []string) {
	ranked := slices.Clone(f.Interests)
	slices.SortStableFunc(ranked, func(a, b Interest) int { return b.Count - a.Count })
	for _, interest := range ranked {
		if interest.Count > 1 && len(labels) < maxLabels {
			labels = append(labels, strings.Join(interest.Words[:min(interest.Sure, maxLabelWords, len(interest.Words))], " "))
		}
	}
	return labels
}

func senseOf(text string) embedding.Key {
	word := embedding.Scan(text)
	word.Next()
	sense, _ := word.Sense()
	return sense
}

// topicWords returns the rarest known words of a text, in its order, and the senses of all candidates.
func topicWords(text string) (words []string, keys senses) {
	type candidate struct{ start, end, rarity int }
	var found []candidate
	text = withoutPlaceholders(text)
	text = text[:min(len(text), headBytes)]
	for word := embedding.Scan(text); word.Next(); {
		if word.Digits > 0 || word.End-word.Start < 3 || word.Letters == 0 {
			continue
		}
		sense, rarity := word.Sense()
		if sense < embedding.Senses && !isCue(sense) && !weekdays.has(sense) && !keys.has(sense) {
			keys, found = append(keys, sense), append(found, candidate{word.Start, word.End, rarity})
		}
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(b.rarity, a.rarity) })
	found = found[:min(len(found), maxInterestWords)]
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Compare(a.start, b.start) })
	for _, c := range found {
		words = append(words, strings.Clone(strings.ToLower(text[c.start:c.end])))
	}
	return words, keys
}
