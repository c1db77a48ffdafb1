package processor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/storage/keyfile"
)

func startNATS(t *testing.T, config string) *server.Server {
	options := &server.Options{}
	orPanic(0, options.ProcessConfigString(config))
	options.Host, options.Port, options.NoSigs, options.StoreDir = "127.0.0.1", -1, true, t.TempDir()
	s := orPanic(server.NewServer(options))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(instancePatience) {
		t.Fatal("the server did not start")
	}
	return s
}

// account is a server's configuration whose clients all land in one account with these limits.
func account(serverLimits, accountLimits string) string {
	return fmt.Sprintf("jetstream {%s}\nno_auth_user: u\naccounts {A {jetstream {%s}, users: [{user: u, password: p}]}}", serverLimits, accountLimits)
}

// converse has more users talk at once than any limit of these tests lets through in one go.
func (i *testInstance) converse() {
	stop := i.work(func(context.Context, *events.Event) (client.Answer, error) { return client.Answer{Text: "ok"}, nil })
	defer stop()
	channel := orPanic(i.clientFor(events.PartyChannel))
	var users sync.WaitGroup
	for user := range 30 {
		users.Go(func() {
			if reply := i.ask(channel, fmt.Sprint("user", user), client.UserTurn("", "Halo")); reply != "ok" {
				i.t.Errorf("got %q", reply)
			}
		})
	}
	users.Wait()
}

func TestItRunsWithinAManagedServersLimits(t *testing.T) {
	for name, config := range map[string]string{
		"max_request_batch":               account("limits {max_request_batch: 5}", ""),
		"the server's max_ack_pending":    account("limits {max_ack_pending: 7}", ""),
		"the account's max_ack_pending":   account("", "max_ack_pending: 7"),
		"disk_max_stream_bytes":           account("", "disk_max_stream_bytes: 10M"),
		"max_bytes_required":              account("max_file_store: 256M", "max_bytes_required: true"),
		"an account as large as an inbox": account("", "max_file: 1G"),
		"js_ack_fc_v2":                    account("", "") + "\nfeature_flags {js_ack_fc_v2: true}",
		"all of them": account("limits {max_request_batch: 20}",
			"max_bytes_required: true, max_file: 100M, disk_max_stream_bytes: 10M, max_ack_pending: 10, max_streams: 8"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := instanceOptions(t, "processor: {partitions: 1}")
			options.NATS = startNATS(t, config).ClientURL()
			first := startInstance(t, options)
			first.converse()
			orPanic(0, first.env.Archive(t.Context(), []byte("{}")))
			orPanic(0, first.Close())
			startInstance(t, options).converse()
		})
	}
}

func TestItRunsInADomainBehindALeafNode(t *testing.T) {
	t.Parallel()
	hub := startNATS(t, `server_name: hub, jetstream {domain: hub}, leafnodes {listen: "127.0.0.1:-1"}`)
	leaf := startNATS(t, fmt.Sprintf(`server_name: leaf, leafnodes {remotes: [{url: "nats://127.0.0.1:%d"}]}`, orPanic(hub.Varz(nil)).LeafNode.Port))
	options := instanceOptions(t, "processor: {partitions: 1}")
	options.NATS = leaf.ClientURL()
	_, err := tryInstance(t, options)
	wantIn(t, fmt.Sprint(err), "--nats-domain")

	options.NATSOptions = []nats.Option{client.InDomain("hub")}
	first := startInstance(t, options)
	first.converse()
	orPanic(0, first.Close())
	startInstance(t, options).converse()
}

func TestARestartWithALowerLimitKeepsTheBacklog(t *testing.T) {
	t.Parallel()
	options := instanceOptions(t, "processor: {partitions: 1}")
	options.NATS = startNATS(t, "jetstream {}").ClientURL()
	first := startInstance(t, options)
	channel := first.outsider(events.PartyChannel)
	orPanic(0, first.Close())
	for range 40 {
		orPanic(0, channel.Send(t.Context(), "ayu", client.UserTurn("", "Halo")))
	}
	options.Settings = orPanic(settings.Parse("", []byte("processor: {partitions: 1}\nlimits: {waitingPerUser: 10}")))
	i := startInstance(t, options)
	i.await("every turn has its window", func() bool {
		return orPanic(i.streams.Events.Count(t.Context(), events.DefaultNamespace.OutFilter(events.Window, "", ""), 0)) == 40
	})
	wantIn(t, i.log.String(), "limits.waitingPerUser", "40 commands of one user")
}

func TestALostKeyIsNotReplaced(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"", startNATS(t, "jetstream {}").ClientURL()} {
		options := instanceOptions(t, "processor: {partitions: 1, fsync: false}")
		options.NATS = url
		orPanic(0, startInstance(t, options).Close())
		for lost, named := range map[string]string{"keys": "master.key", "keys/master.key": "master.key", "keys/signing.key": "signing.key"} {
			path := filepath.Join(options.Dir, lost)
			orPanic(0, os.Rename(path, path+".away"))
			_, err := tryInstance(t, options)
			wantIn(t, fmt.Sprint(err), named+" is missing", "restore")
			if url == "" && lost != "keys/master.key" { // as `turnfold token` asks
				_, err := keyfile.Signing(options.Dir)
				wantIn(t, fmt.Sprint(err), "signing.key is missing")
			}
			if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				t.Fatalf("%s was made anew: %v", lost, err)
			}
			orPanic(0, os.Rename(path+".away", path))
		}
		startInstance(t, options)
	}
}
