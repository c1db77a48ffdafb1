package broker

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"
)

// clientText matches what a line about a client repeats of the client's own
// bytes: names, subjects with user ids, and scraps of protocol with tokens.
var clientText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"|['\[].*|eyJ\S*`)
})

// serverLog passes the server's log to zerolog.
type serverLog struct {
	log   zerolog.Logger
	fatal atomic.Pointer[string]
}

func (l *serverLog) write(level zerolog.Level, format string, args []any) {
	if level < l.log.GetLevel() {
		return
	}
	line := fmt.Sprintf(format, args...)
	if address, rest, ok := strings.Cut(line, " - cid:"); ok {
		// A client's fault is not the server's, and the authenticator explains refused tokens itself.
		level = min(level, zerolog.WarnLevel)
		if strings.Contains(rest, "authentication error") {
			level = zerolog.DebugLevel
		}
		line = address + " - cid:" + clientText().ReplaceAllString(rest, "…")
	}
	l.log.WithLevel(level).Str("component", "nats").Msg(line)
}

func (l *serverLog) Noticef(format string, args ...any) { l.write(zerolog.DebugLevel, format, args) }
func (l *serverLog) Warnf(format string, args ...any)   { l.write(zerolog.WarnLevel, format, args) }
func (l *serverLog) Errorf(format string, args ...any)  { l.write(zerolog.ErrorLevel, format, args) }

// Debugf and Tracef would show messages and tokens.
func (*serverLog) Debugf(string, ...any) {}
func (*serverLog) Tracef(string, ...any) {}

// Fatalf does not exit. The server gives up starting, and Start reports why.
func (l *serverLog) Fatalf(format string, args ...any) {
	l.fatal.CompareAndSwap(nil, new(fmt.Sprintf(format, args...)))
	l.write(zerolog.ErrorLevel, format, args)
}
