package topic

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/embedding"
)

const (
	// MaxCues is how many cues one turn can have.
	MaxCues = 128
	// MaxTerms is how many terms one turn can have.
	MaxTerms = 96

	cueRows  = 1 << 14
	termRows = 1 << 15

	maxKeywords    = 48
	maxIdentifiers = 4
	detailWeight   = 25  // of a small number or a weekday, which a return often repeats
	headBytes      = 768 // of a longer turn, the start and the end say what it is about and what it asks
	tailBytes      = 256
)

// Stand-ins for senses, and the kinds of cue.
const (
	senseStart embedding.Key = 1<<32 + iota
	senseKeyword
	senseNumber
	senseWeekday
	senseIdentifier
	sensePossessed // an Indonesian word in -nya
	cueWord
	cuePair
	cueFirst
	cueLast
	cueAssistant
	termLate // a word after the turn's first sentence
)

// cueText lists the words that say how a turn is meant, not what it is about. Other languages get
// them through shared senses. All other words look alike as cues, so "I need a ..." is one pattern.
//
//go:embed cuewords.txt
var cueText string

var (
	pointers = sensesOf("it that this those them its")
	weekdays = sensesOf("monday tuesday wednesday thursday friday saturday sunday")
	cueWords = func() (set [embedding.Senses / 8]byte) {
		for _, sense := range sensesOf(cueText) {
			if sense < embedding.Senses {
				set[sense/8] |= 1 << (sense % 8)
			}
		}
		return set
	}()
)

func isCue(sense embedding.Key) bool {
	return sense < embedding.Senses && cueWords[sense/8]>>(sense%8)&1 != 0
}

type keyword struct {
	sense  embedding.Key
	hash   uint32
	weight int32
	proper bool // capitalised inside a sentence
}

// reading is what one pass over a turn finds. Cues say how it is worded, and terms what it is about:
// each is the number of a row in one of the network's tables.
type reading struct {
	cues                 [MaxCues]uint16
	terms                [MaxTerms]uint16
	termCount, sentences int
	keywords             [maxKeywords]keyword
	identifiers          Identifiers
	cueCount, keyCount   int
	words, numbers       int
	substance            int32 // the weight of all keywords
	pointsBack, question bool
	speaker              embedding.Key
}

func (r *reading) read(text string, assistant bool) {
	if assistant {
		r.speaker = cueAssistant
	}
	if len(text) > headBytes+tailBytes {
		text = text[:headBytes] + " " + text[len(text)-tailBytes:]
	}
	previous, last := senseStart, senseStart
	for word := embedding.Scan(text); word.Next(); {
		if word.Mark != 0 {
			if word.Mark == '?' || word.Mark == '？' {
				r.question = true
				r.cue(cuePair, previous, '?')
			}
			if strings.ContainsRune(".?!。？", word.Mark) {
				previous = senseStart
			}
			if word.Mark != '[' {
				continue
			}
		}
		var shape embedding.Key
		if word.Mark == 0 {
			shape = r.note(&word, text[word.Start:word.End], previous == senseStart)
		} else if placeholder := leadingPlaceholder(text[word.Start:]); placeholder != "" {
			shape = r.notePlaceholder(placeholder)
			word.End = word.Start + len(placeholder)
		} else {
			continue
		}
		r.words++
		if r.words <= 2 {
			r.cue(cueFirst, last, shape)
		}
		r.cue(cueWord, 0, shape)
		r.cue(cuePair, previous, shape)
		previous, last = shape, shape
	}
	r.cue(cueLast, 0, last)
}

// note records a word, and returns what stands for it in cues.
func (r *reading) note(word *embedding.Scanner, spelling string, startsSentence bool) embedding.Key {
	if startsSentence {
		r.sentences++
	}
	if word.Digits >= 4 || word.Digits > 0 && word.Letters >= 2 && len(spelling) >= 6 {
		r.numbers++
		r.identifiers.add(uint16(word.Key.Mixed()) | 1)
		return senseIdentifier
	}
	if word.Letters == 0 {
		r.numbers++
		r.keep(word.Key, detailWeight, false)
		return senseNumber
	}
	if word.Unspaced() { // about two characters to a word
		r.words += (word.Letters - 1) / 2
		r.substance += 20 * int32(word.Letters/2)
	}
	sense, rarity := word.Sense()
	possessed := len(spelling) > 5 && strings.EqualFold(spelling[len(spelling)-3:], "nya")
	if possessed && sense >= embedding.Senses { // an unknown word, too, is the same without its ending
		if stem := embedding.Scan(spelling[:len(spelling)-3]); stem.Next() {
			sense = stem.Key
		}
	}
	r.term(sense)
	shape := sense
	switch {
	case isCue(sense):
	case weekdays.has(sense):
		shape = senseWeekday
		r.keep(sense, detailWeight, false)
	default:
		shape = senseKeyword
		r.keep(sense, int32(max(40, min(rarity, 100))-30), !startsSentence && spelling[0] >= 'A' && spelling[0] <= 'Z')
	}
	if possessed && (shape != sense || rarity > 40) {
		r.pointsBack = true
		return sensePossessed
	}
	r.pointsBack = r.pointsBack || r.words < maxEllipsisWords && pointers.has(sense)
	return shape
}

// notePlaceholder reads a placeholder as its original would be read, except that a name says nothing of the topic.
func (r *reading) notePlaceholder(placeholder string) embedding.Key {
	if strings.HasPrefix(placeholder, "[NAME_") {
		return senseKeyword
	}
	r.numbers++
	r.identifiers.add(uint16(embedding.KeyOf(placeholder).Mixed()) | 1)
	return senseIdentifier
}

func (r *reading) term(sense embedding.Key) {
	if r.termCount+2 > MaxTerms {
		return
	}
	r.terms[r.termCount] = uint16(sense.Mixed() % termRows)
	r.termCount++
	if r.sentences > 1 && r.speaker != cueAssistant { // a user often answers first, and then moves on
		r.terms[r.termCount] = uint16((sense ^ termLate<<8).Mixed() % termRows)
		r.termCount++
	}
}

func (r *reading) keep(sense embedding.Key, weight int32, proper bool) {
	if r.keyCount < maxKeywords {
		r.keywords[r.keyCount] = keyword{sense, uint32(sense.Mixed()), weight, proper}
		r.keyCount++
		r.substance += weight
	}
}

// cue adds a row of the cue table. Once the list is full, its second half keeps the latest cues.
func (r *reading) cue(kind, first, second embedding.Key) {
	at := r.cueCount
	if at >= MaxCues {
		at = MaxCues/2 + at%(MaxCues/2)
	}
	key := embedding.Key((kind<<8 ^ r.speaker<<16 ^ first<<24).Mixed()) ^ second
	r.cues[at] = uint16(key.Mixed() % cueRows)
	r.cueCount++
}

func (r *reading) cueList() []uint16 { return r.cues[:min(r.cueCount, MaxCues)] }

const maxEllipsisWords = 4

// bare reports whether the turn is an acknowledgement or a number, which stays on the topic at any sensitivity.
func (r *reading) bare() bool { return r.words == r.numbers || r.words == 1 }

// elliptical reports whether the turn is a few words that point back. It cannot open a topic.
func (r *reading) elliptical() bool {
	return r.pointsBack && r.words <= maxEllipsisWords && r.keyCount <= 1
}

type senses []embedding.Key

func sensesOf(words string) (all senses) {
	for word := embedding.Scan(words); word.Next(); {
		sense, _ := word.Sense()
		all = append(all, sense)
	}
	return all
}

func (s senses) has(sense embedding.Key) bool { return slices.Contains(s, sense) }
