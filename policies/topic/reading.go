package topic

import (
	_ "embed"
	"math/bits"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/embedding"
)

const (
	// MaxCues is how many cues one turn can have.
	MaxCues = 128
	cueRows = 1 << 14

	maxKeywords    = 32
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
	hash   uint32
	weight int32
}

// reading is what one pass over a turn finds.
type reading struct {
	cues                 [MaxCues]uint16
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
			continue
		}
		shape := r.note(&word, text[word.Start:word.End])
		if r.words++; r.words <= 2 {
			r.cue(cueFirst, last, shape)
		}
		r.cue(cueWord, 0, shape)
		r.cue(cuePair, previous, shape)
		previous, last = shape, shape
	}
	r.cue(cueLast, 0, last)
}

// note records a word, and returns what stands for it in cues.
func (r *reading) note(word *embedding.Scanner, spelling string) embedding.Key {
	if word.Digits >= 4 || word.Digits > 0 && word.Letters >= 2 && len(spelling) >= 6 {
		r.numbers++
		r.identifiers.add(uint16(word.Key.Mixed()) | 1)
		return senseIdentifier
	}
	if word.Letters == 0 {
		r.numbers++
		r.keep(word.Key, detailWeight)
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
	shape := sense
	switch {
	case isCue(sense):
	case weekdays.has(sense):
		shape = senseWeekday
		r.keep(sense, detailWeight)
	default:
		shape = senseKeyword
		r.keep(sense, int32(max(40, min(rarity, 100))-30))
	}
	if possessed && (shape != sense || rarity > 40) {
		r.pointsBack = true
		return sensePossessed
	}
	r.pointsBack = r.pointsBack || r.words < maxEllipsisWords && pointers.has(sense)
	return shape
}

func (r *reading) keep(sense embedding.Key, weight int32) {
	if r.keyCount < maxKeywords {
		r.keywords[r.keyCount] = keyword{uint32(sense.Mixed()), weight}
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

// Keywords is a Bloom filter of a topic's words.
type Keywords [64]byte

func (k *Keywords) add(r *reading) {
	set := 0
	for _, b := range k {
		set += bits.OnesCount8(b)
	}
	if set > 200 { // any fuller, and one absent word in six would seem present
		*k = Keywords{}
	}
	for _, word := range r.keywords[:r.keyCount] {
		k[word.hash>>3&63] |= 1 << (word.hash & 7)
		k[word.hash>>12&63] |= 1 << (word.hash >> 9 & 7)
	}
}

func (k *Keywords) has(word keyword) bool {
	return k[word.hash>>3&63]>>(word.hash&7)&(k[word.hash>>12&63]>>(word.hash>>9&7))&1 != 0
}

// shared returns the weight of the turn's keywords that are in the filter and not in except.
func (k *Keywords) shared(r *reading, except *Keywords) (weight int32) {
	for _, word := range r.keywords[:r.keyCount] {
		if k.has(word) && !except.has(word) {
			weight += word.weight
		}
	}
	return weight
}

// Identifiers holds fingerprints of order numbers and the like: the first one seen and the latest.
type Identifiers [maxIdentifiers]uint16

func (ids *Identifiers) has(id uint16) bool { return id != 0 && slices.Contains(ids[:], id) }

func (ids *Identifiers) add(id uint16) {
	switch {
	case id == 0 || ids.has(id):
	case ids[0] == 0:
		ids[0] = id
	default:
		copy(ids[2:], ids[1:])
		ids[1] = id
	}
}

func (ids *Identifiers) shares(r *reading) bool {
	return slices.ContainsFunc(r.identifiers[:], ids.has)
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
