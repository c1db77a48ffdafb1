package redaction

import (
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/redaction/internal/names"
)

// Thresholds on the model's score, which is in log-odds.
const (
	nameScore = 0
	// sureNameScore is enough to take the same word for a name elsewhere in the text.
	sureNameScore = 2 * names.Unit
	// besideNameScore is enough for a word next to a name: half a name is little use hidden.
	besideNameScore = -2 * names.Unit
	// requestedNameScore is enough for an uncommon word in a short answer to "what is your name?".
	requestedNameScore = -6 * names.Unit
)

const (
	// maxKnownNames is how many of a user's latest names are looked for again.
	maxKnownNames = 256
	// maxNameWords bounds one name, and a short answer.
	maxNameWords = 6
)

// people are the names that a user has placeholders for, and those met since.
type people struct {
	given []string
	// byWords maps a name in canonical form to its spelling. byPart does the same
	// for each word of a name, and holds "" for a word that two names share.
	byWords, byPart map[string]string
}

func (p *people) index() {
	if p.byWords != nil {
		return
	}
	p.byWords, p.byPart = map[string]string{}, map[string]string{}
	for _, name := range p.given[max(0, len(p.given)-maxKnownNames):] {
		p.add(name)
	}
}

func (p *people) add(name string) {
	key := Canonical(Name, name)
	if _, isKnown := p.byWords[key]; isKnown {
		return
	}
	p.byWords[key] = name
	for _, word := range names.Split(key) {
		if other, isShared := p.byPart[word.Text]; isShared && other != name {
			p.byPart[word.Text] = ""
		} else if word.IsLetters() && len(word.Text) > 1 {
			p.byPart[word.Text] = name
		}
	}
}

// meet notes a name and returns what stands for it. If mayBeShort, that is the
// whole name of the one known person whose name has all its words.
func (p *people) meet(name string, mayBeShort bool) string {
	p.index()
	key := Canonical(Name, name)
	if _, isKnown := p.byWords[key]; !isKnown && mayBeShort {
		parts := strings.Fields(key)
		whole := p.byPart[parts[0]]
		if whole != "" && !slices.ContainsFunc(parts, func(part string) bool { return p.byPart[part] != whole }) {
			return whole
		}
	}
	p.add(name)
	return name
}

var partWords = setOf(`first last middle given family surname maiden depan belakang tengah marga mrs`)

// isCalledPart reports whether the words around a name call it a first or a last
// name, which must then be restored as written.
func isCalledPart(text string, name span) bool {
	before, after := token{start: name.start}, token{end: name.end}
	for range 3 {
		before, after = tokenBefore(text, before.start), tokenAfter(text, after.end)
		if lookUp(partWords, before.text) || lookUp(partWords, after.text) {
			return true
		}
	}
	return false
}

// find returns the names in text that lie outside the other values, which must be in order.
func (p *people) find(text string, wanted request, inJSON bool, others []span) []span {
	isRequested := wanted&wantsName != 0
	if value := strings.TrimSpace(text); isRequested && wanted&wholeValue != 0 && len(others) == 0 && isPlainName(value) {
		start := strings.Index(text, value)
		return []span{{start, start + len(value), Name}}
	}
	words := wordsOutside(text, others)
	if len(words) == 0 {
		return nil
	}
	p.index()
	isName := make([]bool, len(words))
	var sure map[string]bool
	// A lone word in JSON is nearly always an identifier or one of a fixed set of values.
	if !inJSON || len(words) > 1 || isRequested {
		sure = markByModel(words, isName, isRequested && !inJSON && len(words) <= maxNameWords)
	}
	p.markKnown(words, isName, sure)
	return p.spansOf(text, words, isName)
}

func isPlainName(value string) bool {
	words := names.Split(value)
	return len(words) > 0 && len(words) <= 2*maxNameWords && words[0].IsLetters()
}

// wordsOutside splits a text, with one opaque word for each value and each placeholder.
func wordsOutside(text string, values []span) []names.Word {
	words := names.Split(text)
	kept, hiddenEnd := words[:0], 0
	for _, word := range words {
		for len(values) > 0 && values[0].end <= word.Start {
			values = values[1:]
		}
		switch n := TokenLen(text[word.Start:]); {
		case word.Start < hiddenEnd:
			continue
		case n > 0:
			word.Text, hiddenEnd = "_", word.Start+n
		case len(values) > 0 && values[0].start < word.End:
			word.Text, hiddenEnd = "0", values[0].end
		}
		kept = append(kept, word)
	}
	return kept
}

// titles stay, since they tell the model how to address a person.
var titles = setOf(`mr mrs ms miss dr prof sir madam the and pak bapak bu ibu mas mbak kak dan`)

// markByModel also returns the words that it is sure of, in lower case.
func markByModel(words []names.Word, isName []bool, isRequested bool) (sure map[string]bool) {
	model := names.Builtin()
	scores := model.Scores(words)
	for i := range scores {
		if lookUp(titles, words[i].Text) || cueOf(words[i].Text)&(birthCue|passportCue|bankCue|npwpCue|ssnCue|ibanCue) != 0 {
			scores[i] = names.Never
		}
		score := scores[i]
		isName[i] = score > nameScore || isRequested && score > requestedNameScore && !model.IsCommon(words[i].Text)
		if score > sureNameScore && len(words[i].Text) > 1 {
			if sure == nil {
				sure = map[string]bool{}
			}
			sure[strings.ToLower(words[i].Text)] = true
		}
	}
	extend := func(i, from int) {
		isLike := words[i].IsCapitalized() == words[from].IsCapitalized()
		isName[i] = isName[i] || isName[from] && isLike && scores[i] > besideNameScore
	}
	for i := 1; i < len(words); i++ {
		extend(i, i-1)
	}
	for i := len(words) - 2; i >= 0; i-- {
		extend(i, i+1)
	}
	// A mistake stays with the user as a known name, so an everyday word on its own must be beyond doubt.
	for i, word := range words {
		isAlone := (i == 0 || !isName[i-1]) && (i+1 == len(words) || !isName[i+1])
		if isName[i] && isAlone && !isRequested && scores[i] <= sureNameScore && model.IsCommon(word.Text) {
			isName[i] = false
		}
	}
	return sure
}

// markKnown marks the words of known names, and of names elsewhere in this text.
// An everyday word counts only beside another such word, or with a capital inside a sentence.
func (p *people) markKnown(words []names.Word, isName []bool, here map[string]bool) {
	if len(here)+len(p.byPart) == 0 {
		return
	}
	isPart := func(i int) bool {
		if i < 0 || i >= len(words) {
			return false
		}
		lower := strings.ToLower(words[i].Text)
		_, isKnown := p.byPart[lower]
		return isKnown || here[lower]
	}
	for i, word := range words {
		if isName[i] || !isPart(i) {
			continue
		}
		isStressed := word.IsCapitalized() && (len(words) == 1 || i > 0 && !strings.Contains(".!?\n", words[i-1].Text))
		isName[i] = isStressed || isPart(i-1) || isPart(i+1) || !names.Builtin().IsCommon(word.Text)
	}
}

// spansOf joins the marked words into names. A name that adds words to a known
// one is cut after it, so that "Budi" keeps his placeholder as "Budi Santoso".
func (p *people) spansOf(text string, words []names.Word, isName []bool) (spans []span) {
	for i := 0; i < len(words); i++ {
		if !isName[i] {
			continue
		}
		first, knownEnd := i, -1
		for {
			if _, isKnown := p.byWords[Canonical(Name, text[words[first].Start:words[i].End])]; isKnown {
				knownEnd = i
			}
			next := i + 1
			if next < len(words) && words[next].Text == "." && len(words[i].Text) == 1 { // an initial
				next++
			}
			if next >= len(words) || !isName[next] || next-first > maxNameWords {
				break
			}
			i = next
		}
		if knownEnd >= 0 {
			i = knownEnd
		}
		if words[i].End-words[first].Start > 1 {
			spans = append(spans, span{words[first].Start, words[i].End, Name})
		}
	}
	return spans
}
