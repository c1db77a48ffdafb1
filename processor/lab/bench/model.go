package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/turnfold/turnfold/events"
)

// stampedTokens is the length of a paced answer.
const stampedTokens = 250

// startModel serves a Chat Completions model that takes no time to think. With no
// pause it streams an answer of the usual length at once. Otherwise each token comes
// after a pause, and is the time at which it was sent.
func startModel(pause time.Duration) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		send := func(token string) {
			_, _ = fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%s}}]}\n\n", events.AppendString(nil, token))
		}
		if pause == 0 {
			for word := range strings.FieldsSeq(say(int(size), 1, false, assistantWords)) {
				send(word + " ")
			}
		}
		for i := 0; pause > 0 && i < stampedTokens && r.Context().Err() == nil; i++ {
			time.Sleep(pause)
			send(stamp(time.Now()))
			_ = http.NewResponseController(w).Flush()
		}
		_, _ = io.WriteString(w, "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n")
	}))
}

var stampEpoch = time.Now()

// stamp writes a time in a form that redaction takes for no kind of number.
func stamp(t time.Time) string { return fmt.Sprintf("t%xs ", t.Sub(stampEpoch).Milliseconds()) }

func readStamp(token string) (time.Time, error) {
	var milliseconds int64
	_, err := fmt.Sscanf(token, "t%xs", &milliseconds)
	return stampEpoch.Add(time.Duration(milliseconds) * time.Millisecond), err
}
