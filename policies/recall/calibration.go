package recall

import "math"

// cues is what a score is worked out from. All but the relevance are the same
// for every memory under one query, so scores fall in the order of relevance.
type cues struct {
	fitted [len(calibration)]float64
	// strangers counts the people that the query asks about and no memory knows.
	strangers float64
}

// calibration has a weight for each fitted cue. Fit it again, as
// docs/memory.md describes, after a change to the ranking or the built-in model.
var calibration = [...]float64{-8.72, 5.45, 0.98, 3.44, 1.71, 1.09}

// strangerWeight is not fitted. It takes a good match below the default
// threshold and leaves a perfect one above it.
const strangerWeight = 2.5

func (r *search) cues(relevance float64) cues {
	in := &r.intent
	if in.isIdle {
		return cues{fitted: [len(calibration)]float64{1}}
	}
	c := cues{fitted: [...]float64{
		1,
		relevance,
		in.asked,
		// Among few memories, a fair match is less likely to be chance.
		1 / math.Sqrt(float64(len(r.memories))),
		// A short query is about its few words, and a long turn only touches on them.
		1 / max(in.content, 1),
		// A question about oneself or a known speaker is what memory is for.
		float64(in.asked * indicator(in.self || in.speaker != 0)),
	}}
	// In "can I eat satay in Bali with my allergy?" the name is not who is asked about.
	if !in.self {
		c.strangers = float64(min(in.strangers, 2))
		if len(r.speakers) == 0 {
			c.strangers /= 2 // one of them may be the user
		}
	}
	return c
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// score is the calibrated relevance, from 0 to 1.
func (c *cues) score() float64 {
	z := float64(-strangerWeight * c.strangers)
	for i, weight := range calibration {
		z += float64(weight * c.fitted[i])
	}
	return logistic(z)
}

// logistic is close to 1/(1+e^-z), rounded to three decimals. Unlike math.Exp
// it gives the same bits on every CPU.
func logistic(z float64) float64 {
	odds := 1 - float64(min(max(z, -16), 16)/1024)
	for range 10 {
		odds = float64(odds * odds)
	}
	return math.Round(1000/(1+odds)) / 1000
}
