package bench

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/turnfold/turnfold/processor"
)

// measureCluster runs one instance on three replicas, all in this process and on one disk.
func (b *run) measureCluster(ctx context.Context) error {
	return b.inFolder(func(dir string) error {
		routes := make([]string, 3)
		for i := range routes {
			address, err := freeAddress()
			if err != nil {
				return err
			}
			routes[i] = "nats://" + address
		}
		var url string
		for i, route := range server.RoutesFromStr(strings.Join(routes, ",")) {
			options := &server.Options{
				ServerName: fmt.Sprint("n", i), Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true,
				JetStream: true, StoreDir: filepath.Join(dir, fmt.Sprint("n", i)), SyncAlways: b.Fsync,
				JetStreamKey: "benchmark", JetStreamCipher: server.AES,
				Cluster: server.ClusterOpts{Name: "bench", Host: "127.0.0.1"}, Routes: server.RoutesFromStr(strings.Join(routes, ",")),
			}
			if _, err := fmt.Sscan(route.Port(), &options.Cluster.Port); err != nil {
				return err
			}
			node, err := server.NewServer(options)
			if err != nil {
				return err
			}
			node.Start()
			defer node.Shutdown()
			if !node.ReadyForConnections(stallLimit) {
				return errors.New("a NATS node did not start")
			}
			url = node.ClientURL()
		}
		service, err := processor.Start(ctx, processor.Options{Dir: dir, NATS: url, Settings: b.settings(), Log: b.Log})
		if err != nil {
			return err
		}
		return errors.Join(b.measureReplicated(ctx, url, dir), service.Close())
	})
}

func (b *run) measureReplicated(ctx context.Context, url, dir string) error {
	c, err := connect(url, dir)
	if err != nil {
		return err
	}
	defer c.close()
	rate, err := c.rate(ctx, b.chats().turns)
	if err != nil {
		return err
	}
	b.figure("three replicas, published live", systemTurnfold, rate, turnsPerSecond)
	return c.verify(ctx, b.chats().turns)
}
