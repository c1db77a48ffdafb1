package redaction

import "strings"

// How far a label may stand before its value.
const (
	maxContextWords = 8
	maxContextBytes = 100
)

// context is what the words around a value say that it is.
type context struct {
	// label is the cue that names the value outright, with only fillers
	// between: "order no.", "hp saya", or a JSON key.
	label cue
	// nearest is the closest cue, however loosely tied.
	nearest cue
	// near are all the cues since the previous number.
	near cue
	// isUnexplained means that there is no cue, key or word such as "id" at all.
	isUnexplained bool
}

// calls reports whether the value is probably of the kind that c stands for.
func (x context) calls(c cue) bool { return x.nearest&c != 0 }

// denies reports whether a value that has the shape of c is labelled as
// something harmless, with no word for c nearby.
func (x context) denies(c cue) bool { return x.label&keepCues != 0 && x.near&c == 0 }

// contextBefore reads the words before start, and then the JSON key.
func (s *scanner) contextBefore(start int) context {
	x, reachedStart := readBack(s.text, start)
	if reachedStart && s.key != "" {
		key, _ := readBack(s.key, len(s.key))
		if x.nearest == 0 {
			// Only a key's last word names the value: phone_verified_at is no phone.
			x.label, x.nearest = key.label, key.label
		}
		x.near |= key.near
	}
	if x.nearest == 0 {
		x.nearest = s.asked.numberCues()
	}
	if x.label == 0 {
		before := strings.TrimRight(s.text[max(0, start-maxContextBytes):start], " :=")
		previous := cueBefore(before, len(before))
		x.isUnexplained = x.nearest == 0 && s.key == "" && !s.isJSONNumber && previous&(accountCue|numberWord) == 0 &&
			!strings.HasSuffix(s.text[:start], " = ")
		if previous&accountCue != 0 {
			x.nearest = referenceCue // "I called about 88213345"
		}
	}
	return x
}

// readBack reads the words of text that end before end, nearest first.
func readBack(text string, end int) (x context, reachedStart bool) {
	const labels = personalCues | keepCues | emailCue
	direct, sameValue := true, true
	var passed cue
	floor := max(0, end-maxContextBytes)
	for words := 0; words < maxContextWords; words++ {
		numberLen := 0
		for ; end > floor && !isLetter(text[end-1]); end-- {
			if isDigit(text[end-1]) {
				numberLen++
			}
			if isOneOf(text[end-1], ",;?!") {
				direct = false
			}
		}
		if end <= floor {
			return x, end == 0
		}
		start, _ := skipBack(text, end, letters)
		word := lastHump(text[start:end])
		c := cueOf(text[start:end])
		if c == 0 {
			c, start = cueOf(word), end-len(word)
		}
		if numberLen >= minPhoneDigits {
			direct, sameValue = false, false
		}
		if c&accountWord != 0 && direct && passed&accountCue == 0 && cueBefore(text, start)&(keepCues|accountCue) == 0 {
			c |= bankCue // "account no.", but not "account id" or "virtual account"
		}
		passed |= c
		switch {
		case c&lineCue != 0 && words == 0 && direct && (len(word) > 1 || at(text, end) == ':'):
			c |= phoneCue
		case x.nearest == 0 && c&labels == 0 && direct && isOwnNumber(c, passed, text[:start]):
			c |= phoneCue
		}
		c &= labels
		if x.nearest == 0 && c != 0 {
			x.nearest = c
			if direct {
				x.label = c
			}
		}
		if sameValue {
			x.near |= c
		}
		direct = direct && cueOf(text[start:end])&filler != 0
		end = start
	}
	return x, false
}

// isOwnNumber recognises "my number" and "nomor saya", which mean a phone
// unless a word before them says otherwise.
func isOwnNumber(c, passed cue, before string) bool {
	if c&(possessive|numberWord) == 0 || passed&possessive == 0 || passed&numberWord == 0 {
		return false
	}
	return cueBefore(before, len(before))&(personalCues|keepCues|accountWord) == 0
}

// cueBefore returns the cue of the word just before end.
func cueBefore(text string, end int) cue {
	if isOneOf(at(text, end-1), " _-") {
		end--
	}
	start, _ := skipBack(text, end, letters)
	return cueOf(lastHump(text[start:end]))
}

// cueAfter returns the cue of the word that follows a value, as in "… (mobile)".
func cueAfter(text string, i int) cue {
	for limit := i + 2; i < limit && isOneOf(at(text, i), " -(_"); {
		i++
	}
	end, _ := skip(text[:min(len(text), i+maxCueLen+1)], i, letters)
	if end-i < 2 {
		return 0
	}
	return cueOf(text[i:end])
}

// followsCurrency reports whether a currency sign stands just before i.
func followsCurrency(text string, i int) bool {
	before := strings.TrimSuffix(text[:i], " ")
	for _, sign := range [...]string{"$", "€", "£", "¥"} {
		if strings.HasSuffix(before, sign) {
			return true
		}
	}
	return false
}
