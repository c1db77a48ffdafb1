package words

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file matches inflected words in languages that have no stemmer here. It
// takes off the commonest affixes and keeps the first few letters of the rest,
// which for searching does nearly as well as a full stemmer.

const (
	firstIndic = 0x0900
	// rootLetters is how much of a word in an alphabet is kept.
	rootLetters = 5
)

// affixes describes a script. Each list is tried from its start, so longer affixes come first.
type affixes struct {
	script             *unicode.RangeTable
	prefixes, suffixes []string
	// A root keeps at least fewest letters and at most most.
	fewest, most int
}

var scripts = []affixes{
	{unicode.Arabic, strings.Fields("وال بال كال فال لل ال"), strings.Fields("اتها اتي تها تنا تكم تهم های ها ات ان ون ين ية تي ته تك نا كم هم ة ه ي ك ی"), 2, 4},
	{unicode.Hebrew, strings.Fields("וה שה בה מה לה ה ו ב ל"), strings.Fields("יים ים ות תי נו כם י ה ת ו"), 3, 4},
	{unicode.Hangul, nil, strings.Fields("입니다 이에요 에서는 에서 에게 으로 예요 이랑 까지 부터 은 는 이 가 을 를 에 의 도 로 와 과 랑 만"), 1, 2},
	{unicode.Cyrillic, nil, strings.Fields("ами ями ого его ому ему ой еи ои ом ем ов ев ах ях ам ям ую ая ыи ии ые ие а я у ю ы и е о ь"), 3, rootLetters},
	{unicode.Greek, nil, strings.Fields("ους ων ου ος ες ας ης οι α η ο ι ε"), 3, rootLetters},
	{unicode.Devanagari, nil, strings.Fields("ियों ियाँ ियां ाओं ाएं ों ें ा ि ी े ो"), 2, rootLetters},
}

// scriptRoot returns the root of a folded word, unless the word is in Latin letters or has no spaces around it.
func scriptRoot(word string) (root string, ok bool) {
	first, _ := utf8.DecodeRuneInString(word)
	if first < utf8.RuneSelf || !unicode.IsLetter(first) || unicode.Is(unicode.Latin, first) || unspaced(first) {
		return "", false
	}
	for i := range scripts {
		if s := &scripts[i]; unicode.Is(s.script, first) {
			word = strip(strip(word, s.prefixes, strings.CutPrefix, s.fewest), s.suffixes, strings.CutSuffix, s.fewest)
			return head(word, s.most), true
		}
	}
	return head(word, rootLetters), true
}

func strip(word string, affixes []string, cut func(word, affix string) (string, bool), fewest int) string {
	for _, affix := range affixes {
		if rest, found := cut(word, affix); found && utf8.RuneCountInString(rest) >= fewest {
			return rest
		}
	}
	return word
}

func head(word string, letters int) string {
	for i := range word {
		if letters == 0 {
			return word[:i]
		}
		letters--
	}
	return word
}

// IsForeign reports whether a text has too few of English's and Indonesian's small words to be in either.
func IsForeign(text []Word) bool {
	const smallWordsOneIn = 6
	small := 0
	for i := range text {
		if word := &text[i]; word.Class != Content && word.Text[0] < utf8.RuneSelf {
			small++
		}
	}
	return smallWordsOneIn*small <= len(text)
}

// Start returns a term for the first letters of a word, by which the forms of a
// word meet in Turkish, Finnish or German. A short word or a code has none.
func (w Word) Start() (term Term, ok bool) {
	const startLetters = 4
	hash, count := uint64(hashPrime), 0
	for _, r := range w.Text {
		if count == startLetters || !unicode.Is(unicode.Latin, r) {
			break
		}
		hash = Mix(hash, uint64(unicode.ToLower(r)))
		count++
	}
	return Term(hash), count == startLetters && w.Text[len(w.Text)-1] > '9'
}

// foreignClasses are the commonest small words of the languages above and of Turkish.
var foreignClasses = map[Class]string{
	Question: `ما ماذا أين من متى كيف كم هل أي מה איפה מי מתי איך כמה 뭐 뭐야 뭐예요 뭐였지 뭐죠 무엇 무슨 어디 어디야 어디에 어디예요 누구 언제 어떤 몇
		что где кто когда как какой какая какое какого сколько τι πού πότε ποιο क्या कहाँ कौन कब कितना nedir nerede hangi kaç`,
	Self: `أنا لدي عندي אני שלי 나 나는 내 내가 저 저는 제 제가 우리 я меня мне мой моя мою моей моего μου मैं मेरा मेरी मेरे मुझे benim`,
	Stop: `في على إلى عن مع هو هي هذا هذه شكرا مرحبا של את על עם זה תודה שלום 있어요 있습니다 있어 있나요 있지 안녕 안녕하세요 감사합니다 고마워요
		в на у и с не это спасибо привет το η ο και είναι है हैं का की के में को से नमस्ते धन्यवाद bir merhaba teşekkürler`,
}
