package main

import (
	_ "embed"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/turnfold/turnfold/policies/redaction/internal/names"
)

var (
	//go:embed lists.txt
	listsFile string
	//go:embed templates.txt
	templatesFile string
)

const writtenSet = "templates"

// writer fills templates with names, and with the places, firms and things that look like names.
type writer struct {
	*rand.Rand
	lists        map[string][]string
	isListedName map[string]bool
	// followers gives the letters that follow each pair of letters in the listed names.
	followers map[[2]rune][]rune
}

// entries yields the entries of a file, which are parted by line breaks and bars.
func entries(file string) (all []string) {
	for line := range strings.Lines(file) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			all = append(all, strings.Split(line, "|")...)
		}
	}
	return all
}

func newWriter(random *rand.Rand, sources []*set, places []line) *writer {
	w := &writer{Rand: random, lists: map[string][]string{}, isListedName: map[string]bool{}, followers: map[[2]rune][]rune{}}
	var list string
	for _, entry := range entries(listsFile) {
		if name, isHeading := strings.CutSuffix(entry, ":"); isHeading {
			list = name
			continue
		}
		for word := range strings.FieldsSeq(entry) {
			w.lists[list] = append(w.lists[list], strings.ReplaceAll(word, "_", " "))
		}
	}
	for _, list := range []string{"given", "family", "indonesian"} {
		for _, name := range w.lists[list] {
			w.isListedName[strings.ToLower(name)] = true
			var last [2]rune
			for _, r := range name + " " {
				w.followers[last] = append(w.followers[last], r)
				last = [2]rune{last[1], r}
			}
		}
	}
	for _, place := range places {
		list := "village"
		if strings.Count(place.Code, ".") < 2 {
			list = "regency"
		}
		w.lists[list] = append(w.lists[list], strings.TrimPrefix(strings.TrimPrefix(place.Name, "Kabupaten "), "Kota "))
	}
	seen := map[string]int{}
	for _, set := range sources {
		for _, s := range set.training {
			isCased := names.CasingOf(s.words) > 0
			for i, word := range s.words {
				title := capitalize(strings.ToLower(word.Text))
				switch {
				case len(title) < 4 || !word.IsLetters():
				case s.isName[i]:
					w.addOnce("labelled", title, seen, 1)
				case isCased && !word.IsCapitalized() && !w.isListedName[word.Text]:
					w.addOnce("word", title, seen, 2)
				}
			}
		}
	}
	return w
}

// addOnce adds a word to a list when it is seen for the nth time.
func (w *writer) addOnce(list, word string, seen map[string]int, nth int) {
	seen[list+word]++
	if seen[list+word] == nth {
		w.lists[list] = append(w.lists[list], word)
	}
}

func (w *writer) pick(list string) string { return w.lists[list][w.IntN(len(w.lists[list]))] }

// invent makes up a word that is spelt like a name.
func (w *writer) invent() string {
	for {
		var word []rune
		for last := [2]rune{}; last[1] != ' '; {
			last = [2]rune{last[1], w.followers[last][w.IntN(len(w.followers[last]))]}
			word = append(word, last[1])
		}
		if len(word) > 5 && len(word) < 13 {
			return strings.Fields(string(word))[0]
		}
	}
}

func (w *writer) namePart(isFamily bool) string {
	switch n := w.IntN(10); {
	case n < 2:
		return w.invent()
	case n < 4:
		return w.pick("labelled")
	case n < 6:
		return w.pick("indonesian")
	case isFamily:
		return w.pick("family")
	}
	return w.pick("given")
}

func (w *writer) fullName() string {
	given, family := w.namePart(false), w.namePart(true)
	switch w.IntN(10) {
	case 0:
		return given + " " + string(rune('A'+w.IntN(23))) + []string{" ", ". "}[w.IntN(2)] + family
	case 1:
		return given + " " + w.namePart(false) + " " + family
	}
	return given + " " + family
}

// fill returns the text for a slot, and whether it is a person's name.
func (w *writer) fill(slot string) (text string, isName bool) {
	n := w.IntN(10)
	switch {
	case slot == "first", slot == "name" && n < 3:
		return w.namePart(false), true
	case slot == "last":
		return w.namePart(true), true
	case slot == "name":
		return w.fullName(), true
	case slot == "number":
		return strconv.Itoa(1 + w.IntN(3000)), false
	case slot == "place" && n < 1:
		return w.pick("regency"), false
	case slot == "place" && n < 2:
		return w.pick("village"), false
	case slot == "place" && n < 4, slot == "firm" && n < 1:
		return w.invent(), false
	case slot == "firm" && n < 3:
		return w.invent() + " " + w.pick("trade"), false
	case slot == "firm" && n < 4:
		return w.invent() + " " + w.pick("word"), false
	case slot == "firm" && n < 6, slot == "thing" && n < 3:
		return w.pick("word") + []string{" ", " ", ""}[w.IntN(3)] + w.pick("word"), false
	}
	return w.pick(slot), false
}

var slot = regexp.MustCompile(`\{\w+\}`)

func (w *writer) write(template string) sentence {
	var people []string
	text := slot.ReplaceAllStringFunc(strings.ReplaceAll(template, `\n`, "\n"), func(name string) string {
		text, isName := w.fill(name[1 : len(name)-1])
		if isName {
			people = append(people, text)
		}
		return text
	})
	return label(text, people)
}

// templateSet fills the templates. A held-out template is held out with all its fillings.
func (w *writer) templateSet() *set {
	const fillings = 1000
	s := &set{name: writtenSet, perEpoch: 40000}
	for _, template := range entries(templatesFile) {
		for i := range fillings {
			if !isHeldOut(template) {
				s.training = append(s.training, w.write(template))
			} else if i < fillings/20 {
				s.heldOut = append(s.heldOut, w.write(template))
			}
		}
	}
	return s
}

// indonesianChats are the project's own model-written dialogues, from the root of the repository.
const indonesianChats = "policies/embedding/train/text/*-id-*.txt"

var (
	turnEnd    = regexp.MustCompile(`(?m)^#.*$|^[\w-]+: | \| | >> | << | ; |\n`)
	namesOneID = regexp.MustCompile(`(?i:\bnama|a\.n)|\b(?i:pak|bu|dr|dokter|mas|mbak|ibu|bapak)\.? [A-Z]`)
)

// chatSet takes the turns of Indonesian chats that name nobody, and the listed everyday words.
func (w *writer) chatSet() (*set, error) {
	s := &set{name: "indonesian chat", perEpoch: 7000}
	paths, _ := filepath.Glob(indonesianChats) // the pattern is well formed
	if len(paths) == 0 {
		return nil, errors.New("no file matches " + indonesianChats + ": run this from the root of the repository")
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for _, text := range turnEnd.Split(string(data), -1) {
			isListed := func(word names.Word) bool { return w.isListedName[strings.ToLower(word.Text)] }
			if text != "" && !namesOneID.MatchString(text) && !slices.ContainsFunc(names.Split(text), isListed) {
				s.add(text, nil)
			}
		}
	}
	for _, word := range w.lists["common"] {
		s.training = append(s.training, label(word, nil))
	}
	return s, nil
}
