package httpapi

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
)

// The headers that a caller may send beside its token.
const (
	userHeader        = "X-Turnfold-User"
	sessionHeader     = "X-Turnfold-Session"
	roleHeader        = "X-Turnfold-Role"
	localeHeader      = "X-Turnfold-Locale"
	timezoneHeader    = "X-Turnfold-Timezone"
	taskHeader        = "X-Turnfold-Task"
	idempotencyHeader = "Idempotency-Key"
)

const (
	// maxChatBytes is above a command's limit, because chat clients send their whole history each time.
	maxChatBytes = 8 << 20
	// writeTimeout is how long a reader may leave what was written to it unread.
	writeTimeout = 30 * time.Second
)

// lenient turns broken Unicode into U+FFFD, as a command's decoder does.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

// request is one call, with its answer's writer.
type request struct {
	*http.Request
	w http.ResponseWriter
	// ctx also ends when the token expires.
	ctx       context.Context
	settings  *settings.Settings
	token     string
	principal *identity.Principal
	// stored says that a command may have reached the inbox, so the client must not send it anew by itself.
	stored bool
}

func (s *Server) authenticate(r *request) (err error) {
	scheme, token, _ := strings.Cut(r.Header.Get(events.AuthorizationHeader), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return events.Reject(events.CodeUnauthenticated,
			`send the header "Authorization: Bearer <JWT>"; "turnfold token" makes a JWT, and none is taken from a URL or a cookie`)
	}
	r.token = strings.TrimSpace(token)
	r.principal, err = s.Verifier.Verify(r.token, time.Now())
	return err
}

// checkOrigin refuses pages of other origins unless they are listed, and answers a preflight.
func (r *request) checkOrigin() (answered bool, err error) {
	header, origin := r.w.Header(), r.Header.Get("Origin")
	if origin == "" {
		return false, nil
	}
	if own, err := url.Parse(origin); err == nil && own.Host != "" && strings.EqualFold(own.Host, r.Host) {
		return false, nil
	}
	if !r.settings.API.Allows(origin) {
		return false, forbidden("pages of this origin may not call the API; list it in api.allowedOrigins")
	}
	header.Set("Vary", "Origin")
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "*")
	if r.Method != http.MethodOptions {
		return false, nil
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Max-Age", "600")
	r.w.WriteHeader(http.StatusNoContent)
	return true, nil
}

// anyUser returns the user whom the request is about, or "" if a service names none.
func (r *request) anyUser() (string, error) {
	named := r.Header.Get(userHeader)
	switch {
	case len(r.Header.Values(userHeader)) > 1:
		return "", invalid(userHeader, "%s is given twice; send it once", userHeader)
	case !r.principal.Kinds.Has(identity.User):
		return named, checkID(userHeader, named)
	case named != "" && named != r.principal.UserID:
		return "", forbidden("a user's token is good for that user only; leave out %s", userHeader)
	}
	return r.principal.UserID, nil
}

// user returns the user whom the request is about.
func (r *request) user() (string, error) {
	user, err := r.anyUser()
	if err == nil && user == "" {
		return "", invalid(userHeader, "a service's token names no user; send the header %s", userHeader)
	}
	return user, err
}

// userAndSession returns the user, and the session that the path's id names.
func (r *request) userAndSession() (user, session string, err error) {
	user, err = r.user()
	if err != nil {
		return "", "", err
	}
	return user, r.PathValue("id"), checkID("id", r.PathValue("id"))
}

func checkID(param, id string) error {
	if len(id) > events.MaxIDBytes || !utf8.ValidString(id) {
		return invalid(param, "%s must be at most %d bytes of UTF-8", param, events.MaxIDBytes)
	}
	return nil
}

// commandID is the request's idempotency key, or else a fresh id.
func (r *request) commandID() string {
	if key := r.Header.Get(idempotencyHeader); key != "" {
		return strings.ToValidUTF8(key, "\uFFFD")
	}
	return rand.Text()
}

func (r *request) readBody(limit int64) ([]byte, error) {
	if r.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	body, err := io.ReadAll(http.MaxBytesReader(r.w, r.Body, limit))
	if _, past := errors.AsType[*http.MaxBytesError](err); past {
		return nil, tooLarge(limit)
	}
	if err != nil {
		return nil, invalid("", "the body did not arrive whole; send it again")
	}
	return body, nil
}

func tooLarge(limit int64) error {
	return events.Reject(events.CodeTooLarge, "the body has more than %d bytes; send only the new message, and media by URL", limit)
}

// param reads text from the query.
func (r *request) param(name string) string {
	return strings.ToValidUTF8(r.URL.Query().Get(name), "\uFFFD")
}

// number reads a whole number from the query.
func (r *request) number(name string, fallback, least, most int) (int, error) {
	text := r.param(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, invalid(name, "%s must be a whole number from %d to %d", name, least, most)
	}
	return n, nil
}

// choice reads one of some words from the query. The first is the default.
func (r *request) choice(name string, words ...string) (string, error) {
	text := r.param(name)
	for _, word := range words {
		if text == "" || strings.EqualFold(text, word) {
			return word, nil
		}
	}
	return "", invalid(name, "%s must be %s", name, strings.Join(words, " or "))
}

// writeJSON sends a whole answer.
func (r *request) writeJSON(status int, value any) error {
	body, err := json.Marshal(value, lenient)
	if err == nil {
		r.write(status, "application/json", body)
	}
	return err
}

func (r *request) write(status int, contentType string, body []byte) {
	r.w.Header().Set("Content-Type", contentType)
	r.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_ = http.NewResponseController(r.w).SetWriteDeadline(time.Now().Add(writeTimeout))
	r.w.WriteHeader(status)
	_, _ = r.w.Write(body) // a client that has left needs no answer
}
