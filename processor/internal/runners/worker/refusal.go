package worker

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/events/client/provider"
)

// maxRetryAfter is the longest wait that is better than telling the user now.
const maxRetryAfter = 5 * time.Minute

// refusedFieldError says that a server refuses a field that the worker adds and can do without.
type refusedFieldError struct {
	error
	name string
	// instead is the value that turns the field off.
	instead jsontext.Value
}

// refusal turns a response other than 200 into an error that says whether to retry.
func (m *model) refusal(response *http.Response, body []byte) error {
	status := response.StatusCode
	var detail struct {
		Error provider.APIError `json:"error"`
	}
	_ = json.Unmarshal(body, &detail, jsontext.AllowInvalidUTF8(true)) // a proxy's HTML leaves just the status
	cause := &detail.Error
	text := cause.Describe(fmt.Sprintf("the model's API answered %d", status))
	if status == http.StatusBadRequest || status == http.StatusUnprocessableEntity {
		switch {
		case cause.Param == "stream" || bytes.Contains(body, []byte("stream_options")):
			return client.Permanent(&refusedFieldError{errors.New(text), "stream", jsontext.Value("false")})
		case cause.Param == "include": // a model that does not reason has no encrypted reasoning
			return client.Permanent(&refusedFieldError{errors.New(text), "include", jsontext.Value("null")})
		}
	}
	if advice := cmp.Or(adviceByCause[cause.Code], adviceByCause[cause.Param], adviceByCause[cause.Type], adviceByStatus[status]); advice != "" {
		text += "; " + advice
	}
	if status == http.StatusUnauthorized && m.keyVariable == "" {
		text += ", since this server gets one only if apiKeyEnv or its flag names the variable"
	}
	err := errors.New(text)

	// OpenAI reports spent credit as 429 too.
	outOfQuota := cause.Type == "insufficient_quota" || cause.Code == "insufficient_quota"
	delay := retryAfter(response.Header)
	if !isTransient(response) || outOfQuota || delay > maxRetryAfter {
		return client.Permanent(err)
	}
	m.pauseFor(delay)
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

// adviceByCause is keyed by an error's code or type, or by the parameter that it names.
var adviceByCause = map[string]string{
	"context_length_exceeded":   "lower the window's maxTokens",
	"exceed_context_size_error": "lower the window's maxTokens",
	"insufficient_quota":        "check the account's credit",
	"temperature":               `remove the persona's temperature, or set it to null in the model's extra or in --extra`,
}

var adviceByStatus = map[int]string{
	http.StatusBadRequest:            "check the model's name, and that it takes the persona's tools, temperature and token budget",
	http.StatusUnauthorized:          "check the model's API key",
	http.StatusPaymentRequired:       "check the account's credit",
	http.StatusForbidden:             "check that the API key may use this model",
	http.StatusNotFound:              "check the model's name, and its URL, which usually ends in /v1",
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
