package recall

import (
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/recall/internal/words"
)

// sameModel reports whether one model made a turn's vector and the query's.
func (r *search) sameModel(at int32) bool {
	t := &r.turns[at]
	return len(t.vector) > 0 && len(t.vector) == len(r.query.Vector) && t.model == r.query.Model
}

// cosine compares a turn's vector with the query's, if they can be compared.
func (r *search) cosine(at int32) (cosine float64, ok bool) {
	if !r.sameModel(at) {
		return 0, false
	}
	return embedding.Similarity(r.query.Vector, r.turns[at].vector), true
}

// dropNamesFromVector embeds a query again without the speaker whom it names and
// without placeholders of names, where that is cheap. With a speaker's name it
// is closest to the turns in which others greet that speaker.
func (r *search) dropNamesFromVector() {
	model, text := embedding.Builtin(), r.query.Text
	if r.query.Vector == nil || r.query.Model != model.Model() {
		return
	}
	if r.intent.speaker != 0 {
		var rest strings.Builder
		for i := range r.words {
			if word := &r.words[i]; !slices.Contains(r.speakers, word.Term) {
				rest.WriteString(word.Text + " ")
			}
		}
		text = rest.String()
	}
	if plain := words.WithoutNames(text); plain != r.query.Text {
		r.query.Vector = model.Vector(plain)
	}
}

// measureBackground takes the lower quartile of a few evenly spaced memories.
// A vague query is close to everything, and under some models every text is.
func (r *search) measureBackground() {
	const least, most, trusted, highest = 4, 8, 32, 0.9
	n := min(len(r.memories), most)
	sample := make([]float64, 0, most)
	for i := range n {
		if cosine, ok := r.cosine(r.memories[i*len(r.memories)/n].latest); ok {
			sample = append(sample, cosine)
		}
	}
	if len(sample) >= least {
		slices.Sort(sample)
		r.background = min(max(sample[len(sample)/4], 0), highest)
		// A few memories may well all be about what the query asks.
		r.background = float64(r.background*float64(min(len(r.memories), trusted))) / trusted
	}
}

// similarity says from 0 to 1 how far a turn is closer to the query than the background.
func (r *search) similarity(at int32) float64 {
	if at == none {
		return 0
	}
	m := r.mark(at)
	if !m.compared {
		m.compared = true
		cosine, ok := r.cosine(at)
		similarity := max(cosine-r.background, 0) / (1 - r.background)
		if !ok || r.intent.isForeign {
			// Shared words stand in for a missing vector, or one in a language that the model may not know.
			const typical = 0.6
			similarity = max(similarity, typical*r.intent.share(r.termsAt(at)))
		}
		m.similarity = float32(similarity)
	}
	return float64(m.similarity)
}
