package main

import (
	"fmt"
	"os"

	"github.com/turnfold/turnfold/processor"
)

const usualAPI = "127.0.0.1:8480"

// apiFlags are those of serve that concern the HTTP API.
type apiFlags struct {
	API string `name:"api" placeholder:"HOST:PORT" help:"Address of the HTTP API (127.0.0.1:8480, or a free port if that is taken), or off. Beyond loopback it needs --tls-cert or --insecure."`
}

func (f *apiFlags) apiOptions() processor.APIOptions {
	switch f.API {
	case "":
		return processor.APIOptions{Address: usualAPI, AnyPort: true}
	case "off":
		return processor.APIOptions{}
	}
	return processor.APIOptions{Address: f.API}
}

func (f *apiFlags) printAPI(service *processor.Service) {
	if url := service.APIURL(); url != "" {
		_, _ = fmt.Fprintf(os.Stdout, "The HTTP API is at %[1]s. Give an OpenAI client the base URL %[1]s/v1,\n"+
			"or useChat the api %[1]s/api/chat, with a JWT from \"turnfold token\" as the key.\n"+
			"\"turnfold console\" prints a link to the web console.\n\n", url)
	}
}
