package worker

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/turnfold/turnfold/events/client/provider"
	"github.com/turnfold/turnfold/policies/settings"
)

// vendor is who serves a format unless a model has a URL. The variables are those of its own SDKs.
type vendor struct{ url, urlVariable, keyVariable string }

var (
	openAI    = vendor{"https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY"}
	anthropic = vendor{"https://api.anthropic.com/v1", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"}
)

// endpoint is where a model's requests go, and with which key.
type endpoint struct {
	format provider.Format
	url    *url.URL
	// keyVariable is where key came from. It is empty if the server gets none.
	keyVariable, key string
	// needsKey says that the server is the vendor's own, which answers nothing without one.
	needsKey bool
}

// resolve fills in a model's URL and key. The vendor's usual variable is read only for the
// vendor's server, or for the one that its URL variable puts in that place.
func resolve(m *settings.Model) (endpoint, error) {
	e := endpoint{format: cmp.Or(provider.Format(m.API), provider.Chat), keyVariable: m.APIKeyEnv}
	v := openAI
	if e.format == provider.Anthropic {
		v = anthropic
	}
	usualURL := cmp.Or(strings.TrimSpace(os.Getenv(v.urlVariable)), v.url)
	address, err := url.Parse(cmp.Or(m.URL, usualURL))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return e, errors.New("the model's URL must look like https://api.openai.com/v1 or http://localhost:11434/v1")
	}
	base := strings.TrimSuffix(strings.TrimRight(address.Path, "/"), e.format.Path())
	if e.format == provider.Anthropic && !strings.HasSuffix(base, "/v1") && !strings.HasSuffix(address.Path, e.format.Path()) {
		base += "/v1" // Anthropic's own SDKs take a base without it
	}
	address.Path = base + e.format.Path()
	if e.keyVariable == "" && sameServer(address, usualURL) {
		e.keyVariable = v.keyVariable
	}
	e.url, e.key, e.needsKey = address, strings.TrimSpace(os.Getenv(e.keyVariable)), sameServer(address, v.url)
	return e, nil
}

func sameServer(a *url.URL, other string) bool {
	b, err := url.Parse(other)
	return err == nil && a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

// missingKey says why no request is worth sending, or returns nil.
func (e *endpoint) missingKey() error {
	switch {
	case !e.needsKey || e.key != "":
		return nil
	case e.keyVariable == "":
		return fmt.Errorf("%s needs a key; name its variable with apiKeyEnv", e.url.Host)
	default:
		return fmt.Errorf("%s needs a key; set %s, or give the URL of another server", e.url.Host, e.keyVariable)
	}
}

func (e *endpoint) setHeaders(header http.Header) {
	header.Set("Content-Type", "application/json")
	if e.format == provider.Anthropic {
		header.Set("Anthropic-Version", provider.AnthropicVersion)
	}
	switch {
	case e.key == "":
	case e.format == provider.Anthropic:
		header.Set("X-Api-Key", e.key)
	default:
		header.Set("Authorization", "Bearer "+e.key)
	}
}
