package processor

import (
	"strings"
	"testing"
)

func TestTheAPIListensInTheClearOnlyOnLoopback(t *testing.T) {
	taken, url, err := listenForAPI(APIOptions{Address: "127.0.0.1:0"}, TLS{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()
	address := strings.TrimPrefix(url, "http://")
	for _, refused := range []struct {
		address string
		tls     TLS
		says    string
	}{
		{"0.0.0.0:0", TLS{}, "--insecure"},
		{":0", TLS{}, "--insecure"},
		{"8480", TLS{}, "HOST:PORT"},
		{"127.0.0.1:0", TLS{CertFile: "cert.pem"}, "go together"},
		{address, TLS{}, "choose another with --api"},
	} {
		if _, _, err := listenForAPI(APIOptions{Address: refused.address}, refused.tls); err == nil || !strings.Contains(err.Error(), refused.says) {
			t.Errorf("%s gave %v, want %q", refused.address, err, refused.says)
		}
	}
	other, otherURL, err := listenForAPI(APIOptions{Address: address, AnyPort: true}, TLS{})
	if err != nil || otherURL == url {
		t.Fatalf("got %s, %v; want a free port", otherURL, err)
	}
	_ = other.Close()
}
