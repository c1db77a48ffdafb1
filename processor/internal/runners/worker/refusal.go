package worker

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/events/client"
)

// maxRetryAfter is the longest wait that is better than telling the user now.
const maxRetryAfter = 5 * time.Minute

// refusal turns a response other than 200 into an error that says whether to retry.
func (m *Model) refusal(response *http.Response, body []byte) error {
	status := response.StatusCode
	var detail struct {
		Error struct {
			Type  any `json:"type"`
			Code  any `json:"code"`
			Param any `json:"param"`
		} `json:"error"`
	}
	_ = json.Unmarshal(body, &detail, lenient) // a proxy's HTML leaves just the status
	text := fmt.Sprintf("the model's API answered %d", status)
	// The provider's message is left out, because it may quote the conversation or the key.
	for _, field := range []any{detail.Error.Type, detail.Error.Code, detail.Error.Param} {
		if name, _ := field.(string); identifier.MatchString(name) {
			text += ", " + name
		}
	}
	code, _ := detail.Error.Code.(string)
	param, _ := detail.Error.Param.(string)
	if advice := cmp.Or(adviceByCause[code], adviceByCause[param], adviceByStatus[status]); advice != "" {
		text += "; " + advice
	}
	err := errors.New(text)

	// OpenAI reports spent credit as 429 too.
	outOfQuota := detail.Error.Type == "insufficient_quota" || code == "insufficient_quota"
	delay := retryAfter(response.Header)
	if !isTransient(response) || outOfQuota || delay > maxRetryAfter {
		return client.Permanent(err)
	}
	m.beQuietFor(delay)
	return client.RetryAfter(delay, err)
}

// isTransient decides as OpenAI's own clients do: the server's word, and otherwise the status.
func isTransient(response *http.Response) bool {
	if retry, err := strconv.ParseBool(response.Header.Get("X-Should-Retry")); err == nil {
		return retry
	}
	status := response.StatusCode
	return status >= 500 || status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests
}

var identifier = regexp.MustCompile(`^[A-Za-z][\w.\[\]-]{0,63}$`)

// adviceByCause is keyed by an error's code or by the parameter that it names.
var adviceByCause = map[string]string{
	"context_length_exceeded": "lower the window's maxTokens",
	"insufficient_quota":      "check the account's credit",
	"temperature":             `change the persona's temperature, or give the worker --extra '{"temperature":null}'`,
}

var adviceByStatus = map[int]string{
	http.StatusBadRequest:            "check the worker's --model, and that the model takes the persona's tools, temperature and token budget",
	http.StatusUnauthorized:          "check the worker's API key",
	http.StatusPaymentRequired:       "check the account's credit",
	http.StatusForbidden:             "check that the worker's API key may use this model",
	http.StatusNotFound:              "check the worker's --model, and its --url, which usually ends in /v1",
	http.StatusRequestEntityTooLarge: "lower the window's maxTokens",
}

// retryAfter reads a delay in milliseconds, in seconds or as a date. It returns 0 if there is none.
func retryAfter(header http.Header) time.Duration {
	const day = 24 * 60 * 60 // keeps a huge value from overflowing
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms > 0 {
		return time.Duration(min(ms/1000, day) * float64(time.Second))
	}
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, day) * float64(time.Second))
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}
