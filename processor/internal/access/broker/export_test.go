package broker

func Accounts(b *Broker) int { return b.server.NumLoadedAccounts() }

func Connections(b *Broker) int { return b.server.NumClients() }
