package settings

import "github.com/go-json-experiment/json/jsontext"

// Persona is a system prompt with the tools that go with it.
type Persona struct {
	Description     string   `json:"description,omitempty"`
	SystemPrompt    string   `json:"systemPrompt,omitempty"`
	Model           string   `json:"model,omitempty"`
	Temperature     *float64 `json:"temperature,omitzero" min:"0" max:"2"`
	MaxTokens       int      `json:"maxTokens,omitzero" min:"1" max:"10000000"` // 0: conversation.window.maxTokens
	AllowedTools    []string `json:"allowedTools,omitempty"`
	DisallowedTools []string `json:"disallowedTools,omitempty"`
	// UserContext lists what Turnfold adds to the prompt about the user. Left out, it is everything.
	UserContext []string `json:"userContext,omitzero" oneof:"id role language firstTime profile topics date"`
}

// Role maps a role of a token to personas.
type Role struct {
	Name         string            `json:"-"`
	Persona      string            `json:"persona,omitempty"`
	RequestTypes map[string]string `json:"requestTypes,omitempty"`
	DataScope    string            `json:"dataScope,omitempty" oneof:"own all"` // empty: own
}

// Roles is a mapping that keeps the file's order, which ranks a token's several roles.
type Roles []Role

// MarshalJSONTo writes the roles as the mapping that they were read from.
func (r Roles) MarshalJSONTo(enc *jsontext.Encoder) error { return marshalNamed(enc, r) }

// UnmarshalJSONFrom reads what MarshalJSONTo wrote.
func (r *Roles) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return unmarshalNamed(dec, (*[]Role)(r))
}
