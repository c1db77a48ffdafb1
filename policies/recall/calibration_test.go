package recall

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/policies/recall/internal/words"
)

var refit = flag.String("fit", "", "fit the calibration, with background dialogues from these comma-separated files")

// sample is a memory's cues under a query, with what the score should do.
type sample struct {
	kind     string
	row      int  // of its query in the test data
	large    bool // the store also held dialogues
	relevant bool
	cues     *cues // nil if the memory was not among the first five
}

// probe returns the cues of the memory with this text, or of the best if text is "".
func probe(c *chat, query, text string) (found *cues) {
	// The fit needs the weak matches too, but not the ranking that small talk gets without a threshold.
	q, seen := c.query(query, math.SmallestNonzeroFloat64), 0
	c.rank(&q, func(m match) bool {
		seen++
		if text == "" || c.hitOf(m).Text == text {
			found = &m.cues
		}
		return found == nil && seen < q.Limit
	})
	return found
}

// readDialogues reads files in the format of `turnfold eval topics`.
func readDialogues(t *testing.T, paths string) (corpora [][][]string) {
	const most = 400
	for path := range strings.SplitSeq(paths, ",") {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var corpus [][]string
		for line := range bytes.Lines(data) {
			var dialogue struct{ Turns []struct{ Text string } }
			if err := json.Unmarshal(line, &dialogue, json.MatchCaseInsensitiveNames(true)); err != nil {
				t.Fatal(err)
			}
			var turns []string
			for _, turn := range dialogue.Turns {
				turns = append(turns, turn.Text)
			}
			corpus = append(corpus, turns)
			if len(corpus) == most {
				break
			}
		}
		corpora = append(corpora, corpus)
	}
	return corpora
}

func keywords(question string) string {
	all, _ := words.Scan(nil, question)
	var kept []string
	for _, word := range all {
		if word.Class == words.Content {
			kept = append(kept, word.Text)
		}
	}
	return strings.Join(kept, " ")
}

// sampler puts random facts in stores and puts queries to them.
type sampler struct {
	*rand.Rand
	facts, talk [][]string
	samples     []sample
	large       bool
}

func newSampler(t *testing.T) *sampler {
	return &sampler{Rand: rand.New(rand.NewPCG(3, 4)), facts: readTable(t, "testdata/facts.txt"), talk: readTable(t, "testdata/chat.txt")}
}

func (s *sampler) add(kind string, row int, relevant bool, cues *cues) {
	s.samples = append(s.samples, sample{kind, row, s.large, relevant, cues})
}

// tell adds facts to a chat, asks about each, and makes as much small talk. It returns the rows left out.
func (s *sampler) tell(c *chat, facts, language int) []int {
	order, own, other := s.Perm(len(s.facts)), 3*language, 3-3*language
	for _, row := range order[:facts] {
		c.later(day)
		c.user(s.facts[row][own])
		if s.IntN(2) == 0 {
			c.assistant([]string{"Noted, thanks for telling me.", "Baik, sudah saya catat."}[language])
		}
	}
	for _, row := range order[:facts] {
		fact, idle := s.facts[row], s.IntN(len(s.talk))
		s.add("direct question", row, true, probe(c, fact[own+1], fact[own]))
		s.add("keywords", row, true, probe(c, keywords(fact[own+1]), fact[own]))
		s.add("loose reference", row, true, probe(c, fact[own+2], fact[own]))
		s.add("question in the other language", row, true, probe(c, fact[other+1], fact[own]))
		s.add("small talk", idle, false, probe(c, s.talk[idle][language], ""))
	}
	return order[facts:]
}

// bury tells facts in passing, in the middle of long turns, and asks about each.
func (s *sampler) bury(c *chat, dialogue []string, rows []int) {
	for _, row := range rows {
		other := func() string { return dialogue[s.IntN(len(dialogue))] }
		text := strings.Join([]string{other(), other(), "By the way,", s.facts[row][0], other()}, " ")
		c.later(day)
		c.user(text)
		s.add("question about a fact told in passing", row, true, probe(c, s.facts[row][1], text))
	}
}

// smallStores hold nothing but facts, so any other fact is known to be absent.
func (s *sampler) smallStores() {
	for _, facts := range []int{1, 3, 10, 40} {
		for round := range 400 / facts {
			c, own := newChat(), 3*(round%2)
			absent := s.tell(c, facts, round%2)
			for i := range facts {
				row := absent[i%len(absent)]
				s.add("question about something else", row, false, probe(c, s.facts[row][own+1+i%2], ""))
				s.add("statement about something else", row, false, probe(c, s.facts[row][own], ""))
			}
		}
	}
}

// largeStores hide the facts among dialogues, and try turns of other dialogues, singly and joined.
func (s *sampler) largeStores(corpus [][]string) {
	s.large = true
	for round := range 12 {
		c, order := newChat(), s.Perm(len(corpus))
		held := len(corpus) * []int{2, 15, 80}[round%3] / 100
		for _, dialogue := range order[:held] {
			c.later(day)
			for i, text := range corpus[dialogue] {
				c.Add(c.item(text, i%2 == 0), roomy)
			}
		}
		s.bury(c, corpus[order[len(order)-1]], s.tell(c, 20, round%2)[:20])
		for i := range 80 {
			dialogue := order[held+s.IntN(len(order)-held)]
			turns := corpus[dialogue][s.IntN(len(corpus[dialogue])):]
			s.add("turn of another dialogue", dialogue, false, probe(c, strings.Join(turns[:min(len(turns), 1+i%3)], " "), ""))
		}
	}
}

// fit is logistic regression, for a mix in which 7 of 10 samples are relevant:
// a score of 0.7 is then the point at which the cues say neither.
func fit(all []sample) (weights [len(calibration)]float64) {
	counts := map[bool]float64{}
	for _, s := range all {
		counts[s.relevant]++
	}
	var momentum [len(calibration)]float64
	for range 10000 {
		var gradient [len(calibration)]float64
		for _, s := range all {
			if s.cues == nil {
				continue
			}
			z, share := 0.0, 0.3
			for i, cue := range s.cues.fitted {
				z += weights[i] * cue
			}
			if s.relevant {
				share = 0.7
			}
			miss := (indicator(s.relevant) - 1/(1+math.Exp(-z))) * share / counts[s.relevant]
			for i, cue := range s.cues.fitted {
				gradient[i] += miss * cue
			}
		}
		for i := range weights {
			momentum[i] = 0.95*momentum[i] + gradient[i]
			weights[i] += momentum[i] / 4 // a longer step can diverge
		}
	}
	return weights
}

// admitted returns the share of each kind of sample that reaches the default threshold.
func admitted(all []sample) map[string]float64 {
	shares, counts := map[string]float64{}, map[string]float64{}
	for _, s := range all {
		counts[s.kind]++
		shares[s.kind] += indicator(s.cues != nil && s.cues.score() >= defaultMinScore)
	}
	for kind := range shares {
		shares[kind] /= counts[kind]
	}
	return shares
}

// The calibration is fitted on the even rows of the test data and checked on the odd.
func TestCalibration(t *testing.T) {
	source := newSampler(t)
	source.smallStores()
	if *refit != "" {
		for _, corpus := range readDialogues(t, *refit) {
			source.largeStores(corpus)
		}
	}
	var even, odd []sample
	for _, s := range source.samples {
		if s.row%2 == 0 {
			even = append(even, s)
		} else {
			odd = append(odd, s)
		}
	}
	if *refit != "" {
		calibration = fit(even)
		fmt.Printf("calibration = %.2f\n", calibration)
	}
	small, large := slices.Clone(odd), slices.Clone(odd)
	shares := admitted(slices.DeleteFunc(small, func(s sample) bool { return s.large }))
	amongDialogues := admitted(slices.DeleteFunc(large, func(s sample) bool { return !s.large }))
	for size, shares := range []map[string]float64{shares, amongDialogues} {
		for _, kind := range slices.Sorted(maps.Keys(shares)) {
			t.Logf("%s stores: %3.0f%% admitted: %s", []string{"small", "large"}[size], 100*shares[kind], kind)
		}
	}
	for kind, bounds := range map[string][2]float64{
		"direct question":                {0.85, 1},
		"loose reference":                {0.7, 1},
		"question in the other language": {0.5, 1},
		"question about something else":  {0, 0.25},
		"statement about something else": {0, 0.15},
		"small talk":                     {0, 0.1},
	} {
		if share := shares[kind]; share < bounds[0] || share > bounds[1] {
			t.Errorf("%s: %.2f admitted, want %v", kind, share, bounds)
		}
	}
}
