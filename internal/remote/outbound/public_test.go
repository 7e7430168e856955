package outbound

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

func TestWhichAddressesArePublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "1.1.1.1 185.199.108.133 172.32.0.1 100.128.0.1 2606:50c0:8000::154 ::ffff:1.1.1.1 64:ff9b::101:101",
		false: "127.0.0.1 0.0.0.0 0.1.2.3 10.96.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192 " +
			"198.18.0.1 34.118.224.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::a00:1 ::ffff:10.0.0.1 fd00:ec2::254 fe80::1 fe80::1%eth0 " +
			"fec0::1 ff02::1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: want %t", address, want)
			}
		}
	}
}

func TestEveryConnectionIsChecked(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/file", http.StatusFound)
		case "/file":
			_, _ = fmt.Fprint(w, "content")
		case "/large":
			_, _ = fmt.Fprint(w, strings.Repeat("x", maxPublicBytes+1))
		default:
			http.Error(w, "an answer", http.StatusTeapot)
		}
	}))
	defer server.Close()
	itself, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		path, want string
		// allowed is how many checks pass.
		allowed, requests int32
	}{
		"allowed":            {"/moved", "content", 2, 2},
		"refused":            {"/file", errNotPublic.Error(), 0, 0},
		"a refused redirect": {"/moved", errNotPublic.Error(), 1, 1},
		"too large":          {"/large", "it is larger than 16 MiB", 1, 1},
		"an error":           {"/other", "the server answers with status 418", 1, 1},
	} {
		for _, proxy := range []*url.URL{nil, itself} {
			requests.Store(0)
			var checks atomic.Int32
			content, err := guard{func(netip.Addr) bool { return checks.Add(1) <= c.allowed }, http.ProxyURL(proxy)}.get(t.Context(), server.URL+c.path)
			if err != nil {
				content = []byte(err.Error())
			}
			if string(content) != c.want || requests.Load() != c.requests {
				t.Errorf("%s, with proxy %v: got %q after %d requests", name, proxy, content, requests.Load())
			}
		}
	}
	if _, err := GetPublic(t.Context(), server.URL+"/file"); !errors.Is(err, errNotPublic) {
		t.Errorf("got %v", err)
	}
}
