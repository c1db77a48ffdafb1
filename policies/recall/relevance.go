package recall

// The weights are in units of a whole query's terms found in one turn. Each
// product is wrapped in float64, so that no CPU fuses it with an addition.
var (
	questionShare = 0.8
	previousShare = 0.5
	nextShare     = 0.4
	nearShare     = 0.3
	lengthShare   = 0.25

	episodeWeight   = 0.3
	meaningWeight   = 1.0
	contextWeight   = 0.3
	speakerWeight   = 0.25
	periodWeight    = 0.4
	whenWeight      = 0.15
	questionWeight  = 0.3
	substanceWeight = 0.1
	selfWeight      = 0.05
)

// promise is a quick estimate of relevance, for shortlisting.
func (r *search) promise(m int32) float64 {
	memory := &r.memories[m]
	score := r.intent.share(r.matched[m]) + float64(episodeWeight*r.intent.share(r.inEpisode[memory.episode])) + r.bySpeaker(memory)
	if r.intent.period.named() {
		score += float64(periodWeight * r.intent.period.covers(r.turns[memory.latest].time))
	}
	return score
}

func (r *search) bySpeaker(m *memory) float64 {
	if r.intent.speaker != 0 && m.speaker != r.intent.speaker {
		return -speakerWeight
	}
	return 0
}

// relevance rates a turn in its context.
func (r *search) relevance(at int32) float64 {
	l, t, in := &r.links[at], &r.turns[at], &r.intent
	m := &r.memories[l.memory]
	answers := r.questionBefore(r.turns[:at+1], *l) != nil

	score := r.byWords(l, m, answers) + float64(episodeWeight*r.intent.share(r.inEpisode[l.episode]))
	score += float64(meaningWeight*r.similarity(at)) + float64(contextWeight*r.similarity(l.previous))
	score += r.bySpeaker(m) + float64(periodWeight*in.period.covers(t.time))
	score += float64(substanceWeight * ln(float64(m.terms)+1))
	if in.when && m.is(tellsTime) {
		score += whenWeight
	}
	if m.is(aboutSelf) {
		score += selfWeight
	}
	if m.is(onlyAsks) && score > 0 {
		score -= float64(questionWeight * score)
	}
	return score
}

// byWords is BM25 with binary term counts, where a term that only a neighbour has counts in part.
func (r *search) byWords(l *link, m *memory, answers bool) float64 {
	have := r.matched[l.memory]
	length := float64(m.terms) * float64(len(r.memories)) / float64(max(r.terms, 1))
	score := r.intent.share(have) / (1 - lengthShare + float64(lengthShare*max(length, 1)))
	borrow := func(terms termSet, part float64) {
		score += float64(part * r.intent.share(terms&^have))
		have |= terms
	}
	var near termSet
	if l.previous != none {
		part := previousShare
		if answers {
			part = questionShare
		}
		borrow(r.termsAt(l.previous), part)
		near = r.termsAt(r.links[l.previous].previous)
	}
	if l.next != none {
		borrow(r.termsAt(l.next), nextShare)
		near |= r.termsAt(r.links[l.next].next)
	}
	borrow(near, nearShare)
	return score
}

// calibrate maps relevance to a score from 0 to 1.
func (r *search) calibrate(relevance float64) float64 {
	z := float64(4*(relevance-1.0)) - float64(min(r.intent.strangers, 2))
	if !r.intent.asks {
		z--
	}
	return logistic(z)
}

// logistic is 1/(1+e^-z) to three decimals, with the same bits on every CPU.
func logistic(z float64) float64 {
	odds := 1 - min(max(z, -16), 16)/1024
	for range 10 {
		odds = float64(odds * odds)
	}
	return float64(int(1000/(1+odds)+0.5)) / 1000
}
