package recall

import "github.com/turnfold/turnfold/policies/recall/internal/words"

// trait is something that holds for a memory whatever the query.
type trait uint8

const (
	asks       trait = 1 << iota // has a question in it
	onlyAsks                     // has nothing but questions
	bareAnswer                   // a word or two in answer to a question
	tellsTime                    // says when something happened
	aboutSelf                    // its speaker speaks of themselves
	lengthy                      // an assistant's long answer, or a passage of one
	changes                      // a user says that something is no longer as it was
	corrects                     // a user takes back what they have just said
)

// traitsOf also counts the content words, and says whether there is a yes or no.
func traitsOf(text []words.Word) (traits trait, content int, verdict bool) {
	stated := false
	for i := range text {
		word := &text[i]
		if word.Asks {
			traits |= asks
		}
		const opening = 4 // a correction says at once that it is one
		switch {
		case word.Asks:
		case word.Role&words.Changes != 0:
			traits |= changes
		case word.Role&words.Corrects != 0 && i < opening && (word.Class != words.Verdict || i == 0):
			traits |= corrects
		}
		switch word.Class {
		case words.Content:
			if !word.IsImplied || content == 0 {
				content++
			}
			// A question that quotes a number or a code tells something too.
			stated = stated || !word.Asks || word.Text[len(word.Text)-1] <= '9' || word.Text[0] == '['
		case words.Verdict:
			verdict = true
		case words.Time:
			traits |= tellsTime
		case words.Self:
			traits |= aboutSelf
		}
	}
	if traits&asks != 0 && !stated {
		traits |= onlyAsks
	}
	return traits, content, verdict
}
