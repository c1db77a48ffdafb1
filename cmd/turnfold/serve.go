package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
)

const usualHTTP = "127.0.0.1:9464"

type serveCmd struct {
	Dir    string `default:".turnfold" help:"Folder for keys/ and the embedded server's data/."`
	Listen string `default:"127.0.0.1:4222" placeholder:"HOST:PORT" help:"Address of the embedded NATS server (${default})."`
	HTTP   string `name:"http" placeholder:"HOST:PORT" help:"Address for /healthz, /readyz and /metrics (127.0.0.1:9464, or a free port if that is taken)."`
	NATS   string `name:"nats" placeholder:"URL" help:"Use this NATS server or cluster, and embed none."`
	Config string `placeholder:"FILE" help:"Settings, in YAML. SIGHUP reads them again."`

	TLSCert  string `name:"tls-cert" group:"Listening beyond loopback" placeholder:"FILE" help:"Certificate of the embedded server and the HTTP API."`
	TLSKey   string `name:"tls-key" group:"Listening beyond loopback" placeholder:"FILE" help:"Its private key."`
	Insecure bool   `group:"Listening beyond loopback" help:"Listen beyond loopback without TLS, so tokens and text cross the network in the clear."`
	natsSecurity
	apiFlags
	modelFlags
}

func (*serveCmd) Help() string {
	return `Examples:

    turnfold serve
    turnfold serve --config turnfold.yaml --nats nats://n1:4222,nats://n2:4222,nats://n3:4222`
}

func (c *serveCmd) Run(ctx context.Context, log zerolog.Logger) error {
	// From the start, since the signal's default is to end the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	config, err := settings.Load(c.Config)
	if err != nil {
		return exitWith(exitCannotRun, err)
	}
	for _, warning := range config.Warnings() {
		log.Warn().Msg(warning)
	}
	if c.Insecure && c.TLSCert == "" {
		log.Warn().Msg("--insecure: tokens and conversations are not encrypted on the network")
	}
	security, err := c.options()
	if err != nil {
		return exitWith(exitCannotRun, err)
	}
	service, err := processor.Start(ctx, processor.Options{
		Dir: c.Dir, Listen: c.Listen, HTTP: c.httpAddress(), NATS: c.NATS, NATSOptions: security, Settings: config, ConfigFile: c.Config, Log: log,
		API: c.apiOptions(), Worker: c.workerOptions(),
		TLS: processor.TLS{CertFile: c.TLSCert, KeyFile: c.TLSKey, Insecure: c.Insecure},
	})
	if err != nil {
		return exitWith(exitCannotRun, err)
	}
	log.Info().Str("nats", service.URL()).Str("http", service.HTTPAddress()).Msg("ready")
	c.printAPI(service)
	if c.NATS == "" {
		c.printFirstSteps(service.URL(), config)
	}
	for {
		select {
		case <-hangups:
			_, _ = service.Reload(ctx) // it logs the outcome
		case <-ctx.Done():
			log.Info().Msg("finishing the commits in hand")
			return service.Close()
		}
	}
}

// httpAddress lets several instances share a machine without a flag for each.
func (c *serveCmd) httpAddress() string {
	if c.HTTP != "" {
		return c.HTTP
	}
	if probe, err := net.Listen("tcp", usualHTTP); err == nil && probe.Close() == nil {
		return usualHTTP
	}
	return "127.0.0.1:0"
}

func (c *serveCmd) printFirstSteps(url string, config *settings.Settings) {
	_, _ = fmt.Fprintf(os.Stdout, `Turnfold is listening on %[1]s. To send a first turn, from this folder:

  turnfold chat --dir %[2]s --nats %[1]s --user ayu

Or from any NATS client, with the JWT from "turnfold token --dir %[2]s --user ayu" as its token:

  subject  %[3]s
  header   Authorization: Bearer <JWT>
  body     {"type":"turn","id":"m1","role":"user","content":"Where is ORD-7731?"}

"turnfold tail" shows the events, and "turnfold worker" has a model answer them.
`, url, c.Dir, config.Namespace.In("ayu"))
}
