package recall

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/recall/internal/words"
)

const (
	// maxQueryBytes is how much of a long query is read, half from each end,
	// where people put what they ask.
	maxQueryBytes = 2 << 10
	// maxQueryTerms is how many of a query's rarest terms are looked up.
	maxQueryTerms = 16
)

// Query is a search.
type Query struct {
	Text     string
	Vector   embedding.Vector // of Text; may be nil, and then only words count
	Model    string           // the embedder that made Vector
	Now      time.Time        // what "yesterday" is counted from
	Limit    int
	MinScore float64
	// Skip, if set, names the turns that the caller already has. A memory that
	// was last said in one of them is left out and does not count towards Limit.
	Skip func(sourceID string) bool
}

// termSet has a bit for each of a query's terms.
type termSet uint16

type queryTerm struct {
	list   postingList
	rarity float64
}

// intent is what a query asks for, in the light of one user's memories.
type intent struct {
	terms     []queryTerm    // those that some memory has, rarest first
	content   float64        // how many distinct terms the query has
	mass      float64        // the sum of their rarities
	shares    [4][16]float64 // the share of each subset of each four terms
	speaker   uint8          // the one speaker it names, or 0
	period    period
	strangers int     // names that no memory has
	asked     float64 // the share of its terms that stand in a question
	when      bool
	self      bool // it says "I" or "my", and not "you"
	quotes    bool // it asks what the assistant said
	isForeign bool // it is in neither English nor Indonesian, or is a list of keywords
	sides     words.Role
	isPast    bool // it asks what happened, and not how things are
	isIdle    bool // it is small talk
}

// understand fills w.intent.
func (x *index) understand(w *workspace) {
	q := &w.query
	if len(q.Text) <= maxQueryBytes {
		w.words, _ = words.Scan(w.words[:0], q.Text)
	} else {
		w.words, _ = words.Scan(w.words[:0], q.Text[:maxQueryBytes/2])
		w.words, _ = words.Scan(w.words, q.Text[len(q.Text)-maxQueryBytes/2:])
	}
	in := &w.intent
	*in = intent{terms: in.terms[:0], period: namedPeriod(w.words, q.Now)}
	w.seen = w.seen[:0]
	focused := asksAboutSelf(w.words)
	in.isForeign = words.IsForeign(w.words)
	speakers, other, asks, reminds := 0, false, false, false
	for i := range w.words {
		word := &w.words[i]
		asks = asks || word.Asks
		in.isPast = in.isPast || strings.EqualFold(word.Text, "did") || strings.EqualFold(word.Text, "dulu")
		in.sides |= word.Role & words.Sides
		in.quotes = in.quotes || word.Role&words.Quotes != 0 && refersToAssistant(w.words[max(0, i-3):i])
		switch word.Class {
		case words.When:
			in.when = true
		case words.Remind:
			reminds = true
		case words.Self:
			in.self = true
		case words.Other:
			other = true
		case words.Content, words.Date:
			if slices.Contains(w.seen, word.Term) {
				continue
			}
			w.seen = append(w.seen, word.Term)
			if at := slices.Index(x.speakers, word.Term); at >= 0 {
				in.speaker = uint8(at + 1)
				speakers++
			} else {
				x.weigh(word, in, focused && !word.Asks || word.IsImplied)
			}
		}
	}
	asksOfSelf := in.self && !other && (asks || reminds)
	in.isIdle = in.content == 0 && in.speaker == 0 && !in.period.named() && !asksOfSelf
	switch {
	case reminds || asks && in.content == 0:
		in.asked = 1
	case in.content > 0:
		in.asked /= in.content
	}
	in.self = in.self && !other
	if speakers > 1 {
		in.speaker = 0
	}
	slices.SortStableFunc(in.terms, func(a, b queryTerm) int { return int(a.list.count - b.list.count) })
	in.terms = in.terms[:min(len(in.terms), maxQueryTerms)]
	for i, term := range in.terms {
		sums, bit, share := &in.shares[i/4], 1<<(i%4), term.rarity/in.mass
		for lower := range bit {
			sums[bit|lower] = sums[lower] + share
		}
	}
}

// share returns how much of the query a set of terms makes up, from 0 to 1.
// Terms that no memory has count towards the whole.
func (in *intent) share(set termSet) float64 {
	return in.shares[0][set&15] + in.shares[1][set>>4&15] + in.shares[2][set>>8&15] + in.shares[3][set>>12]
}

// refersToAssistant reports whether the words before "said" or "chat" make it the assistant's: "you said", "our last chat".
func refersToAssistant(before []words.Word) bool {
	return slices.ContainsFunc(before, func(word words.Word) bool {
		return word.Class == words.Other || strings.EqualFold(word.Text, "our") || strings.EqualFold(word.Text, "we") || strings.EqualFold(word.Text, "kita")
	})
}

// asksAboutSelf reports whether a turn has a question such as "what was my cat's
// name?", which is then what memory is wanted for, whatever else the turn says.
func asksAboutSelf(text []words.Word) bool {
	self, content := false, 0
	for i := range text {
		if word := &text[i]; word.Asks {
			self = self || word.Class == words.Self
			if word.Class == words.Content {
				content++
			}
		}
	}
	return self && content >= 2
}

// weigh adds a content word to the intent. A word that is an aside counts for little.
func (x *index) weigh(word *words.Word, in *intent, aside bool) {
	list := x.postings.of(word.Term)
	if in.isForeign && list.count == 0 {
		if start, ok := word.Start(); ok {
			list = x.postings.of(start)
		}
	}
	if word.Class == words.Date && list.count == 0 {
		return
	}
	part := 1.0
	if aside || word.Class == words.Date { // a date is mostly matched with the turn's time
		part = 0.25
	}
	// The imagined memories keep a small store from making every word look common.
	const imagined, chatShare = 20, 0.7
	weight := float64(part * ln(float64(len(x.memories)+imagined)/(float64(max(list.count, 1))+0.5)))
	// A user's few memories say little about which words are common, so chat at large has a say.
	weight = float64(weight * (1 - chatShare + float64(chatShare*float64(word.Rarity))/embedding.MaxRarity))
	if list.count == 0 && in.isForeign && word.Asks {
		weight /= 2 // no vector can tell that a memory has this in other words
	}
	in.content += part
	in.asked += float64(part * indicator(word.Asks))
	in.mass += weight
	if list.count > 0 {
		in.terms = append(in.terms, queryTerm{list, weight})
	} else if word.Named() {
		in.strangers++
	}
}

// ln is the natural logarithm to three decimals. Unlike math.Log it gives the
// same bits on every CPU.
func ln(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	z := (fraction - 1) / (fraction + 1)
	zz := float64(z * z)
	series := 2 + float64(zz*(2.0/3+float64(zz*0.4)))
	return float64(float64(exponent)*math.Ln2) + float64(z*series)
}
