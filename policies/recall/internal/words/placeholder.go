package words

import (
	"strings"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/redaction"
)

// appendPlaceholder adds a placeholder as one word that stands for its value.
// The words for its kind follow, so that "my address" finds [ADDRESS_1].
func appendPlaceholder(dst []Word, token string, opens bool) []Word {
	kind := redaction.KindOf(token)
	if redaction.PlaceholderLen(token) > 0 {
		dst = append(dst, Word{Text: token, Term: termOf(token), Rarity: embedding.MaxRarity, Opens: opens})
	}
	if kind == redaction.Name {
		return dst
	}
	first := len(dst)
	dst, _ = Scan(dst, strings.ToLower(kind.Words()))
	for i := range dst[first:] {
		dst[first+i].Opens, dst[first+i].IsImplied = false, true
	}
	return dst
}
