package recall

// Relevance is in units of all of a query's terms found in one turn. Each product
// is wrapped in float64, so that no CPU fuses it with the addition after it.
const (
	// What a term counts for if only a neighbour has it.
	questionShare = 1 // the question that the turn answers
	previousShare = 0.5
	nextShare     = 0.4
	nearShare     = 0.4 // two turns away

	// relatedSimilarity is how similar a turn with no term must be to gain all that its context gives.
	relatedSimilarity = 0.5

	lengthShare      = 0.25 // how far a long turn's terms are discounted
	segmentWeight    = 0.3  // the terms anywhere in the same segment
	meaningWeight    = 1.5  // the turn's similarity
	contextWeight    = 0.3  // the previous turn's
	askedWeight      = 0.4  // and this much more if the turn is a short answer to it
	speakerWeight    = 0.125
	periodWeight     = 0.7
	whenWeight       = 0.15 // "when?" meets "last week"
	substanceWeight  = 0.1  // times the logarithm of the number of terms
	selfWeight       = 0.1  // people state facts in the first person
	recencyWeight    = 0.02 // enough to put a correction before what it corrects
	questionDiscount = 0.3
	untoldDiscount   = 0.4 // a term outside what the speaker told of themselves
	echoDiscount     = 0.2 // a term that only repeats the turn before
	openingWeight    = 0.1 // people say what is new with them when a session opens
)

// promise is a quick estimate of relevance, for shortlisting.
func (r *search) promise(m int32) float64 {
	memory := &r.memories[m]
	score := r.intent.share(r.matched[m]) + float64(segmentWeight*r.intent.share(r.inSegment[memory.segment])) + r.bySpeaker(memory)
	if r.intent.period.named() {
		score += float64(periodWeight * r.intent.period.covers(r.turns[memory.latest].time))
	}
	if memory.is(lengthy) && !r.intent.quotes {
		score = float64(score * (otherAnswerShare + bestAnswerShare) / 2)
	}
	return score
}

// bySpeaker favours the speaker that the query names over the others.
func (r *search) bySpeaker(m *memory) float64 {
	switch r.intent.speaker {
	case 0:
		return 0
	case m.speaker:
		return speakerWeight
	}
	return -speakerWeight
}

// relevance rates a turn in its context.
func (r *search) relevance(at int32) float64 {
	l, t, in := &r.links[at], &r.turns[at], &r.intent
	m := &r.memories[l.memory]
	answers := r.questionBefore(r.turns[:at+1], *l) != nil

	similarity := r.similarity(at)
	context := r.byNeighbours(l, answers) + float64(segmentWeight*in.share(r.inSegment[l.segment]))
	// A long answer resembles any query on its subject, which says nothing of the turn after it.
	if l.previous != none && (r.links[l.previous].memory == none || !r.memoryAt(l.previous).is(lengthy)) {
		weight := contextWeight + float64(askedWeight*indicator(answers && !m.is(lengthy)))
		context += float64(weight * r.similarity(l.previous))
	}
	if r.matched[l.memory] == 0 && !answers {
		// Standing next to a match is not enough: "noted" must not come along with the fact.
		context = float64(context * min(1, similarity/relatedSimilarity))
	}
	score := r.byWords(l.memory) + float64(meaningWeight*similarity) + context
	if !in.quotes {
		score -= float64(untoldDiscount*in.share(r.matched[l.memory]&^r.told[l.memory])) + float64(echoDiscount*in.share(r.matched[l.memory]&r.termsAt(l.previous)))
	}
	if l.previous == none || r.links[l.previous].previous == none {
		score += openingWeight
	}
	score += r.bySpeaker(m) + float64(periodWeight*in.period.covers(t.time))
	score += float64(substanceWeight * ln(float64(m.terms)+1))
	score += float64(recencyWeight*float64(at)) / float64(len(r.turns))
	if in.when && m.is(tellsTime) {
		score += whenWeight
	}
	if m.is(aboutSelf) {
		score += selfWeight
	}
	if m.is(onlyAsks) && score > 0 {
		score -= float64(questionDiscount * score)
	}
	return score
}

// byWords is BM25 with binary term counts, as a share of the most that the query allows.
func (r *search) byWords(m int32) float64 {
	length := float64(int(r.memories[m].terms)*len(r.memories)) / float64(max(r.terms, 1))
	return r.intent.share(r.matched[m]) / (1 - lengthShare + float64(lengthShare*max(length, 1)))
}

// byNeighbours counts in part the terms that only the turns around have.
func (r *search) byNeighbours(l *link, answers bool) (score float64) {
	have := r.matched[l.memory]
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
