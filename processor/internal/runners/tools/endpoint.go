package tools

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
)

// Requests are signed, and secrets written, as the Standard Webhooks specification says.
const (
	secretPrefix   = "whsec_"
	minSecretBytes = 24
)

// endpointClient follows no redirect, which would take real values to another address.
var endpointClient = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// endpoint is a tool behind a URL.
type endpoint struct {
	url    string
	secret []byte
}

// endpointRequest is the body of a call.
type endpointRequest struct {
	IdempotencyKey string         `json:"idempotencyKey"`
	Name           string         `json:"name"`
	Arguments      jsontext.Value `json:"arguments"`
	UserID         string         `json:"userId"`
	Role           string         `json:"role"`
	DataScope      string         `json:"dataScope"`
	SessionID      string         `json:"sessionId"`
}

// DerivedSecret returns the secret of the tools at an address that have no secretEnv.
// Each scheme, host and port has its own, so that one receiver cannot sign for another.
func DerivedSecret(signingKey []byte, address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return "", errors.New("expected an http or https URL")
	}
	origin := u.Scheme + "://" + strings.ToLower(u.Host)
	return secretPrefix + base64.StdEncoding.EncodeToString(sign(signingKey, []byte("tool endpoint "+origin))), nil
}

func sign(key, data []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(data)
	return mac.Sum(nil)
}

func newEndpoint(tool settings.Tool, signingKey []byte) (_ *endpoint, err error) {
	var written string
	switch {
	case tool.SecretEnv != "":
		written, err = variable(tool.SecretEnv)
	case signingKey == nil:
		err = errors.New("this runner lacks the installation's signing key, so name a variable that holds the endpoint's secret")
	default:
		written, err = DerivedSecret(signingKey, tool.URL)
	}
	if err != nil {
		return nil, err
	}
	secret, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(written, secretPrefix))
	if err != nil || len(secret) < minSecretBytes {
		return nil, fmt.Errorf(`%s must hold at least %d random bytes in base64, as from "openssl rand -base64 32"`, tool.SecretEnv, minSecretBytes)
	}
	return &endpoint{url: tool.URL, secret: secret}, nil
}

func (*endpoint) idempotent(context.Context, string) bool { return false }

func (e *endpoint) call(ctx context.Context, call *events.Event) (string, *failure) {
	request, err := e.request(ctx, call)
	if err != nil {
		return "", unreachable(err)
	}
	response, err := endpointClient.Do(request)
	if err != nil {
		err = errors.Unwrap(err) // without the URL, which may hold a key
		if isDialError(err) {
			return "", unreachable(err)
		}
		return "", unanswered(ctx, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResultBytes+1))
	status := response.StatusCode
	refusal := fmt.Sprintf("the tool answered with HTTP status %d", status)
	switch {
	case err != nil:
		return "", unanswered(ctx, err)
	case status < 300:
		return string(body), nil
	case status < 400, refusesBeforeRunning(status):
		return "", &failure{cause: refusal, notRun: status >= 400}
	case status < 500:
		return client.ToolError(refusal + ": " + shorten(string(body), maxErrorBytes)), nil
	default:
		return "", &failure{cause: refusal}
	}
}

func refusesBeforeRunning(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusTooManyRequests
}

func (e *endpoint) request(ctx context.Context, call *events.Event) (*http.Request, error) {
	body, err := json.Marshal(endpointRequest{
		IdempotencyKey: call.ID, Name: call.Name, Arguments: call.Arguments,
		UserID: call.UserID, Role: call.Role, DataScope: call.DataScope, SessionID: call.SessionID,
	})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.GetBody = nil // or net/http would itself repeat a request that has an Idempotency-Key
	now := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header = http.Header{
		"Content-Type":      {"application/json"},
		"User-Agent":        {"turnfold"},
		"Idempotency-Key":   {call.ID},
		"Webhook-Id":        {call.ID},
		"Webhook-Timestamp": {now},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(sign(e.secret, append([]byte(call.ID+"."+now+"."), body...)))},
	}
	if trace := client.Trace(ctx); trace != "" {
		request.Header.Set(events.TraceHeader, trace)
	}
	return request, nil
}
