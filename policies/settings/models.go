package settings

import (
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Model is a model that the built-in worker can ask. The worker fills in what is left out.
type Model struct {
	Name string `json:"-"`
	API  string `json:"api,omitempty" oneof:"chat responses anthropic"`
	// URL is the API's base, such as https://api.openai.com/v1.
	URL string `json:"url,omitempty"`
	// Model is the provider's name for it.
	Model string `json:"model,omitempty"`
	// APIKeyEnv names the variable that holds the key.
	APIKeyEnv string `json:"apiKeyEnv,omitempty"`
	// Extra is a JSON object whose members are set on every request, or removed from it if null.
	Extra       jsontext.Value `json:"extra,omitzero"`
	Concurrency int            `json:"concurrency,omitzero" min:"1" max:"100000"`
	// TimeoutSeconds is how long the model may be silent.
	TimeoutSeconds float64 `json:"timeoutSeconds,omitzero" above:"0" max:"86400"`
	// Fallback names the model to ask when this one fails.
	Fallback string `json:"fallback,omitempty"`
}

// Timeout is how long the model may be silent, or 0 if that is not set.
func (m *Model) Timeout() time.Duration {
	if m.TimeoutSeconds == 0 {
		return 0
	}
	return span(m.TimeoutSeconds, time.Second)
}

// ExtraFields returns the members of Extra.
func (m *Model) ExtraFields() (map[string]jsontext.Value, error) {
	var members map[string]jsontext.Value
	if len(m.Extra) > 0 && json.Unmarshal(m.Extra, &members) != nil {
		return nil, errors.New(`extra request fields must be an object such as {"max_tokens": 500}`)
	}
	if members["messages"] != nil || members["input"] != nil {
		return nil, errors.New("extra request fields cannot set messages or input, which hold the conversation")
	}
	if stream := members["stream"]; stream != nil && stream.Kind() != 'f' {
		return nil, errors.New("extra request fields can set stream only to false, since answers are streamed by default")
	}
	return members, nil
}

// Models is a mapping that keeps the file's order, since the first is the default.
type Models []Model

// MarshalJSONTo writes the models as the mapping that they were read from.
func (m Models) MarshalJSONTo(enc *jsontext.Encoder) error { return marshalNamed(enc, m) }

// UnmarshalJSONFrom reads what MarshalJSONTo wrote.
func (m *Models) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return unmarshalNamed(dec, (*[]Model)(m))
}

// Index returns the position of the model with a name, or -1.
func (m Models) Index(name string) int {
	return slices.IndexFunc(m, func(model Model) bool { return model.Name == name })
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (d *decoder) completeModels(models Models) {
	var names []string
	for _, m := range models {
		names = append(names, m.Name)
	}
	for _, m := range models {
		key := "models." + m.Name
		d.checkName(key, m.Name)
		if m.URL != "" && !isWebURL(m.URL) {
			d.fail(key+".url", "expected an http or https URL, such as http://localhost:11434/v1")
		}
		if m.URL == "" && m.Model == "" {
			d.fail(key, "needs the url of a server, or the provider's name of the model as model")
		}
		if m.APIKeyEnv != "" && !variableName.MatchString(m.APIKeyEnv) {
			d.fail(key+".apiKeyEnv", "expected the name of an environment variable, such as OPENAI_API_KEY, and not the key itself")
		}
		if _, err := m.ExtraFields(); err != nil {
			d.fail(key+".extra", "%v", err)
		}
		if m.Fallback == m.Name {
			d.fail(key+".fallback", "names this model itself; a model that fails is tried again anyway")
		} else if m.Fallback != "" && models.Index(m.Fallback) < 0 {
			d.fail(key+".fallback", "no model is named %.80q; the nearest is %q", m.Fallback, nearest(m.Fallback, names))
		}
	}
}
