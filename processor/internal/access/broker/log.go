package broker

import (
	"errors"
	"fmt"
	"io/fs"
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

func (l *serverLog) Errorf(format string, args ...any) {
	level := zerolog.ErrorLevel
	if isFinishedBatch(format, args) {
		level = zerolog.DebugLevel
	}
	l.write(level, format, args)
}

// isFinishedBatch knows a false alarm at start. The server takes any stream that ends with a message
// from the middle of a batch for interrupted, but a fired timer has its schedule's batch headers.
// Only a batch that was really interrupted still has its staged files.
func isFinishedBatch(format string, args []any) bool {
	if !strings.Contains(format, "Failed restoring partial batch write") {
		return false
	}
	err, _ := args[len(args)-1].(error)
	return errors.Is(err, fs.ErrNotExist)
}

// Debugf and Tracef would show messages and tokens.
func (*serverLog) Debugf(string, ...any) {}
func (*serverLog) Tracef(string, ...any) {}

// Fatalf does not exit. The server gives up starting, and Start reports why.
func (l *serverLog) Fatalf(format string, args ...any) {
	l.fatal.CompareAndSwap(nil, new(fmt.Sprintf(format, args...)))
	l.write(zerolog.ErrorLevel, format, args)
}
