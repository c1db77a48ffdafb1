package settings

import (
	"cmp"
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
	if ns := string(s.Namespace); ns == "" || len(ns) > 32 || ns[0] < 'a' || strings.Trim(ns, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
		d.fail("namespace", "must start with a letter and hold at most 32 of a-z, 0-9, - and _")
	}
	d.checkName("auth.defaultRole", s.Auth.DefaultRole)
	d.checkName("auth.defaultLocale", s.Auth.DefaultLocale)
	d.checkChannels(s.Channels)
	d.checkPatterns(s.Privacy.Patterns)
	d.checkEmbedding(&s.Embedding)
	d.checkPersonas(s)
	for name, tool := range s.Tools {
		if _, err := tool.Schema(); err != nil {
			d.fail("tools."+name+".parameters", "%v", err)
		}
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

func (d *decoder) checkChannels(channels []string) {
	if len(channels) == 0 || len(channels) > 256 {
		d.fail("channels", "list from 1 to 256 channels")
		return
	}
	d.checkListedNames("channels", channels)
	for i, name := range channels {
		if strings.HasPrefix(name, "_") || len(name) > 64 {
			d.fail(indexed("channels", i), "a channel's name cannot start with _ or be longer than 64 bytes")
		} else if slices.Index(channels, name) < i {
			d.fail(indexed("channels", i), "%q is listed twice", name)
		}
	}
}

func (d *decoder) checkPatterns(patterns []Pattern) {
	for i, p := range patterns {
		if _, err := redaction.New([]redaction.Pattern{{Name: p.Name, Regex: p.Regex}}); err != nil {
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

func (d *decoder) completeIssuer(issuers []Issuer, i int) {
	issuer, key := &issuers[i], indexed("auth.issuers", i)
	issuer.RoleClaim = cmp.Or(issuer.RoleClaim, "role")
	issuer.LocaleClaim = cmp.Or(issuer.LocaleClaim, "locale")
	issuer.ScopeClaim = cmp.Or(issuer.ScopeClaim, "scope")
	shared := issuer.SecretEnv != ""
	if len(issuer.Algorithms) == 0 {
		issuer.Algorithms = []string{"RS256", "ES256", "EdDSA"}
		if shared {
			issuer.Algorithms = []string{"HS256"}
		}
	}
	if slices.ContainsFunc(issuer.Algorithms, func(name string) bool { return strings.HasPrefix(name, "HS") != shared }) {
		d.fail(key+".algorithms", "the HS algorithms need secretEnv, and secretEnv allows no others")
	}
	if len(issuer.Audience) == 0 || slices.Contains(issuer.Audience, "") {
		d.fail(key+".audience", "is required: the aud of the tokens that are meant for Turnfold")
	}
	switch source := cmp.Or(issuer.JWKSURL, issuer.Issuer); {
	case issuer.Issuer == "":
		d.fail(key+".issuer", "is required: the iss of the issuer's tokens")
	case issuer.Issuer == LocalIssuer:
		d.fail(key+".issuer", "%q is the local key's own name", LocalIssuer)
	case shared && issuer.JWKSURL != "":
		d.fail(key+".jwksUrl", "give either jwksUrl or secretEnv")
	case shared:
	case !isWebURL(source):
		d.fail(key+".jwksUrl", "keys cannot be fetched from %.80q; give an https URL, or secretEnv for a shared secret", source)
	case !issuer.MayFetch(source):
		d.fail(key, "keys fetched over plain http can be forged on the way; use https, or set allowHttp: true on a network that you trust")
	}
	for _, earlier := range issuers[:i] {
		if earlier.Issuer == issuer.Issuer {
			d.fail(key+".issuer", "%q is listed twice; one entry takes a list of audiences", issuer.Issuer)
		} else if earlier.Prefix() == issuer.Prefix() && (earlier.UserPrefix == nil || issuer.UserPrefix == nil) {
			d.fail(key+".userPrefix", "equal sub values from %q and %q would be one user; give each its own userPrefix, or write the same userPrefix on both to share users", earlier.Issuer, issuer.Issuer)
		}
	}
}

// MayFetch reports whether this issuer's keys may be read from an address.
func (i *Issuer) MayFetch(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http" && (i.AllowHTTP || IsLoopback(u.Hostname())))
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
