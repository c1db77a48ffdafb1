package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/lab/eval"
	"github.com/turnfold/turnfold/state"
)

type configCmd struct {
	Check  configCheckCmd  `cmd:"" help:"Report every mistake in a configuration file, without starting anything."`
	Reload configReloadCmd `cmd:"" help:"Make every running instance read its configuration file again."`
}

type configCheckCmd struct {
	File   string `arg:"" optional:"" help:"The file to check."`
	Config string `placeholder:"FILE" help:"The file to check, named as for serve."`
	JSON   bool   `help:"Print the result as JSON, with the settings in effect."`
}

type configReport struct {
	Valid    bool               `json:"valid"`
	Errors   []string           `json:"errors"`
	Warnings []string           `json:"warnings"`
	Settings *settings.Settings `json:"settings,omitzero"`
}

func (*configCheckCmd) Help() string {
	return `It exits 1 if serve would refuse the file. It contacts no issuer and no embedder.

Examples:

    turnfold config check turnfold.yaml
    turnfold config check --json          show the defaults`
}

func (c *configCheckCmd) Run() error {
	path := cmp.Or(c.File, c.Config)
	s, err := checkConfig(path)
	report := configReport{Valid: err == nil, Settings: s}
	if err == nil {
		report.Warnings = s.Warnings()
	} else {
		report.Errors = strings.Split(err.Error(), "\n")
	}
	if c.JSON {
		printErr := json.MarshalWrite(os.Stdout, report, json.Deterministic(true))
		fmt.Println()
		return errors.Join(err, printErr)
	}
	if err != nil {
		return err
	}
	fmt.Println(cmp.Or(path, "the default configuration"), "is valid")
	if len(s.Personas) > 0 {
		fmt.Println("personas:", strings.Join(slices.Sorted(maps.Keys(s.Personas)), ", "))
	}
	for _, warning := range report.Warnings {
		fmt.Println("warning:", warning)
	}
	return nil
}

// checkConfig also compiles the settings, which finds a system prompt that cannot fit its window.
func checkConfig(path string) (*settings.Settings, error) {
	s, err := settings.Load(path)
	if err != nil {
		return nil, err
	}
	if s.Embedding.Provider == settings.ProviderModel2Vec {
		_, err = eval.OpenEmbedder(s.Embedding)
	}
	if err == nil {
		_, err = state.NewRules(s, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}
