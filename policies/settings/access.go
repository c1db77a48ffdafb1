package settings

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// LocalIssuer is the iss and the aud of tokens signed with the local key.
const LocalIssuer = "turnfold"

// ScopePrefix starts every scope that makes a token a service's.
const ScopePrefix = "turnfold:"

// Auth says whose tokens are accepted.
type Auth struct {
	DefaultRole   string   `json:"defaultRole"`
	DefaultLocale string   `json:"defaultLocale"`
	LeewaySeconds float64  `json:"leewaySeconds,omitzero" min:"0" max:"600"`
	Issuers       []Issuer `json:"issuers,omitempty"`
}

// Leeway is how far an outside issuer's clock may differ from the broker's.
func (a *Auth) Leeway() time.Duration { return time.Duration(a.LeewaySeconds * float64(time.Second)) }

// Issuer is an outside source of tokens. Parse fills in the algorithms and the claim paths.
type Issuer struct {
	Issuer   string   `json:"issuer"`
	Audience []string `json:"audience"`
	JWKSURL  string   `json:"jwksUrl"`
	// SecretEnv names the variable that holds a shared secret, in place of published keys.
	SecretEnv string `json:"secretEnv"`
	// AllowHTTP permits fetching keys without TLS from a host other than this one.
	AllowHTTP   bool     `json:"allowHttp"`
	Algorithms  []string `json:"algorithms" oneof:"RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA HS256 HS384 HS512"`
	RoleClaim   string   `json:"roleClaim"`
	LocaleClaim string   `json:"localeClaim"`
	ScopeClaim  string   `json:"scopeClaim"`
	// UserPrefix is nil where the file is silent, which is no consent to sharing users.
	UserPrefix   *string `json:"userPrefix"`
	GrantsScopes Scopes  `json:"grantsScopes" oneof:"channel worker tool ops"`
}

// Prefix is what goes before a sub of this issuer to make a user id.
func (i *Issuer) Prefix() string {
	if i.UserPrefix == nil {
		return ""
	}
	return *i.UserPrefix
}

// Scopes lists service scopes without ScopePrefix. In a file, true stands for all of them.
type Scopes []string

// Persona is a system prompt with the tools that go with it.
type Persona struct {
	Description     string   `json:"description,omitempty"`
	SystemPrompt    string   `json:"systemPrompt,omitempty"`
	Model           string   `json:"model,omitempty"`
	Temperature     *float64 `json:"temperature,omitzero" min:"0" max:"2"`
	MaxTokens       int      `json:"maxTokens,omitzero" min:"1" max:"10000000"` // 0: conversation.window.maxTokens
	AllowedTools    []string `json:"allowedTools,omitempty"`
	DisallowedTools []string `json:"disallowedTools,omitempty"`
}

// Tool describes a tool to the model and constrains its arguments.
type Tool struct {
	Description  string         `json:"description,omitempty"`
	Parameters   jsontext.Value `json:"parameters,omitzero"` // a JSON Schema, in the file's order
	UserArgument string         `json:"userArgument,omitempty"`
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
func (r Roles) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, role := range r {
		if err := enc.WriteToken(jsontext.String(role.Name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(enc, role); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}
