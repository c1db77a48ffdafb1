package words

import (
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"

	"github.com/turnfold/turnfold/policies/embedding"
)

// maxStemmed is the length in bytes above which a word is a code, not language.
const maxStemmed = 32

// known remembers recent results, since stemming costs far more than all the
// rest of a search. It holds hashes and no text. A slot is the result and the
// result XOR the word's hash, so a torn write reads as a miss and needs no lock.
var known [1 << 15][2]atomic.Uint64

// lookUp fills in what a word's spelling says about it.
func (w *Word) lookUp(hash uint64) {
	slot := &known[Mix(hash, 0)%uint64(len(known))]
	result := slot[0].Load()
	if slot[1].Load() != result^hash {
		stem, class := Stem(w.Text)
		scanner := embedding.Scan(w.Text)
		scanner.Next()
		_, rarity := scanner.Sense()
		result = uint64(rarity)<<48 | uint64(roles[fold(w.Text)])<<40 | uint64(class)<<32 | uint64(termOf(stem))
		slot[0].Store(result)
		slot[1].Store(result ^ hash)
	}
	w.Term, w.Class, w.Role, w.Rarity = Term(result), Class(result>>32), Role(result>>40), uint8(result>>48)
}

func termOf(stem string) Term { return Term(xxhash.Sum64String(stem) >> 32) }

// fold drops capitals and accents, and the vowel marks of Arabic and Hebrew, which people often leave out.
func fold(word string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if r < firstIndic && unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(word)))
}

// Stem returns the stem and the class of a word. Chat mixes the two languages
// within a sentence, so every word passes through both stemmers.
func Stem(word string) (string, Class) {
	word = fold(word)
	if _, isListed := classes[word]; !isListed {
		word = unstretched(word)
	}
	class, isListed := classes[word]
	if isListed && class != Courtesy {
		return word, class
	}
	if root, ok := scriptRoot(word); ok {
		return root, Content
	}
	if len(word) > maxStemmed || strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return word, Content
	}
	if base, ok := irregular[word]; ok {
		word = base
	}
	if bare, ok := classes[withoutClitics(word)]; ok && bare != Courtesy {
		return word, bare
	} else if ok {
		class = Courtesy
	}
	stem := stemOf(word)
	if english, ok := glossary()[stem]; ok {
		stem = english
	}
	return stem, class
}

// unstretched returns the listed word that "haloo" or "makasihhh" stands for, or else the word itself.
func unstretched(word string) string {
	end := len(word)
	for end > 2 && word[end-1] == word[end-2] {
		end--
	}
	// A doubled last letter may be spelling: "inn" is not "in".
	class, isListed := classes[word[:end]]
	if isListed && (len(word)-end > 1 || end > 3 || class == Noise || class == Verdict) {
		return word[:end]
	}
	return word
}

func stemOf(word string) string {
	if root := indonesianRoot(word); roots[root] {
		return englishStem(root)
	}
	// English goes first, so that the Indonesian rules cannot part "keeping" from "keep".
	stem := englishStem(word)
	if root := indonesianRoot(stem); root != stem {
		stem = englishStem(root)
	}
	return stem
}

func englishStem(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}

// irregular maps forms that no rule reaches, and chat spellings, to a base form.
var irregular = func() map[string]string {
	forms := map[string]string{}
	for group := range strings.SplitSeq(`begin began begun,break broke broken,bring brought,build built,buy bought,
		catch caught,child children kid kids,choose chose chosen,draw drew drawn,drink drank drunk,drive drove driven,
		eat ate eaten,fall fell fallen,feed fed,feel felt,fight fought,find found,fly flew flown,foot feet,
		freeze froze frozen,give gave given,grow grew grown,hang hung,hear heard,hide hid hidden,
		hold held,keep kept,lead led,learn learnt,lend lent,lose lost,make made,man men,meet met,pay paid,ride rode ridden,
		run ran,see saw seen,sell sold,send sent,shoot shot,sing sang sung,sit sat,sleep slept,speak spoke spoken,
		spend spent,stand stood,steal stole stolen,swim swam swum,take took taken,teach taught,throw threw thrown,
		tooth teeth,wake woke woken,wear wore worn,wife wives,win won,woman women,write wrote written,
		favorite favourite favourites fav fave,color colour colours,photo photos pic pics picture pictures,
		mother mom mum moms mommy,father dad dads daddy,grandmother grandma,grandfather grandpa,
		allergy allergic allergies,phone mobile cellphone,order ord,invoice inv,
		nomor nomer nmr,rekening rek,pakai pake,kirim ngirim,tanggal tgl,telepon telp tlp telpon,pesan pesen mesen,
		ambil ngambil,tukar tuker,dapat dapet,simpan simpen,teman temen,malam malem,hilang ilang,ajar belajar pelajaran pelajari mempelajari dipelajari,
		kerja bekerja pekerjaan,renang berenang,terbang penerbangan,ibu nyokap bunda,ayah bokap`, ",") {
		spellings := strings.Fields(group)
		for _, form := range spellings[1:] {
			forms[form] = spellings[0]
		}
	}
	return forms
}()
