package topic

import (
	"strings"

	"github.com/turnfold/turnfold/policies/embedding"
)

// analysis is all that is known of a turn before it is compared with any other.
type analysis struct {
	reading
	vector  embedding.Vector // the configured embedder's
	builtin embedding.Vector // the built-in model's, on which the network was fitted
	foreign bool             // those are two models
	fields  Fields
}

func (a *analysis) analyse(turn Turn, assistant bool) {
	a.read(turn.Text, assistant)
	a.foreign = turn.Model != embedding.Builtin().Model()
	a.builtin = turn.Vector
	// "[PHONE_1]" is not about phones.
	if text := withoutPlaceholders(turn.Text); a.foreign || len(text) != len(turn.Text) {
		a.builtin = embedding.Builtin().Vector(text)
	}
	a.vector = a.builtin
	if a.foreign {
		a.vector = narrow(turn.Vector)
	}
	a.fields = fieldsOf(a.builtin)
}

// narrow folds a wide model's vector onto itself, which keeps cosines to about 0.06 and trackers small.
func narrow(vector embedding.Vector) embedding.Vector {
	if len(vector) <= embedding.Dimensions {
		return vector
	}
	var sum [embedding.Dimensions]int32
	for i, v := range vector {
		sum[i%len(sum)] += int32(v)
	}
	return embedding.Quantize(sum[:])
}

// leadingPlaceholder returns the placeholder that text starts with, such as "[BIRTH_DATE_1]", or "".
func leadingPlaceholder(text string) string {
	const longest = 64
	inside, _, closed := strings.Cut(text[1:min(len(text), longest)], "]")
	kind := strings.TrimRight(inside, "0123456789")
	if !closed || kind == inside || !strings.HasSuffix(kind, "_") || strings.Trim(kind, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") != "" {
		return ""
	}
	return text[:len(inside)+2]
}

func withoutPlaceholders(text string) string {
	if !strings.Contains(text, "[") {
		return text
	}
	var kept strings.Builder
	from := 0
	for at := 0; at < min(len(text), embedding.MaxTextBytes); at++ {
		if text[at] != '[' {
			continue
		}
		if placeholder := leadingPlaceholder(text[at:]); placeholder != "" {
			kept.WriteString(text[from:at])
			kept.WriteByte(' ')
			from = at + len(placeholder)
		}
	}
	if from == 0 {
		return text
	}
	kept.WriteString(text[from:])
	return kept.String()
}
