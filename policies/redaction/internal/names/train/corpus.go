package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/policies/redaction/internal/names"
)

// sentence is a line with a label for each word.
type sentence struct {
	words  []names.Word
	isName []bool
}

// set is one source of sentences. A tenth of its distinct lines is held out.
type set struct {
	name              string
	training, heldOut []sentence
	// perEpoch is how many sentences an epoch draws from it.
	perEpoch int
}

type corpus struct {
	*rand.Rand
	sets   []*set
	writer *writer
}

// line has the fields of all the data files.
type line struct {
	Text       string
	Mask       []struct{ Value, Kind string }
	Code, Name string
	Group      string
	Turns      []struct{ Role, Text, Topic string }
}

func readLines(folder, name string) ([]line, error) {
	data, err := os.ReadFile(filepath.Join(folder, name+".jsonl"))
	if err != nil {
		return nil, err
	}
	var lines []line
	for raw := range bytes.Lines(data) {
		var l line
		if err := json.Unmarshal(raw, &l, json.MatchCaseInsensitiveNames(true)); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", name, len(lines)+1, err)
		}
		lines = append(lines, l)
	}
	return lines, nil
}

var (
	// unlabelledName finds lines whose annotators passed over a name.
	unlabelledName = regexp.MustCompile(`(?i)\bname\b|^this is \w+$|\b(mr|mrs|ms|dr)\b`)
	// impersonalTopic picks the dialogues that have capitalized places and products, and hardly any people.
	impersonalTopic = regexp.MustCompile(`^(Restaurants|Hotels|Flights|Buses|Trains|Weather|RentalCars|Travel|Homes|RideSharing|ibmcloud|fiqa|govt)`)
	sentenceEnd     = regexp.MustCompile(`[.?!]\s+|\n+`)
)

func readCorpus(folder string, random *rand.Rand) (*corpus, error) {
	files := map[string][]line{}
	for _, name := range []string{"names-multidogo", "names-id", "names-wnut", "sgd", "mtrag", "tiage", "places-id"} {
		lines, err := readLines(folder, name)
		if err != nil {
			return nil, err
		}
		files[name] = lines
	}
	c := &corpus{Rand: random}
	c.sets = []*set{
		labelledSet("names-multidogo", files, 30000), labelledSet("names-id", files, 9000), labelledSet("names-wnut", files, 5000),
		namelessSet("sgd", files, 12000), namelessSet("mtrag", files, 3000), namelessSet("tiage", files, 3000),
	}
	c.writer = newWriter(random, c.sets, files["places-id"])
	chat, err := c.writer.chatSet()
	c.sets = append(c.sets, c.writer.templateSet(), chat)
	return c, err
}

func isHeldOut(text string) bool { return xxhash.Sum64String(text)%10 == 0 }

func (s *set) add(text string, values []string) {
	if isHeldOut(text) {
		s.heldOut = append(s.heldOut, label(text, values))
	} else {
		s.training = append(s.training, label(text, values))
	}
}

// label marks the words of each value wherever they stand together in the text.
func label(text string, values []string) sentence {
	s := sentence{words: names.Split(text)}
	s.isName = make([]bool, len(s.words))
	for _, value := range values {
		name := names.Split(value)
		for i := 0; i+len(name) <= len(s.words); i++ {
			if slices.EqualFunc(s.words[i:i+len(name)], name, func(a, b names.Word) bool { return a.Text == b.Text }) {
				for j, word := range name {
					s.isName[i+j] = word.IsLetters()
				}
			}
		}
	}
	return s
}

func labelledSet(name string, files map[string][]line, perEpoch int) *set {
	const maxRepeats = 3
	s, repeats := &set{name: name, perEpoch: perEpoch}, map[string]int{}
	for _, l := range files[name] {
		var values []string
		for _, m := range l.Mask {
			if m.Kind == "name" {
				values = append(values, m.Value)
			}
		}
		repeats[l.Text]++
		if repeats[l.Text] <= maxRepeats && (len(values) > 0 || !unlabelledName.MatchString(l.Text)) {
			s.add(l.Text, values)
		}
	}
	return s
}

// namelessSet takes the sentences of unlabelled dialogues that are unlikely to name anybody.
func namelessSet(name string, files map[string][]line, perEpoch int) *set {
	s := &set{name: name, perEpoch: perEpoch}
	for _, dialogue := range files[name] {
		for _, turn := range dialogue.Turns {
			isImpersonal := impersonalTopic.MatchString(dialogue.Group) || impersonalTopic.MatchString(turn.Topic)
			for _, text := range sentenceEnd.Split(turn.Text, -1) {
				words := names.Split(text)
				isNamed := func(word names.Word) bool { return word.IsCapitalized() && word.Text != "I" }
				if len(words) > 0 && !unlabelledName.MatchString(text) && (isImpersonal || !slices.ContainsFunc(words[1:], isNamed)) {
					s.add(text, nil)
				}
			}
		}
	}
	return s
}

// commonWords returns the words that are often written in lower case outside names.
func (c *corpus) commonWords() *names.WordSet {
	const fewest = 3
	plain, named := map[string]int{}, map[string]int{}
	for _, set := range c.sets {
		if set.name == writtenSet {
			continue
		}
		for _, s := range set.training {
			for i, word := range s.words {
				if s.isName[i] {
					named[strings.ToLower(word.Text)]++
				} else if !word.IsCapitalized() {
					plain[word.Text]++
				}
			}
		}
	}
	var common names.WordSet
	for word, n := range plain {
		if n >= fewest && n > 2*named[word] && !c.writer.isListedName[word] {
			common.Add(word)
		}
	}
	for _, word := range c.writer.lists["common"] {
		common.Add(word)
	}
	return &common
}

// epoch draws sentences from every set, varies them and shuffles them.
func (c *corpus) epoch() []sentence {
	var all []sentence
	for _, set := range c.sets {
		for range set.perEpoch {
			all = append(all, c.vary(set.training[c.IntN(len(set.training))]))
		}
	}
	c.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// vary swaps a sentence's names for others and changes its capitals, as people type in chats.
func (c *corpus) vary(s sentence) sentence {
	s.words = slices.Clone(s.words)
	isLower := names.CasingOf(s.words) == 0
	swaps, style := c.IntN(3) == 0, c.IntN(40)
	const shortLine = 12 // a longer line in lower case may hide places that need capitals too
	for i := range s.words {
		word := &s.words[i].Text
		if swaps && s.isName[i] && len(*word) > 2 {
			wasCapitalized := s.words[i].IsCapitalized()
			*word = c.writer.namePart(i > 0 && s.isName[i-1])
			if !wasCapitalized {
				*word = strings.ToLower(*word)
			}
		}
		switch {
		case style == 0:
			*word = strings.ToUpper(*word)
		case style > 10:
		case !isLower:
			*word = strings.ToLower(*word)
		case len(s.words) <= shortLine && (i == 0 || s.isName[i] && style > 2):
			*word = capitalize(*word)
		}
	}
	return s
}

func capitalize(word string) string {
	runes := []rune(word)
	return strings.ToUpper(string(runes[:1])) + string(runes[1:])
}
