package embedding

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"
)

// wordPiece is BERT's tokenizer. Unlike Hugging Face's, it reads "[SEP]" in a text as plain text.
type wordPiece struct {
	first, rest       map[string]int // pieces that start a word, and that continue one
	unknown, size     int
	longest, maxRunes int
	normalizer        bertNormalizer
}

type bertNormalizer struct {
	Type         string `json:"type"`
	CleanText    bool   `json:"clean_text"`
	Chinese      bool   `json:"handle_chinese_chars"`
	StripAccents *bool  `json:"strip_accents"` // follows Lowercase if absent
	Lowercase    bool   `json:"lowercase"`
}

type tokenizerFile struct {
	Normalizer   bertNormalizer `json:"normalizer"`
	PreTokenizer struct {
		Type string `json:"type"`
	} `json:"pre_tokenizer"`
	Model struct {
		Type     string         `json:"type"`
		Unknown  string         `json:"unk_token"`
		Prefix   string         `json:"continuing_subword_prefix"`
		MaxRunes int            `json:"max_input_chars_per_word"`
		Vocab    jsontext.Value `json:"vocab"`
	} `json:"model"`
}

func parseWordPiece(data []byte) (*wordPiece, error) {
	var file tokenizerFile
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &file); err != nil {
		return nil, fmt.Errorf("not a Hugging Face tokenizer: %w", err)
	}
	model := file.Model
	const advice = "use a model distilled from a BERT tokenizer, such as minishlab/potion-base-8M"
	switch {
	case model.Type != "WordPiece" && (model.Type != "" || model.MaxRunes == 0): // old files name no type
		return nil, fmt.Errorf("the tokenizer is %q, not WordPiece: %s", model.Type, advice)
	case file.Normalizer.Type != "BertNormalizer" && file.Normalizer.Type != "":
		return nil, fmt.Errorf("the normalizer is %q, not BertNormalizer: %s", file.Normalizer.Type, advice)
	case file.PreTokenizer.Type != "BertPreTokenizer":
		return nil, fmt.Errorf("the pre-tokenizer is %q, not BertPreTokenizer: %s", file.PreTokenizer.Type, advice)
	}
	w := &wordPiece{rest: map[string]int{}, unknown: -1, maxRunes: cmp.Or(model.MaxRunes, 100), normalizer: file.Normalizer}
	if err := json.Unmarshal(model.Vocab, &w.first); err != nil || len(w.first) == 0 {
		return nil, errors.New("model.vocab is not a map from tokens to numbers: download the model again")
	}
	for piece, id := range w.first {
		if id < 0 || id > math.MaxInt32-1 {
			return nil, fmt.Errorf("token %q has the id %d: download the model again", piece, id)
		}
		if piece == model.Unknown {
			w.unknown = id
		}
		if tail, ok := strings.CutPrefix(piece, model.Prefix); ok {
			w.rest[tail] = id
		}
		w.size, w.longest = max(w.size, id+1), max(w.longest, len(piece))
	}
	return w, nil
}

func (w *wordPiece) encode(text string) (ids []int) {
	text = w.normalizer.apply(text)
	start := 0
	for at, r := range text {
		punctuation := unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r)
		if !punctuation && !unicode.IsSpace(r) {
			continue
		}
		ids = w.appendWord(ids, text[start:at])
		start = at + utf8.RuneLen(r)
		if punctuation {
			ids = w.appendWord(ids, text[at:start])
		}
	}
	return w.appendWord(ids, text[start:])
}

// appendWord adds the longest pieces from the left, or the unknown token if they cannot cover the word.
func (w *wordPiece) appendWord(ids []int, word string) []int {
	if utf8.RuneCountInString(word) > w.maxRunes {
		return append(ids, w.unknown)
	}
	before := len(ids)
	for pieces := w.first; word != ""; pieces = w.rest {
		end := min(len(word), w.longest)
		for ; end > 0; end-- {
			if id, ok := pieces[word[:end]]; ok {
				ids = append(ids, id)
				break
			}
		}
		if end == 0 {
			return append(ids[:before], w.unknown)
		}
		word = word[end:]
	}
	return ids
}

var chinese = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4DBF, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}, {Lo: 0xF900, Hi: 0xFAFF, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1}, {Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1}, {Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

func (n *bertNormalizer) apply(text string) string {
	strip := n.Lowercase
	if n.StripAccents != nil {
		strip = *n.StripAccents
	}
	if strip {
		text = norm.NFD.String(text)
	}
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		plain := r >= ' ' && r <= '~' || r == '\t' || r == '\n' || r == '\r'
		switch {
		case !plain && n.CleanText && (r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co)):
		case !plain && strip && unicode.Is(unicode.Mn, r):
		case !plain && n.Chinese && unicode.Is(chinese, r):
			out.WriteString(" " + string(r) + " ")
		case n.Lowercase && r == 'İ': // the one letter whose lower case is two code points
			out.WriteString("i\u0307")
		case n.Lowercase:
			out.WriteRune(unicode.ToLower(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
