package events

import (
	"errors"
	"net/url"
	"strings"
	"unicode/utf8"
)

// Namespace prefixes every subject and stream of one installation. The empty
// namespace is [DefaultNamespace].
type Namespace string

// DefaultNamespace applies when the settings name none.
const DefaultNamespace Namespace = "turnfold"

// Names that apply when a command gives none.
const (
	DefaultSession = "default"
	DefaultChannel = "default"
)

// APIChannel is the channel of turns that are answered over HTTP. It needs no
// configuration and has no consumer, so its replies go out nowhere else.
const APIChannel = "api"

// Every command carries its token in a header: "Authorization: Bearer <JWT>".
const (
	AuthorizationHeader = "Authorization"
	BearerPrefix        = "Bearer "
)

// The durable consumers that the processor creates, beside one [ChannelConsumer] per channel.
const (
	WorkersConsumer = "workers"
	ToolsConsumer   = "tools"
	AgentsConsumer  = "agents"
)

// The routes of the events that are meant for one kind of service, such as the
// answers to its commands. No channel name starts with "_".
const (
	RouteWorker = "_worker"
	RouteTool   = "_tool"
	RouteOps    = "_ops"
	RouteAgent  = "_agent"
)

func isServiceRoute(route string) bool { return strings.HasPrefix(route, "_") }

// ChannelConsumer names the durable consumer of a channel.
func ChannelConsumer(channel string) string { return "channel-" + Escape(channel) }

func (n Namespace) String() string {
	if n == "" {
		return string(DefaultNamespace)
	}
	return string(n)
}

// Stream names a stream or bucket: "IN" gives TURNFOLD_IN.
func (n Namespace) Stream(suffix string) string { return strings.ToUpper(n.String()) + "_" + suffix }

// In is the subject for a user's commands. It escapes the user id.
func (n Namespace) In(user string) string { return n.String() + ".in." + Escape(user) }

// Out is the subject of an event. It escapes the route and the user id.
func (n Namespace) Out(t Type, route, user string) string {
	return n.String() + ".out." + string(t) + "." + Escape(route) + "." + Escape(user)
}

// OutFilter is like Out, but an empty argument matches everything.
func (n Namespace) OutFilter(t Type, route, user string) string {
	return n.String() + ".out." + orAny(string(t)) + "." + orAny(route) + "." + orAny(user)
}

// Chunks is the subject on which workers publish each [Chunk] of an answer to a
// user. No stream stores it. An empty user matches everyone.
func (n Namespace) Chunks(user string) string { return n.String() + ".chunk." + orAny(user) }

// Live is the subject of deltas, which no stream stores. They have real values on a
// channel's route, and are redacted on [RouteAgent]. An empty argument matches everything.
func (n Namespace) Live(route, user string) string {
	return n.String() + ".live." + orAny(route) + "." + orAny(user)
}

func orAny(s string) string {
	if s == "" {
		return "*"
	}
	return Escape(s)
}

// Escape turns any text into one subject token, writing each byte outside
// A-Za-z0-9_- as =XX.
func Escape(s string) string {
	plain := 0
	for plain < len(s) && isTokenByte(s[plain]) {
		plain++
	}
	if plain == len(s) {
		return s
	}
	const hex = "0123456789ABCDEF"
	out := append(make([]byte, 0, 3*len(s)), s[:plain]...)
	for _, b := range []byte(s[plain:]) {
		if isTokenByte(b) {
			out = append(out, b)
		} else {
			out = append(out, '=', hex[b>>4], hex[b&15])
		}
	}
	return string(out)
}

var errNotCanonical = errors.New("the subject token is not escaped correctly: write exactly the bytes outside A-Za-z0-9_- as =XX, in upper-case hex")

// Unescape reverses [Escape]. It refuses every other spelling of the same
// text, because a user with two subjects would have two orders.
func Unescape(token string) (string, error) {
	s, err := url.PathUnescape(strings.ReplaceAll(token, "=", "%"))
	if err != nil || Escape(s) != token {
		return "", errNotCanonical
	}
	return s, nil
}

// PlainName writes _ for each character outside A-Za-z0-9_-, which is all that model providers take in a name.
func PlainName(name string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && isTokenByte(byte(r)) {
			return r
		}
		return '_'
	}, name)
}

func isTokenByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '_' || b == '-'
}

// TraceHeader is the W3C trace context, which events carry on from their command.
const TraceHeader = "traceparent"
