package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor"
	"github.com/turnfold/turnfold/processor/admin"
)

type demoCmd struct {
	Console bool `help:"Stay open, and print a link to the web console on sample conversations."`
}

func (*demoCmd) Help() string {
	return "Starts a processor and its broker in a temporary folder, on a free port. Only the model's and the tools' answers are scripted."
}

func (c *demoCmd) Run(ctx context.Context, log zerolog.Logger) error {
	log = log.Level(max(log.GetLevel(), zerolog.WarnLevel))
	if c.Console {
		return runConsoleDemo(ctx, log)
	}
	return runDemo(ctx, newEventPrinter(os.Stdout), log)
}

// withDemoService runs use beside a processor in a temporary folder, on a free port.
func withDemoService(ctx context.Context, options processor.Options, use func(*processor.Service, connectFlags) error) (err error) {
	options.Dir, err = os.MkdirTemp("", "turnfold-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(options.Dir)) }()
	options.Listen = "127.0.0.1:0"
	service, err := processor.Start(ctx, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, service.Close()) }()
	return use(service, connectFlags{NATS: service.URL(), Dir: options.Dir})
}

func runDemo(ctx context.Context, printer *eventPrinter, log zerolog.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	config, err := settings.Parse("demo.yaml", demoConfig)
	if err != nil {
		return err
	}
	return withDemoService(ctx, processor.Options{Settings: config, Log: log}, func(_ *processor.Service, target connectFlags) error {
		return playDemo(ctx, target, printer, log)
	})
}

// playDemo gives the worker and the tool runner a connection and a token of their own, as they would have in production.
func playDemo(ctx context.Context, target connectFlags, printer *eventPrinter, log zerolog.Logger) error {
	group, playing := errgroup.WithContext(ctx)
	playing, finish := context.WithCancel(playing)
	defer finish()
	start := func(party events.Party, run func(*client.Client) error) {
		group.Go(func() error {
			sdk, err := target.connect(party, log)
			if err != nil {
				return err
			}
			defer sdk.Close()
			return run(sdk)
		})
	}
	start(events.PartyWorker, func(sdk *client.Client) error { return sdk.Work(playing, client.ConsumeOptions{}, demoModel) })
	start(events.PartyTool, func(sdk *client.Client) error { return sdk.RunTools(playing, client.ConsumeOptions{}, demoTool) })
	start(events.PartyOps, func(observer *client.Client) error {
		user, userErr := target.localToken(admin.Grant{User: "ayu", Roles: []string{"customer"}, Locale: "en"})
		agent, agentErr := target.localToken(admin.Grant{Services: []events.Party{events.PartyAgent}})
		if err := errors.Join(userErr, agentErr); err != nil {
			return err
		}
		play := &demoPlay{asUser: observer.WithTokenSource(user), asAgent: observer.WithTokenSource(agent), conversation: &conversation{
			user: "ayu", session: events.DefaultSession, printer: printer, patience: 10 * time.Second, slow: "this machine is busy",
		}}
		if err := play.run(playing, observer); err != nil {
			return err
		}
		finish()
		return nil
	})
	return group.Wait()
}

// demoPlay takes the parts of the user and the agent.
type demoPlay struct {
	*conversation
	asUser, asAgent *client.Client
}

func (p *demoPlay) run(ctx context.Context, observer *client.Client) error {
	stop, err := p.listen(ctx, observer, []events.Type{client.AllStored})
	if err != nil {
		return err
	}
	defer stop()
	p.printer.brief = true
	p.printer.caption("A support chat through a real broker and processor, with a scripted model.")
	for i := range demoScenes {
		if err := p.scene(ctx, i); err != nil {
			return err
		}
	}
	p.printer.caption("Next, with a model of your own: turnfold serve --model NAME, and turnfold chat.")
	return nil
}

func (p *demoPlay) scene(ctx context.Context, number int) error {
	scene := &demoScenes[number]
	p.printer.caption(scene.caption)
	if scene.afterIdle {
		if _, err := p.showUntil(ctx, func(e *events.Event) bool { return e.Type == events.Closed }); err != nil {
			return err
		}
	}
	p.printer.line("", styleBold, p.user, scene.user)
	turn := client.UserTurn(p.session, scene.user)
	turn.Metadata = fmt.Appendf(nil, `{"scene":%d}`, number)
	if err := p.act(ctx, p.asUser, turn); err != nil {
		return err
	}
	switch {
	case len(p.approvals) > 0:
		p.printer.line("", styleBold, "Dewi", "approves")
		return p.act(ctx, p.asAgent, client.Approve(p.session, p.approvals[0].CallID))
	case p.withPerson():
		if err := p.act(ctx, p.asAgent, client.HumanTurn(p.session, "Dewi", scene.reply)); err != nil {
			return err
		}
		return p.act(ctx, p.asAgent, client.HandToBot(p.session, ""))
	}
	return nil
}

func (p *demoPlay) act(ctx context.Context, sender *client.Client, command events.Command) error {
	if err := sender.Send(ctx, p.user, command); err != nil {
		return err
	}
	return p.showOutcome(ctx, &command)
}
