package recall

import (
	"strings"
	"unicode/utf8"
)

const (
	// maxPassageBytes keeps a memory about one matter, and cheap to put in a window.
	maxPassageBytes = 800
	// maxRememberedBytes keeps one pasted document from evicting a user's past.
	maxRememberedBytes = 128 << 10
)

// passages cuts a long text at the best breaks it has. Of a text beyond
// maxRememberedBytes it keeps the start and the end.
func passages(text string) []string {
	var all []string
	for read := 0; text != ""; {
		n := passageEnd(text)
		if read < maxRememberedBytes/2 || len(text) <= maxRememberedBytes/2 {
			all = append(all, strings.TrimSpace(text[:n]))
		}
		read += n
		text = strings.TrimSpace(text[n:])
	}
	return all
}

func passageEnd(text string) int {
	if len(text) <= maxPassageBytes {
		return len(text)
	}
	const least = maxPassageBytes / 3
	for _, breaks := range [][]string{{"\n\n"}, {"\n", ". ", "? ", "! ", "。"}, {" "}} {
		end := 0
		for _, mark := range breaks {
			if i := strings.LastIndex(text[least:maxPassageBytes], mark); i >= 0 {
				end = max(end, least+i+len(mark))
			}
		}
		if end > 0 {
			return end
		}
	}
	end := maxPassageBytes
	for end > least && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
