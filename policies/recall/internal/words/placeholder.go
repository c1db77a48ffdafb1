package words

import (
	"strings"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/placeholders"
	"github.com/turnfold/turnfold/policies/redaction"
)

// goneEnd closes the words that replace a placeholder once its value is gone.
var goneEnd = strings.TrimPrefix(placeholders.Gone(redaction.Name), "("+redaction.Name.Words())

// placeholderAt returns the placeholder, the mask or the words for a value that
// is gone with which text starts, if any, and the words for its kind.
func placeholderAt(text string) (token, kindWords string) {
	if n := redaction.TokenLen(text); n > 0 {
		return text[:n], redaction.KindOf(text[:n]).Words()
	}
	const longest = 64
	token = text[:strings.IndexByte(text[:min(len(text), longest)], ')')+1]
	if kindWords, isGone := strings.CutSuffix(token, goneEnd); isGone && strings.LastIndexAny(kindWords, "([") == 0 {
		return token, kindWords[1:]
	}
	return "", ""
}

// appendPlaceholder adds a placeholder as one word that stands for its value.
// The words for its kind follow, so that "my address" finds [ADDRESS_1].
func appendPlaceholder(dst []Word, token, kindWords string, opens bool) []Word {
	if redaction.PlaceholderLen(token) > 0 {
		dst = append(dst, Word{Text: token, Term: termOf(token), Rarity: embedding.MaxRarity, Opens: opens})
	}
	if kindWords == redaction.Name.Words() {
		return dst
	}
	first := len(dst)
	dst, _ = Scan(dst, strings.ToLower(kindWords))
	for i := range dst[first:] {
		dst[first+i].Opens, dst[first+i].IsImplied = false, true
	}
	return dst
}

// WithoutNames returns text without the placeholders of people's names. To an
// embedder they all read "name", which would make any two texts with one alike.
func WithoutNames(text string) string {
	if !strings.Contains(text, "["+string(redaction.Name)) && !placeholders.HoldsGone(text) {
		return text
	}
	return redaction.ReplacePlaceholders(strings.ReplaceAll(text, placeholders.Gone(redaction.Name), ""), func(token string) string {
		if redaction.KindOf(token) == redaction.Name {
			return ""
		}
		return token
	})
}
