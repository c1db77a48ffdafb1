package settings

// Model is a model that the built-in worker can ask.
type Model struct {
	Name      string `json:"-"`
	API       string `json:"api,omitempty" oneof:"chat responses anthropic"`
	URL       string `json:"url,omitempty"`
	Model     string `json:"model,omitempty"`
	APIKeyEnv string `json:"apiKeyEnv,omitempty"`
	// Fallback names the model to ask when this one fails.
	Fallback string `json:"fallback,omitempty"`
}

// Models is a mapping that keeps the file's order, since the first is the default.
type Models []Model

func (d *decoder) completeModels(models Models) {
	for _, m := range models {
		d.checkName("models."+m.Name, m.Name)
	}
}
