package httpapi_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// An answer is cut at every place where JSON can cut it, which is between any two characters.
func TestDeltasAddUpToTheReplyHoweverItIsCut(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{
		"[EMAIL_1]", "[PHONE_1]", "[EMAIL_9]", "[", "]", "[EMAIL", "_1]", " ", "\n", "Halo", "é🚲", "<think>hidden</think>", "<", "`", `"\`,
	})
	for seed := range 4 {
		answer := "A" + strings.Join(rapid.SliceOfN(pieces, 5, 7).Example(seed), "") + " [EMAIL_1]"
		for cut := range len(answer) + 1 {
			if cut < len(answer) && !utf8.RuneStart(answer[cut]) {
				continue
			}
			chunks := []string{answer[:cut], answer[cut:]}
			if cut == len(answer) {
				chunks = strings.Split(answer, "")
			}
			c := shared.another(t)
			heard := c.open("GET /api/events?types=delta,reply", "", 200)
			stream, _ := c.ask("I am ayu@example.com, +62 812-3456-7890")
			c.window().write(chunks...).finish("")
			events, response := heard.until("reply"), stream.until("")
			heard.drop()
			reply := events.last().text("content")
			if events.joined("text") != reply || response.joined("delta") != reply || !strings.HasSuffix(reply, "ayu@example.com") {
				t.Fatalf("%q gave the reply %q, the deltas %q and the stream %q", chunks, reply, events.each("text"), response.each("delta"))
			}
		}
	}
}
