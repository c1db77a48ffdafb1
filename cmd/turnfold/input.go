package main

import (
	"io"
	"os"

	"github.com/turnfold/turnfold/policies/settings"
)

// openInput loads the settings and opens the file to fold under them. The file "-" is standard input.
func openInput(configFile, file string) (*settings.Settings, io.ReadCloser, error) {
	config, err := settings.Load(configFile)
	if err != nil || file == "-" {
		return config, io.NopCloser(os.Stdin), err
	}
	in, err := os.Open(file)
	return config, in, err
}
