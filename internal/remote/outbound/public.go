package outbound

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"
)

const (
	publicTimeout  = 15 * time.Second
	maxPublicBytes = 16 << 20
)

var errNotPublic = errors.New("that is not a public address")

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// nat64 holds an IPv4 address in its last four bytes.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// reserved are the ranges that netip takes for global, but that clusters and clouds use inside.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("192.88.99.0/24"), netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("198.51.100.0/24"), netip.MustParsePrefix("203.0.113.0/24"), netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/23"), netip.MustParsePrefix("2001:db8::/32"), netip.MustParsePrefix("2002::/16"),
		// Azure's host agent, and the default range of GKE's Services.
		netip.MustParsePrefix("168.63.129.16/32"), netip.MustParsePrefix("34.118.224.0/20"),
	}
)

func isPublic(address netip.Addr) bool {
	if address = address.Unmap(); nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && (address.Is4() || globalIPv6.Contains(address)) &&
		!slices.ContainsFunc(reserved, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// GetPublic downloads a file whose URL comes from someone who must not reach into the cluster's network.
func GetPublic(ctx context.Context, address string) ([]byte, error) {
	return guard{allows: isPublic, proxy: http.ProxyFromEnvironment}.get(ctx, address)
}

// guard is a transport, so that it sees each redirect too.
type guard struct {
	allows func(netip.Addr) bool
	proxy  func(*http.Request) (*url.URL, error)
}

func (g guard) get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: g, Timeout: publicTimeout}).Do(request)
	if errors.Is(err, errNotPublic) {
		// The full error would tell what a name inside the cluster resolves to.
		return nil, errNotPublic
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answers with status %d", response.StatusCode)
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, maxPublicBytes+1))
	if len(content) > maxPublicBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxPublicBytes>>20)
	}
	return content, err
}

// RoundTrip checks the address that is connected to, since a name can resolve otherwise each time.
func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	proxy, err := g.proxy(request)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), DisableKeepAlives: true}
	if proxy == nil {
		transport.DialContext = (&net.Dialer{Control: g.checkConnection}).DialContext
	} else if err := g.checkName(request.Context(), request.URL.Hostname()); err != nil {
		return nil, err
	}
	return transport.RoundTrip(request)
}

func (g guard) checkConnection(_, address string, _ syscall.RawConn) error {
	if peer, err := netip.ParseAddrPort(address); err != nil || !g.allows(peer.Addr()) {
		return errNotPublic
	}
	return nil
}

// checkName is all that can be done where a proxy connects.
func (g guard) checkName(ctx context.Context, host string) error {
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if slices.ContainsFunc(addresses, func(address netip.Addr) bool { return !g.allows(address.Unmap()) }) {
		return errNotPublic
	}
	return err
}
