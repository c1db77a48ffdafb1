package settings

import (
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/redaction"
)

// complete fills in the defaults that follow from other keys, and checks what no single value shows.
func (d *decoder) complete(s *Settings) {
	history := &s.Conversation.History
	if history.Step == 0 {
		history.Step = max(history.MaxTurns/2, 1)
	} else if history.Step > history.MaxTurns {
		d.fail("conversation.history.step", "must be at most maxTurns (%d)", history.MaxTurns)
	}
	if d.lines["retention.historyDays"] == 0 { // whoever has shortened memory does not want the same text kept longer
		s.Retention.HistoryDays = min(s.Retention.HistoryDays, s.Retention.MemoryDays)
	}
	if ns := string(s.Namespace); ns == "" || len(ns) > 32 || ns[0] < 'a' || strings.Trim(ns, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		d.fail("namespace", "must start with a letter and hold at most 32 of a-z, 0-9, - and _")
	}
	d.checkName("auth.defaultRole", s.Auth.DefaultRole)
	d.checkName("auth.defaultLocale", s.Auth.DefaultLocale)
	d.checkChannels(s.Channels.Names())
	d.checkPatterns(s.Privacy.Patterns)
	d.checkEmbedding(&s.Embedding)
	d.checkPersonas(s)
	d.checkTools(s)
	d.completeModels(s.Models)
	d.checkAPI(&s.API)
	if Zone(s.Conversation.Timezone) == nil {
		d.fail("conversation.timezone", "expected an IANA time zone, spelt as in Asia/Jakarta")
	}
	for i := range s.Auth.Issuers {
		d.completeIssuer(s.Auth.Issuers, i)
	}
}

// fail reports on the line of a key or, if the file lacks it, of the closest section.
func (d *decoder) fail(key, format string, args ...any) {
	at := key
	for d.lines[at] == 0 && at != "" {
		at = at[:max(strings.LastIndexAny(at, ".["), 0)]
	}
	d.failAt(max(d.lines[at], 1), key, format, args...)
}

func (d *decoder) checkName(key, name string) {
	if name == "" || len(name) > events.MaxNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		d.fail(key, "a name must be 1 to %d bytes of printable text", events.MaxNameBytes)
	}
}

// checkListedNames catches "a, b" written without brackets, which would be read as one name.
func (d *decoder) checkListedNames(key string, names []string) {
	for i, name := range names {
		d.checkName(indexed(key, i), name)
		if strings.ContainsAny(name, ",;*") {
			d.fail(indexed(key, i), "%.60q is not one name; list each in full, as in [a, b]", name)
		}
	}
}

func (d *decoder) checkPatterns(patterns []Pattern) {
	for i, p := range patterns {
		if _, err := redaction.Compile(redaction.Options{Patterns: []redaction.Pattern{redaction.Pattern(p)}}); err != nil {
			d.fail(indexed("privacy.patterns", i), "%v", err)
		}
	}
}

func (d *decoder) checkEmbedding(e *Embedding) {
	switch {
	case e.Provider == ProviderModel2Vec && e.Path == "":
		d.fail("embedding.path", "provider model2vec needs the path of the model's folder")
	case e.Provider == ProviderOpenAI && e.Model == "":
		d.fail("embedding.model", "provider openai needs the name of a model")
	case e.Provider != ProviderModel2Vec && e.Path != "":
		d.fail("embedding.path", "has no effect unless provider is model2vec")
	case e.Provider != ProviderOpenAI && e.URL != "":
		d.fail("embedding.url", "has no effect unless provider is openai")
	case e.URL != "" && !isWebURL(e.URL):
		d.fail("embedding.url", "expected an http or https URL")
	}
}

func (d *decoder) checkPersonas(s *Settings) {
	for name, p := range s.Personas {
		key := "personas." + name
		d.checkName(key, name)
		d.checkListedNames(key+".allowedTools", p.AllowedTools)
		d.checkListedNames(key+".disallowedTools", p.DisallowedTools)
	}
	exists := func(key, name string) {
		if _, ok := s.Personas[name]; !ok && name != BuiltinPersona {
			known := append(slices.Sorted(maps.Keys(s.Personas)), BuiltinPersona)
			d.fail(key, "no persona is named %.80q; the nearest is %q", name, nearest(name, known))
		}
	}
	exists("defaultPersona", s.DefaultPersona)
	for _, role := range s.Roles {
		key := "roles." + role.Name
		d.checkName(key, role.Name)
		if role.Persona != "" {
			exists(key+".persona", role.Persona)
		}
		for requestType, name := range role.RequestTypes {
			exists(key+".requestTypes."+requestType, name)
		}
	}
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

func isWebURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}
