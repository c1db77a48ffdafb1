package main

import "github.com/turnfold/turnfold/processor"

// apiFlags are those of serve that concern the HTTP API.
type apiFlags struct{}

func (f *apiFlags) apiOptions() processor.APIOptions { return processor.APIOptions{} }

func (f *apiFlags) printAPI(*processor.Service) {}
