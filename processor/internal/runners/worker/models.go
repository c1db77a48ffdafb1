package worker

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

// models are those of one version of the settings. They never change.
type models struct {
	// all starts with the default. The model of the command line, if any, has no name.
	all []*model
	// sizes is the concurrency of each model that is some persona's first choice. Counting
	// one that is only a fallback would make the worker take windows that it cannot start.
	sizes map[string]int
}

// newModels keeps those of the previous models that have not changed, with their calls and pauses.
func newModels(options *Options, s *settings.Settings, previous *models) (*models, error) {
	set := &models{sizes: map[string]int{}}
	for _, entry := range options.entries(s.Models) {
		m := previous.named(entry.Name)
		if m == nil || !reflect.DeepEqual(m.Model, entry) {
			fresh, err := newModel(entry)
			if err != nil && entry.Name != "" {
				return nil, fmt.Errorf("models.%s: %w", entry.Name, err)
			} else if err != nil {
				return nil, err
			}
			m = fresh
		}
		set.all = append(set.all, m)
	}
	for i, m := range set.all {
		chosen := i == 0
		for _, persona := range s.Personas {
			chosen = chosen || persona.Model == m.Name
		}
		if chosen {
			set.sizes[m.Name] = cap(m.calls)
		}
	}
	return set, nil
}

// entries lists the models with the default first.
func (o *Options) entries(configured settings.Models) settings.Models {
	entries := slices.Clone(configured)
	if i := entries.Index(o.Model.Model); i >= 0 && o.Model.URL == "" {
		entries = slices.Concat(entries[i:i+1], entries[:i], entries[i+1:])
	} else if o.Model.Model != "" || o.Model.URL != "" || o.Always && len(entries) == 0 {
		entries = slices.Insert(entries, 0, o.Model)
	}
	for i := range entries {
		entries[i].Concurrency = cmp.Or(entries[i].Concurrency, o.Model.Concurrency)
		entries[i].TimeoutSeconds = cmp.Or(entries[i].TimeoutSeconds, o.Model.TimeoutSeconds)
	}
	return entries
}

func (s *models) named(name string) *model {
	if i := slices.IndexFunc(s.all, func(m *model) bool { return m.Name == name }); i >= 0 {
		return s.all[i]
	}
	return nil
}

// choice is a model to ask, with the name that its provider gets.
type choice struct {
	*model
	providerName string
}

// choose returns the model for a window, followed by its fallbacks, each once.
func (s *models) choose(window *events.Event) (chain []choice) {
	if len(s.all) == 0 {
		return nil
	}
	var request struct {
		Model string `json:"model"`
	}
	_ = json.Unmarshal(window.Request, &request, jsontext.AllowDuplicateNames(true)) // the request itself will fail, with a reason
	switch m, first := s.named(request.Model), s.all[0]; {
	case m != nil:
		chain = []choice{{m, cmp.Or(m.Model.Model, m.Name)}}
	case first.Name == "": // a persona's model wins over --model
		chain = []choice{{first, request.Model}}
	default:
		chain = []choice{{first, cmp.Or(first.Model.Model, request.Model, first.Name)}}
	}
	for next := chain[0].Fallback; next != ""; {
		m := s.named(next)
		if m == nil || slices.ContainsFunc(chain, func(c choice) bool { return c.model == m }) {
			break
		}
		chain, next = append(chain, choice{m, cmp.Or(m.Model.Model, m.Name)}), m.Fallback
	}
	return chain
}
